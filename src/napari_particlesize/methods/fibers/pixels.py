"""The pixels of many objects in flat arrays, so that each measurement is one pass over all of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_particlesize.core.arrays import Floats, Ints, Mask, Points

BODY = 0.35
"""The share of its mean density above which an object is itself, and not its blur or its fibrils."""
_PAD = 4


@dataclass(frozen=True, eq=False)
class Pixels:
    """`owner` numbers the objects from 0, in order and without gaps.

    `density` has been through the 3 × 3 median, and `raw` has not: the median rounds off ends and peaks.
    """

    owner: Ints
    x: Ints
    y: Ints
    density: Floats
    raw: Floats

    @classmethod
    def join(cls, parts: Sequence[Pixels]) -> Pixels:
        firsts = np.cumsum([0, *map(len, parts)])
        owner = np.concatenate([part.owner + first for part, first in zip(parts, firsts, strict=False)])
        rest = (np.concatenate([getattr(p, name) for p in parts]) for name in ("x", "y", "density", "raw"))
        return cls(owner, *rest)

    def __len__(self) -> int:
        return int(self.owner[-1]) + 1 if len(self.owner) else 0

    def where(self, keep: Mask) -> Pixels:
        """Return the objects for which `keep` is true."""
        at = keep[self.owner]
        owner = (np.cumsum(keep) - 1)[self.owner[at]]
        return Pixels(owner, self.x[at], self.y[at], self.density[at], self.raw[at])

    def one(self, index: int) -> Pixels:
        at = slice(self.starts[index], self.starts[index] + self.counts[index])
        return Pixels(self.owner[at] - index, self.x[at], self.y[at], self.density[at], self.raw[at])

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.owner)

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def points(self) -> Points:
        return self.x + 1j * self.y

    @cached_property
    def mean_density(self) -> Floats:
        """The 4-norm mean of each object's densities, which lies near their maximum."""
        return (self.sums(np.square(np.square(self.density))) / self.counts) ** 0.25

    @cached_property
    def body(self) -> Mask:
        return self.density > self.each(BODY * self.mean_density)

    def each(self, values: np.ndarray) -> np.ndarray:
        """Repeat each object's value for its pixels."""
        return np.repeat(values, self.counts)

    def sums(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.starts, dtype=np.result_type(values, np.float64))

    def span(self, values: np.ndarray, among: Mask) -> tuple[Floats, Floats]:
        """Return each object's least and greatest value over some of its pixels."""
        return (
            np.minimum.reduceat(np.where(among, values, np.inf), self.starts),
            np.maximum.reduceat(np.where(among, values, -np.inf), self.starts),
        )

    def greatest(self, values: Floats) -> Ints:
        """Return the index of each object's first pixel with its greatest value."""
        best = np.flatnonzero(values == self.each(np.maximum.reduceat(values, self.starts)))
        return best[np.searchsorted(best, self.starts)]

    @cached_property
    def boxes(self) -> tuple[Ints, Ints, Ints, Ints]:
        """Left, top, columns and rows of each object's box, which has an empty rim."""
        left, top = (np.minimum.reduceat(at, self.starts) - _PAD for at in (self.x, self.y))
        right, bottom = (np.maximum.reduceat(at, self.starts) + _PAD for at in (self.x, self.y))
        return left, top, right - left + 1, bottom - top + 1

    def crop(self, index: int, values: np.ndarray) -> np.ndarray:
        """Return one object's `values`, which cover all objects, as an image of its box."""
        left, top, columns, rows = (side[index] for side in self.boxes)
        at = slice(self.starts[index], self.starts[index] + self.counts[index])
        image = np.zeros((rows, columns), values.dtype)
        image[self.y[at] - top, self.x[at] - left] = values[at]
        return image

    def neighbours(self, among: Ints, steps: Sequence[tuple[int, int]]) -> Ints:
        """Return the index of the same object's pixel at each (x, y) step from some pixels, or -1."""
        places, table, _ = self._lookup
        across, down = np.transpose(steps)
        return table[places[among, None] + self.boxes[2][self.owner[among], None] * down + across] - 1

    def sample(self, owner: Ints, points: Points) -> Floats:
        """Interpolate the raw density of each row's `owner`, which is zero outside the object."""
        _, table, firsts = self._lookup
        left, top, columns, rows = (side[owner, None] for side in self.boxes)
        x, y = (points.real - left).clip(0, columns - 2), (points.imag - top).clip(0, rows - 2)
        column, row = x.astype(np.int64), y.astype(np.int64)
        at, values = firsts[owner, None] + row * columns + column, np.append(0.0, self.raw)
        a, b, c, d = (values[table[at + step]] for step in (0, 1, columns, columns + 1))
        upper, lower = a + (b - a) * (x - column), c + (d - c) * (x - column)
        return upper + (lower - upper) * (y - row)

    @cached_property
    def _lookup(self) -> tuple[Ints, np.ndarray, Ints]:
        """With all boxes laid end to end: each pixel's place, each place's pixel from 1, and box starts."""
        left, top, columns, rows = self.boxes
        firsts = np.cumsum(columns * rows) - columns * rows
        places = self.each(firsts - top * columns - left) + self.y * self.each(columns) + self.x
        table = np.zeros((columns * rows).sum(), np.int32)
        table[places] = np.arange(1, len(places) + 1)
        return places, table, firsts


def principal_axes(pixels: Pixels, points: Points, weights: Floats) -> tuple[Points, Points, Floats, Floats]:
    """Return each object's centroid, its long axis as a unit vector, and its variances along and across."""
    mass = pixels.sums(weights)
    centre = pixels.sums(weights * points) / mass
    offset = points - pixels.each(centre)
    skew = pixels.sums(weights * offset * offset) / mass
    spread = pixels.sums(weights * (offset.real**2 + offset.imag**2)) / mass
    return centre, np.exp(0.5j * np.angle(skew)), (spread + abs(skew)) / 2, (spread - abs(skew)).clip(0) / 2
