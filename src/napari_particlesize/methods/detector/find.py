"""The detector from image to particles."""

from dataclasses import dataclass, replace

import numpy as np
import shapely
from scipy.special import expit, logit

from napari_particlesize.core.arrays import Floats, Image, Mask, Outlines
from napari_particlesize.core.imaging import Mode
from napari_particlesize.core.micrograph import intensity_range
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.progress import Progress, silent, span
from napari_particlesize.core.raster import largest_part
from napari_particlesize.core.result import Polarity, pixel_box
from napari_particlesize.measure.descriptors import diameters
from napari_particlesize.methods.detector.choice import Contest
from napari_particlesize.methods.detector.close_ups import octaves
from napari_particlesize.methods.detector.field import obstructions
from napari_particlesize.methods.detector.overlaps import depth_order, distinct
from napari_particlesize.methods.detector.polarity import SIGNS, contrasts, frame_vote, polarity_of
from napari_particlesize.methods.detector.scan import MESSAGE, scan
from napari_particlesize.methods.detector.second_look import Findings, inspect
from napari_particlesize.models.detector import Model

_SHORTLISTED = 0.03
"""The least confidence of the first network that earns a second look."""
_TRUSTED = 0.8
"""A particle counts if its whole outline is at least this likely to be right."""
_TRUSTED_ALONE = 0.3
"""The same where nothing could hide it. A clump falls below this, and a small particle does not."""
_UNHIDDEN = 0.85
"""The share that the second network says shows of a particle that nothing hides, at the least."""
_PEERS = 4
"""It takes more sure particles than this to vouch for one like them."""
_UNCOUNTED_LOG_ODDS = 0.85
"""What will not count anyway needs this much more confidence for a row: 0.7 in place of 0.5."""
_THINNEST_PX = 3.5
"""Anything thinner along the border is the line around a figure."""
_BORDER_PX = 1.0
_SMALLEST_AREA = 4.0


@dataclass(frozen=True, eq=False)
class Shortlist:
    """The first network's candidates that deserve a second look, and what covers the specimen."""

    outlines: Outlines
    confidence: Floats
    fit: Floats
    """The expected overlap with a true particle."""
    contrast: Floats
    obstructed: shapely.Geometry
    supported: bool

    def vote(self, image: Image, mode: Mode | None = None) -> float:
        return frame_vote(self.contrast, self.outlines, self.confidence, side=min(image.shape), mode=mode)


def shortlist(
    image: Image, model: Model, *, supported: bool, progress: Progress = silent, preview: bool = True
) -> Shortlist:
    """Run the first network. With `preview`, `progress` gets the clearest candidates as they turn up."""
    sightings, shown = [], np.empty(0, object)
    done = 0.0

    def report(fraction: float, message: str = "", found: Particles | None = None) -> None:
        nonlocal done
        progress(done := fraction, message)

    for sighting in scan(image, model, int(supported), report):
        sightings.append(sighting)
        if preview and progress is not silent:
            fresh = _unseen(sighting.candidates.outlines[sighting.candidates.merit > 0.6], shown)
            shown = np.r_[shown, fresh]
            progress(done, MESSAGE, Particles.from_outlines(fresh) if len(fresh) else None)
    obstructed = obstructions(image, model)
    contest = Contest.of(sightings).without_supports() if supported else Contest.of(sightings)
    if not len(contest):
        return Shortlist(np.empty(0, object), np.empty(0), np.empty(0), np.empty(0), obstructed, supported)
    confidence, fit = model.judge(contest.features(int(supported))).T
    x, y = np.moveaxis(contest.candidates.samples[:, ::4], -1, 0)
    hidden = shapely.contains_xy(obstructed, x, y).mean(1) > 0.5
    chosen = contest.shortlist(fit, (confidence > _SHORTLISTED) & ~hidden)
    outlines, confidence = contest.sharpest(chosen, fit), confidence[chosen]
    contrast = contrasts(image, outlines, neighbours=outlines[confidence > 0.5])
    return Shortlist(outlines, confidence, fit[chosen], contrast, obstructed, supported)


def inspected(
    image: Image, listed: Shortlist, model: Model, polarity: Polarity, progress: Progress = silent
) -> tuple[Findings, Floats]:
    """Run the second network on a shortlist that has rows. Return its findings and the arbiter's input."""
    signs = (
        np.where(listed.contrast > 0, 1, -1)
        if polarity == "both"
        else np.full(len(listed.fit), SIGNS[polarity])
    )
    parts = []
    for index, sign in enumerate(present := np.unique(signs)):
        rows = np.flatnonzero(signs == sign)
        step = span(progress, index / len(present), (index + 1) / len(present))
        part = inspect(octaves(image, sign), listed.outlines[rows], model, step)
        parts.append(replace(part, source=rows[part.source]))
    found = Findings.join(parts)
    area, source = shapely.area(found.whole), found.source
    features = [
        logit(listed.confidence[source].clip(1e-4, 1 - 1e-4)),
        *found.verdicts.clip(-8, 8).T,
        found.first_verdict.clip(-8, 8),
        listed.fit[source],
        found.agreement,
        found.unsettled,
        shapely.area(found.shown) / area,
        np.log(area).clip(None, 6),
        np.full(len(area), listed.supported),
        np.tanh(8 * (listed.contrast * signs)[source] / (np.ptp(intensity_range(image)) or 1)).clip(
            None, 0.3
        ),
    ]
    return found, np.column_stack(features)


