"""Outlines as lines to draw: what shows of each, and what lies behind another particle."""

import numpy as np
import shapely

from napari_particlesize.core.arrays import Floats, Ints, Outlines
from napari_particlesize.core.particles import Particles

_SMALLEST_DASHED = 12.0
"""In a picture's pixels. A smaller outline has no room for dashes."""
_TOUCHING_PX = 0.5
"""An outline that runs no deeper than this inside a neighbour only touches it."""


def as_lines(particles: Particles, pixel: float, *, tolerance: float = 0.25) -> tuple[Outlines, Outlines]:
    """Return each row's lines that show and those that are hidden, for a picture whose pixel spans `pixel`.

    The lines are true to `tolerance` of the picture's pixels.
    """
    slack, whole = tolerance * pixel, particles.geometries
    shown = shapely.simplify(whole, slack, preserve_topology=False)
    shown = np.where(shapely.is_empty(shown), whole, shown)  # Nothing is left of a very thin outline.
    hidden = np.full(len(whole), shapely.LineString())
    across = (particles.bounds[:, 2:] - particles.bounds[:, :2]).max(axis=1)
    large = (across >= _SMALLEST_DASHED * pixel) & (shapely.area(shown) > 0)
    shown[large], hidden[large] = shown_and_hidden(shown[large], particles.depth[large], slack=slack)
    return shown, hidden


def shown_and_hidden(outlines: Outlines, depth: Floats, *, slack: float = 0.0) -> tuple[Outlines, Outlines]:
    """Cut each outline into the lines that show, and those that lie inside a particle in front of it.

    The smaller `depth` is in front; of two equal ones, the later. `slack` is
    how far the outlines may lie from the true ones, in pixels.
    """
    shown, hidden = shapely.boundary(outlines), np.full(len(outlines), shapely.LineString())
    back, front = shapely.STRtree(outlines).query(outlines, predicate="intersects")
    covered = np.where(depth[front] == depth[back], front > back, depth[front] < depth[back])
    back, (fronts, front) = back[covered], np.unique(front[covered], return_inverse=True)
    covers = shapely.buffer(outlines[fronts], -max(_TOUCHING_PX, slack), quad_segs=1)[front]
    # The pairs come sorted by the one behind. Each round takes the next cover of every outline at once.
    turn = np.arange(len(back)) - np.searchsorted(back, back)
    for now in (turn == each for each in range(turn.max(initial=-1) + 1)):
        rows = back[now]
        hidden[rows] = shapely.union(hidden[rows], shapely.intersection(shown[rows], covers[now]))
        shown[rows] = shapely.difference(shown[rows], covers[now])
    return shown, shapely.line_merge(hidden)


def segments_of(geometries: Outlines) -> tuple[Floats, Ints]:
    """Return the straight pieces of lines and outlines as (piece, end, x or y), and each one's geometry."""
    lines = np.where(shapely.get_dimensions(geometries) == 2, shapely.boundary(geometries), geometries)
    parts, owner = shapely.get_parts(lines, return_index=True)
    points, part = shapely.get_coordinates(parts, return_index=True)
    joined = np.diff(part) == 0
    return np.stack([points[:-1], points[1:]], axis=1)[joined], owner[part[:-1][joined]]


def dashes_of(lines: Outlines, length: float) -> tuple[Floats, Ints]:
    """Return `segments_of` the lines, as dashes and gaps of about `length`."""
    pieces, owner = segments_of(shapely.segmentize(lines, length / 2))
    lengths = np.linalg.norm(pieces[:, 1] - pieces[:, 0], axis=1)
    along = np.cumsum(lengths) - lengths
    drawn = (along - along[np.searchsorted(owner, owner)] + lengths / 2) // length % 2 == 0
    return pieces[drawn], owner[drawn]
