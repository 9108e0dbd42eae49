"""Thin lines over the image: previews, prompts, the selection, calipers and the scale bar as read."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import shapely
from napari.utils.colormaps.standardize_color import transform_color

from napari_particlesize.core.prompt import Point
from napari_particlesize.report.colours import COUNTED
from napari_particlesize.widgets.layers.overlay import Overlay
from napari_particlesize.widgets.layers.stage import Stage

SELECTED = "#ffe600"
MOST_LINES = 400
"""Of one kind. Beyond that, those nearest the middle of the view are drawn."""
_COLOURS = {
    "calipers": COUNTED,
    "parts": "#b388ff",
    "support": "#b388ff",
    "scale_bar": "#ff4fd8",
    "selection": SELECTED,
    "found": "#00e5ff",
    "preview": "#00e5ff",
    "inside": COUNTED,
    "outside": "#ff3b30",
    "gesture": "#ff4fd8",
}
_SCREEN_WIDTH = 2.0


class Guides(Overlay):
    """Sub-pixel geometry in one Vectors layer, which is quicker to renew than Shapes."""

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
            segments = _segments_of(shapes)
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
        vectors = np.concatenate([self._segments[kind] for kind in kinds])
        colours = transform_color([_COLOURS[kind] for kind in kinds])
        if self.existing is None:
            self.add("vectors", ndim=2, vector_style="line", opacity=1.0, edge_width=self._width())
            self._layer._max_vectors_thumbnail = 16  # napari draws its thumbnail in a Python loop.
        self._layer.data = vectors
        if len(vectors):
            self._layer.edge_color = np.repeat(colours, [len(self._segments[kind]) for kind in kinds], axis=0)


def bracket(start: Point, end: Point) -> Any:
    """Return a line with a tick across each end."""
    tick = np.array([start[1] - end[1], end[0] - start[0]]) / 8
    return shapely.MultiLineString([[start, end], [start - tick, start + tick], [end - tick, end + tick]])


def _segments_of(geometries: np.ndarray) -> np.ndarray:
    """Return napari's (start, direction) pairs, in rows and columns, for lines and for outlines' rings."""
    parts = shapely.get_parts(geometries)
    lines = np.concatenate([shapely.get_rings(parts), parts[shapely.get_dimensions(parts) == 1]])
    points, line = shapely.get_coordinates(lines, return_index=True)
    points = points[:, ::-1]
    return np.stack([points[:-1], np.diff(points, axis=0)], axis=1)[np.diff(line) == 0]
