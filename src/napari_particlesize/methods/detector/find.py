"""The detector from image to particles."""

import numpy as np
import shapely

from napari_particlesize.core.arrays import Image, Outlines
from napari_particlesize.core.calibration import Calibration
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.progress import Progress, silent
from napari_particlesize.core.raster import largest_part
from napari_particlesize.core.result import pixel_box
from napari_particlesize.core.settings.detector import DetectorSettings
from napari_particlesize.methods.detector.choice import Contest
from napari_particlesize.methods.detector.looks import alike
from napari_particlesize.methods.detector.scan import MESSAGE, scan
from napari_particlesize.methods.detector.strays import doubt_specks, is_illumination, panels
from napari_particlesize.models.detector import Model, load


def detect(
    image: Image,
    settings: DetectorSettings,
    *,
    calibration: Calibration | None = None,
    progress: Progress = silent,
    supported: bool = False,
) -> Particles:
    """Return a grey frame's particles, each with its `confidence`. With `supported`, a support is none."""
    model = load(settings.model, device=settings.device)
    like, floor = settings.like, settings.min_confidence
    if like is None:
        return find(image, model, supported=supported, min_confidence=floor, progress=progress)
    floor = min(floor, like.min_confidence)
    found = find(
        image, model, supported=like.on_support, min_confidence=floor, progress=progress, preview=False
    )
    found = found.where(alike(image, found.outlines, like, calibration)).renumbered()
    progress(1.0, MESSAGE, found)
    return found


def find(
    image: Image,
    model: Model,
    *,
    supported: bool,
    min_confidence: float,
    progress: Progress = silent,
    preview: bool = True,
) -> Particles:
    """Return the model's particles, from top to bottom."""
    sightings, shown = [], np.empty(0, object)
    done = 0.0

    def report(fraction: float, message: str = "", found: Particles | None = None) -> None:
        nonlocal done
        progress(done := 0.9 * fraction, message)

    for sighting in scan(image, model, int(supported), report):
        sightings.append(sighting)
        if preview and progress is not silent:
            fresh = _unseen(sighting.candidates.outlines[sighting.candidates.merit > 0.6], shown)
            shown = np.r_[shown, fresh]
            progress(done, MESSAGE, Particles.from_outlines(fresh) if len(fresh) else None)
    contest = Contest.of(sightings).without_supports() if supported else Contest.of(sightings)
    if not len(contest):
        return Particles.from_outlines()
    confidence, fit = model.judge(contest.features(int(supported))).T
    chosen = contest.winners(fit, confidence >= min_confidence)
    outlines = contest.sharpest(chosen, fit)
    frame = pixel_box((0, 0, image.shape[1], image.shape[0]))
    outside = ~shapely.covers(frame, outlines)
    outlines[outside] = [largest_part(cut) for cut in shapely.intersection(outlines[outside], frame)]
    confidence = confidence[chosen]
    if not supported:
        confidence = doubt_specks(outlines, confidence, cut=contest.candidates["cut"][chosen] > 0.1)
    keep = (shapely.area(outlines) > 0) & (confidence >= min_confidence) & ~panels(image, outlines)
    keep &= not is_illumination(image, outlines[keep])
    order = np.lexsort(shapely.bounds(outlines)[:, :2].T)
    order = order[keep[order]]
    progress(1.0, MESSAGE)
    return Particles.from_outlines(outlines[order], confidence=confidence[order].round(3))


def _unseen(outlines: Outlines, shown: Outlines) -> Outlines:
    """Return the outlines whose centres lie in none of those shown."""
    repeats, _ = shapely.STRtree(shown).query(shapely.centroid(outlines), predicate="within")
    return np.delete(outlines, repeats)