def find(
    image: Image,
    listed: Shortlist,
    model: Model,
    *,
    polarity: Polarity,
    min_confidence: float,
    progress: Progress = silent,
) -> Particles:
    """Return the particles among a shortlist, from top to bottom, with whole outlines and their flags."""
    if not len(listed.outlines):
        return Particles.from_outlines()
    found, features = inspected(image, listed, model, polarity, progress)
    confidence, right = model.arbitrate(features).T
    confidence = _with_peers(confidence, found, image)
    # What the second network does not take for a particle, it does not draw well either.
    redrawn = found.verdicts[:, 0] > -0.5
    whole, shown = (
        np.where(redrawn, own, listed.outlines[found.source]) for own in (found.whole, found.shown)
    )
    field = pixel_box((0, 0, image.shape[1], image.shape[0])) - listed.obstructed
    keep = confidence >= min_confidence
    shapely.prepare(field)
    outside = keep & ~shapely.covers(field, whole)
    whole[outside] = [largest_part(cut) for cut in shapely.intersection(whole[outside], field)]
    # What fills the field is the aperture's own outline.
    area = shapely.area(whole)
    rows = np.flatnonzero(keep & (area > _SMALLEST_AREA) & (area < 0.9 * field.area))
    # The pieces of a banded rod each look whole, so a rod that joins them goes first.
    rank = confidence * (0.5 + right) * (1 + 0.5 * found.joined)
    rows = rows[distinct(whole[rows], shown[rows], rank[rows], confidence[rows], bright=polarity != "dark")]
    rows = rows[np.lexsort(shapely.bounds(whole[rows])[:, :2].T)]
    whole, shown, confidence = whole[rows], shown[rows], confidence[rows]
    border = shapely.dwithin(whole, field.boundary, _BORDER_PX + 0.012 * diameters(whole))
    occluded = right[rows] < np.where(_crowded(whole, shown), _TRUSTED, _TRUSTED_ALONE)
    sliver = border & (4 * shapely.area(whole) < _THINNEST_PX * shapely.length(whole))
    weak = (border | occluded) & (confidence < expit(logit(min_confidence) + _UNCOUNTED_LOG_ODDS))
    progress(1.0, MESSAGE)
    depth = depth_order(whole, shown)
    return (
        Particles.from_outlines(
            whole, confidence=confidence.round(3), border=border, occluded=occluded, depth=depth
        )
        .where(~sliver & ~weak)
        .renumbered()
    )


def _with_peers(confidence: Floats, found: Findings, image: Image) -> Floats:
    """Raise the confidence of a clear, free particle that has the size and contrast of many sure ones.

    The judges see one candidate at a time, and doubt one that only a single level proposes.
    """
    area, clear = shapely.area(found.whole), expit(found.verdicts[:, 0])
    free = (clear > 0.9) & (shapely.area(found.shown) > _UNHIDDEN * area) & (found.agreement > 0.75)
    unsure, others = np.flatnonzero(free & (confidence < 0.5)), np.flatnonzero(free)
    if not len(unsure):
        return confidence
    others = others[:: 1 + len(others) // 200]
    own, theirs = np.split(contrasts(image, found.whole[np.r_[unsure, others]]), [len(unsure)])
    alike = np.abs(np.log(area[unsure, None] / area[others])) < 0.4
    alike &= np.abs(own[:, None] - theirs) < 0.2 * np.abs(theirs)
    sure = (alike * confidence[others]).sum(axis=1)
    raised = confidence.copy()
    raised[unsure] = np.maximum(confidence[unsure], clear[unsure] * sure / (alike.sum(axis=1) + _PEERS))
    return raised


def _crowded(whole: Outlines, shown: Outlines) -> Mask:
    """Tell which particles touch another, or are hidden in part by something that was not outlined."""
    one, other = shapely.STRtree(shapely.convex_hull(whole)).query(whole, "intersects")
    touching = np.bincount(one[one != other], minlength=len(whole)) > 0
    return touching | (shapely.area(shown) < _UNHIDDEN * shapely.area(whole))


def particles_in(
    image: Image, model: Model, *, supported: bool, min_confidence: float, progress: Progress = silent
) -> Particles:
    """Run both networks on an image that decides its own polarity."""
    listed = shortlist(image, model, supported=supported, progress=span(progress, 0, 0.7), preview=False)
    polarity = polarity_of(listed.vote(image))
    return find(
        image,
        listed,
        model,
        polarity=polarity,
        min_confidence=min_confidence,
        progress=span(progress, 0.7, 1),
    )


def _unseen(outlines: Outlines, shown: Outlines) -> Outlines:
    """Return the outlines whose centres lie in none of those shown."""
    repeats, _ = shapely.STRtree(shown).query(shapely.centroid(outlines), predicate="within")
    return np.delete(outlines, repeats)
