"""A matplotlib plot that is drawn in a worker, so that the window never waits for it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from napari.utils.theme import get_theme
from qtpy.QtCore import QPointF, QRectF, QTimer, Signal
from qtpy.QtGui import QColor, QImage, QPainter
from qtpy.QtWidgets import QWidget

from napari_particlesize.widgets.parts.background import PICTURES, Jobs

Draw = Callable[[Any, Any], Any]
"""Draws on the given axes with the given `report.figures.Theme`."""

_DPI = 100


class PlotView(QWidget):
    """Shows what `draw` draws, in napari's theme. A drag is reported in the plot's own coordinates."""

    dragged = Signal(float, float, float, float)
    """Lowest x, highest x, lowest y, highest y; a click has no extent."""

    def __init__(self, viewer: Any) -> None:
        super().__init__()
        self.setMinimumSize(240, 130)
        self._viewer = viewer
        self.jobs = Jobs(self)
        self.draw: Draw | None = None
        self.value: Any = None
        """What `draw` returned for the picture that shows."""
        self._image = QImage()
        self._to_data: Any = None
        self._drag: list[QPointF] = []
        self._soon = QTimer(self, singleShot=True, interval=30, timeout=self._render)
        viewer.events.theme.connect(self._theme_changed)

    def show_plot(self, draw: Draw | None) -> None:
        self.draw = draw
        self._soon.start()

    def position_of(self, x: float, y: float) -> QPointF:
        """Return where a point of the plot lies in the widget."""
        across, up = self._to_data.inverted().transform((x, y)) / self._image.devicePixelRatio()
        return QPointF(across, self.height() - up)

    def _theme_changed(self) -> None:
        self._soon.start()

    def _render(self) -> None:
        draw, ratio = self.draw, self.devicePixelRatioF()
        if draw is None or not self.isVisible():
            self.jobs.cancel()
            self._image, self._to_data = QImage(), None
            self.update()
            return
        inches, colours = (self.width() / _DPI, self.height() / _DPI), get_theme(self._viewer.theme)

        def render(_: Any) -> tuple[np.ndarray, Any, Any]:
            from matplotlib.backends.backend_agg import FigureCanvasAgg

            from napari_particlesize.report.figures import PAPER, new_axes

            theme = replace(PAPER, background=colours.background.as_hex(), foreground=colours.text.as_hex())
            axes: Any = new_axes(inches, dpi=_DPI * ratio, theme=theme)
            value = draw(axes, theme)
            canvas = FigureCanvasAgg(axes.figure)
            canvas.draw()
            return np.array(canvas.buffer_rgba()), axes.transData.frozen().inverted(), value

        def show(rendered: tuple[np.ndarray, Any, Any]) -> None:
            pixels, self._to_data, self.value = rendered
            self._image = QImage(
                pixels.data, pixels.shape[1], pixels.shape[0], QImage.Format.Format_RGBA8888
            ).copy()
            self._image.setDevicePixelRatio(ratio)
            self.update()

        self.jobs.run("plot", render, show, queue=PICTURES)

    def showEvent(self, event: Any) -> None:
        self._soon.start()

    def resizeEvent(self, event: Any) -> None:
        self._soon.start()

    def paintEvent(self, event: Any) -> None:
        painter = QPainter(self)
        painter.drawImage(0, 0, self._image)
        if self._drag:
            painter.fillRect(QRectF(self._drag[0], self._drag[-1]), QColor(255, 230, 0, 70))

    def mousePressEvent(self, event: Any) -> None:
        self._drag = [event.position()] * 2

    def mouseMoveEvent(self, event: Any) -> None:
        self._drag[1:] = [event.position()] if self._drag else []
        self.update()

    def mouseReleaseEvent(self, event: Any) -> None:
        corners, self._drag = [*self._drag[:1], event.position()], []
        self.update()
        if self._to_data is not None:
            pixels = (
                np.array([(at.x(), self.height() - at.y()) for at in corners])
                * self._image.devicePixelRatio()
            )
            x, y = self._to_data.transform(pixels).T
            self.dragged.emit(x.min(), x.max(), y.min(), y.max())
