"""Candidates: each template at each size, stretch and angle meets the binary DoG everywhere at once."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy import fft

from napari_particlesize.core.progress import Progress
from napari_particlesize.measure.filters import dilated
from napari_particlesize.methods.binary_dog.affine import Fits
from napari_particlesize.methods.binary_dog.pages import BACKGROUND, Page
from napari_particlesize.methods.binary_dog.templates import Template

_INSET = 1.7
"""The band of positive curvature lies this many pixels inside the edge."""
_LEAST_OVERLAP = 0.22
"""The least mean of the binary DoG along a pose's ring, for it to be a candidate."""
_MOST_POSES = 500
"""The sizes, stretches and angles that are tried, for a single template."""
_ON_BACKGROUND, _ON_OUTER_BAND = -2.0, -0.3
"""What a point of the ring scores on the background and just outside an edge; just inside, 1."""


def candidates(page: Page, templates: Sequence[Template], progress: Progress) -> Fits:
    """Return the poses whose overlap with the binary DoG is locally greatest."""
    clear = ~dilated(page.ground != BACKGROUND, 1)
    worth = np.where(clear, _ON_BACKGROUND, np.where(page.sign < 0, _ON_OUTER_BAND, page.sign)).astype(
        np.float32
    )
    # Half the resolution is enough for a start that is then refined.
    worth = np.mean([worth[y::2, x::2] for y in (0, 1) for x in (0, 1)], axis=0)
    spectrum, found = fft.rfft2(worth), []
    for kind, template in enumerate(templates):
        contour = template.stations(int(np.clip(3 * template.reach, 48, 256)))
        groups = _poses(template, _MOST_POSES * 2 // (len(templates) + 1))
        for done, poses in enumerate(groups):
            progress((kind + done / len(groups)) / len(templates))
            best, which = np.full(worth.shape, -np.inf, np.float32), np.zeros(worth.shape, np.int16)
            for number, (turn, squeeze) in enumerate(poses):
                kernel = _kernel(turn * (contour + squeeze * np.conj(contour)), worth.shape)
                overlap = fft.irfft2(spectrum * kernel, worth.shape)
                np.copyto(which, number, where=overlap > best)
                np.maximum(best, overlap, out=best)
            y, x = _summits(best)
            turns, squeezes = np.array(poses)[which[y, x]].T
            found.append(Fits(np.full(len(y), kind), 2 * (x + 1j * y) + 0.5 + 0.5j, turns, squeezes))
    return Fits.concat(found)


def _poses(template: Template, most: int) -> list[list[tuple[complex, float]]]:
    """Return transforms a few pixels apart, in groups that compete for a place."""
    radius, own_period = np.abs(template.contour).max(), template.period(1.0)
    # A slender fit finds its length later, and a short one is the easier to place.
    shortest, longest = template.stretch * np.array([-2.2, 0 if template.is_slender else 2.2])
    step = min(3.5, 0.28 * template.width)
    while True:
        groups = defaultdict(list)
        low, high = np.log(template.sizes)
        for size in np.exp(_steps(low, high, step / min(radius, template.width))):
            for stretch in _steps(
                shortest, longest, (8 if template.is_slender else 2.5) * step / (radius * size)
            ):
                period = np.pi if abs(stretch) > 0.02 and own_period != 2 * np.pi else own_period
                for angle in _steps(0, period, 1.2 * step / (radius * size)):
                    key = (int(angle / 0.6), int((np.log(size) - low) / 0.4))
                    groups[key].append((size * np.exp(1j * angle), np.tanh(stretch / 2)))
        if sum(map(len, groups.values())) <= most:
            return list(groups.values())
        step *= 1.12


def _steps(low: float, high: float, step: float) -> np.ndarray:
    count = max(int(np.ceil((high - low) / step - 0.2)), 1)
    return low + (np.arange(count) + 0.5) * (high - low) / count


def _kernel(contour: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return the transform of a mirrored ring just inside a contour, on the half-size grid."""
    tangent = np.roll(contour, -1) - np.roll(contour, 1)
    ring = -(contour + 1j * _INSET * tangent / np.abs(tangent)) / 2
    y, x = np.rint(ring.imag).astype(int), np.rint(ring.real).astype(int)
    # Only the few rows that the ring crosses need transforming along x.
    used, row = np.unique(y % shape[0], return_inverse=True)
    strip = np.zeros((len(used), shape[1]), np.float32)
    np.add.at(strip, (row, x % shape[1]), np.float32(1 / len(ring)))
    half = np.zeros((shape[0], shape[1] // 2 + 1), np.complex64)
    half[used] = fft.rfft(strip)
    return fft.fft(half, axis=0, overwrite_x=True)


def _summits(overlap: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    y, x = np.nonzero(overlap[1:-1, 1:-1] > _LEAST_OVERLAP)
    around = np.array([overlap[y + dy, x + dx] for dy in range(3) for dx in range(3)])
    summit = around.argmax(axis=0) == 4
    return y[summit] + 1, x[summit] + 1
