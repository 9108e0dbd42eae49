"""From outlines to named shape classes."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import shapely

from napari_particlesize.core.arrays import Floats, Ints, Mask, Outlines, Points
from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.progress import Progress, silent, span
from napari_particlesize.measure.conditions import OTHER, ROD_FROM
from napari_particlesize.methods.contours import corners_of, matched, resampled
from napari_particlesize.methods.shapes import features
from napari_particlesize.methods.shapes.mixture import soft_classes
from napari_particlesize.methods.shapes.settings import ShapeSettings

_DEFAULTS = ShapeSettings()
_BATCH = 1000
_MOST_CONTOURS = 400
_POLYGONS = {"triangle": 0.1, "cube": 0.045, "pentagon": 0.04, "hexagon": 0.018}
"""The least amplitude of each harmonic of `features.ORDERS` that earns the name."""


@dataclass(frozen=True, eq=False)
class ShapeClasses:
    """The classes of some outlines, the largest class first. Rows are those of `outlines`."""

    outlines: Outlines
    eta: Floats
    """The principal moments of inertia at unit area, as rows of (η1, η2)."""
    responsibilities: Floats
    """(particle, class); each row adds up to 1."""
    stray: Mask
    """The particles that are like no class; they are given to the nearest."""
    suggested: tuple[str, ...]
    names: tuple[str, ...]

    @cached_property
    def labels(self) -> Ints:
        """Each particle's likeliest class, from 0."""
        return self.responsibilities.argmax(axis=1)

    @property
    def aspect_ratios(self) -> Floats:
        """√(η1/η2) of each particle."""
        return np.sqrt(self.eta[:, 0] / self.eta[:, 1])

    @property
    def misfits(self) -> Mask:
        """The strays that are rods in a class of none, or the reverse: one sphere must not pass for a rod."""
        of_rods = np.array([name.startswith("rod") for name in self.suggested])[self.labels]
        return self.stray & ((self.aspect_ratios >= ROD_FROM) != of_rods)

    def contours(self, index: int) -> tuple[Points, Floats, Points]:
        """Return a class's contours matched in size and orientation, their weights, and their mean."""
        rows = _members(self.responsibilities[:, index] * np.where(self.stray, 0.02, 1))
        weights = self.responsibilities[rows, index].clip(1e-9)
        contours, mean = matched(resampled(corners_of(self.outlines[rows])), weights)
        return contours, weights, mean

    def columns(self) -> pd.DataFrame:
        """Return what the classes add to the table of particles."""
        shares = {f"responsibility_{k}": share.round(4) for k, share in enumerate(self.responsibilities.T, 1)}
        eta = {"eta1": self.eta[:, 0], "eta2": self.eta[:, 1]}
        names = np.where(self.misfits, OTHER, np.array(self.names, object)[self.labels])
        return pd.DataFrame({"shape_class": names, **shares, **eta})

    def table(self, **sizes: Floats) -> pd.DataFrame:
        """Return one row a class, with the mean and SD of each of `sizes` and of the aspect ratio.

        They are weighted by responsibility. A particle whose size is NaN is left out of that size.
        """
        totals = self.responsibilities.sum(axis=0)
        table = {
            "k": np.arange(1, len(totals) + 1),
            "name": self.names,
            "total_responsibility": totals,
            "fraction": totals / totals.sum(),
        }
        for name, values in (sizes | {"aspect_ratio": self.aspect_ratios}).items():
            shares, values = self.responsibilities[np.isfinite(values)], values[np.isfinite(values)]
            with np.errstate(invalid="ignore", divide="ignore"):
                weights = shares / shares.sum(axis=0)
                mean = values @ weights if len(values) else totals * np.nan
                variance = ((values[:, None] - mean) ** 2 * weights).sum(axis=0) / (
                    1 - (weights**2).sum(axis=0)
                )
                table[name], table[f"{name}_sd"] = (
                    mean,
                    np.where(shares.sum(axis=0) > 1.5, np.sqrt(variance), np.nan),
                )
        return pd.DataFrame(table)


def classify(
    outlines: Outlines,
    settings: ShapeSettings = _DEFAULTS,
    *,
    rare: bool = False,
    progress: Progress = silent,
) -> ShapeClasses:
    """Sort outlines into soft shape classes, by the method of Wen et al., doi:10.1039/d1na00524c.

    The outlines must have an area, and the same unit along x and y. The result does not depend on
    their order. With `rare`, a single outline can be a class.
    """
    outlines = np.fromiter(outlines, dtype=object)
    if not len(outlines) or not (shapely.area(outlines) > 0).all():
        raise ParticleSizeError("Shape classes need outlines: find or draw some particles first.")
    etas, described = [], []
    for start in range(0, len(outlines), _BATCH):
        progress(0.5 * start / len(outlines), "Describing the shapes")
        corners = corners_of(outlines[start : start + _BATCH])
        etas.append(eta := features.inertia(corners))
        described.append(
            features.hu_features(corners, eta, settings.moments)
            if settings.descriptors == "hu"
            else features.fourier_features(corners, eta)
        )
    eta = np.concatenate(etas)
    shares, stray = soft_classes(
        np.concatenate(described), classes=settings.classes, rare=rare, progress=span(progress, 0.5, 1)
    )
    aspects = np.sqrt(eta[:, 0] / eta[:, 1]) @ shares / shares.sum(axis=0).clip(1e-300)
    order = np.lexsort((aspects, -shares.sum(axis=0).round(3)))
    shares, aspects = shares[:, order], aspects[order]
    kinds = [
        _kind(outlines[_members(share, 0.5)], aspect) for share, aspect in zip(shares.T, aspects, strict=True)
    ]
    suggested = _numbered(kinds, aspects)
    names = tuple(settings.renamed.get(name, name) for name in suggested)
    return ShapeClasses(outlines, eta, shares, stray, suggested, names)


def _members(share: Floats, least: float = 0.05) -> Ints:
    """Return an even selection of the particles that belong to a class."""
    rows = np.flatnonzero(share >= least * share.max())
    return rows[:: -(-len(rows) // _MOST_CONTOURS)]


def _kind(outlines: Outlines, aspect: float) -> str:
    if aspect >= ROD_FROM:
        return "rod"
    amplitudes = np.median(features.harmonics(corners_of(outlines)), axis=0)
    name, least = list(_POLYGONS.items())[amplitudes.argmax()]
    second, first = np.sort(amplitudes)[-2:]
    if first > least and first > 1.5 * second:
        return name
    return "irregular" if first > 0.05 else "oval" if aspect > 1.17 else "sphere"


def _numbered(kinds: list[str], aspects: Floats) -> tuple[str, ...]:
    """Number classes of the same kind from the least elongated, which outlasts a change in their counts."""
    counts, seen, names = Counter(kinds), Counter[str](), list(kinds)
    for index in np.argsort(aspects, kind="stable"):
        seen[kinds[index]] += 1
        if counts[kinds[index]] > 1:
            names[index] += f" {seen[kinds[index]]}"
    return tuple(names)
