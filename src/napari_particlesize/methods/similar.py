"""Find more like these: from a few marked particles to settings that find their kind."""

import numpy as np
import shapely

from napari_particlesize.core.arrays import Floats, Image, Outlines
from napari_particlesize.core.calibration import Calibration
from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.progress import Progress, silent, span
from napari_particlesize.core.settings.detector import DetectorSettings, Likeness
from napari_particlesize.measure.scores import match_outlines
from napari_particlesize.methods.detector.find import particles_in
from napari_particlesize.methods.detector.likeness import as_settings, looks
from napari_particlesize.models.detector import load

_LOWEST_CONFIDENCE = 0.02
_SAME_IOU = 0.4
_REACH = np.array([11.0, 7.0, 7.0, 9.0, 7.0])
"""How far beyond the marked looks a kind may extend: threefold in size, for one."""


def learn(
    image: Image,
    wanted: Particles,
    unwanted: Particles,
    settings: DetectorSettings,
    *,
    calibration: Calibration | None = None,
    progress: Progress = silent,
) -> DetectorSettings:
    """Return settings with which `detect` finds particles like the wanted ones, and unlike the unwanted.

    With a `calibration`, the sizes that were learnt carry over to images of other magnifications.
    """
    right, wrong = (marks.outlines[shapely.area(marks.outlines) >= 1] for marks in (wanted, unwanted))
    if not len(right):
        raise ParticleSizeError("Mark at least one outlined particle of the kind to find.")
    model = load(settings.model, device=settings.device)
    offers = [
        particles_in(
            image,
            model,
            supported=bool(head),
            min_confidence=_LOWEST_CONFIDENCE,
            progress=span(progress, head / 2, (head + 1) / 2),
        )
        for head in (0, 1)
    ]
    confidences = [
        offer["confidence"][match_outlines(offer.outlines, right, min_iou=_SAME_IOU)[0]] for offer in offers
    ]
    head = int((confidences[1] + 1).sum() > 1.1 * (confidences[0] + 1).sum())
    if 2 * len(confidences[head]) < len(right):
        raise ParticleSizeError(
            "The detector does not see particles like the marked ones: correct one image and use Teach."
        )
    floor = round(
        float(np.clip(0.6 * confidences[head].min(), _LOWEST_CONFIDENCE, settings.min_confidence)), 3
    )
    found = offers[head].outlines[offers[head]["confidence"] >= floor]
    outlines, right_rows = _including(found, right)
    outlines, wrong_rows = _including(outlines, wrong)
    rows = looks(image, outlines)
    lowest, highest = as_settings(np.stack([-_limits(-rows, right_rows), _limits(rows, right_rows)]))
    like = Likeness(
        lowest=lowest,
        highest=highest,
        wanted=as_settings(rows[right_rows]),
        unwanted=as_settings(rows[wrong_rows]),
        pixel_nm=calibration.nm if calibration else None,
        min_confidence=floor,
        on_support=bool(head),
    )
    return settings.model_copy(update={"like": like})


def _including(outlines: Outlines, marks: Outlines) -> tuple[Outlines, np.ndarray]:
    """Return the outlines with the marks that they lack, and the rows that stand for the marks."""
    rows, matched = match_outlines(outlines, marks, min_iou=_SAME_IOU)
    joined = np.r_[outlines, np.delete(marks, matched)]
    return joined, np.r_[rows, np.arange(len(outlines), len(joined))]


def _limits(rows: Floats, marked: np.ndarray) -> Floats:
    """Return each column's upper limit: the first gap above the marked rows that another group lies beyond.

    Cutting only at gaps leaves the tails of the wanted kind's size distribution whole.
    """
    limits = rows[marked].max(0) + _REACH
    for column, values in enumerate(rows.T):
        grid = np.arange(values[marked].max(), limits[column] + 4, 0.25)
        density = np.exp(-0.5 * (grid[:, None] - values) ** 2).sum(1)
        before, beyond = np.maximum.accumulate(density), np.maximum.accumulate(density[::-1])[::-1]
        gaps = (density < 0.35 * np.minimum(before, beyond)) & (beyond > np.maximum(1.8, 0.1 * before))
        gaps[:-1] &= density[:-1] <= density[1:]
        if gaps.any():
            limits[column] = min(limits[column], grid[gaps.argmax()])
    return limits
