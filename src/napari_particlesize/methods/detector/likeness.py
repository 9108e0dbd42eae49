"""What particles look like, and whether that is like the marked ones."""

from collections.abc import Iterable

import numpy as np
import shapely

from napari_particlesize.core.arrays import Floats, Image, Mask, Outlines
from napari_particlesize.core.calibration import Calibration
from napari_particlesize.core.micrograph import intensity_range
from napari_particlesize.core.raster import mean_intensities
from napari_particlesize.core.settings.detector import Likeness, Look
from napari_particlesize.methods.detector.polarity import contrasts

# A look is a row of the fields of `Look`, on scales along which one unit is a difference that barely shows.
_UNITS = np.array([0.1, 0.08, 0.025, 0.14, 0.1])
_FAINT = 0.03


def looks(image: Image, outlines: Outlines) -> Floats:
    """Return the look of each outline."""
    size = np.sqrt(4 * shapely.area(outlines) / np.pi)
    elongation, roundness = np.reshape([_shape(hull) for hull in shapely.convex_hull(outlines)], (-1, 2)).T
    depth = 2 * shapely.area(outlines) / shapely.length(outlines)
    whole = mean_intensities(image, outlines)
    core = mean_intensities(image, shapely.buffer(outlines, -0.5 * depth, quad_segs=2))
    step = contrasts(image, outlines)
    low, high = intensity_range(image)
    with np.errstate(invalid="ignore", divide="ignore"):
        contrast = np.nan_to_num(step / (high - low))
        hollowness = np.nan_to_num((whole - core) / step).clip(-1, 1)
    return _scaled(np.c_[size, elongation, roundness, contrast, hollowness])


def _shape(hull: shapely.Polygon) -> tuple[float, float]:
    """Return a convex outline's elongation, from its second moments, and its roundness."""
    points = shapely.get_coordinates(hull) - shapely.get_coordinates(hull.centroid)
    a, b = points[:-1], points[1:]
    weights = np.abs(a[:, 0] * b[:, 1] - a[:, 1] * b[:, 0])
    variances, axes = np.linalg.eigh(sum((side.T * weights) @ side for side in (a, b, a + b)))
    even = points @ axes / np.sqrt(variances)
    area = weights.sum() / 2 / np.sqrt(variances.prod())
    return np.sqrt(variances[1] / variances[0]), area / (np.pi * (even**2).sum(1).max())


def _scaled(values: Floats) -> Floats:
    size, elongation, roundness, contrast, hollowness = values.T
    return (
        np.c_[np.log(size), np.log(elongation), roundness, np.arcsinh(contrast / _FAINT), hollowness] / _UNITS
    )


def as_settings(rows: Floats) -> tuple[Look, ...]:
    size, elongation, roundness, contrast, hollowness = (rows * _UNITS).T
    values = np.c_[np.exp(size), np.exp(elongation), roundness, _FAINT * np.sinh(contrast), hollowness]
    return tuple(Look(**dict(zip(Look.model_fields, row, strict=True))) for row in values.round(4).tolist())


def _as_rows(settings: Iterable[Look]) -> Floats:
    return _scaled(np.array([list(look.model_dump().values()) for look in settings]))


def alike(image: Image, outlines: Outlines, like: Likeness, calibration: Calibration | None) -> Mask:
    """Return which outlines lie within the limits, and nearer to a wanted look than to an unwanted one."""
    rows = looks(image, outlines)
    if like.pixel_nm and calibration:
        rows[:, 0] += np.log(calibration.nm / like.pixel_nm) / _UNITS[0]
    lowest, highest = _as_rows([like.lowest, like.highest])
    keep = ((rows >= lowest) & (rows <= highest)).all(1)
    wanted = _as_rows(like.wanted)
    for wrong in _as_rows(like.unwanted) if like.unwanted else ():
        # Judge mostly by what sets this one apart, or a chance likeness in size would outvote the shape.
        weights = (np.abs(wanted - wrong).min(0) / (1 + wanted.std(0))) ** 2 / (1 + wanted.var(0)) + 1e-3
        nearest = ((rows[:, None] - wanted) ** 2 @ weights).min(1)
        keep &= nearest <= (rows - wrong) ** 2 @ weights
    return keep
