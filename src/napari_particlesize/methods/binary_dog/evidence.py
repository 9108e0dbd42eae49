"""The binary DoG and the edges of an image, at the scale at which the templates are fitted."""

from dataclasses import dataclass

import numpy as np
import PIL.Image
from scipy import ndimage

from napari_particlesize.core.arrays import Floats, Image, Labels, Mask, Points
from napari_particlesize.measure.filters import dilated, scatter
from napari_particlesize.methods.binary_dog.grooves import groove_shifts
from napari_particlesize.methods.binary_dog.silhouette import Silhouette

WORKING_WIDTH = 26.0
"""The image is reduced until the narrowest template is this many pixels wide."""
_WIDTH_RATIO = 2.0
"""The wide Gaussian's standard deviation over the narrow one's."""


@dataclass(frozen=True)
class Edges:
    """Points on the lines of steepest slope. Row 0 stands for no edge."""

    index: Labels
    """The row of each pixel's edge point."""
    offsets: Points
    """From the centre of that pixel."""
    normals: Points
    """Unit vectors that point downhill, out of the particle."""
    strengths: Floats
    """From 0 to 1."""


@dataclass(frozen=True)
class Evidence:
    inside: Mask
    clusters: Labels
    """The particles that touch or nearly do, with a margin."""
    sign: np.ndarray
    """The binary DoG: 1 just inside an edge, -1 just outside, 0 where the noise would decide."""
    edges: Edges
    widths: tuple[float, float]
    """The standard deviations of the two Gaussians, in these pixels."""


def gather(found: Silhouette, zoom: float) -> Evidence:
    """Return the evidence on a grid of `zoom` pixels to one of the silhouette's."""
    relief = found.relief
    height = _resized(relief.height, zoom)
    # The relief is blurred by one of its own pixels. Noise calls for more; a reduced image has less noise.
    own = np.sqrt(zoom**2 + (zoom < 1) / 6)
    narrow = max(own, float(np.clip(14 * relief.noise * zoom / relief.level, 0.8, 2.0)))
    height = ndimage.gaussian_filter(height, np.sqrt(narrow**2 - own**2))
    inside = height > found.level
    difference = height - ndimage.gaussian_filter(height, narrow * np.sqrt(_WIDTH_RATIO**2 - 1))
    near = dilated(inside, 2)
    rim = inside & dilated(~inside, 2)
    quiet = ~dilated(near, 3)
    typical = float(np.quantile(difference[rim], 0.75)) if rim.any() else np.inf
    floor = max(0.25 * typical, min(1.5 * _scatter(difference, quiet), 0.5 * typical))
    sign = (difference > floor).astype(np.int8) - (difference < -floor)
    return Evidence(
        inside,
        ndimage.label(near)[0],
        sign,
        _edges(height, near, rim, quiet, narrow),
        (narrow, _WIDTH_RATIO * narrow),
    )


def _resized(image: Image, zoom: float) -> Image:
    columns, rows = (max(int(side * zoom), 3) for side in image.shape[::-1])
    box = (0, 0, min(columns / zoom, image.shape[1]), min(rows / zoom, image.shape[0]))
    return np.asarray(PIL.Image.fromarray(image).resize((columns, rows), PIL.Image.Resampling.BILINEAR, box))


def _scatter(values: Image, quiet: Mask) -> float:
    sample = values[::3, ::3][quiet[::3, ::3]]
    return scatter(sample) if len(sample) > 30 else 0.0


def _edges(height: Image, near: Mask, rim: Mask, quiet: Mask, blur: float) -> Edges:
    """Find one point in each row or column that an edge crosses, as Devernay (1995) does."""
    down, across = map(np.asarray, np.gradient(height))
    slope = np.sqrt(down * down + across * across)
    y, x = np.nonzero(near[1:-1, 1:-1])
    y, x = y + 1, x + 1
    dx = (np.abs(across[y, x]) >= np.abs(down[y, x])).astype(int)
    before, top, after = (slope[y + step * (1 - dx), x + step * dx] for step in (-1, 0, 1))
    summit = (top > before) & (top >= after)
    y, x, dx, before, top, after = (values[summit] for values in (y, x, dx, before, top, after))
    offsets = (after - before) / (2 * (2 * top - before - after)) * np.where(dx, 1, 1j)
    normals = -(across[y, x] + 1j * down[y, x]) / top
    # Noise on the flank of a dome has summits too, but they do not stand above the slope around them.
    prominence = top.copy()
    for side in (-1, 1):
        at = x + 1j * y + side * (1.5 + 1.5 * blur) * normals
        there = (
            np.rint(at.imag).astype(int).clip(0, len(height) - 1),
            np.rint(at.real).astype(int).clip(0, height.shape[1] - 1),
        )
        prominence -= (-(across[there] * normals.real + down[there] * normals.imag)).clip(0) / 2
    typical = float(np.median(prominence[rim[y, x]])) if rim[y, x].any() else np.inf
    floor = max(0.08 * typical, min(2.5 * _scatter(across, quiet), 0.4 * typical), 1e-6)
    kept = prominence > floor
    strengths = (0.3 + 0.7 * (prominence[kept] - floor) / max(0.3 * typical, floor)).clip(0, 1)
    y, x, offsets, normals = y[kept], x[kept], offsets[kept], normals[kept]
    offsets += normals * groove_shifts(height, x + 1j * y + offsets, normals, top[kept])
    index = np.zeros(height.shape, np.int32)
    index[y, x] = np.arange(1, kept.sum() + 1)
    return Edges(
        index,
        np.r_[0, offsets].astype(np.complex64),
        np.r_[0, normals].astype(np.complex64),
        np.r_[0, strengths].astype(np.float32),
    )
