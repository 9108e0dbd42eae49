"""Moving detected outlines to the physical edge in the original pixels.

The line of steepest slope gives the shape. A blurred edge, fitted to the mean profile across that line,
says how far from it the particle ends.
"""

from collections.abc import Iterable
from dataclasses import astuple, dataclass
from typing import Any, Literal

import numpy as np
import shapely

from napari_particlesize.core.arrays import Floats, Image
from napari_particlesize.core.imaging import Mode
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.progress import Progress, silent
from napari_particlesize.core.raster import largest_part
from napari_particlesize.core.result import EdgeModel
from napari_particlesize.measure.edges.models import Fit, Model, fit
from napari_particlesize.measure.edges.moves import Move, edge_points, usual_distance
from napari_particlesize.measure.edges.profiles import mean_profiles
from napari_particlesize.measure.edges.ridge import find_ridge
from napari_particlesize.measure.edges.rings import Boundary, Rings, outward, present_outlines

_MODELS = {
    "flat": Model("step", (("rim", 0, 0.3), ("halo", 0, 0.2)), window=3.5),
    "sphere": Model(
        "sphere", (("saturation", 0.22, 0.35), ("halo", 0, 0.1), ("sphere tails", 0, 0.1)), window=8
    ),
}
# For the choice, each model has the same freedom, and neither can imitate the other.
_RIVALS = (
    (Model("step", (("tails", 0, 0.1),), window=50), Model("step", (("halo", 0, 0.1),), window=50)),
    (Model("dense", (("sphere tails", 0, 0.1),), window=50), Model("dense", (("halo", 0, 0.1),), window=50)),
)
_LEAST_VOTE = 0.045
"""The mean vote below which the edges do not decide. Noise alone takes that of spheres down to -0.03."""
_ROUND = 0.88
"""The circularity from which an outline could be a sphere's; a cube's is 0.79 to 0.86."""
_FARTHEST = 4.0
_WORST_ERROR = 0.7


@dataclass(frozen=True)
class Evidence:
    """The sum of some particles' votes on the edge model, each from -1 (flat) to 1 (sphere)."""

    votes: float = 0.0
    voters: float = 0.0
    round_voters: float = 0.0
    """How many of the voters could be spheres in projection, by their outlines and the imaging mode."""

    @property
    def ambiguous(self) -> bool:
        """Whether round particles fit both models about equally well, as under much blur or noise."""
        return abs(self.votes) < _LEAST_VOTE * self.voters and self.round_voters > self.voters / 2


@dataclass(frozen=True)
class EdgeProfile:
    """The mean intensity across an outline. Distances are in pixels from it, positive outwards.

    `fitted` and `edge_px` are NaN where no edge was fitted.
    """

    distance_px: Floats
    intensity: Floats
    fitted: Floats
    edge_px: float


