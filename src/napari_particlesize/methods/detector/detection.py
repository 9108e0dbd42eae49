"""The detector as a method: it follows the settings and the sample's polarity, and says what is in doubt."""

import numpy as np

from napari_particlesize.core.arrays import Image
from napari_particlesize.core.calibration import Calibration
from napari_particlesize.core.decisions import CLEAR_VOTE, Decisions
from napari_particlesize.core.imaging import imaging_mode
from napari_particlesize.core.method import Detection, View
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.progress import Progress, silent, span
from napari_particlesize.core.result import EdgeModel, Region
from napari_particlesize.core.settings.detector import DetectorSettings
from napari_particlesize.measure import edges
from napari_particlesize.measure.descriptors import diameters
from napari_particlesize.methods.detector.doubts import with_doubts
from napari_particlesize.methods.detector.find import find, shortlist
from napari_particlesize.methods.detector.likeness import alike
from napari_particlesize.methods.detector.polarity import polarity_of
from napari_particlesize.methods.detector.scan import MESSAGE
from napari_particlesize.models.detector import load

_OTHER_POLARITY = (
    "The particles in this image are {}, and the sample's are {}, so check that they are no holes."
)
_FRINGE_PX, _FRINGE_SHARE = 0.6, 0.02
"""Half contrast lies in a fringe if it gives diameters this much larger than the detected ones."""
_FRINGED_BELOW_PX = 120
"""A larger particle's fringes matter less than the coarseness of its close-up."""


def detect(
    image: Image,
    settings: DetectorSettings,
    *,
    calibration: Calibration | None = None,
    progress: Progress = silent,
    supported: bool = False,
) -> Particles:
    """Return a grey frame's particles, each with its `confidence`. With `supported`, a support is none."""
    view = View(image, calibration, {}, Decisions())
    return detection(view, settings, supported=supported, progress=progress).particles


def detection(view: View, settings: DetectorSettings, *, supported: bool, progress: Progress) -> Detection:
    """Return a frame's particles, what covers its specimen, and its vote on the polarity."""
    image, like, model = view.image, settings.like, load(settings.model, device=settings.device)
    floor = min(settings.min_confidence, like.min_confidence) if like else settings.min_confidence
    supported = like.on_support if like else supported
    listed = shortlist(image, model, supported=supported, progress=span(progress, 0, 0.7), preview=not like)
    vote = listed.vote(image, imaging_mode(view.acquisition))
    own, given = polarity_of(vote), view.decisions.polarity
    # An inverted copy, or a dark-field image in a bright-field folder, has only particles of the other sign.
    alone = ((listed.contrast[listed.confidence > 0.5] * vote) < 0).sum() < 0.1 * abs(vote)
    odd = given in ("dark", "bright") and given != own and abs(vote) > 1.5 * CLEAR_VOTE and bool(alone)
    found = find(
        image,
        listed,
        model,
        polarity=own if given in (None, "each") or odd else given,
        min_confidence=floor,
        progress=span(progress, 0.7, 1),
    )
    if like:
        found = found.where(alike(image, found.outlines, like, view.calibration)).renumbered()
    else:
        found = with_doubts(found)
    progress(1.0, MESSAGE, found if like else None)
    regions = () if listed.obstructed.is_empty else (Region("not_specimen", listed.obstructed),)
    return Detection(found, regions, (_OTHER_POLARITY.format(own, given),) * odd, vote)


def refine(image: Image, particles: Particles, model: EdgeModel, progress: Progress) -> Particles:
    """Move outlines to the edge, unless defocus has put a fringe there.

    The second network has learnt where a particle ends inside its fringes, and the edge fit has not. No
    particle ends inside its half contrast, so a flat edge that lies outside the outlines is a fringe.
    """
    if model == "none" or not len(particles):
        return particles
    tried = np.arange(len(particles)) % max(1, len(particles) // 40) == 0
    some = particles.where(tried)
    flat = edges.refine(image, some, "flat", neighbours=particles.where(~tried))
    seen = (flat["refined_share"] > 0.3) & (diameters(some.outlines) < _FRINGED_BELOW_PX)
    before, after = (diameters(each.outlines[seen]) for each in (some, flat))
    if seen.any() and np.median(after - before - np.maximum(_FRINGE_PX, _FRINGE_SHARE * before)) > 0:
        return particles
    return edges.refine(image, particles, model, progress=progress)
