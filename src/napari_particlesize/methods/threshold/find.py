"""Denoise, flatten, threshold, and split what touches."""

import numpy as np
import shapely
from scipy import ndimage

from napari_particlesize.core.arrays import Image
from napari_particlesize.core.calibration import Calibration, length_px
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.progress import Progress, silent
from napari_particlesize.methods.threshold import Threshold
from napari_particlesize.methods.threshold.blobs import outlines_of
from napari_particlesize.methods.threshold.contrast import clearest, convexity, low_pass, normalised, pyramid
from napari_particlesize.methods.threshold.settings import ThresholdSettings

_MESSAGE = "Thresholding"
_OVER_NOISE, _OVER_LEVEL = 2.5, 0.25
"""A blob extends as far as it exceeds both this multiple of the noise and this share of a particle."""


def detect(
    image: Image,
    settings: ThresholdSettings,
    *,
    calibration: Calibration | None = None,
    progress: Progress = silent,
) -> Particles:
    """Find the particles that are brighter, or darker, than their surroundings."""
    progress(0.0, _MESSAGE)
    if min(image.shape) < 2 * Threshold.detection_limit_px:
        return Particles.from_outlines()
    image = normalised(image)
    if settings.fourier_filter:
        image = low_pass(image, length_px(settings.fourier_filter, calibration))
    levels = list(pyramid(image))
    progress(0.2, _MESSAGE)
    bright = settings.polarity == "bright"
    if settings.polarity == "auto":
        bright = sum(convexity(smooth) for _, smooth in levels) > 0
    relief = clearest(levels, 1 if bright else -1)
    if not relief.level:
        return Particles.from_outlines()

    floor = relief.floor
    blobs, _ = ndimage.label(relief.height > max(_OVER_NOISE * relief.noise, _OVER_LEVEL * relief.level))
    boxes = ndimage.find_objects(blobs)
    chosen = np.flatnonzero(np.bincount(blobs[relief.height > floor]))
    outlines, corners = [], []
    for done, label in enumerate(chosen):
        progress(0.4 + 0.6 * done / len(chosen), _MESSAGE)
        rows, columns = (slice(max(side.start - 2, 0), side.stop + 2) for side in boxes[label - 1])
        height, blob = relief.height[rows, columns], blobs[rows, columns] == label
        found = outlines_of(height, blob, noise=relief.noise, floor=floor, split=settings.split_touching)
        outlines += found
        corners += [(columns.start, rows.start)] * len(found)

    shapes = np.fromiter(outlines, dtype=object)
    offsets = np.repeat(np.reshape(corners, (-1, 2)), shapely.get_num_coordinates(shapes), axis=0)
    shapes = shapely.transform(shapes, lambda xy: (xy + offsets + 0.5) * relief.step - 0.5)
    return Particles.from_outlines(
        shapes[shapely.area(shapes) >= np.pi / 4 * Threshold.detection_limit_px**2]
    )
