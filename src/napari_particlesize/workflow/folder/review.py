"""Which images most need a second look."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from napari_particlesize.measure.measured import MeasuredImage
from napari_particlesize.measure.statistics.samples import Sample
from napari_particlesize.measure.wording import counted
from napari_particlesize.workflow.folder.marks import Marks

_WORTH_A_LOOK = 0.8
"""The doubt from which the report names an image. A scale from a scale bar and a note stay below it."""
_MOST_NAMED = 5


@dataclass(frozen=True)
class ReviewItem:
    """An image with its count of `ok` particles. `doubt` only ranks; `reasons` are for display."""

    name: str
    sample: str
    count: int
    corrected: bool
    doubt: float
    reasons: tuple[str, ...]
    reviewed: bool = False
    left_out: bool = False


def review_order(samples: Iterable[Sample], marks: Marks = Marks()) -> list[ReviewItem]:  # noqa: B008
    """Return the images, the most doubtful first and those already corrected last."""
    items = [
        replace(_item(image, sample), reviewed=marks.is_reviewed(image.result), left_out=image.set_aside)
        for sample in samples
        for image in sample.images
    ]
    return sorted(items, key=lambda item: (item.corrected, -item.doubt, item.name))


def still_to_review(items: Sequence[ReviewItem]) -> list[str]:
    """Name the doubtful images that the user has neither reviewed, corrected nor left out."""
    waiting = [
        i
        for i in items
        if i.doubt >= _WORTH_A_LOOK and i.reasons and not (i.reviewed or i.corrected or i.left_out)
    ]
    lines = [f"Check {item.name}: {'; '.join(item.reasons)}." for item in waiting[:_MOST_NAMED]]
    more = len(waiting) - _MOST_NAMED
    return [*lines, f"The Batch dock lists {counted(more, 'more doubtful image')}."] if more > 0 else lines


def _item(image: MeasuredImage, sample: Sample) -> ReviewItem:
    result, table = image.result, image.table
    ok = (table["status"] == "ok").to_numpy(bool)
    doubts = {
        "no particles": 2.0 * (not ok.any() and not image.set_aside),
        "no pixel size": 3.0 * (image in sample.population.unscaled),
        "sizes stand apart from the sample": 2.0 * (result.name in sample.summary.outliers),
        "scale read from the scale bar": 0.2
        * bool(result.calibration and result.calibration.source == "scale bar"),
        "has a note": 0.3 * bool(result.remarks),
    }
    if ok.any():
        confidence, refined = (table[name].to_numpy(float)[ok] for name in ("confidence", "refined_share"))
        refines = result.edge_model in ("flat", "sphere")
        doubts |= {
            "uncertain detections": np.nan_to_num(1 - confidence).mean(),
            "many partly hidden particles": (table["status"] == "occluded").mean(),
            "unclear edges": 0.5 * (1 - refined.mean()) * refines,
            "particles near the detection limit": np.mean(
                table["ecd_px"].to_numpy()[ok] < 1.5 * result.detection_limit_px
            ),
            "outlines that may hold several particles": np.mean(table["solidity"].to_numpy()[ok] < 0.9),
        }
    reasons = tuple(sorted((reason for reason in doubts if doubts[reason] >= 0.2), key=lambda r: -doubts[r]))
    return ReviewItem(
        result.name, sample.name, int(ok.sum()), result.corrected, float(sum(doubts.values())), reasons
    )
