"""Crops of the image's clusters of particles, packed side by side into small images called pages.

Templates are matched by FFT over a whole page. Leaving out the empty background makes the time depend on
the area of the particles, and not on that of the image.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from napari_particlesize.core.arrays import Floats, Labels, Mask, Points
from napari_particlesize.methods.binary_dog.evidence import Evidence

BACKGROUND, UNSEEN, INSIDE = -1, 0, 1
CAPTURE = 4
"""How far a contour looks for an edge, in pixels."""
_SIDE = 640
"""The least side of a page, in pixels."""
_GAP = 4
"""Between crops, in pixels."""
_DIRECTIONS = 12
"""Edge points are looked up by the way that they face, in so many sectors."""


class Piece(NamedTuple):
    """A crop (y0, x0, y1, x1) of one cluster. The crops of a large cluster overlap.

    Only the fits whose centres lie in `core` are kept from it, so that none is kept twice.
    """

    label: int
    window: tuple[int, ...]
    core: tuple[float, ...]


@dataclass(frozen=True)
class Page:
    """Packed crops, with their binary DoG (`sign`) and their edge points."""

    ground: np.ndarray
    """`BACKGROUND`, `INSIDE`, or `UNSEEN` beyond the image."""
    sign: np.ndarray
    nearest: Labels
    """The nearest edge point of each direction, as (direction, y, x); 0 for none."""
    points: Points
    normals: Points
    strengths: Floats
    owner: Labels
    """Each pixel's piece, from 1."""
    shifts: Points
    """From the page to the image, by piece."""
    cores: Floats

    @cached_property
    def exposed(self) -> Mask:
        """Which edge points face the background."""
        return self.ground.take(self.pixels(self.points + 2.5 * self.normals)) == BACKGROUND

    def pixels(self, points: Points) -> np.ndarray:
        """Return the flat index of the pixel nearest to each point."""
        rows, columns = self.ground.shape
        y, x = np.rint(points.imag).astype(np.int32), np.rint(points.real).astype(np.int32)
        return y.clip(0, rows - 1) * columns + x.clip(0, columns - 1)

    def edges_near(self, points: Points, normals: Points) -> Labels:
        direction = _direction(normals).round().astype(np.int32) % _DIRECTIONS
        return self.nearest.take(direction * self.ground.size + self.pixels(points))

    def to_image(self, centres: Points) -> tuple[Points, Mask]:
        """Return each centre's shift from the page to the image, and whether it lies in its crop's core."""
        piece = self.owner.take(self.pixels(centres))
        moved, (y0, x0, y1, x1) = centres + self.shifts[piece], self.cores[piece].T
        return self.shifts[piece], (moved.imag >= y0) & (moved.imag < y1) & (moved.real >= x0) & (
            moved.real < x1
        )


def pages(
    evidence: Evidence, *, reach: float, smallest: float, at: Mask
) -> Iterator[tuple[float, float, Page]]:
    """Yield the progress at the start and at the end of each page, from 0 to 1, and the page.

    Pages hold the clusters that have at least `smallest` pixels in the mask `at`.
    """
    labels = evidence.clusters
    areas = np.bincount(labels[at], minlength=labels.max() + 1)
    side = max(_SIDE, int(10 * reach))
    pieces = [
        piece
        for label, box in enumerate(ndimage.find_objects(labels), 1)
        if areas[label] >= smallest
        for piece in _pieces(label, box, labels.shape, int(reach), side)
    ]
    sheets = _packed(pieces, side)
    for done, sheet in enumerate(sheets):
        yield done / len(sheets), (done + 1) / len(sheets), _page(evidence, labels, sheet)


