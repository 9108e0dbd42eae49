"""The illumination behind agglomerates, and their contrast against it."""

import numpy as np
from scipy import ndimage

from napari_particlesize.core.arrays import Floats, Image, Mask
from napari_particlesize.core.micrograph import intensity_range
from napari_particlesize.measure.filters import dilated, resized, scatter, shrunk

_FITTED_CELLS = 1500
_MOST_CORNERS, _LEAST_BLOCK = 12, 400
"""A flat area with no more corners, and at least so many pixels, was painted over."""


def noise_of(contrast: Image) -> float:
    """Return the standard deviation of the background, from the side of zero that has no particles."""
    values = contrast.ravel()[:: 1 + contrast.size // 20_000 * 2]
    return scatter(values[values < 0], about=0)


def painted_over(image: Image) -> Mask:
    """Return the upright blocks of one value that hold no picture: masked parts, a montage's gaps."""
    same = np.zeros(image.shape, bool)
    same[1:, 1:] = (image[1:, 1:] == image[:-1, 1:]) & (image[1:, 1:] == image[1:, :-1])
    same[0], same[:, 0] = same[1], same[:, 1]
    if not (flat := ~dilated(~same, 4)).any():
        return flat
    labels, count = ndimage.label(flat)
    # A saturated particle is flat too, but its rim is a staircase.
    a, b, c, d = labels[1:, 1:], labels[1:, :-1], labels[:-1, 1:], labels[:-1, :-1]
    turning = (a > 0) ^ (b > 0) ^ (c > 0) ^ (d > 0)
    corners = np.bincount((a | b | c | d)[turning], minlength=count + 1)
    blocks = (corners <= _MOST_CORNERS) & (np.bincount(labels.ravel()) >= _LEAST_BLOCK)
    painted = dilated(blocks[labels] & flat, 6)
    return painted if painted.mean() < 0.9 else np.zeros_like(painted)


def separate(image: Image, painted: Mask) -> tuple[Image, Image]:
    """Return the contrast, which is positive in particles of either polarity, and the background.

    The background is what covers most of the picture's rim. What is `painted` has no contrast.
    """
    if painted.any():
        image = np.where(painted, np.median(image[~painted]), image)
    low, high = intensity_range(image)
    image = image.clip(1.5 * low - 0.5 * high, 1.5 * high - 0.5 * low).astype(np.float32, copy=False)
    cells = ndimage.gaussian_filter(shrunk(image, np.clip(max(image.shape) / 100, 3.5, 6)), 0.8).astype(float)
    y, x = np.meshgrid(*(np.linspace(-1, 1, side) for side in cells.shape), indexing="ij")
    terms = np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], axis=-1)
    seen = resized(painted, cells.shape) < 0.5 if painted.any() else np.ones(cells.shape, bool)
    rim = seen & dilated(np.pad(~seen, 1, constant_values=True), 1)[1:-1, 1:-1]
    level = np.full(cells.shape, np.median(cells[rim]))
    for _ in range(3):
        misfit = np.abs(cells - level)
        level = _surface(terms[..., :3], cells, rim & (misfit <= np.sort(misfit[rim])[int(0.6 * rim.sum())]))
    clear = rim
    for turn in range(4):
        misfit = np.abs(cells - level) * seen
        taken = misfit > max(4 * np.median(misfit[clear]), 0.06 * misfit.max())
        clear = seen & ~dilated(taken, 2)
        if clear.mean() < 0.02:
            clear = seen & ~taken
        level = _surface(terms, cells, clear)
        if turn >= 2:
            level += _local_mean(cells - level, clear)
    background = resized(level, (image.shape[0], image.shape[1]))
    dark = ((cells - level)[seen] ** 3).sum() < 0
    return (background - image if dark else image - background) * ~painted, background


def _surface(terms: Floats, cells: Floats, used: Mask) -> Floats:
    """Fit a polynomial; a slight penalty keeps it flat where the used cells do not fix it."""
    step = 1 + int(used.sum()) // _FITTED_CELLS
    rows, values = terms[used][::step], cells[used][::step]
    penalty = np.diag([1e-12, 1e-6, 1e-6, 1e-3, 1e-3, 1e-3][: rows.shape[1]]) * len(rows)
    return terms @ np.linalg.solve(rows.T @ rows + penalty, rows.T @ values)


def _local_mean(values: Floats, used: Mask) -> Floats:
    """Average the used values over about a sixth of the picture, fading to zero where there are none."""
    side = max(13, max(values.shape) // 6)
    both = np.stack([values * used, used])
    total, weight = ndimage.uniform_filter(ndimage.uniform_filter(both, (1, side, side)), (1, side, side))
    return total / (weight + 0.03)
