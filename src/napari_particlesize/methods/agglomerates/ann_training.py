"""Synthesising agglomerates for `agglomerate-ann`, and training its six networks on them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from napari_particlesize.core.arrays import Floats
from napari_particlesize.core.progress import Progress, silent, span
from napari_particlesize.measure.filters import shrunk
from napari_particlesize.methods.agglomerates.ann import MOST_PRIMARIES, SIZES, estimate
from napari_particlesize.methods.agglomerates.features import INNER_RADIUS, describe, network_inputs
from napari_particlesize.methods.agglomerates.perceptrons import Perceptron, train
from napari_particlesize.simulate.agglomerates.images import Optics, illumination, lay_out, photograph
from napari_particlesize.simulate.agglomerates.packing import class_counts, join_spheres, mixed_radii
from napari_particlesize.simulate.agglomerates.projection import random_waves, thickness

PER_CLASS = 10_000
Source = Callable[[int, np.random.Generator], tuple[Floats, Optics]]
"""Draws the radii, in pixels, of an agglomerate of so many primaries, and how it is imaged."""

_CLASSES = MOST_PRIMARIES + 1
_LARGEST = 10
_DRAWN_RADIUS = 16.0  # The largest primary is drawn at this size, whatever its own.
_BATCH = 200
_SAMPLES, _SAMPLE_SIZE = 300, 500


@dataclass(frozen=True, eq=False)
class Examples:
    """One row for each synthetic agglomerate."""

    features: Floats
    area: Floats
    """As measured, in px²."""
    primary_areas: Floats
    """The truth in px², largest first, and padded with NaN."""

    @property
    def classes(self) -> np.ndarray:
        return np.isfinite(self.primary_areas).sum(axis=1).clip(max=_CLASSES)


@dataclass(frozen=True, eq=False)
class Training:
    """The networks, and how they did on the 15% of the examples that were held out for testing."""

    networks: list[Perceptron]
    costs: Floats
    """The number network's training and validation cross-entropy, for each epoch."""
    confusion: np.ndarray
    """Agglomerates by true class (rows) and by the class given."""
    errors: Floats
    """Relative errors of the geometric mean diameter and geometric SD, for samples of 500."""

    @property
    def accuracy(self) -> float:
        return float(np.trace(self.confusion) / self.confusion.sum())

    def __str__(self) -> str:
        mean, spread = np.nanmean(self.errors, axis=0)
        return (
            f"On {self.confusion.sum():,} synthetic agglomerates, {self.accuracy:.1%} were counted right; "
            f"the geometric mean was {mean:+.1%} off and the geometric SD {spread:+.1%}."
        )


def any_conditions(count: int, rng: np.random.Generator) -> tuple[Floats, Optics]:
    """The `Source` of the shipped networks: faint to nearly opaque, sharp to blurred, clean to noisy."""
    absorption, blur, noise = np.exp(rng.uniform(np.log([0.0025, 0.4, 0.01]), np.log([0.06, 4, 0.35])))
    optics = Optics(
        absorption=absorption,
        deformation=max(0, rng.uniform(-0.02, 0.08)),
        blur=blur,
        noise=noise * (1 - np.exp(-64 * absorption)),
        slope=(rng.normal(0, 0.05), rng.normal(0, 0.05)),
    )
    return mixed_radii((1, count), rng)[0], optics


def synthesise_examples(
    source: Source, per_class: int = PER_CLASS, *, seed: int = 0, progress: Progress = silent
) -> Examples:
    """Synthesise and describe `per_class` agglomerates of each of the six classes."""
    rng = np.random.default_rng(seed)
    counts = np.sort(np.concatenate([class_counts(label + 1, per_class, rng) for label in range(_CLASSES)]))
    described, truth = [], np.full((len(counts), _LARGEST), np.nan)
    starts = np.union1d(np.arange(0, len(counts), _BATCH), np.flatnonzero(np.diff(counts)) + 1)
    for rows in np.split(np.arange(len(counts)), starts[1:]):
        progress(rows[0] / len(counts), f"Synthesising agglomerate {rows[0]:,} of {len(counts):,}")
        radii, optics = zip(*(source(count, rng) for count in counts[rows]), strict=True)
        truth[rows, : counts[rows[0]]] = np.pi * np.sort(radii)[:, ::-1] ** 2
        agglomerates = join_spheres(np.array(radii), rng)
        described += [_described(*pair, rng) for pair in zip(agglomerates, optics, strict=True)]
    features, areas = zip(*described, strict=True)
    return Examples(np.array(features), np.array(areas), truth)


def _described(spheres: Floats, optics: Optics, rng: np.random.Generator) -> tuple[Floats, float]:
    """Image one agglomerate on a grid little finer than the features need; that keeps synthesis quick."""
    cell = spheres[:, 3].max() / _DRAWN_RADIUS
    spheres, shape = lay_out([spheres / cell], margin=rng.uniform(5, 6))
    path = thickness(spheres, random_waves(len(spheres), optics.deformation, rng), shape)
    blur = np.hypot(optics.blur / cell, 0.3)
    optics = replace(optics, absorption=optics.absorption * cell, blur=blur, noise=optics.noise / cell)
    contrast = illumination(shape, optics.slope) - photograph(path, optics, rng)
    step = (
        2 * ndimage.distance_transform_edt(path[::2, ::2] > 0).max() / INNER_RADIUS * rng.uniform(0.92, 1.04)
    )
    contrast = shrunk(contrast, step)
    features, area = describe(contrast, shrunk((path > 0), step) > 0.3)
    return features, area * cell**2 * path.size / contrast.size


def train_networks(examples: Examples, *, progress: Progress = silent) -> Training:
    """Train on 70% of the examples, stop early on 15%, and test on the other 15%."""
    rng = np.random.default_rng(0)
    place = rng.permutation(len(examples.area)) / len(examples.area)
    testing, validating = place >= 0.85, place >= 0.7
    inputs, classes = network_inputs(examples.features), examples.classes
    shares = np.log(examples.primary_areas / examples.area[:, None])
    trained = []
    for count, (_, neurons, _) in enumerate(SIZES):
        step = span(progress, count / len(SIZES), (count + 1) / len(SIZES))
        step(0, f"Training network {count + 1} of {len(SIZES)}")
        rows = ~testing & ((classes == count) | (count == 0))
        targets = shares[rows, :count] if count else np.eye(_CLASSES)[classes[rows] - 1]
        trained.append(
            train(inputs[rows], targets, validating[rows], neurons=neurons, classify=not count, progress=step)
        )
    networks = [each.network for each in trained]
    counts, _, found = estimate(networks, examples.features[testing])
    confusion = np.zeros((_CLASSES, _CLASSES), int)
    np.add.at(confusion, (classes[testing] - 1, counts - 1), 1)
    samples = rng.integers(testing.sum(), size=(_SAMPLES, _SAMPLE_SIZE))
    measured, true = (
        _geometric(areas[samples].reshape(_SAMPLES, -1))
        for areas in (found * examples.area[testing, None], examples.primary_areas[testing])
    )
    return Training(networks, trained[0].costs, confusion, measured / true - 1)


def _geometric(areas: Floats) -> Floats:
    logs = np.log(areas) / 2
    return np.exp(np.c_[np.nanmean(logs, axis=1), np.nanstd(logs, axis=1)])
