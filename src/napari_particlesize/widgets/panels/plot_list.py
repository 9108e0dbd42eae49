"""A plot, and the list from which it is chosen."""

from collections.abc import Callable, Mapping
from typing import Any

from qtpy.QtWidgets import QVBoxLayout, QWidget

from napari_particlesize.widgets.panels.dock import Dock
from napari_particlesize.widgets.parts.layout import choices, set_choices
from napari_particlesize.widgets.parts.plot_view import PlotView

Plots = Mapping[str, Callable[..., Any]]
"""Functions of axes and a `theme`, by title."""


class PlotList(QWidget):
    """Hides while there is no plot."""

    def __init__(self, dock: Dock) -> None:
        super().__init__(dock)
        self.draws: Plots = {}
        self.list, self.view = choices("Which plot to show.", self._draw), PlotView(dock.workspace.viewer)
        self.view.setFixedHeight(170)
        self.view.jobs.failed.connect(dock.complain)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addWidget(self.list)
        layout.addWidget(self.view)
        self.offer({})

    def offer(self, draws: Plots, title: str | None = None) -> None:
        self.draws = draws
        set_choices(self.list, {name: name for name in draws}, title or self.list.currentData())
        self.setHidden(not draws)
        self._draw()

    def _draw(self) -> None:
        draw = self.draws.get(self.list.currentData())
        self.view.show_plot((lambda axes, theme: draw(axes, theme=theme)) if draw else None)
