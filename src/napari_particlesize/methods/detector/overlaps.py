"""Overlapping findings: which repeat each other, and which of the rest lie in front."""

import numpy as np
import shapely
from scipy import sparse

from napari_particlesize.core.arrays import Floats, Ints, Mask, Outlines

_SAME_IOU = 0.62
_CLASH = 0.55
"""Two findings exclude each other if both claim this much of what the smaller shows."""
_SATELLITE = {True: 0.35, False: 0.05}
"""The share of a particle's area below which a sure finding on it is a particle of its own, if particles are
bright. In bright field, most such findings are bands and twins."""
_LENS_IOU = 0.4
_SURE = 0.85
_PIECE = 0.45
"""A finding inside another is a piece of it if this share of its outline runs along the other's."""


def touching_pairs(outlines: Outlines, least: float) -> tuple[Ints, Ints]:
    """Return each pair once whose boxes share over `least` of the smaller outline's area; it comes first."""
    one, other = shapely.STRtree(outlines).query(outlines)
    boxes, area = shapely.bounds(outlines), shapely.area(outlines)
    sides = np.minimum(boxes[one, 2:], boxes[other, 2:]) - np.maximum(boxes[one, :2], boxes[other, :2])
    smaller = (area[one] < area[other]) | ((area[one] == area[other]) & (one < other))
    keep = smaller & (sides.prod(1) > least * area[one])
    return one[keep], other[keep]


def unrivalled(one: Ints, other: Ints, rank: Floats, allowed: Mask) -> Mask:
    """Take the allowed rows from the highest rank down; taking `one` rules out its `other`."""
    order = np.argsort(one, kind="stable")
    rivals = np.split(other[order], np.searchsorted(one[order], np.arange(1, len(rank))))
    free = allowed.copy()
    for index in np.argsort(-rank, kind="stable"):
        if free[index]:
            free[rivals[index]] = False
    return free


def distinct(
    whole: Outlines, shown: Outlines, rank: Floats, confidence: Floats, *, bright: bool = True
) -> Mask:
    """Take findings from the highest rank down, passing over repeats and pieces of those taken."""
    one, other = touching_pairs(whole, 0.3)
    area, seen = shapely.area(whole), shapely.area(shown)
    shared = shapely.area(whole[one] & whole[other])
    clash = shared > _SAME_IOU * (area[one] + area[other] - shared)
    least = _CLASH * np.minimum(seen[one], seen[other])
    satellite = (area[one] < _SATELLITE[bright] * area[other]) & (
        np.minimum(confidence[one], confidence[other]) > _SURE
    )
    if len(nested := np.flatnonzero(~clash & (shared > 0.8 * area[one]))):
        rims = shapely.boundary(whole[one[nested]]), shapely.boundary(whole[other[nested]])
        points = shapely.line_interpolate_point(rims[0][:, None], np.arange(16) / 16, normalized=True)
        near = shapely.dwithin(points, rims[1][:, None], 0.3 + 0.08 * np.sqrt(area[one[nested], None]))
        clash[nested] = near.mean(axis=1) > _PIECE
    rest = ~clash & ~satellite & (shared > least)
    clash[rest] = shapely.area(shown[one[rest]] & shown[other[rest]]) > least[rest]
    taken = unrivalled(
        np.r_[one[clash], other[clash]], np.r_[other[clash], one[clash]], rank, np.ones(len(whole), bool)
    )
    # The dark lens where two particles overlap is no third one.
    inside = np.flatnonzero(taken[one] & taken[other] & (shared > 0.6 * area[one]))
    inside = inside[np.argsort(one[inside], kind="stable")]
    first, second = (pairs[one[inside[1:]] == one[inside[:-1]]] for pairs in (inside[:-1], inside[1:]))
    lens, own = whole[other[first]] & whole[other[second]], whole[one[first]]
    taken[one[first][shapely.area(lens & own) > _LENS_IOU * shapely.area(lens | own)]] = False
    return taken


def depth_order(whole: Outlines, shown: Outlines) -> Floats:
    """Return each particle's `Particles.depth`, by which of two shows where they overlap."""
    one, other = touching_pairs(whole, 0.01)
    overlap = whole[one] & whole[other]
    area = shapely.area(overlap)
    one, other, overlap, area = (part[area > 0] for part in (one, other, overlap, area))
    areas = shapely.area(whole)
    if not len(one):
        return areas
    # A satellite lies in front, although the outline of what carries it has no hole for it.
    lead = (1.05 * shapely.area(overlap & shown[one]) - shapely.area(overlap & shown[other])) / area
    weights = np.sqrt(np.abs(lead) * area / areas[one])
    pairs = np.tile(np.arange(len(one)), 2)
    steps = sparse.csr_array((np.r_[-weights, weights], (pairs, np.r_[one, other])), (len(one), len(whole)))
    # The pairs can contradict each other, so the depths are those that fit them best.
    depths = sparse.linalg.lsqr(steps, np.sign(lead) * weights, damp=0.01)[0]
    # Each group of overlapping particles shares out its own areas, so that one drawn later finds its place.
    group = sparse.csgraph.connected_components(steps.T @ steps, directed=False)[1]
    areas[np.lexsort((depths, group))] = areas[np.lexsort((areas, group))]
    return areas
