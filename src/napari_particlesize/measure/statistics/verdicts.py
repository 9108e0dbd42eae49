"""The questions that a size distribution answers with a word."""

from typing import NamedTuple

import numpy as np
from scipy import special

from napari_particlesize.core.calibration import parse_length
from napari_particlesize.core.settings.statistics import StatisticsSettings
from napari_particlesize.measure.filters import scatter
from napari_particlesize.measure.statistics.intervals import Estimate
from napari_particlesize.measure.statistics.moments import Distribution
from napari_particlesize.measure.statistics.population import DIAMETERS, Population
from napari_particlesize.measure.wording import counted

NANO_RANGE_NM = (1.0, 100.0)


class Verdict(NamedTuple):
    answer: str
    reason: str

    def __str__(self) -> str:
        return f"{self.answer}: {self.reason}"


def enough(count: int, geometric_sd: float, effective_count: float) -> Verdict:
    """Hold the count against 300 particles for a narrow distribution and 700 for a wide one."""
    wide = geometric_sd > 1.5
    needed, kind = (700, "wide") if wide else (300, "narrow")
    # Border weights alone cost a few percent of the count; mixed magnifications can cost most of it.
    unequal = effective_count < 0.8 * count
    had = counted(count, "particle") + (f", worth {effective_count:,.0f} as weighted" if unequal else "")
    answer = "yes" if (effective_count if unequal else count) >= needed else "no"
    return Verdict(answer, f"{had}; a {kind} distribution needs about {needed}")


def nanomaterial(fraction: Estimate, population: Population, settings: StatisticsSettings) -> Verdict:
    """Say whether at least half the particles are nanoscale. `fraction` is that share."""
    if not fraction.low > 0.5 and not fraction.high < 0.5:
        return Verdict("undecided", "the interval spans 50%")
    statuses = population.table["status"]
    ok = population.ok
    if fraction.low > 0.5:
        filtered = int((statuses == "too_large").sum())
        if fraction.low * ok.sum() <= 0.5 * (ok.sum() + filtered):
            return Verdict("undecided", "the size filter leaves out large particles")
        return Verdict("yes", "more than half the particles are nanoscale")
    smallest = float(population.sizes(DIAMETERS).quantiles(0.05))
    doubts = {
        "the particles may be plates, whose thickness an image does not show": settings.solid == "plate"
        or any(image.result.edge_model == "flat" for image in population.images),
        "the particles may be unresolved aggregates": np.mean(population.values("solidity")[ok] < 0.9) > 0.1
        or (statuses == "occluded").sum() > 0.25 * ok.sum(),
        "the detection limit cuts into the distribution": population.finest_limit > min(smallest / 1.5, 50),
        "the size filter leaves out small particles": (statuses == "too_small").any(),
    }
    if reasons := [reason for reason, applies in doubts.items() if applies]:
        return Verdict("undecided", "; ".join(reasons))
    return Verdict("no", "fewer than half the particles are nanoscale")


def within_limits(estimates: dict[str, Estimate], unit: str, settings: StatisticsSettings) -> Verdict | None:
    """Hold the mean and CV against the recipe's limits; None if it has none."""
    limits = []
    for text, sign in ((settings.min_mean, -1), (settings.max_mean, 1)):
        if text:
            value, limit_unit = parse_length(text)
            if (limit_unit, unit) == ("nm", "µm"):
                value /= 1000
            elif limit_unit != unit:
                return Verdict("undecided", f"the limit of {text} is not in the unit of the size")
            limits.append(("mean", estimates["mean"], value, sign, text))
    if settings.max_cv:
        limits.append(("CV", estimates["cv"], settings.max_cv, 1, f"{settings.max_cv:g}%"))
    if not limits:
        return None
    if any(np.isnan(found.value) for _, found, *_ in limits):
        return Verdict("undecided", "too few particles were measured")
    failed, reasons = False, []
    for name, found, limit, sign, text in limits:
        broken = sign * (found.value - limit) > 0
        failed |= broken
        side = "above" if (sign > 0) == broken else "below"
        close = ", but its interval spans the limit" if found.low < limit < found.high else ""
        reasons.append(f"the {name} is {side} {text}{close}")
    return Verdict("fail" if failed else "pass", "; ".join(reasons))


def outlying_images(population: Population, sizes: Distribution) -> dict[str, float]:
    """Return the images whose typical size stands apart, with its ratio to that of the median image.

    An image must differ by 10%, and by far more than its count and the images' own scatter explain.
    """
    if not sizes.positive or len(population.images) < 4:
        return {}
    owner = np.repeat(np.arange(len(population.images)), [len(image.frames) for image in population.images])
    image, logs = owner[sizes.fields], np.log(sizes.sizes)
    counts = np.bincount(image)
    means = np.bincount(image, logs) / np.maximum(counts, 1)
    judged = np.flatnonzero(counts >= 5)
    if len(judged) < 4:
        return {}
    chance = np.mean((logs - means[image]) ** 2) / counts[judged]
    offsets = means[judged] - np.median(means[judged])
    unlike = max(0.0, scatter(offsets) ** 2 - float(np.median(chance)))
    bar = np.maximum(
        special.stdtrit(len(judged), 1 - 0.005 / len(judged)) * np.sqrt(chance + unlike), np.log(1.1)
    )
    apart = np.abs(offsets) > bar
    return {
        population.images[index].result.name: float(np.exp(offset))
        for index, offset in zip(judged[apart], offsets[apart], strict=True)
    }
