"""Fine-tuning on the user's outlines, and a fair test of whether it helped."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely
import torch
from scipy.special import expit, logit
from torch import Tensor, nn

from napari_particlesize.core.arrays import Floats, Image, Labels, Mask, Outlines
from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.progress import Progress, silent, span
from napari_particlesize.core.raster import draw_labels, largest_part, mean_intensities
from napari_particlesize.core.settings.detector import DetectorSettings
from napari_particlesize.measure.scores import f1, match_outlines
from napari_particlesize.methods.detector.close_ups import octaves
from napari_particlesize.methods.detector.find import particles_in, shortlist
from napari_particlesize.methods.detector.polarity import contrasts, votes
from napari_particlesize.methods.teach import inspections
from napari_particlesize.methods.teach.crops import Example
from napari_particlesize.methods.teach.steps import batch, loss
from napari_particlesize.models.detector import Model, halves_precision, load
from napari_particlesize.models.device import choose_device
from napari_particlesize.models.network import layout

MOST_IMAGES = 20
FEWEST_PARTICLES = 4
STEPS = 300

_TESTED_SHARE = 0.25
_VIEWS = ((96, 10), (128, 6), (64, 20), (192, 3))
_TAUGHT = ("stem", "stages.0", "stages.1", "rises", "head")
_RATE = 6e-4
_CLOSE_UPS = 24


@dataclass(frozen=True)
class Report:
    """F1 before and after, on `tested` particles that were not among the `trained` ones.

    If teaching did harm, `improved` is false and the model file changes nothing.
    """

    before: float
    after: float
    tested: int
    trained: int
    improved: bool
    path: Path

    def __str__(self) -> str:
        test = f"the {self.tested} particles kept out of teaching"
        if self.improved:
            return f"F1 on {test}: {self.before:.2f} before, {self.after:.2f} after. Saved {self.path}."
        return f"Teaching lowered the F1 of {self.before:.2f} on {test}, so {self.path} changes nothing."


@dataclass(frozen=True, eq=False)
class _Lesson:
    """An image whose strip beyond `cut`, along its longer side, is kept for the test."""

    image: Image
    outlines: Outlines
    depth: Floats
    axis: int
    cut: float

    @classmethod
    def of(cls, image: Image, particles: Particles) -> _Lesson:
        particles = particles.where(~particles["rejected"] & (shapely.area(particles.outlines) > 0))
        outlines, depth = particles.outlines, particles.depth
        axis = int(image.shape[0] > image.shape[1])
        at = np.sort(_centres(outlines)[:, axis])
        if len(at) < 2:
            return cls(image, outlines, depth, axis, np.inf)
        tested = max(1, round(_TESTED_SHARE * len(at)))
        return cls(image, outlines, depth, axis, (at[-tested - 1] + at[-tested]) / 2)

    def in_test(self, outlines: Outlines) -> Mask:
        return _centres(outlines)[:, self.axis] > self.cut

    def labels(self) -> tuple[Labels, Mask]:
        """Return the labels to teach from, numbered by row from 1, and the area that is kept for the test."""
        shape = self.image.shape[0], self.image.shape[1]
        labels = draw_labels(self.outlines, np.arange(1, len(self.outlines) + 1), shape, depth=self.depth)
        strip = np.indices(shape, sparse=True)[1 - self.axis] > self.cut
        withheld = np.where(labels > 0, np.r_[False, self.in_test(self.outlines)][labels], strip)
        labels[withheld] = 0
        return labels, withheld

    def example(self, supported: bool, polarity: float) -> Example:
        labels, withheld = self.labels()
        trust = (~withheld).astype(np.float32)
        return Example.of(
            self.image, labels, heads=(not supported, supported), trust=trust, faint=True, polarity=polarity
        )

    def sheet(self, model: Model, supported: bool) -> inspections.Sheet:
        """Return the part to teach from, with the candidates of a model whose first network is taught."""
        labels, withheld = self.labels()
        taught = np.flatnonzero(~self.in_test(self.outlines))
        found = shortlist(self.image, model, supported=supported).outlines
        found = found[mean_intensities(withheld.astype(np.float32), found) < 0.1]
        return inspections.Sheet(
            octaves(self.image, model.polarity),
            np.array([largest_part(outline) for outline in self.outlines[taught]], object),
            np.searchsorted(np.r_[0, taught + 1], labels).astype(np.int32),
            found,
            np.ones(len(found)),
            inspections.crowded_area(labels) | withheld,
            trust=0.5,
        )


def teach(
    examples: Sequence[tuple[Image, Particles]],
    out: Path,
    *,
    supported: bool = False,
    steps: int = STEPS,
    device: str = "auto",
    progress: Progress = silent,
) -> Report:
    """Adapt the shipped model to images in which every particle is outlined, and write it to `out`.

    Rejected particles count as background. `supported` teaches the method for particles on a support.
    """
    if out.suffix.lower() != ".safetensors" or out.is_dir():
        raise ParticleSizeError(f"{out} cannot be the model file: give a name that ends in .safetensors.")
    out.parent.mkdir(parents=True, exist_ok=True)
    if len(examples) > MOST_IMAGES:
        raise ParticleSizeError(
            f"Teach takes at most {MOST_IMAGES} images, not {len(examples)}: choose fewer."
        )
    lessons = [_Lesson.of(*example) for example in examples]
    total = sum(len(lesson.outlines) for lesson in lessons)
    tested = sum(int(lesson.in_test(lesson.outlines).sum()) for lesson in lessons)
    if total < FEWEST_PARTICLES or not tested:
        raise ParticleSizeError(
            f"Teach needs {FEWEST_PARTICLES} or more outlined particles, two in one image: add more."
        )
    shipped = load(device=device)
    before = _scores(shipped, lessons, supported, span(progress, 0, 0.07))
    # The user's outlines say which polarity particles have.
    vote = sum(votes(contrasts(each.image, each.outlines), each.outlines).sum() for each in lessons)
    taught = shipped.with_polarity(float(np.sign(vote)) or 1.0)
    taught = _with_first_network(taught, lessons, supported, steps, span(progress, 0.07, 0.6))
    taught = _with_second_network(taught, lessons, supported, steps, span(progress, 0.6, 0.93))
    progress(0.93, "Scoring")
    taught = _calibrated(taught, lessons, supported)
    after = _scores(taught, lessons, supported, span(progress, 0.93, 1))
    # The test decides; where it is level, the rest of the images do.
    improved = after >= before
    (taught if improved else shipped).write(out)
    return Report(before[0], max(before, after)[0], tested, total - tested, improved, out)


def _with_first_network(
    model: Model, lessons: list[_Lesson], supported: bool, steps: int, progress: Progress
) -> Model:
    network, device = model.network(), choose_device(model.device)
    for name, parameter in network.named_parameters():
        parameter.requires_grad_(name.startswith(_TAUGHT))
    examples = [lesson.example(supported, model.polarity) for lesson in lessons]

    def error(step: int, rng: np.random.Generator) -> Tensor:
        parts = batch(
            lambda: examples[rng.integers(len(examples))], *_VIEWS[step % len(_VIEWS)], rng, teaching=True
        )
        pictures, answers, heads = (part.to(device) for part in parts)
        return loss(network(pictures), answers, heads)

    return _tuned(model, network, error, steps, progress)


def _with_second_network(
    model: Model, lessons: list[_Lesson], supported: bool, steps: int, progress: Progress
) -> Model:
    network, device = model.inspector(), choose_device(model.device)
    sheets = [sheet for lesson in lessons if len((sheet := lesson.sheet(model, supported)).outlines)]

    def error(_: int, rng: np.random.Generator) -> Tensor:
        picked = (sheets[index] for index in rng.integers(len(sheets), size=2))
        planes, masks, facts = (part.to(device) for part in inspections.batch(picked, _CLOSE_UPS // 2, rng))
        return inspections.loss(network(planes), masks, facts)

    return _tuned(model, network, error, steps, progress)


def _tuned(
    model: Model,
    network: nn.Module,
    error: Callable[[int, np.random.Generator], Tensor],
    steps: int,
    progress: Progress,
) -> Model:
    """Return the model with one of its networks trained to lower the `error` of each step's batch."""
    device = choose_device(model.device)
    # In evaluation mode the normalisations keep the statistics of the many images they were trained on.
    network.eval().to(device, memory_format=layout(device))  # type: ignore[call-overload]
    optimiser = torch.optim.Adam([p for p in network.parameters() if p.requires_grad], betas=(0.9, 0.99))
    rng = np.random.default_rng(0)
    for step in range(steps):
        progress(step / steps, "Teaching")
        optimiser.param_groups[0]["lr"] = _RATE * min((step + 1) / 10, 1, 2 * (1 - step / steps))
        optimiser.zero_grad()
        with torch.autocast("cpu", enabled=halves_precision(device)):
            wrong = error(step, rng)
        wrong.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimiser.step()
    return model.with_network(network)


