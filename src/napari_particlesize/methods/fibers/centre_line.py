"""Centre lines that follow any bend, for all objects at once.

Each pixel gets a position along its object, from distances inside it. A penalised spline of the pixels'
coordinates over that position is the centre line. Its knots are called stations.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import solveh_banded
from scipy.sparse.csgraph import connected_components, dijkstra

from napari_particlesize.core.arrays import Floats, Ints, Mask, Points
from napari_particlesize.core.raster import ranges
from napari_particlesize.methods.fibers.pixels import Pixels, principal_axes

_STEPS = [(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, -1), (-1, 1), (1, -1)]
_SMALLEST_PIECE = 25
"""In pixels, of a part of an object that counts as a body of its own."""
_SMOOTHING = 6.0
"""The penalty on third differences, which leaves arcs their radius. It smooths over about 0.7 widths."""


@dataclass(frozen=True, eq=False)
class Stations:
    """Points along all objects, `counts` for each, about half of its rough `width` apart."""

    points: Points
    counts: Ints
    width: Floats

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def owner(self) -> Ints:
        return np.repeat(np.arange(len(self.counts)), self.counts)

    @cached_property
    def from_end(self) -> Ints:
        """How many stations lie between each and its object's nearer end."""
        place = ranges(0 * self.counts, self.counts)
        return np.minimum(place, self.counts[self.owner] - 1 - place)

    def shifted(self, steps: int) -> Ints:
        """Return the index of the station `steps` further on, or of the object's last."""
        first = self.starts[self.owner]
        return (np.arange(len(self.points)) + steps).clip(first, first + self.counts[self.owner] - 1)

    @cached_property
    def tangents(self) -> Points:
        return np.exp(1j * np.angle(self.points[self.shifted(1)] - self.points[self.shifted(-1)]))


def positions_along(pixels: Pixels) -> Floats:
    """Return each pixel's distance from one end: along the axis if the object is straight, else inside it."""
    centre, axis, along, across = principal_axes(pixels, pixels.points, pixels.body.astype(float))
    position = ((pixels.points - pixels.each(centre)) * pixels.each(axis.conj())).real
    bent = pixels.sums(pixels.body) < 0.8 * 12 * np.sqrt(along * across)
    if bent.any():
        among = np.flatnonzero(pixels.each(bent))
        graph = _graph(pixels, pixels.each(bent), _STEPS)
        for _ in range(2):  # The farthest pixel from anywhere is an end.
            ends = pixels.greatest(np.where(pixels.body, position, -np.inf))[bent]
            distance = dijkstra(graph, indices=ends, min_only=True)[among]
            position[among] = np.where(np.isfinite(distance), distance, 0)
    return position


def in_pieces(pixels: Pixels, among: Mask) -> Mask:
    """Say which of some objects have two or more bodies, which only their blur holds together."""
    solid = pixels.body & pixels.each(among)
    _, piece = connected_components(_graph(pixels, solid, _STEPS[::2]), directed=False)
    sizes = np.bincount(piece)[piece]
    return pixels.sums((sizes >= _SMALLEST_PIECE) / sizes) > 1.5


def _graph(pixels: Pixels, nodes: Mask, steps: list[tuple[int, int]]) -> sparse.csr_array:
    """Return the distances between neighbours among some pixels."""
    among = np.flatnonzero(nodes)
    neighbours = pixels.neighbours(among, steps)
    # A missing neighbour becomes a loop, which spares sorting the edges out.
    neighbours = np.where(np.append(nodes, False)[neighbours], neighbours, among[:, None]).astype(np.int32)
    rows = np.append(0, np.cumsum(nodes) * len(steps)).astype(np.int32)
    costs = np.tile(np.hypot(*np.transpose(steps)), len(among))
    return sparse.csr_array((costs, neighbours.ravel(), rows), shape=(len(nodes),) * 2)


