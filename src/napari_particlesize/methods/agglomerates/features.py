"""The paper's 13 features, in units that do not depend on magnification, exposure or polarity.

The agglomerate supplies its own units. Areas are in squared radii of the largest circle that fits inside
it, and lengths in the mean radius of its rim's arcs. Intensities are contrasts against the background,
over the contrast just inside the rim, where primaries seldom overlap.
"""

from typing import Any

import numpy as np
import shapely
from scipy import ndimage

from napari_particlesize.core.arrays import Floats, Image, Mask
from napari_particlesize.core.raster import trace_field
from napari_particlesize.measure.filters import dilated

FEATURES = (
    "area",
    "convex_area",
    "eccentricity",
    "equivalent_diameter",
    "extent",
    "filled_area",
    "major_axis_length",
    "minor_axis_length",
    "perimeter",
    "solidity",
    "strongest_contrast",
    "weakest_contrast",
    "mean_contrast",
)
INNER_RADIUS = 14.0
"""Agglomerates are resampled until their largest inner circle has about this radius, in cells."""


def describe(contrast: Image, rough: Mask) -> tuple[Floats, float]:
    """Return the `FEATURES` of the agglomerate that `rough` roughly marks, and its area in cells."""
    smooth = ndimage.gaussian_filter(contrast, 0.9)
    floor = 0.18 * np.median(smooth[rough])
    field = smooth - np.maximum(0.42 * dilated(smooth, 2), floor)
    field[~dilated(rough, 1)] = -floor
    mask = field > 0
    outline = trace_field(field)
    depth = ndimage.distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1]
    row, column = np.unravel_index(depth.argmax(), depth.shape)
    radius = max(0.5, outline.boundary.distance(shapely.Point(column, row)))
    # The outermost cells would show only the threshold, so the weakest contrast is sought further in.
    core = depth >= min(3, depth.max())
    values = smooth / np.median(smooth[core & (depth <= 4)])

    shells = shapely.get_exterior_ring(shapely.get_parts(outline))
    area, convex, filled = (
        outline.area,
        outline.convex_hull.area,
        shapely.area(shapely.polygons(shells)).sum(),
    )
    left, top, right, bottom = outline.bounds
    minor, major = 4 * np.sqrt(np.linalg.eigvalsh(np.cov(np.nonzero(mask), bias=True)) + 1 / 12)
    arc = _arc_radius(outline)
    features = [
        area / radius**2,
        convex / radius**2,
        np.sqrt(1 - (minor / major) ** 2),
        np.sqrt(4 / np.pi * area) / arc,
        area / ((right - left) * (bottom - top)),
        filled / radius**2,
        major / arc,
        minor / arc,
        outline.length / arc,
        area / convex,
        values[mask].max(),
        values[core].min(),
        values[mask].mean(),
    ]
    return np.array(features), area


def _arc_radius(outline: Any) -> float:
    """Return the rim's length over the angle through which its convex stretches turn."""
    turned = 0.0
    for ring in shapely.get_rings(shapely.get_parts(shapely.orient_polygons(outline))):
        points = shapely.get_coordinates(ring) @ [1, 1j]
        along = np.r_[0, np.abs(np.diff(points)).cumsum()]
        even = np.interp(np.linspace(0, along[-1], max(8, round(along[-1]))), along, points)
        sides = ndimage.gaussian_filter1d(np.diff(even), 1.5, mode="wrap")
        turned += np.angle(sides * np.roll(sides, 1).conj()).clip(0).sum()
    return outline.length / turned


def network_inputs(features: Floats) -> Floats:
    """Take logarithms, which turn the ratios that matter into differences."""
    return np.log(features + 0.2 * (np.array(FEATURES) == "eccentricity"))
