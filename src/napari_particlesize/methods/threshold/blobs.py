"""From the heights around one blob to the outlines of its particles."""

from typing import Any

import numpy as np
import shapely
from scipy import ndimage
from skimage.morphology import local_maxima, reconstruction
from skimage.segmentation import watershed

from napari_particlesize.core.arrays import Image, Mask
from napari_particlesize.core.raster import largest_part, trace_field

_CONVEX = 0.965
"""A blob with a higher solidity is one particle."""
_NECK = 0.17
"""How much thinner than the smaller of two lobes their neck must be, for them to be split."""


def outlines_of(height: Image, blob: Mask, *, noise: float, floor: float, split: bool) -> list[Any]:
    """Return the outlines at half the blob's own height, in the pixels of these arrays."""
    heights = height[blob]
    level = float(heights.mean())
    for _ in range(2):
        level = float(np.median(heights[heights > 0.6 * level]))
    threshold = max(level / 2, float(heights.min()))
    field = np.where(blob, height - threshold, np.minimum(height - threshold, -1e-6))
    whole = trace_field(field)
    if whole.is_empty or _is_swell(height, field > 0, level):
        return []
    if (
        whole.geom_type == "Polygon"
        and (solid := shapely.Polygon(whole.exterior)).area > _CONVEX * whole.convex_hull.area
    ):
        return [solid]

    mask = _filled(field > 0, height, threshold)
    labels = _split(mask, height, max(0.12 * level, 3 * noise)) if split else ndimage.label(mask)[0]
    field = np.where(mask & (field <= 0), threshold, field)
    outlines = []
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        if box is None:
            continue
        rows, columns = (slice(max(side.start - 1, 0), side.stop + 1) for side in box)
        own = labels[rows, columns] == label
        if height[rows, columns][own].max() > floor:
            part = np.where(own, 1, -1) * np.abs(field[rows, columns])
            outline = largest_part(trace_field(part, origin=(rows.start, columns.start)))
            outlines.append(shapely.Polygon(outline.exterior))
    return outlines


def _is_swell(height: Image, mask: Mask, level: float) -> bool:
    """Tell a slope of the background from a particle, which rises within a few pixels or its own radius."""
    if mask.sum() < 400:
        return False
    rises = np.concatenate(
        [np.abs(np.diff(h, axis=0))[m[1:] != m[:-1]] for h, m in ((height, mask), (height.T, mask.T))]
    )
    return bool(not len(rises) or level / rises.mean() > max(15, 0.5 * np.sqrt(mask.sum())))


def _filled(mask: Mask, height: Image, threshold: float) -> Mask:
    """Fill the holes that are a particle's pale middle, but not the spaces between particles."""
    holes, count = ndimage.label(~np.pad(mask, 1), np.ones((3, 3)))
    holes = holes[1:-1, 1:-1]
    fill = np.zeros(count + 1, bool)
    for label, box in enumerate(ndimage.find_objects(holes)[1:], 2):
        hole = holes[box] == label
        points = np.argwhere(hole)
        # The space between round particles has hollow sides, so it is far smaller than its moments' ellipse.
        plump = len(points) > 0.97 * 4 * np.pi * np.sqrt(
            np.linalg.det(np.cov(points.T, bias=True) + np.eye(2) / 12)
        )
        fill[label] = (plump and len(points) > 30) or height[box][hole].mean() > 0.75 * threshold
    return mask | fill[holes]


def _split(mask: Mask, height: Image, depth: float) -> np.ndarray:
    """Label the parts of a mask between its necks, and between grooves deeper than `depth`."""
    grooves = ndimage.grey_closing(height, size=5) - height > depth
    # Only grooves that reach the outside part particles.
    outside = ndimage.binary_propagation(~mask, np.ones((3, 3)), mask=~mask | grooves)
    distance = ndimage.gaussian_filter(ndimage.distance_transform_edt(~outside), 0.7)
    # In logarithms a neck is a dip of fixed depth at any size. A rod's ridge has none.
    relief = np.log(distance + 1.5)
    summits = local_maxima(reconstruction(relief - _NECK, relief)) & (distance > 1.5) & mask
    return watershed(-distance, ndimage.label(summits, np.ones((3, 3)))[0], mask=mask)
