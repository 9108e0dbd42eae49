"""From the line of steepest slope to the particles' edges."""

import numpy as np
import shapely

from napari_particlesize.core.arrays import Floats, Image, Outlines
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.progress import Progress, silent
from napari_particlesize.core.result import EdgeModel
from napari_particlesize.measure import edges

_PROBED = 60
"""The best fits that are refined, to learn how far all fits must grow."""
_CLEARANCE = 4.0
"""A stretch of outline is free if no other lies within so many pixels."""


def refine(image: Image, particles: Particles, model: EdgeModel, *, progress: Progress = silent) -> Particles:
    """Refine the particles that lie alone like any others. Fits keep their shape, and all grow alike.

    The growth is what refinement does to the free stretches of the best fits, as most of a pile has no
    clean edge. It is a pixel or so for spheres, and little for flat particles.
    """
    if model == "none" or not len(particles):
        return particles
    fitted = particles["fitted"].astype(bool)
    ranked = np.argsort(-np.where(fitted & ~particles["border"], particles["fit_score"], -1), kind="stable")
    probed = fitted & np.isin(np.arange(len(particles)), ranked[:_PROBED])
    moving = probed | (~fitted & ~particles["occluded"])
    refined = edges.refine(
        image, particles.where(moving), model, neighbours=particles.where(~moving), progress=progress
    )
    outlines, shares = particles.outlines.copy(), particles["refined_share"].astype(float)
    outlines[moving], shares[moving] = refined.outlines, refined["refined_share"]
    moves = _moves(particles.outlines, outlines, np.flatnonzero(probed & (shares > 0.2)))
    growth = moves.clip(*np.quantile(moves, [0.1, 0.9])).mean() if len(moves) > 20 else 0.0
    grown = shapely.buffer(particles.outlines[fitted], growth, join_style="mitre")
    grown = shapely.clip_by_rect(grown, -0.5, -0.5, image.shape[1] - 0.5, image.shape[0] - 0.5)
    outlines[fitted] = np.where(shapely.area(grown) > 0, grown, particles.outlines[fitted])
    return particles.with_outlines(outlines).with_columns(
        refined_share=np.where(fitted, particles["fit_score"], shares)
    )


def _moves(before: Outlines, after: Outlines, rows: np.ndarray) -> Floats:
    """Return how far outwards these outlines moved, at places that are clear of all others."""
    points = shapely.line_interpolate_point(
        shapely.boundary(before[rows, None]), np.arange(40) / 40, normalized=True
    ).ravel()
    own = np.repeat(rows, 40)
    point, other = shapely.STRtree(before).query(points, predicate="dwithin", distance=_CLEARANCE)
    free = ~np.isin(np.arange(len(points)), point[other != own[point]])
    points, moved = points[free], after[own[free]]
    return shapely.distance(points, shapely.boundary(moved)) * np.where(
        shapely.contains(moved, points), 1, -1
    )
