"""A Gaussian mixture that finds its own number of classes.

It differs from the textbook one in three ways that decide that number. No class is narrower than the
features' unit. A thin uniform background takes stray outlines, which would otherwise make classes of their
own. And a class must improve the fit per particle, or any large sample would split without end.
"""

from typing import NamedTuple

import numpy as np

from napari_particlesize.core.arrays import Floats, Mask
from napari_particlesize.core.progress import Progress, silent
from napari_particlesize.methods.shapes.settings import MOST_CLASSES

_STRAY_SHARE = 0.02
_STRAY_SPAN = 25.0
_LEAST_GAIN = 0.025
"""Nats per particle that one more class must add."""
_FEWEST = 2.5
_SEARCHED = 1500
"""The most particles on which the number of classes is chosen."""


class Mixture(NamedTuple):
    shares: Floats
    means: Floats
    whitenings: Floats
    """Matrices that turn offsets from each mean into standard deviations."""

    def log_densities(self, features: Floats) -> Floats:
        """Return (class, particle); the last row is the background's."""
        dimensions = features.shape[1]
        scaled = (features - self.means[:, None]) @ self.whitenings
        heights = (
            np.log(self.shares) + np.linalg.slogdet(self.whitenings)[1] - dimensions * np.log(2 * np.pi) / 2
        )
        stray = np.full(len(features), np.log(_STRAY_SHARE) - dimensions * np.log(_STRAY_SPAN))
        return np.vstack([heights[:, None] - np.einsum("kni,kni->kn", scaled, scaled) / 2, stray])


def soft_classes(
    features: Floats, *, classes: int | None = None, rare: bool = False, progress: Progress = silent
) -> tuple[Floats, Mask]:
    """Return the responsibilities as (particle, class), and which particles are like no class."""
    # Sorting makes the result independent of the particles' order.
    ordered = features[np.lexsort(features.T[::-1])]
    searched = ordered[np.linspace(0, len(ordered) - 1, min(len(ordered), _SEARCHED)).round().astype(int)]
    count, dimensions = searched.shape
    cost = max((1.5 if rare else 0.75 * dimensions) * np.log(count + 1), _LEAST_GAIN * count)
    fewest = 0.5 if rare else _FEWEST
    rng = np.random.default_rng(0)
    best, best_fit = mixture, _ = _converged(searched, np.ones((1, count)))
    for size in range(2, min(classes or MOST_CLASSES, count) + 1):
        progress(size / (MOST_CLASSES + 1), "Sorting the shapes")
        trials = [_converged(searched, start, steps=8) for start in _starts(searched, mixture, rng)]
        mixture = max(trials, key=lambda trial: trial[1])[0]
        mixture, fit = _converged(searched, _normalised(mixture.log_densities(searched))[0][:-1])
        if classes or (
            fit - cost * (size - len(best.shares)) > best_fit and mixture.shares.min() * count > fewest
        ):
            best, best_fit = mixture, fit
        elif size > len(best.shares) + 1:
            break
    if len(ordered) > count:
        best = _converged(ordered, _normalised(best.log_densities(ordered))[0][:-1], steps=10)[0]
    densities = best.log_densities(features)
    return _normalised(densities[:-1])[0].T, densities.argmax(axis=0) == len(best.shares)


def _starts(features: Floats, mixture: Mixture, rng: np.random.Generator) -> list[Floats]:
    """Return responsibilities for one more class: each class halved, or a new one where the fit is worst."""
    weights, fits = _normalised(mixture.log_densities(features))
    weights, starts = weights[:-1], []
    for index, (mean, whitening) in enumerate(zip(mixture.means, mixture.whitenings, strict=True)):
        beyond = (features - mean) @ whitening[:, -1] > 0
        starts.append(np.vstack([weights, weights[index] * beyond]))
        starts[-1][index] *= ~beyond
    misfit = (fits.max() - fits) ** 2 + 1e-9
    for seed in rng.choice(len(features), 3, p=misfit / misfit.sum()):
        near = np.linalg.norm(features - features[seed], axis=1) < 3
        starts.append(np.vstack([weights * ~near, near]))
    return starts


def _converged(features: Floats, weights: Floats, *, steps: int = 60) -> tuple[Mixture, float]:
    """Maximise the expectation, from responsibilities as (class, particle). Return the log likelihood too."""
    fit = -np.inf
    for _ in range(steps):
        weights = weights + 1e-12
        totals = weights.sum(axis=1)
        means = weights @ features / totals[:, None]
        offsets = features - means[:, None]
        variances, axes = np.linalg.eigh((offsets * weights[..., None]).mT @ offsets / totals[:, None, None])
        mixture = Mixture(totals / totals.sum(), means, axes / np.sqrt(variances.clip(1))[:, None])
        weights, fits = _normalised(mixture.log_densities(features))
        weights, previous, fit = weights[:-1], fit, float(fits.sum())
        if abs(fit - previous) < 1e-4 * len(features):
            break
    return mixture, fit


def _normalised(log_densities: Floats) -> tuple[Floats, Floats]:
    top = log_densities.max(axis=0)
    densities = np.exp(log_densities - top)
    total = densities.sum(axis=0)
    return densities / total, top + np.log(total)
