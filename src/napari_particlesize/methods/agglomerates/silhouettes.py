"""Agglomerates as wholes: where they are, and their pixels at any scale."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from scipy import ndimage

from napari_particlesize.core.arrays import Floats, Image, Mask
from napari_particlesize.core.raster import trace_field
from napari_particlesize.measure.filters import dilated, resized, shrunk
from napari_particlesize.methods.agglomerates import SMALLEST_RADIUS_PX
from napari_particlesize.methods.agglomerates.background import noise_of, painted_over, separate

SMALLEST_IMAGE_PX = 12
_WANTED_SIGNAL = 14  # Typical contrast over noise, reached by binning.
_CERTAIN_SIGNAL = 6.5
"""An agglomerate stands so many standard deviations above the noise somewhere."""
_EDGE_LEVEL = 0.42
"""The outline lies at this share of the greatest contrast nearby."""


@dataclass(frozen=True, eq=False)
class Cutout:
    """An agglomerate's contrast on a grid of its own, without its neighbours."""

    contrast: Image
    mask: Mask
    corner: Floats
    """(x, y) of the outer corner of the first cell, in the image's pixels."""
    step: Floats
    """Width and height of a cell, in the image's pixels."""

    def to_image(self, points: Floats) -> Floats:
        return self.corner + (points + 0.5) * self.step

    def placed(self, geometry: Any) -> Any:
        """Move outlines from the grid onto the image."""
        return shapely.transform(geometry, self.to_image)


@dataclass(frozen=True, eq=False)
class Silhouette:
    """One agglomerate. Lengths are in the image's pixels."""

    outline: Any
    border: bool
    inner_radius: float
    """The radius of the largest circle that fits inside."""
    contrast: Image
    mask: Mask
    corner: tuple[int, int]

    def cutout(self, step: float) -> Cutout:
        """Resample to cells about `step` pixels wide."""
        contrast = shrunk(self.contrast, step)
        mask = shrunk(self.mask, step) > 0.3
        steps = np.divide(self.contrast.shape, contrast.shape)[::-1]
        return Cutout(contrast, mask, np.array(self.corner) - 0.5, steps)


def find_silhouettes(image: Image) -> list[Silhouette]:
    """Return every agglomerate of an image, dark or bright."""
    if min(image.shape) < SMALLEST_IMAGE_PX:
        return []
    painted = painted_over(image)
    return list(silhouettes_in(separate(image, painted)[0], painted))


def silhouettes_in(contrast: Image, painted: Mask) -> Iterator[Silhouette]:
    smooth, noise, typical = _smoothed(contrast)
    if typical <= 0:
        return
    steps = np.divide(contrast.shape, smooth.shape)
    field = smooth - np.maximum(_EDGE_LEVEL * dilated(smooth, 2), max(2.5 * noise, 0.1 * typical))
    parts, count = ndimage.label(field > 0)
    seeds = np.minimum(smooth[1:], smooth[:-1]) > max(_CERTAIN_SIGNAL * noise, 0.2 * typical)
    inside = (np.bincount(parts[1:][seeds], minlength=count + 1) > 0)[parts] & (parts > 0)
    # Spheres that touch in one point leave a gap of a cell or two.
    labels, _ = ndimage.label(dilated(inside, 1))
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        own = (labels[box] == label) & inside[box]
        radius = _inner_radius(own)
        if radius * steps.mean() < SMALLEST_RADIUS_PX:
            continue
        traced = trace_field(
            np.where(own, field[box], -np.abs(field[box])), origin=(box[0].start, box[1].start)
        )
        margin = int(0.6 * radius) + 3
        wide = tuple(
            slice(max(0, s.start - margin), min(n, s.stop + margin))
            for s, n in zip(box, smooth.shape, strict=True)
        )
        own = (labels[wide] == label) & inside[wide]
        pixels = tuple(
            slice(round(s.start * step), round(s.stop * step)) for s, step in zip(wide, steps, strict=True)
        )
        crop = contrast[pixels]
        shape = crop.shape[0], crop.shape[1]
        if (others := inside[wide] & ~own).any():
            to_others, to_own = (ndimage.distance_transform_edt(~mask) for mask in (others, own))
            crop = crop * resized((to_others > np.minimum(to_own, 6)), shape)
        rows, columns = np.nonzero(own)
        mask = resized(own, shape) > 0.5
        yield Silhouette(
            outline=shapely.transform(
                traced.simplify(0.05, preserve_topology=False), lambda at: (at + 0.5) * steps[::-1] - 0.5
            ),
            border=_reaches_side(rows + wide[0].start, smooth.shape[0])
            or _reaches_side(columns + wide[1].start, smooth.shape[1])
            or bool(painted[pixels].any() and (dilated(painted[pixels], 3) & mask).any()),
            inner_radius=radius * float(steps.mean()),
            contrast=crop,
            mask=mask,
            corner=(pixels[1].start, pixels[0].start),
        )


def _inner_radius(mask: Mask) -> float:
    """Return the radius of the largest circle inside, to a few percent."""
    if (rough := 2 * ndimage.distance_transform_edt(np.pad(mask[::2, ::2], 1)).max()) > 12:
        return float(rough)
    return float(ndimage.distance_transform_edt(np.pad(mask, 1)).max()) - 0.3


def _reaches_side(cells: np.ndarray, side: int) -> bool:
    return bool(cells.min() == 0 or cells.max() == side - 1)


def _smoothed(contrast: Image) -> tuple[Image, float, float]:
    """Bin until particles stand clear of the noise; return the image, its noise and their contrast."""
    best = contrast, 0.0, 0.0
    for factor in (1, 2, 3, 5):
        if factor > 1 and min(contrast.shape) < 16 * factor:
            break
        smooth = ndimage.gaussian_filter(shrunk(contrast, factor), 1.0)
        noise = noise_of(smooth)
        if smooth.max() <= _CERTAIN_SIGNAL * noise:
            continue
        typical = float(np.quantile(smooth[smooth > max(4 * noise, 0.1 * smooth.max())], 0.3))
        best = smooth, noise, typical
        if typical >= _WANTED_SIGNAL * noise:
            break
    return best