def _calibrated(model: Model, lessons: list[_Lesson], supported: bool) -> Model:
    """Shift the confidences, by the least that gives the best F1 on the parts that were taught.

    The judge has never seen this material, and may doubt all of it.
    """
    shifts = np.array([0, 1, -1, 2, 3, 4, 5, 6, 7])
    floors = expit(logit(DetectorSettings().min_confidence) - shifts)
    counts = np.zeros((len(shifts), 3), int)
    for lesson in lessons:
        found = particles_in(lesson.image, model, supported=supported, min_confidence=floors.min())
        found = found.where(~lesson.in_test(found.outlines))
        truth = lesson.outlines[~lesson.in_test(lesson.outlines)]
        for row, floor in zip(counts, floors, strict=True):
            kept = found.outlines[found["confidence"] >= floor]
            row += len(match_outlines(kept, truth)[0]), len(kept), len(truth)
    return model.emboldened(float(shifts[np.argmax([f1(*row) for row in counts.tolist()])]))


def _scores(model: Model, lessons: list[_Lesson], supported: bool, progress: Progress) -> tuple[float, float]:
    """Return F1 on the parts kept for the test, and on the whole images."""
    test, whole = np.zeros((2, 3), int)
    floor = DetectorSettings().min_confidence
    for done, lesson in enumerate(lessons):
        progress(done / len(lessons), "Scoring")
        found = particles_in(lesson.image, model, supported=supported, min_confidence=floor).outlines
        rows, columns = match_outlines(found, lesson.outlines)
        held = lesson.in_test(lesson.outlines)
        hits = held[columns].sum()
        test += hits, hits + lesson.in_test(np.delete(found, rows)).sum(), held.sum()
        whole += len(rows), len(found), len(lesson.outlines)
    return f1(*test.tolist()), f1(*whole.tolist())


def _centres(outlines: Outlines) -> np.ndarray:
    return shapely.get_coordinates(shapely.centroid(outlines))
