"""Fit the two perceptrons that give confidences, on images that the networks have not seen."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import cyclopts
import numpy as np
import shapely
import sheets
import torch
from loop import averaged
from sheets import Case, best_overlaps
from torch import nn
from torch.nn import functional

from napari_particlesize.core.arrays import Floats, Outlines
from napari_particlesize.core.raster import largest_part, trace_labels
from napari_particlesize.measure.descriptors import diameters
from napari_particlesize.methods.detector.choice import Contest
from napari_particlesize.methods.detector.find import inspected, shortlist
from napari_particlesize.methods.detector.polarity import polarity_of
from napari_particlesize.methods.detector.scan import scan
from napari_particlesize.models.detector import Model
from napari_particlesize.models.inspector import Inspector
from napari_particlesize.models.network import Network

type Lesson = tuple[Floats, Floats, Floats]
"""The features of an image's candidates, the two right answers for each, and the weights of those."""

WEIGHTS = {"emps": 1.3, "boxed": 1.0, "frame": 0.7, "scene": 0.5}


def cases(data: Path) -> Iterator[Case]:
    rng = np.random.default_rng(1)
    return chain(sheets.public(data, "design", rng), sheets.simulated(range(3000, 3300), rng))


def shown_outlines(case: Case) -> Outlines:
    """Return the parts of the true particles that show."""
    if case.kind != "frame":
        return case.outlines
    return np.array([largest_part(part) for part in trace_labels(case.labels[::2, ::2])[1]], object)


def weights(outlines: Outlines, iou: Floats, case: Case) -> Floats:
    """Return how much each of an image's candidates counts, given its best overlap with the truth."""
    # A large catalyst image stands for many, as there are few.
    each = WEIGHTS[case.kind] * (5 if case.kind == "boxed" and case.image.size > 3e5 else 1)
    unlabelled = np.zeros(len(iou), bool)
    if case.kind == "emps":
        # EMPS leaves out particles much smaller than the rest, so it cannot say that they are none.
        unlabelled = (iou == 0) & (diameters(outlines) < np.median(diameters(case.outlines)) / 2)
    return np.where(unlabelled, 0.15, 1) * each / (len(case.outlines) + 3) ** 0.8


def is_real(iou: Floats, case: Case) -> Floats:
    """Boxes say little of the outline, so a looser overlap counts."""
    return iou > (0.3 if case.kind == "boxed" else 0.5)


def judge_lesson(model: Model, case: Case) -> Lesson | None:
    contest = Contest.of(list(scan(case.image, model, case.head)))
    if not len(contest):
        return None
    iou = best_overlaps(contest.candidates.outlines, np.r_[shown_outlines(case), case.outlines])
    return (
        contest.features(case.head),
        np.c_[is_real(iou, case), iou],
        np.c_[(own := weights(contest.candidates.outlines, iou, case)), own],
    )


def arbiter_lesson(model: Model, case: Case) -> Lesson | None:
    listed = shortlist(case.image, model, supported=bool(case.head))
    if not len(listed.outlines):
        return None
    found, features = inspected(case.image, listed, model, polarity_of(case.sign))
    rows, columns = shapely.STRtree(case.outlines).query(found.whole)
    one, other = found.whole[rows], case.outlines[columns]
    shared = shapely.area(one & other)
    iou = shared / (shapely.area(one) + shapely.area(other) - shared)
    right = np.isin(
        np.arange(len(features)),
        rows[(iou > 0.7) & (np.abs(diameters(one) - diameters(other)) < (0.1 * diameters(other)).clip(1.3))],
    )
    best = best_overlaps(found.shown, shown_outlines(case))
    np.maximum.at(best, rows, iou)
    real = is_real(best, case)
    # Only frames have whole outlines, and whether one is right matters only if it is a particle.
    both = (
        weights(found.whole, best, case)[:, None]
        * np.c_[np.ones(len(real)), (case.kind == "frame") * np.maximum(real, 0.2)]
    )
    return features, np.c_[real, right], both


def fit(name: str, lessons: Iterable[Lesson | None], width: int) -> dict[str, torch.Tensor]:
    """Return the weights of a perceptron with `width` hidden units, with the features' scaling folded in."""
    torch.manual_seed(0)
    x, y, w = (
        torch.tensor(np.concatenate(part)).float() for part in zip(*filter(None, lessons), strict=True)
    )
    centre, spread = x.mean(0), x.std(0)
    x = (x - centre) / spread
    judge = nn.Sequential(nn.Linear(x.shape[1], width), nn.ReLU(), nn.Linear(width, 2))
    optimiser = torch.optim.AdamW(judge.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-2, total_steps=3000)
    for picked in torch.multinomial(w[:, 0], 3000 * 512, replacement=True).view(3000, -1):
        optimiser.zero_grad()
        logits = judge(x[picked] + 0.1 * torch.randn(len(picked), x.shape[1]))
        functional.binary_cross_entropy_with_logits(logits, y[picked], w[picked] / w[picked, :1]).backward()
        optimiser.step()
        schedule.step()
    state = judge.state_dict()
    state["0.weight"] = state["0.weight"] / spread
    state["0.bias"] = state["0.bias"] - state["0.weight"] @ centre
    return {f"{name}.{key}": value for key, value in state.items()}


def main(data: Path, network: Path, inspector: Path, out: Path) -> None:
    """Write the networks of two checkpoints, with a judge and an arbiter fitted to them."""
    model = (
        Model({}).with_network(averaged(Network(), network)).with_network(averaged(Inspector(), inspector))
    )
    held_out = list(cases(data))
    model = Model(model.weights | fit("judge", (judge_lesson(model, case) for case in held_out), 48))
    Model(model.weights | fit("arbiter", (arbiter_lesson(model, case) for case in held_out), 16)).write(out)


if __name__ == "__main__":
    cyclopts.run(main)
