"""Small operations on pixels that several methods use."""

from collections.abc import Sequence

import numpy as np
import PIL.Image

from napari_particlesize.core.arrays import Image


def resized(image: np.ndarray, shape: Sequence[int], *, box: bool = False) -> Image:
    """Resample to `shape`, averaging where it shrinks; the outer sides of both arrays coincide."""
    how = PIL.Image.Resampling.BOX if box else PIL.Image.Resampling.BILINEAR
    return np.array(
        PIL.Image.fromarray(image.astype(np.float32, copy=False)).resize((shape[1], shape[0]), how)
    )


def shrunk(image: np.ndarray, factor: float) -> Image:
    rows, columns = (max(1, round(side / factor)) for side in image.shape)
    return resized(image, (rows, columns))


def dilated(values: np.ndarray, reach: int) -> np.ndarray:
    """Return the maximum within `reach` along the last two axes, several times sooner than SciPy does."""
    values = values.copy()
    for view in (values, values.swapaxes(-1, -2)) * reach:
        pairs = np.maximum(view[..., 1:], view[..., :-1])
        view[..., 1:] = pairs
        np.maximum(view[..., :-1], pairs, out=view[..., :-1])
    return values


def median_3x3(image: Image) -> Image:
    """SciPy's result, ten times as fast: sort each column of three, then combine three columns."""

    def middle(a: Image, b: Image, c: Image) -> Image:
        return np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))

    padded, result = np.pad(image, 1, mode="edge"), np.empty_like(image)
    for top in range(0, len(image), 32):  # Strips stay in the processor's cache.
        strip = padded[top : top + 34]
        a, b, c = strip[:-2], strip[1:-1], strip[2:]
        low, mid, high = np.minimum(np.minimum(a, b), c), middle(a, b, c), np.maximum(np.maximum(a, b), c)
        result[top : top + 32] = middle(
            np.maximum(np.maximum(low[:, :-2], low[:, 1:-1]), low[:, 2:]),
            middle(mid[:, :-2], mid[:, 1:-1], mid[:, 2:]),
            np.minimum(np.minimum(high[:, :-2], high[:, 1:-1]), high[:, 2:]),
        )
    return result


def scatter(values: np.ndarray, *, about: float | None = None) -> float:
    """Return a standard deviation that a few outliers do not move, or 0 for no values.

    It is the median distance from `about`, or from the median. To estimate noise beside objects, pass only
    the values on the side of the background that has none.
    """
    if not len(values):
        return 0.0
    return 1.4826 * float(np.median(np.abs(values - (np.median(values) if about is None else about))))
