"""A plot, and the list from which it is chosen."""

from collections.abc import Callable, Mapping
from typing import Any

from napari_particlesize.widgets.parts import choices, set_choices
from napari_particlesize.widgets.plot_view import PlotView


class PlotList:
    """Both widgets hide while there is no plot."""

    def __init__(self, viewer: Any) -> None:
        self.draws: Mapping[str, Callable[..., Any]] = {}
        self.list, self.view = choices("Which plot to show.", self._draw), PlotView(viewer)
        self.view.setFixedHeight(170)
        self.show({})

    def show(self, draws: Mapping[str, Callable[..., Any]], title: str | None = None) -> None:
        """Offer functions of axes and a `theme`, by title."""
        self.draws = draws
        set_choices(self.list, {name: name for name in draws}, title or self.list.currentData())
        for widget in (self.list, self.view):
            widget.setHidden(not draws)
        self._draw()

    def _draw(self) -> None:
        draw = self.draws.get(self.list.currentData())
        self.view.show_plot((lambda axes, theme: draw(axes, theme=theme)) if draw else None)
