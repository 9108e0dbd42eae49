"""Thin lines over the image: previews, prompts, the selection, calipers and the scale bar as read."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import shapely
from napari.utils.colormaps.standardize_color import transform_color

from napari_particlesize.core.prompt import Point
from napari_particlesize.report.colours import COUNTED
from napari_particlesize.report.lines import segments_of
from napari_particlesize.widgets.layers.lines import Lines
from napari_particlesize.widgets.layers.stage import Stage

SELECTED = "#ffe600"
MOST_LINES = 400
"""Of one kind. Beyond that, those nearest the middle of the view are drawn."""
_COLOURS = {
    "calipers": COUNTED,
    "parts": "#b388ff",
    "support": "#b388ff",
    "not_specimen": "#ff5252",
    "scale_bar": "#ff4fd8",
    "selection": SELECTED,
    "found": "#00e5ff",
    "preview": "#00e5ff",
    "inside": COUNTED,
    "outside": "#ff3b30",
    "gesture": "#ff4fd8",
}
_SCREEN_WIDTH = 2.0


class Guides(Lines):
    def __init__(self, stage: Stage) -> None:
        super().__init__(stage, "guides")
        self._geometries: dict[str, np.ndarray] = {}
        self._segments: dict[str, np.ndarray] = {}

    def show(self, **kinds: Iterable[Any]) -> None:
        """Replace what is drawn of each kind that is named."""
        changed = False
        for kind, geometries in kinds.items():
            shapes = self._geometries[kind] = np.fromiter(geometries, dtype=object)
            if len(shapes) > MOST_LINES // 10:
                near = shapes[self._stage.nearest_the_middle(shapes, MOST_LINES)]
                shapes = shapely.simplify(near, 0.1, preserve_topology=False)
            segments = segments_of(shapes)[0]
            changed |= not np.array_equal(segments, self._segments.get(kind, segments[:0]))
            self._segments[kind] = segments
        if changed and self._state.is_open:
            self._redraw()

    def follow_view(self) -> None:
        self.show(**{kind: shapes for kind, shapes in self._geometries.items() if len(shapes) > MOST_LINES})
        if self.existing is not None and not 0.8 < self._width() / self._layer.edge_width < 1.25:
            self._layer.edge_width = self._width()

    def _width(self) -> float:
        return _SCREEN_WIDTH * self._stage.screen_pixel()

    def _redraw(self) -> None:
        kinds = [kind for kind in _COLOURS if kind in self._segments]
        pieces = np.concatenate([self._segments[kind] for kind in kinds])
        colours = transform_color([_COLOURS[kind] for kind in kinds])
        counts = [len(self._segments[kind]) for kind in kinds]
        self.draw(pieces, np.repeat(colours, counts, axis=0), self._width())


def bracket(start: Point, end: Point) -> Any:
    """Return a line with a tick across each end."""
    tick = np.array([start[1] - end[1], end[0] - start[0]]) / 8
    return shapely.MultiLineString([[start, end], [start - tick, start + tick], [end - tick, end + tick]])
