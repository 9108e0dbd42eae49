"""Thin lines over the image: previews, prompts, the selection, calipers and the scale bar as read."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely
from napari.utils.colormaps.standardize_color import transform_color

from napari_particlesize.core.prompt import Point
from napari_particlesize.plugin.layers import placement

if TYPE_CHECKING:
    from napari_particlesize.widgets.session import Session

_COLOURS = {
    "calipers": "#2ee66b",
    "parts": "#b388ff",
    "support": "#b388ff",
    "scale bar": "#ff4fd8",
    "selection": "#ffe600",
    "found": "#00e5ff",
    "preview": "#00e5ff",
    "inside": "#2ee66b",
    "outside": "#ff3b30",
    "gesture": "#ff4fd8",
}
_SCREEN_WIDTH = 2.0


class Guides:
    """Sub-pixel geometry in one Vectors layer, which draws thousands of outlines where Shapes would stall."""

    def __init__(self, session: "Session") -> None:
        self._session = session
        self._layer: Any = None
        self._segments: dict[str, np.ndarray] = {}

    @property
    def existing(self) -> Any:
        return self._layer if self._layer in self._session.viewer.layers else None

    def show(self, **kinds: Iterable[Any]) -> None:
        """Replace what is drawn of each kind that is named."""
        changed = False
        for kind, geometries in kinds.items():
            kind, segments = kind.replace("_", " "), segments_of(np.fromiter(geometries, dtype=object))
            changed |= not np.array_equal(segments, self._segments.get(kind, segments[:0]))
            self._segments[kind] = segments
        if changed:
            self._redraw()

    def follow_zoom(self) -> None:
        if self.existing is not None:
            width = _SCREEN_WIDTH * self._session.screen_pixel()
            if not 0.8 < width / self._layer.edge_width < 1.25:
                self._layer.edge_width = width

    def _redraw(self) -> None:
        viewer = self._session.viewer
        kinds = [kind for kind in _COLOURS if kind in self._segments]
        vectors = np.concatenate([self._segments[kind] for kind in kinds])
        colours = transform_color([_COLOURS[kind] for kind in kinds])
        if self.existing is None:
            active = viewer.layers.selection.active
            self._layer = viewer.add_vectors(
                ndim=2,
                name=f"{self._session.image.name} guides",
                vector_style="line",
                opacity=1.0,
                **placement(self._session.image),
            )
            viewer.layers.selection.active = active
            self.follow_zoom()
        self._layer.data = vectors
        if len(vectors):
            self._layer.edge_color = np.repeat(colours, [len(self._segments[kind]) for kind in kinds], axis=0)


def bracket(start: Point, end: Point) -> Any:
    """Return a line with a tick across each end."""
    tick = np.array([start[1] - end[1], end[0] - start[0]]) / 8
    return shapely.MultiLineString([[start, end], [start - tick, start + tick], [end - tick, end + tick]])


def segments_of(geometries: np.ndarray) -> np.ndarray:
    """Return napari's (start, direction) pairs, in rows and columns, for lines and for outlines' rings."""
    parts = shapely.get_parts(geometries)
    lines = np.concatenate([shapely.get_rings(parts), parts[shapely.get_dimensions(parts) == 1]])
    points, line = shapely.get_coordinates(lines, return_index=True)
    points = points[:, ::-1]
    return np.stack([points[:-1], np.diff(points, axis=0)], axis=1)[np.diff(line) == 0]
