"""An image as the network sees it: at several scales, with its brightness and polarity taken out."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
import torch
from torch.nn import functional

from napari_particlesize.core.arrays import Image
from napari_particlesize.core.micrograph import intensity_range

_SMALLEST_SIDE = 44

Window = tuple[slice, slice]


@dataclass(frozen=True, eq=False)
class Level:
    """A standardised picture, and how many of the image's pixels one of its own spans along x and y."""

    picture: Image
    step: tuple[float, float]

    def zoomed(self, factor: float) -> Level:
        rows, columns = self.picture.shape
        shape = round(rows * factor), round(columns * factor)
        picture = functional.interpolate(torch.from_numpy(self.picture)[None, None], shape, mode="bilinear")
        return Level(
            picture[0, 0].numpy(), (self.step[0] * columns / shape[1], self.step[1] * rows / shape[0])
        )


def standardised(image: Image, polarity: float = 0) -> Image:
    """Return the image around zero with a spread near one, the same for any gain or offset.

    A `polarity` of -1 inverts it and 1 does not; by default, the longer tail of its histogram turns bright.
    """
    low, high = intensity_range(image)
    if high <= low:
        return np.zeros_like(image)
    # The margin keeps the peaks of the smallest particles, and still tames a hot pixel.
    unit = image - np.float32(low)
    unit.clip(-0.1 * (high - low), 1.1 * (high - low), out=unit)
    unit /= np.float32(high - low)
    step = max(1, round(unit.size**0.5 / 700))
    sample = unit[::step, ::step].astype(np.float64)
    skew = np.mean((sample - sample.mean()) ** 2 * (sample - sample.mean()))
    unit -= np.float32(sample.mean())
    # Between the standard deviation, which sparse particles leave small, and the range, which lettering sets.
    unit *= np.float32(np.copysign(2 / np.sqrt(max(sample.std(), 0.02)), polarity or skew))
    return unit


def halved(image: Image) -> Image:
    """Average blocks of 2 × 2 pixels; an odd side repeats its last pixel."""
    even = np.pad(image, [(0, side % 2) for side in image.shape], mode="edge")
    return (even[::2, ::2] + even[1::2, ::2] + even[::2, 1::2] + even[1::2, 1::2]) / np.float32(4)


def pyramid(image: Image, *, between_below: int, polarity: float) -> list[Level]:
    """Return the levels from coarse to fine; the last is the image itself.

    They are an octave apart, or half of one once they have at most `between_below` pixels.
    """
    levels, step = [], 1.0
    while True:
        levels.append(Level(standardised(image, polarity), (step, step)))
        if image.size <= between_below and min(image.shape) >= 1.4 * _SMALLEST_SIDE:
            levels.append(levels[-1].zoomed(0.5**0.5))
        if min(image.shape) < 2 * _SMALLEST_SIDE:
            return levels[::-1]
        image, step = halved(image), 2 * step


def tiles(shape: tuple[int, ...], side: int, margin: int) -> Iterator[tuple[Window, Window]]:
    """Yield tiles of at most about `side` pixels that cover an array, each also with a margin around it."""
    axes = []
    for length in shape:
        # Cuts at multiples of the network's stride give each pixel the same answer in any tile.
        size = math.ceil(length / math.ceil(length / side) / 32) * 32
        cuts = [(start, min(length, start + size)) for start in range(0, length, size)]
        axes.append([(slice(a, b), slice(max(0, a - margin), min(length, b + margin))) for a, b in cuts])
    for (rows, wide_rows), (columns, wide_columns) in product(*axes):
        yield (rows, columns), (wide_rows, wide_columns)


def within(inner: Window, outer: Window) -> Window:
    """Return where one window lies in another."""
    rows, columns = (slice(i.start - o.start, i.stop - o.start) for i, o in zip(inner, outer, strict=True))
    return rows, columns
