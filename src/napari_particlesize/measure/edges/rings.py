"""Outlines as rings of evenly spaced stations, and the image along the rays through them.

A point is the complex number x + iy. Arrays are (ring, station) or (ring, station, sample).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import shapely
from scipy import ndimage

from napari_particlesize.core.arrays import Floats, Image, Ints, Mask, Outlines, Points
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.raster import draw_labels, largest_part
from napari_particlesize.measure.descriptors import ellipses

_SMALLEST_RADIUS = 1.5
_SMALLEST_BLURRED = 20.0
_ALIKE = 0.15
_SPACING = 1.3
_BATCH = 12_000
_LOOKOUT = np.arange(0.0, 13.0)


@dataclass(frozen=True)
class Rings:
    """Rings with the same number of stations. The particle lies on the left of each."""

    index: Ints
    """Which rings of the `Boundary` these are."""
    points: Points
    radius: Floats
    """Half of the particle's thickness in pixels, as a column."""
    unit: Floats
    """The length in pixels by which every search and window scales: 1 for small particles."""
    gap: Floats
    """How far each station's ray runs before it meets a neighbour or the image's side."""


class Boundary:
    """All rings of some outlines, which can be replaced and put together again."""

    def __init__(self, outlines: Outlines) -> None:
        self._outlines = outlines
        parts, self._part_owner = shapely.get_parts(shapely.orient_polygons(outlines), return_index=True)
        self.rings, self._ring_part = shapely.get_rings(parts, return_index=True)
        self.owner = self._part_owner[self._ring_part]
        self.lengths = shapely.length(self.rings)

    def batches(
        self, shape: tuple[int, ...], others: Outlines, *, again: Mask | None = None
    ) -> Iterator[Rings]:
        """Yield the rings that are large enough to have an edge; `others` only block their rays.

        `again` chooses rings for a second look, with twice the unit, at edges too blurred for the first.
        """
        if not len(self.rings):
            return
        radius = self._radii[self.owner]
        unit = unit_for(radius) * (1 if again is None else 2)
        wanted = radius >= _SMALLEST_RADIUS if again is None else again & (radius >= _SMALLEST_BLURRED)
        if not wanted.any():
            return
        # Station counts come in steps, so that rings can share arrays.
        steps = np.ceil(2 * np.log2((self.lengths / (_SPACING * unit)).clip(32, 4096)) - 0.5)
        counts = np.where(wanted & (self.lengths > 10), np.round(2 ** (steps / 2)), 0)
        labels, corner = self._occupancy(shape, others, _LOOKOUT[-1] * unit.max())
        for count in np.unique(counts[counts > 0]).astype(int):
            rows = np.flatnonzero(counts == count)
            for index in np.array_split(rows, min(-(-len(rows) * count // _BATCH), len(rows))):
                points = _stations(self.rings[index], count)
                reach = unit[index, None] * _LOOKOUT
                gap = _gaps(labels, points - corner, reach, self.owner[index] + 1)
                yield Rings(index, points, radius[index, None], unit[index, None], gap)

    def assemble(self, owners: Ints) -> Outlines:
        """Return the outlines, with those of `owners` made anew from their rings."""
        outlines = self._outlines.copy()
        parts = shapely.polygons(self.rings, indices=self._ring_part)
        first, last = (np.searchsorted(self._part_owner, owners, side=side) for side in ("left", "right"))
        outlines[owners] = parts[first]
        odd = (last - first > 1) | ~shapely.is_valid(parts[first])
        for owner, start, stop in zip(owners[odd], first[odd], last[odd], strict=True):
            mended = shapely.make_valid(parts[start:stop], method="structure", keep_collapsed=False)
            outlines[owner] = shapely.union_all([largest_part(part) for part in mended])
        return np.where(shapely.is_empty(outlines), self._outlines, outlines)

    @cached_property
    def _radii(self) -> Floats:
        """Estimate the inscribed radius: exact for discs and squares, and within 3% for rods."""
        major, minor, _ = ellipses(self._outlines)
        hollow = np.bincount(self.owner) > np.bincount(self._part_owner)
        by_area = np.where(hollow, 1, 2) * shapely.area(self._outlines) / shapely.length(self._outlines)
        return np.minimum(minor / 2 * (0.87 + 0.13 * minor / major), by_area)

    def _occupancy(self, shape: tuple[int, ...], others: Outlines, reach: float) -> tuple[Any, complex]:
        """Return labels of the part of the image that rays can reach, and its first pixel."""
        bounds = shapely.total_bounds(self._outlines) + np.array([-1, -1, 1, 1]) * (reach + 2)
        x0, y0, x1, y1 = np.clip(bounds, 0, shape[::-1] * 2).astype(int)
        near = others[shapely.intersects(shapely.box(x0, y0, x1, y1), others)]
        every = np.concatenate([self._outlines, near])
        window = (max(y1 - y0, 1), max(x1 - x0, 1))
        return draw_labels(every, np.arange(1, len(every) + 1), window, origin=(y0, x0)), complex(x0, y0)


def unit_for(radius: Floats) -> Floats:
    """Return the `Rings.unit` of particles of this radius."""
    return np.sqrt(radius / 15).clip(1)


def present_outlines(particles: Particles | None) -> Outlines:
    """Return the outlines that have an area and are not rejected."""
    if particles is None:
        return np.empty(0, object)
    outlines = particles.outlines[~particles["rejected"].astype(bool)]
    return outlines[shapely.area(outlines) > 0]


def normals(points: Points) -> Points:
    """Return the unit vectors that point out of the particle."""
    tangent = smooth(np.roll(points, -1, axis=1) - np.roll(points, 1, axis=1), 1.0)
    return -1j * tangent / np.abs(tangent).clip(1e-9)


def outward(moves: Points, points: Points) -> Floats:
    """Return how far each move leads out of the particle, along the normal of the ring through `points`."""
    return (moves * np.conj(normals(points))).real


def spacings(points: Points) -> Floats:
    """Return the length of outline that each station stands for."""
    sides = np.abs(points - np.roll(points, 1, axis=1))
    return (sides + np.roll(sides, -1, axis=1)) / 2


def curvatures(points: Points) -> Floats:
    """Return the curvature in 1/pixel, positive where the particle is convex."""
    direction = normals(points)
    turn = np.angle(np.roll(direction, -1, axis=1) * np.conj(np.roll(direction, 1, axis=1))) / 2
    return turn / smooth(spacings(points), 1.0).clip(0.1)


def smooth(values: np.ndarray, stations: float) -> np.ndarray:
    """Blur around each ring, with a Gaussian whose standard deviation is so many stations."""
    return ndimage.correlate1d(values, _gaussian(stations), axis=1, mode="wrap")


def faired(points: Points, *, stride: int = 1) -> Points:
    """Even out straight sides and arcs, and leave corners: only stations that face alike are averaged."""
    offsets = np.array([-9, -7, -5, -3, -2, -1, 0, 1, 2, 3, 5, 7, 9])
    around = (np.arange(points.shape[1])[:, None] + stride * offsets) % points.shape[1]
    nearness = np.exp(-0.5 * (offsets / 7) ** 2).astype(np.float32)
    directions = normals(points).astype(np.complex64)
    for _ in range(2):
        others = directions[:, around]
        weights = nearness * np.exp(((others * np.conj(directions)[..., None]).real - 1) / _ALIKE**2)
        directions = np.einsum("rsn,rsn->rs", weights, others)
        directions /= np.abs(directions)
    # On a line or an arc, a chord is square to the mean of the normals at its ends.
    between = directions[:, around] + directions[..., None]
    heights = ((points[:, around] - points[..., None]) * np.conj(between)).real / 2
    # A parallel side on another lobe of the particle is not the same side.
    weights = weights / (1 + (heights / spacings(points).mean(axis=1)[:, None, None].clip(0.1)) ** 4) ** 2
    return points + directions * (weights * heights).sum(axis=2) / weights.sum(axis=2)


def sample(image: Image, points: Points, directions: Points, distances: Floats) -> Image:
    """Return the image along each station's ray, at the (ring, sample) distances."""
    at = np.empty((2, *points.shape, distances.shape[1]))
    for axis, part in zip(at, (np.imag, np.real), strict=True):
        np.multiply(part(directions)[..., None], distances[:, None], out=axis)
        axis += part(points)[..., None]
    return ndimage.map_coordinates(image, at, output=np.float32, order=1, mode="nearest")


@cache
def _gaussian(sigma: float) -> Floats:
    reach = int(3 * sigma + 0.5)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    return weights / weights.sum()


def _stations(rings: Outlines, count: int) -> Points:
    coordinates, ring = shapely.get_coordinates(rings, return_index=True)
    corners = coordinates[:, 0] + 1j * coordinates[:, 1]
    along = np.r_[0, np.cumsum(np.where(np.diff(ring), 1, np.abs(np.diff(corners))))]
    start = along[np.searchsorted(ring, np.arange(len(rings)))]
    wanted = start[:, None] + shapely.length(rings)[:, None] * np.arange(count) / count
    return np.interp(wanted, along, corners)


def _gaps(labels: np.ndarray, points: Points, reach: Floats, own: Ints) -> Floats:
    directions = normals(points)
    column, row = (
        np.rint(part(points)[..., None] + part(directions)[..., None] * reach[:, None]).astype(np.intp)
        for part in (np.real, np.imag)
    )
    met = labels.take(row * labels.shape[1] + column, mode="clip")
    blocked = (met != 0) & (met != own[:, None, None])
    blocked |= (row < 0) | (row >= labels.shape[0]) | (column < 0) | (column >= labels.shape[1])
    gaps = np.where(blocked.any(axis=2), (blocked.argmax(axis=2) - 0.5).clip(0) * reach[:, 1:2], np.inf)
    return ndimage.minimum_filter1d(gaps, 3, axis=1, mode="wrap")
