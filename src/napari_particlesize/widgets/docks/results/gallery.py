"""Thumbnails of the particles, in which wrong ones stand out."""

from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import shapely
from qtpy.QtCore import QAbstractListModel, QPointF, QSize, Qt, Signal
from qtpy.QtGui import QColor, QImage, QPainter, QPen, QPixmap, QPolygonF
from qtpy.QtWidgets import QAbstractItemView, QListView

from napari_particlesize.report.colours import COUNTED, LEFT_OUT
from napari_particlesize.widgets.parts.table_view import cell_text
from napari_particlesize.widgets.window.session import Session
from napari_particlesize.workflow import edits

_SIDE = 64


class _Model(QAbstractListModel):
    """Thumbnails are cut when they scroll into view, so any number of particles costs the same."""

    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        self.table, self.caption = pd.DataFrame(), ""
        self.thumbnail: Any = None

    def rowCount(self, parent: Any = None) -> int:
        return len(self.table)

    def data(self, index: Any, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.DecorationRole:
            return self.thumbnail(
                self.table.index[index.row()], self.table["status"].iat[index.row()] == "ok"
            )
        if role == Qt.ItemDataRole.DisplayRole:
            return cell_text(self.table[self.caption].iat[index.row()])
        return None


class Gallery(QListView):
    picked = Signal(object)

    def __init__(self) -> None:
        super().__init__(viewMode=QListView.ViewMode.IconMode, resizeMode=QListView.ResizeMode.Adjust)
        self.setToolTip("Click a thumbnail to see it in the image; the Delete key deletes it.")
        self._model = _Model(self)
        self.setModel(self._model)
        self.setMovement(QListView.Movement.Static)
        self.setUniformItemSizes(True)
        self.setLayoutMode(QListView.LayoutMode.Batched)
        self.setIconSize(QSize(_SIDE, _SIDE))
        self.setGridSize(QSize(_SIDE + 8, _SIDE + 22))
        self.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.selectionModel().selectionChanged.connect(self._selection_changed)

    def show_particles(self, session: Session | None, table: pd.DataFrame, caption: str) -> None:
        """Show the rows of `table`, which is indexed by id, that lie on the frame in view."""
        scrolled, model = self.verticalScrollBar().value(), self._model
        model.beginResetModel()
        model.table, model.caption = table[:0], caption
        if session is not None and len(table):
            frame = session.frame()
            known = table.index.isin(frame.result.particles.ids)
            model.table = table[known & (table["frame"] == frame.index) & (table["status"] != "rejected")]
            levels = getattr(session.image, "contrast_limits", (0, 1))
            model.thumbnail = lru_cache(256)(
                lambda id_, ok: _thumbnail(frame, id_, levels, COUNTED if ok else LEFT_OUT)
            )
        model.endResetModel()
        self.verticalScrollBar().setValue(scrolled)

    def _selection_changed(self) -> None:
        self.picked.emit([self._model.table.index[index.row()] for index in self.selectedIndexes()])


def _thumbnail(frame: edits.Frame, id_: int, levels: tuple[float, float], colour: str) -> QPixmap:
    particle = frame.result.particles.table.loc[id_]
    shape = (
        particle["caliper"]
        or particle["outline"]
        or shapely.Point(particle["x_px"], particle["y_px"]).buffer(8)
    )
    low, high = np.reshape(shape.bounds, (2, 2))
    step = (1.5 * (high - low).max() + 4) / _SIDE
    corner = (low + high - step * _SIDE) / 2
    x, y = np.round(corner[:, None] + step * (np.arange(_SIDE) + 0.5)).astype(int)
    crop = frame.image[np.ix_(y.clip(0, frame.image.shape[0] - 1), x.clip(0, frame.image.shape[1] - 1))]
    within = np.outer((y >= 0) & (y < frame.image.shape[0]), (x >= 0) & (x < frame.image.shape[1]))
    grey = (np.interp(crop, levels, (0, 255)) * within).astype(np.uint8)
    pixmap = QPixmap.fromImage(QImage(grey.data, _SIDE, _SIDE, _SIDE, QImage.Format.Format_Grayscale8))
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor(colour), 1))
        for line in shapely.get_parts(shape.boundary if shape.area else shape):
            painter.drawPolyline(
                QPolygonF([QPointF(*at) for at in (shapely.get_coordinates(line) - corner) / step])
            )
    return pixmap
