"""The one rule for masks that repeat or lie inside one another."""

import numpy as np
import shapely

from napari_particlesize.core.arrays import Floats, Ints, Outlines
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.raster import largest_part
from napari_particlesize.measure.descriptors import solidity

_CONTAINED = 0.8
"""The share of a mask inside another, or their IoU, that makes it a part or a copy."""
_CROWD = 5
"""A mask that holds so many separate ones is a group."""
_FILLED = 0.7
"""The share of a mask that smaller ones must fill, for it to be a group."""


def resolve_nested(masks: Particles) -> Particles:
    """Reduce scored masks to particles that share no area, whatever their order.

    1. Of near copies (IoU above 0.8), the most confident stays.
    2. A mask is a group, and goes, if smaller ones fill 70% of it and are more convex than it is, or
       if it holds five or more separate ones.
    3. A mask that lies inside one that is left is a patch of it, and goes.
    4. Area that is still shared goes to the more confident mask.
    """
    masks = without_copies(masks)
    outlines, areas = masks.outlines.copy(), shapely.area(masks.outlines)
    a, b, shared = _overlaps(outlines)
    starts = np.searchsorted(a, np.arange(len(masks) + 1))
    keep = np.ones(len(masks), bool)

    def others(index: int | np.integer, where: np.ndarray) -> np.ndarray:
        """Return the masks still kept whose pair with this one meets `where`."""
        pairs = slice(starts[index], starts[index + 1])
        return b[pairs][where[pairs] & keep[b[pairs]]]

    holds = (shared > _CONTAINED * areas[b]) & (areas[b] < areas[a])
    convex = solidity(outlines)
    for index in np.argsort(areas, kind="stable"):
        if keep[index] and len(parts := others(index, holds)) > 1:
            union = shapely.union_all(outlines[parts])
            rounder = np.average(convex[parts], weights=areas[parts]) > convex[index] + 0.02
            filled = union.area > _FILLED * areas[index]
            keep[index] = not ((filled and rounder) or shapely.get_num_geometries(union) >= _CROWD)
    for index in np.argsort(-areas, kind="stable"):
        if keep[index]:
            keep[others(index, holds)] = False
    earlier = b < a
    for index in np.flatnonzero(keep):
        if len(better := others(index, earlier)):
            outlines[index] = largest_part(outlines[index] - shapely.union_all(outlines[better]))
            keep[index] = outlines[index].area > areas[index] / 2
    return masks.with_outlines(outlines).where(keep)


def without_copies(masks: Particles) -> Particles:
    """Sort masks by falling confidence, and drop those that nearly repeat an earlier one."""
    areas = shapely.area(masks.outlines)
    order = np.lexsort((masks["x_px"], masks["y_px"], -areas, -masks["confidence"]))
    masks, areas = Particles(masks.table.iloc[order]), areas[order]
    a, b, shared = _overlaps(masks.outlines)
    copies = (shared > _CONTAINED * (areas[a] + areas[b] - shared)) & (b < a)
    keep = np.ones(len(masks), bool)
    for later, earlier in zip(a[copies], b[copies], strict=True):
        keep[later] &= not keep[earlier]
    return masks.where(keep)


def _overlaps(outlines: Outlines) -> tuple[Ints, Ints, Floats]:
    """Return each overlapping pair in both orders, sorted by its first index, and the area it shares."""
    a, b = shapely.STRtree(outlines).query(outlines, predicate="intersects")
    a, b = a[a != b], b[a != b]
    return a, b, shapely.area(shapely.intersection(outlines[a], outlines[b]))
