"""Particles in groups, under a user's hands: which group each belongs to."""

import numpy as np
import shapely

from napari_particlesize.core.particles import GROUP, Particles


def with_parents(primaries: Particles, others: Particles) -> Particles:
    """Give each outline the group among `others` that it overlaps most, or none."""
    wholes = others.where((others["role"] == GROUP) & ~others["rejected"])
    if not len(wholes):
        return primaries
    own, whole = shapely.STRtree(wholes.outlines).query(primaries.outlines, predicate="intersects")
    together = primaries["frame"][own] == wholes["frame"][whole]
    own, whole = own[together], whole[together]
    order = np.argsort(shapely.area(shapely.intersection(primaries.outlines[own], wholes.outlines[whole])))
    parents = np.where(shapely.is_empty(primaries.outlines), primaries["parent"], 0)
    parents[own[order]] = wholes.ids[whole[order]]
    return primaries.with_columns(
        parent=np.where(primaries["role"] == "particle", parents, primaries["parent"])
    )