def fit_stations(pixels: Pixels, position: Floats) -> tuple[Stations, Mask]:
    """Return the centre lines, and which objects have parts that lie far from theirs."""
    body = pixels.body
    weights = (pixels.density[body] / pixels.each(pixels.mean_density)[body] - 0.3).clip(0.01, 0.5)
    core = Pixels(pixels.owner[body], pixels.x[body], pixels.y[body], weights, weights)
    position, everywhere = position[body], np.ones(len(weights), bool)
    low, high = core.span(position, everywhere)
    width = core.counts / (high - low + 1)
    aspect = (high - low + 1) / width
    counts = np.maximum(np.ceil((high - low) / np.maximum(width / 2, 1.5)).astype(int) + 1, 5)
    centre, axis, _, _ = principal_axes(core, core.points, weights)
    place = ranges(0 * counts, counts)
    straight = np.repeat(centre, counts) + np.repeat(axis, counts) * (place - np.repeat(counts, counts) / 2)
    stations = Stations(straight, counts, width)
    penalty = _penalty(stations, bending=0.05 + (4 / aspect.clip(1)) ** 8)
    weights = weights * core.each(counts / core.sums(weights))
    first, last = core.each(stations.starts), core.each(counts - 1)
    for final in (False, True):
        at = (position - core.each(low)) * core.each((counts - 1) / np.maximum(high - low, 1e-3))
        index = np.minimum(at.astype(int), last - 1)
        share, index = at - index, index + first
        # Distances from a corner say little about an end, and an end may be cut at a slant.
        trust = (np.minimum(at, last - at) - (0.5 if final else 1.5)).clip(0.01, 1)
        stations = Stations(
            _spline(core.points, weights * trust, index, share, penalty, straight), counts, width
        )
        tangent, step = stations.tangents[index], np.diff(stations.points)[index]
        offset = (core.points - stations.points[index] - share * step) * tangent.conj()
        if not final:
            position = np.append(0, np.cumsum(abs(np.diff(stations.points))))[index] + share * abs(step)
            position += offset.real
            low, high = core.span(position, everywhere)
            # The outer side of a bend has more pixels, which would pull the line outward.
            turn = np.angle(stations.tangents[index + 1] * tangent.conj())
            weights = weights / (1 - offset.imag * turn / abs(step).clip(0.1)).clip(0.5, 1.5)
    return stations, core.sums(abs(offset) > core.each(0.75 * width + 2)) > 0.5 * width + 2


def _penalty(stations: Stations, *, bending: Floats) -> Floats:
    """Return the lower bands of the penalty on second and third differences, which no two objects share."""
    size = len(stations.points)
    bands = np.zeros((4, size + 3))
    for stencil, strength in (((1, -2, 1), bending[stations.owner]), ((1, -3, 3, -1), _SMOOTHING)):
        inside = strength * (stations.shifted(len(stencil) - 1) - np.arange(size) == len(stencil) - 1)
        for i, left in enumerate(stencil):
            for band, right in enumerate(stencil[i:]):
                bands[band, i : i + size] += left * right * inside
    return bands[:, :size]


def _spline(
    points: Points, weights: Floats, index: Ints, share: Floats, penalty: Floats, fallback: Points
) -> Points:
    """Fit piecewise straight lines to points that lie `share` of the way from station `index` to the next."""
    size, after = penalty.shape[1], weights * share
    before = weights - after

    def gathered(on_first: Floats, on_next: Floats) -> np.ndarray:
        return np.bincount(index, on_first, size) + np.bincount(index + 1, on_next, size)

    bands = penalty.copy()
    bands[0] += gathered(before * (1 - share), after * share) + 1e-7
    bands[1] += np.bincount(index, before * share, size)
    # Solving for the difference from `fallback` keeps the rounding of large coordinates out.
    rest = points - fallback[index] - share * np.diff(fallback)[index]
    targets = np.transpose([gathered(before * part, after * part) for part in (rest.real, rest.imag)])
    return fallback + solveh_banded(bands, targets, lower=True, check_finite=False) @ np.array([1, 1j])
