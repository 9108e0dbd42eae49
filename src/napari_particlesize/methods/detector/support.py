"""The outline of the support that small particles lie on."""

from typing import Any

import numpy as np
import shapely
from scipy import ndimage
from skimage.measure import block_reduce

from napari_particlesize.core.arrays import Image, Mask
from napari_particlesize.core.micrograph import intensity_range
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.raster import draw_labels, trace_field
from napari_particlesize.core.result import pixel_box

_WORKING_SIDE = 256
_SMALLEST_PART = 0.01
"""The share of the frame below which vacuum, or a bare piece of support, is taken for noise."""


def support_outline(image: Image, particles: Particles) -> Any:
    """Return the projected area of the support, particles included; the whole frame if no vacuum shows.

    Vacuum is the even area at the end of the grey scale away from the particles, with none on it.
    """
    frame = pixel_box((0, 0, image.shape[1], image.shape[0]))
    step = max(1, round(image.size**0.5 / _WORKING_SIDE))
    low, high = intensity_range(image)
    if high <= low or min(image.shape) < 8 * step:
        return frame
    padded = np.pad(
        (image.clip(low, high) - low) / (high - low), [(0, -side % step) for side in image.shape], "edge"
    )
    small = block_reduce(padded, step, np.mean)
    outlines = shapely.transform(particles.outlines, lambda points: (points + 0.5) / step - 0.5)
    covered = draw_labels(shapely.buffer(outlines, 0.7), np.ones(len(outlines)), small.shape) > 0
    smooth = ndimage.gaussian_filter(small, 1.5)
    relief = smooth - ndimage.gaussian_filter(small, 6)
    # Particles and support both scatter, so the particles say which way is thicker.
    thickness = smooth * (
        np.sign(relief[covered].sum() if covered.any() else np.sum((smooth - smooth.mean()) ** 3)) or 1
    )
    vacuum = _vacuum(thickness, covered)
    if not vacuum.any():
        return frame
    field = ndimage.gaussian_filter((~vacuum).astype(np.float32), 1.0) - 0.5
    return trace_field(field, origin=((step - 1) / 2, (step - 1) / 2), step=step) & frame


def _vacuum(thickness: Image, covered: Mask) -> Mask:
    """Return where nothing lies, given a smooth map that rises with thickness."""
    floor, top = np.quantile(thickness, [0.005, 0.95])
    # Vacuum makes a peak at the thin end of the histogram; a support that merely thins out makes a tail.
    counts, edges = np.histogram(thickness, 100, (floor - 0.1 * (top - floor), top))
    density = ndimage.gaussian_filter1d(counts / thickness.size, 1.0)
    peaks = np.flatnonzero((density == ndimage.maximum_filter1d(density, 9)) & (density > 0.004))
    if not len(peaks):
        return np.zeros_like(covered)
    level = edges[peaks[0] : peaks[0] + 2].mean()
    scatter = max(
        level - np.quantile(thickness[thickness <= edges[peaks[0] + 1]], 0.32), 0.005 * (top - floor)
    )
    empty = thickness < level + 3.5 * scatter
    if empty.all():
        return ~empty
    # Smoothing has spread the support outwards: put its edge halfway up the step.
    empty |= ndimage.binary_dilation(empty, iterations=3) & (
        thickness < (level + ndimage.maximum_filter(thickness, 7)) / 2
    )
    # A film that carries particles is support, however even it is.
    if (
        covered.any()
        and (ndimage.binary_dilation(covered, iterations=4) & empty).sum()
        > 0.5 * empty.mean() * ndimage.binary_dilation(covered, iterations=4).sum()
    ):
        return np.zeros_like(covered)
    patches = ndimage.label(empty & ~covered)[0]
    vacuum = (np.bincount(patches.ravel()) > 12)[patches] & (patches > 0)
    if vacuum.mean() < _SMALLEST_PART:
        return np.zeros_like(covered)
    specks = ndimage.label(~vacuum)[0]
    bare = np.bincount(specks.ravel(), covered.ravel()) == 0
    return vacuum | (bare & (np.bincount(specks.ravel()) < _SMALLEST_PART * specks.size))[specks]
