"""How far each station goes towards the fitted edge."""

from dataclasses import dataclass

import numpy as np

from napari_particlesize.core.arrays import Floats, Mask, Points
from napari_particlesize.measure.edges.models import Fit, Profiles
from napari_particlesize.measure.edges.ridge import Ridge
from napari_particlesize.measure.edges.rings import (
    Rings,
    curvatures,
    faired,
    normals,
    outward,
    smooth,
    spacings,
    unit_for,
)

_HALF_TRUSTED_PX = 0.3
"""A fit with this standard error scatters as much as detected outlines do."""


@dataclass(frozen=True)
class Move:
    """Rings, the stations that have an edge, the fitted edge with its standard error, and which fits hold."""

    rings: Rings
    seen: Mask
    edge: Points
    error: Floats
    found: Mask

    def distances(self) -> Floats:
        """Return how far outside each ring its edge lies on average, in the unit for its radius."""
        beyond = outward(self.edge - self.rings.points, self.rings.points)
        return (
            (beyond * self.seen).sum(axis=1)
            / self.seen.sum(axis=1).clip(1)
            / unit_for(self.rings.radius[:, 0])
        )

    def ends(self, usual: float) -> Points:
        """Return where the stations end up, given the `usual` distance of this frame's edges."""
        rings, directions = self.rings, normals(self.rings.points)
        # One faint particle's fit follows the noise and the support's grain, but those of many are unbiased.
        doubt = 1 - 1 / (1 + (self.error / _HALF_TRUSTED_PX) ** 4)
        move = self.edge - rings.points
        if len(weak := np.flatnonzero(doubt > 0.03)):
            like_the_rest = faired(rings.points[weak]) + directions[weak] * usual * unit_for(
                rings.radius[weak]
            )
            move[weak] += doubt[weak] * (like_the_rest - self.edge[weak])
        # Short stretches with no edge follow their ends, as far as there is room; long ones stay.
        beyond = outward(move, rings.points)
        room = np.where(beyond > 0, rings.gap / 2, rings.gap)
        allowed = np.where(self.seen, 1, (room / np.abs(beyond).clip(1e-9)).clip(0, 1))
        held = smooth(allowed, 1.0) * (4 * smooth(self.seen.astype(float), 4.0)).clip(0, 1)
        return rings.points + held * move


def usual_distance(moves: list[Move]) -> float:
    """Return the median of the rings' `distances`."""
    distances = np.concatenate([[], *(move.distances()[move.found] for move in moves)])
    return float(np.median(distances)) if len(distances) else 0.0


def edge_points(ridge: Ridge, profiles: Profiles, fitted: Fit) -> Points:
    """Return the edge that a fit puts beside the ridge."""
    curvature = curvatures(ridge.points)
    # Blur pulls a curved edge in by blur²·curvature/2. The fit has allowed for the mean curvature.
    rounding = fitted.blur**2 / 2 * (curvature - profiles.roundness / profiles.radius)
    # A polygon's sides cut inside the curve through its corners.
    chords = curvature * spacings(ridge.points) ** 2 / 12
    shift = fitted.edge + rounding.clip(-fitted.blur / 2, fitted.blur / 2) + chords
    return faired(faired(ridge.points + normals(ridge.points) * shift, stride=3))
