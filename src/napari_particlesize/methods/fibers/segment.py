"""From a frame to its density map and its objects (the paper's section 3.1.1)."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from napari_particlesize.core.arrays import Image
from napari_particlesize.measure.filters import median_3x3
from napari_particlesize.methods.fibers.background import Lighting, spread
from napari_particlesize.methods.fibers.pixels import Pixels
from napari_particlesize.methods.fibers.settings import FiberSettings

FEWEST_PIXELS = 6
"""Of an object."""
_HIGH_SIGMAS, _LOW_SIGMAS = 6.5, 2.5
"""The two thresholds are at least so many standard deviations of the noise."""
_NOISY = 1 / 22
"""Noise above this density after the median would break objects up."""


class DensityMap(NamedTuple):
    """`density` is `raw` with less noise, and `noise` the standard deviation that is left."""

    raw: Image
    density: Image
    noise: float
    background: Image


def density_map(frame: Image, lighting: Lighting) -> DensityMap:
    """Return Eq. 6, smoothed further only if the frame is too noisy for it."""
    background = lighting.background(frame)
    raw = (background - frame) * np.float32(lighting.sign / lighting.full)
    density = median_3x3(raw)
    noise = spread(density[::3, ::3])
    if noise > _NOISY / 2 and (excess := noise / _NOISY / max(float(density.max()), noise)) > 1:
        density = ndimage.gaussian_filter(raw, min(0.8 * excess, 3))
        noise = spread(density[::3, ::3])
    # Rounding to whole grey levels leaves steps even where there is no noise.
    few = frame[::16, ::16]
    step = 0.3 if (few == few.round()).all() and np.ptp(frame) > 1 else 1e-4 * float(abs(few).max())
    return DensityMap(raw, density, max(noise, step / lighting.full), background)


def segment(densities: DensityMap, settings: FiberSettings) -> Pixels:
    """Return the regions above the low threshold that reach the high one. Both stay clear of the noise."""
    density = densities.density
    high = max(settings.high_threshold, _HIGH_SIGMAS * densities.noise)
    mask = density > max(settings.low_threshold, _LOW_SIGMAS * densities.noise)
    labels, count = ndimage.label(mask, np.ones((3, 3)))
    at = np.flatnonzero(mask)
    label = labels.ravel()[at]
    keep = np.bincount(label, density.ravel()[at] > high, count + 1) > 0
    keep &= np.bincount(label, minlength=count + 1) >= FEWEST_PIXELS
    at, label = at[keep[label]], label[keep[label]]
    order = np.argsort(label, kind="stable")
    y, x = np.divmod(at[order], density.shape[1])
    owner = (np.cumsum(keep) - 1)[label[order]]
    return Pixels(owner, x, y, density[y, x].astype(np.float64), densities.raw[y, x].astype(np.float64))
