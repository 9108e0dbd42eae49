"""Labelled images with a network's candidates in them: what the second network and the judges learn from."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import frames
import numpy as np
import public_data
import remixes
import scenes
import shapely
from scipy import ndimage

from napari_particlesize.core.arrays import Floats, Image, Labels, Outlines
from napari_particlesize.core.raster import largest_part, trace_labels
from napari_particlesize.methods.detector.choice import Contest
from napari_particlesize.methods.detector.close_ups import octaves
from napari_particlesize.methods.detector.polarity import contrasts, votes
from napari_particlesize.methods.detector.scan import scan
from napari_particlesize.methods.teach.crops import Example, degraded
from napari_particlesize.methods.teach.inspections import Sheet, crowded_area
from napari_particlesize.models.detector import Model
from napari_particlesize.simulate.frames import Exposure, Frame
from napari_particlesize.simulate.frames.noise import Rng

TRUST = {"frame": 1.0, "scene": 0.6, "emps": 0.5, "boxed": 0.1}
"""How exact each kind of truth is. Only frames have whole outlines."""


@dataclass(frozen=True, eq=False)
class Case:
    """An image of one of the kinds in `TRUST`, its outlines, which of them shows where, and its polarity."""

    kind: str
    image: Image
    outlines: Outlines
    labels: Labels
    sign: float
    head: int = 0


def of_frame(frame: Frame, exposure: Exposure) -> Case:
    labels = np.searchsorted(np.r_[0, exposure.particles.ids], exposure.labels).astype(np.uint8)
    # In a frame with no particles, the holes and marks set the polarity.
    sign = -1 if (frame.mode == "tem") == bool(len(exposure.particles)) else 1
    return Case("frame", exposure.image, exposure.particles.outlines, labels, sign)


def of_example(kind: str, example: Example, rng: Rng, zoom: float = 1.0, wear: float = 0.0) -> Case:
    """Return an example as a case, magnified by `zoom` and degraded by `wear`."""
    image, labels = example.levels[0][0].astype(np.float32), example.labels
    outlines = np.array([largest_part(outline) for outline in trace_labels(labels)[1]], object)
    if zoom != 1:
        image = ndimage.zoom(image, zoom, order=1, grid_mode=True, mode="nearest")
        labels = ndimage.zoom(labels, zoom, order=0, grid_mode=True, mode="nearest")
        outlines = shapely.transform(outlines, lambda points: (points + 0.5) * zoom - 0.5)
    image = degraded(image, rng, strength=wear, faint=example.faint)
    sign = np.sign(votes(contrasts(image, outlines), outlines).sum()) if len(outlines) else 1
    return Case(kind, image, outlines, labels, sign or 1, int(rng.choice(np.flatnonzero(example.heads))))


def public(data: Path, split: str, rng: Rng) -> Iterator[Case]:
    """Yield the public images of a split. The first network knows those of `train`, so they are worn."""
    views = [(1, 0), (0.75, 1), (1.2, 1)] if split == "design" else [(1, 1)]
    for _, image, labels in public_data.emps(data, split):
        example = public_data.emps_example(image, labels)
        yield from (of_example("emps", example, rng, *view) for view in views)
    for _, image, boxes in public_data.catalysts(data, split):
        example = public_data.catalyst_example(image, boxes)
        for zoom in (1, 0.8) if split == "design" else (min(1, 1000 / len(image)),):
            case = of_example("boxed", example, rng, zoom)
            yield from (replace(case, head=head) for head in (0, 1))
        yield from (of_example("boxed", remixes.seeded(example, rng), rng) for _ in range(8))


def simulated(numbers: range, rng: Rng) -> Iterator[Case]:
    """Yield the frames with these numbers, fewer of each special kind, and other scenes."""
    for name in frames.KINDS:
        yield from (
            of_frame(*pair) for pair in frames.exposures(numbers[:: 1 if name == "any" else 10], name)
        )
    kinds = [scenes.general] * 4 + [scenes.catalyst] * 3 + [scenes.raft, scenes.bars, scenes.hollow]
    for kind in kinds * (len(numbers) // 35):
        yield of_example("scene", kind(rng), rng)


def sheet(case: Case, model: Model) -> Sheet | None:
    """Return a case with the model's candidates, unless there is nothing to look at."""
    contest = Contest.of(list(scan(case.image, model, case.head)))
    candidates, odds = np.empty(0, object), np.empty(0)
    if len(contest):
        confidence, fit = model.judge(contest.features(case.head)).T
        chosen = contest.shortlist(fit, (confidence > 0.01) | (contest.candidates.merit > 0.3))
        candidates, odds = contest.sharpest(chosen, fit), 0.3 + confidence[chosen]
        odds *= np.where(
            shapely.contains(shapely.box(1, 1, *np.subtract(case.image.shape[::-1], 2)), candidates), 1, 0.4
        )
        if case.kind == "emps":
            # EMPS leaves out many small and faint particles.
            odds *= np.where(best_overlaps(candidates, case.outlines) > 0, 1, 0.4)
    if not len(candidates) + len(case.outlines):
        return None
    levels = [level.astype(np.float16) for level in octaves(case.image, case.sign)]
    crowded = None if case.kind == "frame" else crowded_area(case.labels)
    return Sheet(levels, case.outlines, case.labels, candidates, odds, crowded, TRUST[case.kind])


def best_overlaps(outlines: Outlines, truth: Outlines) -> Floats:
    """Return each outline's highest intersection over union with a true one."""
    rows, columns = shapely.STRtree(truth).query(outlines)
    shared = shapely.area(shapely.intersection(outlines[rows], truth[columns]))
    best = np.zeros(len(outlines))
    np.maximum.at(best, rows, shared / (shapely.area(outlines[rows]) + shapely.area(truth[columns]) - shared))
    return best