def _pieces(
    label: int, box: tuple[slice, ...], shape: tuple[int, ...], reach: int, side: int
) -> Iterator[Piece]:
    """Cut a large cluster into overlapping windows. At the border, leave room for centres beyond it."""
    spans = []
    for extent, limit in zip(box, shape, strict=True):
        start, stop = (
            extent.start - reach // 2 * (extent.start == 0),
            extent.stop + reach // 2 * (extent.stop == limit),
        )
        parts = 1 if stop - start <= side else -(-(stop - start) // (side - 4 * reach))
        cuts = np.linspace(start, stop, parts + 1).astype(int)
        spans.append(
            [
                (max(a - 2 * reach, start), min(b + 2 * reach, stop), a - 0.5, b - 0.5)
                for a, b in pairwise(cuts)
            ]
        )
    for (y0, y1, top, bottom), (x0, x1, left, right) in product(*spans):
        yield Piece(label, (y0, x0, y1, x1), (top, left, bottom, right))


def _packed(pieces: list[Piece], side: int) -> list[list[tuple[Piece, int, int]]]:
    """Pack the crops in rows, tallest first. Return each page's crops with their top left corners."""
    sheets: list[list[tuple[Piece, int, int]]] = []
    y, x, shelf = side, side, 0
    for piece in sorted(pieces, key=lambda piece: piece.window[0] - piece.window[2]):
        rows, columns = piece.window[2] - piece.window[0], piece.window[3] - piece.window[1]
        if x + columns > side + _GAP:
            y, x, shelf = y + shelf + _GAP, _GAP, rows
            if y + rows > side + _GAP:
                sheets.append([])
                y = _GAP
        sheets[-1].append((piece, y, x))
        x += columns + _GAP
    return sheets


def _page(evidence: Evidence, labels: Labels, sheet: list[tuple[Piece, int, int]]) -> Page:
    ends = np.max(
        [(y + p.window[2] - p.window[0], x + p.window[3] - p.window[1]) for p, y, x in sheet], axis=0
    )
    shape = tuple(2 * fft.next_fast_len(int(end + _GAP) // 2 + 1, real=True) for end in ends)
    ground, sign = np.full(shape, BACKGROUND, np.int8), np.zeros(shape, np.int8)
    index, owner = np.zeros(shape, np.int32), np.zeros(shape, np.int32)
    shifts = [0j]
    for number, ((label, (y0, x0, y1, x1), _), y, x) in enumerate(sheet, 1):
        whole = np.s_[y : y + y1 - y0, x : x + x1 - x0]
        ground[whole], owner[whole] = UNSEEN, number
        source = np.s_[max(y0, 0) : y1, max(x0, 0) : x1]
        own = labels[source] == label
        top, left = y - min(y0, 0), x - min(x0, 0)
        target = np.s_[top : top + own.shape[0], left : left + own.shape[1]]
        ground[target] = np.where(own & evidence.inside[source], INSIDE, BACKGROUND)
        sign[target], index[target] = own * evidence.sign[source], own * evidence.edges.index[source]
        shifts.append(complex(x0 - x, y0 - y))
    rows, columns = np.nonzero(index)
    edges, chosen = evidence.edges, np.r_[0, index[rows, columns]]
    points = (np.r_[0, columns + 1j * rows] + edges.offsets[chosen]).astype(np.complex64)
    nearest = _nearest(rows * shape[1] + columns, edges.normals[chosen[1:]], shape)
    cores = np.array([(0, 0, 0, 0), *(piece.core for piece, _, _ in sheet)])
    return Page(
        ground,
        sign,
        nearest,
        points,
        edges.normals[chosen],
        edges.strengths[chosen],
        owner,
        np.array(shifts),
        cores,
    )


def _direction(normals: Points) -> Floats:
    return np.angle(normals) * np.float32(_DIRECTIONS / (2 * np.pi))


def _nearest(pixels: np.ndarray, normals: Points, shape: tuple[int, ...]) -> Labels:
    """Return, for each direction and pixel, the nearest edge point within `CAPTURE` that faces that way."""
    nearest = np.zeros((_DIRECTIONS, *shape), np.int32)
    below = np.floor(_direction(normals)).astype(int)
    places = (np.array([below, below + 1]) % _DIRECTIONS * nearest[0].size + pixels).ravel()
    numbers = np.tile(np.arange(1, len(pixels) + 1, dtype=np.int32), 2)
    steps = [
        (dy * dy + dx * dx, dy * shape[1] + dx) for dy, dx in product(range(-CAPTURE, CAPTURE + 1), repeat=2)
    ]
    for distance, step in sorted(steps, reverse=True):
        if distance <= CAPTURE**2 + 1:
            nearest.reshape(-1)[places + step] = numbers
    return nearest