def edge_evidence(
    image: Image,
    particles: Particles,
    *,
    neighbours: Particles | None = None,
    mode: Mode | None = None,
    most: int = 200,
) -> Evidence:
    """Weigh whether one frame's particles end in a step or thin out like spheres, from about the `most`."""
    outlines = present_outlines(particles)
    voting = np.zeros(len(outlines), bool)
    voting[:: max(len(outlines) // most, 1)] = True
    boundary = Boundary(outlines[voting])
    hulls = shapely.convex_hull(outlines[voting])
    # SEM shows a sphere's surface, which ends in a step.
    round_ = (4 * np.pi * shapely.area(outlines[voting]) > _ROUND * shapely.length(hulls) ** 2) & (
        mode != "sem"
    )
    votes = voters = round_voters = 0.0
    for rings in boundary.batches(
        image.shape, np.concatenate([outlines[~voting], present_outlines(neighbours)])
    ):
        ridge = find_ridge(image, rings)
        profiles = mean_profiles(image, rings, ridge)[0]
        fits = [[fit(profiles, model) for model in side] for side in _RIVALS]
        flat, sphere = (np.minimum(one.misfit, other.misfit) for one, other in fits)
        weight = ridge.seen.mean(axis=1, keepdims=True) * (
            _found(fits[0][0], rings) | _found(fits[1][0], rings)
        )
        votes += (weight * (flat - sphere) / (flat + sphere + 2)).sum()
        voters += weight.sum()
        round_voters += weight[round_[boundary.owner[rings.index]]].sum()
    stands_for = len(outlines) / max(voting.sum(), 1)
    return Evidence(float(votes * stands_for), float(voters * stands_for), float(round_voters * stands_for))


def choose_edge_model(evidence: Iterable[Evidence]) -> Literal["flat", "sphere"]:
    """Choose one model for a whole sample.

    Round particles whose edges do not decide are spheres, since round plates are rare. Without evidence the
    model is flat, the usual half-contrast edge.
    """
    total = Evidence(*np.sum([astuple(Evidence()), *map(astuple, evidence)], axis=0))
    return "sphere" if total.votes > 0 or total.ambiguous else "flat"


def refine(
    image: Image,
    particles: Particles,
    model: EdgeModel,
    *,
    neighbours: Particles | None = None,
    progress: Progress = silent,
) -> Particles:
    """Move one frame's outlines to the edge, and record in `refined_share` how much of each had one.

    Drawn outlines stay as they are. So do `neighbours`, the frame's other particles, which only hide edges.
    """
    movable = (particles["origin"] != "drawn") & (shapely.area(particles.outlines) > 0)
    if model == "none" or not movable.any():
        return particles
    boundary = Boundary(particles.outlines[movable])
    others = np.concatenate([present_outlines(particles.where(~movable)), present_outlines(neighbours)])
    shares, done, fits = np.zeros(len(boundary.rings)), 0, []
    failed = np.zeros(len(shares), bool)
    for again in (None, failed):
        for rings in boundary.batches(image.shape, others, again=again):
            progress(min(done / len(shares), 1), "Fitting edges")
            ridge = find_ridge(image, rings)
            profiles = mean_profiles(image, rings, ridge)[0]
            fitted = fit(profiles, _MODELS[model])
            found = _found(fitted, rings)[:, 0] & ridge.seen.any(axis=1)
            fits.append(Move(rings, ridge.seen, edge_points(ridge, profiles, fitted), fitted.error, found))
            failed[rings.index] = ~found & (ridge.seen.mean(axis=1) > 0.5)
            done += len(rings.index)
    usual = usual_distance(fits)
    for move in fits:
        points, index = move.ends(usual)[move.found], move.rings.index[move.found]
        x, y = (
            part.clip(-0.5, side - 0.5)
            for part, side in zip((points.real, points.imag), image.shape[::-1], strict=True)
        )
        boundary.rings[index] = shapely.linearrings(np.stack([x, y], axis=2))
        shares[index] = move.seen[move.found].mean(axis=1)

    share = np.bincount(boundary.owner, shares * boundary.lengths) / np.bincount(
        boundary.owner, boundary.lengths
    )
    outlines, refined_share = particles.outlines.copy(), particles["refined_share"].astype(float)
    outlines[movable], refined_share[movable] = boundary.assemble(np.flatnonzero(share)), share
    return particles.with_outlines(outlines).with_columns(refined_share=refined_share)


def edge_profile(
    image: Image, outline: Any, model: EdgeModel, *, neighbours: Particles | None = None
) -> EdgeProfile:
    """Return the profile across an outline, with the model's fit; it is empty if no edge lies in the open."""
    shells = np.array([] if outline.is_empty else [shapely.Polygon(largest_part(outline).exterior)], object)
    for rings in Boundary(shells).batches(image.shape, present_outlines(neighbours)):
        ridge = find_ridge(image, rings)
        if not ridge.seen[0].any():
            continue
        profiles, background, gain = mean_profiles(image, rings, ridge)
        moved = outward(ridge.points - rings.points, rings.points)[0, ridge.seen[0]].mean()
        curve, edge = np.full_like(profiles.values, np.nan), np.nan
        if model != "none" and _found(fitted := fit(profiles, _MODELS[model]), rings)[0, 0]:
            curve, edge = fitted.curve, fitted.edge[0, 0]
        known = profiles.weights[0] > 0
        measured, curve = ((background + gain * values)[0, known] for values in (profiles.values, curve))
        return EdgeProfile(profiles.distances[0, known] + moved, measured, curve, float(edge + moved))
    return EdgeProfile(np.empty(0), np.empty(0), np.empty(0), np.nan)


def _found(fitted: Fit, rings: Rings) -> np.ndarray:
    return (
        (fitted.error < _WORST_ERROR * rings.unit)
        & (np.abs(fitted.edge) < _FARTHEST * rings.unit)
        & (fitted.contrast > 0.2)
    )
