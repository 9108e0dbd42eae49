"""The image around a particle, and a faint shell that lies outside its outline."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from scipy import ndimage, signal

from napari_particlesize.core.arrays import Floats, Image, Labels, Mask, Outlines, Points
from napari_particlesize.core.raster import draw_labels
from napari_particlesize.methods.contours import as_polygons, corners_of, resampled, sampled

_FAINTEST = 0.07
"""The least contrast of a shell, over that of what it surrounds."""
_SAMPLES = 64
"""Along each ray that looks for a shell."""


@dataclass(frozen=True)
class Field:
    image: Image
    labels: Labels
    """Each particle's row, from 1."""

    @classmethod
    def of(cls, image: Image, outlines: Outlines) -> Field:
        return cls(
            image, draw_labels(outlines, np.arange(1, len(outlines) + 1), (image.shape[0], image.shape[1]))
        )

    def is_free(self, row: int, at: Points, distances: Floats) -> Mask:
        """Say which samples of rays come well before any other particle, and the image's side."""
        met = ndimage.map_coordinates(self.labels, [at.imag, at.real], order=0, cval=-1)
        blocked = (met != 0) & (met != row + 1) & (distances > 0)[:, None]
        ends = np.where(blocked, distances[:, None], np.inf).min(axis=0)
        return (distances[:, None] < ends - 4) & (ends > 6)


def rays(outline: Any, distances: Floats) -> Points:
    """Return the points at some distances outwards from an outline, as (distance, ray)."""
    ring = resampled(corners_of(np.array([outline])), int(np.clip(outline.length, 16, 200)))[0]
    ring = ring * np.sqrt(outline.area) + complex(*shapely.get_coordinates(outline.centroid)[0])
    tangent = ndimage.gaussian_filter1d(np.roll(ring, -1) - np.roll(ring, 1), 2, mode="wrap")
    return ring + distances[:, None] * np.exp(1j * np.angle(-1j * tangent))


def outer_shell(field: Field, row: int, outline: Any, contrast: float) -> Any:
    """Return the outline of a shell around what a method outlined, or None if there is none.

    Methods follow the strongest edge, which is the core's if the shell is faint.
    """
    hull = outline.convex_hull
    spacing = max(np.sqrt(hull.area), 32) / _SAMPLES
    distances = np.arange(_SAMPLES) * spacing
    at = rays(hull, distances)
    free, values = field.is_free(row, at, distances), np.sign(contrast) * sampled(field.image, at)
    drops = -ndimage.gaussian_filter1d(values, 2.0, axis=0, order=1, mode="nearest")
    counts = free.sum(axis=1)
    mean, drop = ((v * free).sum(axis=1) / counts.clip(1) for v in (values, drops))
    reach = np.count_nonzero(counts > 0.3 * free.shape[1])
    if reach < 12:
        return None
    noise = np.std((drops - drop[:, None])[free]) * np.sqrt(2 / counts[reach - 1])
    ground = np.median(mean[reach - 4 : reach])
    for peak in signal.find_peaks(drop[:reach], prominence=3 * noise + 1e-3 * abs(contrast))[0]:
        if distances[peak] > 3 and min(mean[int(0.6 * peak)] - ground, 8 * drop[peak]) > _FAINTEST * abs(
            contrast
        ):
            # The core may lie off centre, so each ray has its own distance, which varies smoothly.
            nearness = np.exp(-0.5 * ((np.arange(_SAMPLES) - peak) / (0.4 * peak)) ** 2) * (distances > 3)
            places = (ndimage.gaussian_filter1d(drops, 3, axis=1, mode="wrap") * nearness[:, None]).argmax(
                axis=0
            )
            places = ndimage.median_filter(np.where(free[peak], places, peak), len(places) // 6, mode="wrap")
            smooth = ndimage.gaussian_filter1d(places.astype(float), len(places) / 20, mode="wrap")
            return as_polygons((at[0] + (at[1] - at[0]) * smooth)[None])[0].convex_hull
    return None
