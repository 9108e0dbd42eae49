"""95% intervals of sampling error.

A seeded Bayesian bootstrap draws new weights for the particles. No bootstrap can draw a particle
larger than any that was seen, although such particles decide d32 and d43, so each draw also gets a
log-normal tail at either end. A jackknife over the images then adds whatever they differ by beyond
chance. `benchmarks/statistics_coverage.py` measures how often the intervals hold the truth.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from napari_particlesize.core.arrays import Floats, Ints, Mask
from napari_particlesize.measure.statistics.moments import Distribution, Views, statistics_of_rows

FEWEST_PARTICLES = 10
"""Fewer particles get no interval."""
FEWEST_IMAGES = 3
"""With fewer images, an interval says little about the parts of the sample that were not imaged."""

_CUT, _TAIL_CUT = 0.02, 0.0125
"""The share of draws cut from each end. At 2.5% the intervals cover too little, most of all for the
statistics that a few extreme particles decide."""
_TAIL_DRIVEN = ("sd", "cv", "geometric_sd", "d32", "d43")
_JUMPY = {"d10": 0.015, "d90": 0.015}
"""The jackknife's cut for outer quantiles, whose variance it estimates poorly."""
_DRAWS = 1000
_CELLS = 64
_GROUPS = 40
_TAIL_EDGES = np.array([0, 0.15, 0.3, 0.5, 0.75, 1, 1.3, 1.7, 2.2, 2.8, 3.6])


class Estimate(NamedTuple):
    """A value and its 95% interval, whose ends are NaN if it has none."""

    value: float
    low: float = np.nan
    high: float = np.nan

    def times(self, factor: float) -> Estimate:
        return Estimate(*(factor * end for end in self))

    def minus(self, other: Estimate) -> Estimate:
        """Return the difference from an independent estimate (Zou and Donner's MOVER interval)."""
        value = self.value - other.value
        down = np.hypot(self.value - self.low, other.high - other.value)
        up = np.hypot(self.high - self.value, other.value - other.low)
        return Estimate(value, float(value - down), float(value + up))


def estimate(distribution: Distribution, *, intervals: bool = True) -> dict[str, Estimate]:
    """Return the statistics of a distribution, with intervals if there are enough particles."""
    values = distribution.statistics()
    if not intervals or distribution.by_number().effective_count < FEWEST_PARTICLES - 0.5:
        return {name: Estimate(value) for name, value in values.items()}
    drawn, left_out = _bootstrap(distribution), _jackknife(distribution)
    weighted = distribution.effective_count < 0.7 * len(distribution)
    estimates = {}
    for name, value in values.items():
        cut = _TAIL_CUT if weighted or name in _TAIL_DRIVEN else _CUT
        low, high = np.quantile(drawn[name], [cut, 1 - cut])
        within = Estimate(value, float(min(low, value)), float(max(high, value)))
        if name == "geometric_sd" and low > 1:  # It is the exponential of a spread, and so never below 1.
            logs = _with_image_spread(Estimate(*np.log(within)), np.log(left_out[name]).clip(1e-9))
            estimates[name] = Estimate(value, *np.exp(logs[1:]).tolist())
        else:
            estimates[name] = _with_image_spread(within, left_out[name], cut=_JUMPY.get(name, 0.025))
    # However much the images differ, nothing suggests a D10 above every size, or a D90 below them all.
    smallest, largest = distribution.sizes[[0, -1]].tolist()
    for name, lowest, highest in (
        ("d10", -np.inf, largest),
        ("d50", smallest, largest),
        ("d90", smallest, np.inf),
    ):
        estimates[name] = Estimate(*np.clip(estimates[name], lowest, highest).tolist())
    return estimates


def share(distribution: Distribution, inside: Mask) -> Estimate:
    """Return the share of the weight that is `inside`, from 0 to 1, with a Clopper-Pearson interval."""
    if not len(distribution):
        return Estimate(np.nan)
    count = distribution.effective_count
    value = min(1.0, float(distribution.weights[inside].sum() / distribution.weights.sum()))
    hits, misses = value * count, (1 - value) * count
    low = float(special.betaincinv(hits, misses + 1, 0.025)) if hits > 1e-9 else 0.0
    high = float(special.betaincinv(hits + 1, misses, 0.975)) if misses > 1e-9 else 1.0
    groups = _groups(np.bincount(distribution.fields) > 0)
    rest = _leave_out(distribution, groups, inside.astype(np.int64), distribution.weights, cells=2)
    widened = _with_image_spread(Estimate(value, low, high), rest[:, 1] / rest.sum(axis=1), relative=False)
    return Estimate(value, max(widened.low, 0.0), min(widened.high, 1.0))


def rate(found: Distribution, areas: Floats) -> Estimate:
    """Return particles per unit area, with a Poisson interval. `areas` has one for each field."""
    if not areas.sum() > 0:
        return Estimate(np.nan)
    count = found.by_number().effective_count
    each = (found.number.sum() / count if count else 1.0) / areas.sum()
    low = special.gammaincinv(count, 0.025) if count else 0.0
    within = Estimate(count, float(low), float(special.gammaincinv(count + 1, 0.975))).times(float(each))
    groups = _groups(areas > 0)
    if not count or not groups.any():
        return within
    rest = _leave_out(found, groups, np.zeros(len(found), np.int64), found.number, cells=1)[:, 0]
    widened = _with_image_spread(within, rest / (areas.sum() - np.bincount(groups, areas)), relative=False)
    return widened._replace(low=max(widened.low, 0.0))


def _cells(distribution: Distribution) -> Ints:
    """Pool neighbouring sizes into a few hundred cells at most, so that draws cost the same for any count."""
    count = len(distribution)
    if count <= 2 * _CELLS:
        return np.arange(count)
    values = np.log(distribution.sizes) if distribution.positive else distribution.sizes
    from_end = np.geomspace(1, count / 10, 16).astype(np.int64)
    starts = np.concatenate(
        [
            np.linspace(0, count, _CELLS, dtype=np.int64),
            np.searchsorted(values, np.linspace(values[0], values[-1], _CELLS)),
            from_end,
            count - from_end,
        ]
    )
    return np.cumsum(np.bincount(starts, minlength=count)[:count] > 0) - 1


def _pooled(distribution: Distribution) -> tuple[Ints, Floats, Floats, Floats]:
    """Return each particle's cell, and each cell's size, number and weight."""
    cell = _cells(distribution)
    number, weights = (
        np.bincount(cell, of).astype(float) for of in (distribution.number, distribution.weights)
    )
    return cell, np.bincount(cell, distribution.weights * distribution.sizes) / weights, number, weights


def _bootstrap(distribution: Distribution) -> dict[str, Floats]:
    """Draw the statistics of populations that could have given these particles.

    The shares of a population that lie in the gaps between n sorted sizes, and beyond both ends, are
    uniform on a simplex, whatever the population is.
    """
    rng = np.random.default_rng(0)

    below, above = distribution[:-1], distribution.sizes[1:]
    if distribution.positive:
        stretch = np.sqrt(above / below.sizes)
        gaps = replace(
            below, sizes=below.sizes * stretch, weights=below.weights * stretch ** _power(distribution)
        )
    else:
        gaps = replace(below, sizes=(below.sizes + above) / 2)
    cell, sizes, number, weights = _pooled(gaps)
    # A sum of n unit exponentials is gamma distributed, so a cell needs one draw.
    counts = weights**2 / np.bincount(cell, gaps.weights**2)
    draws = rng.standard_gamma(counts, (_DRAWS, len(sizes))) / counts + 1e-12
    lower, upper = (_tail(distribution, side, rng) for side in (-1, 1))
    seen = (np.broadcast_to(sizes, draws.shape), draws * number, draws * weights)
    drawn = statistics_of_rows(
        *(np.hstack([a[:, ::-1], b, c]) for a, b, c in zip(lower, seen, upper, strict=True))
    )
    # Pooling neighbours into cells moves a statistic a little; this moves it back.
    exact = statistics_of_rows(gaps.sizes, gaps.number[None], gaps.weights[None])
    pooled = statistics_of_rows(sizes, number[None], weights[None])
    return {name: values + exact[name] - pooled[name] for name, values in drawn.items()}


def _jackknife(distribution: Distribution) -> dict[str, Floats]:
    """Return the statistics without each image in turn."""
    cell, sizes, _, _ = _pooled(distribution)
    groups = _groups(np.bincount(distribution.fields) > 0)
    rest = (
        _leave_out(distribution, groups, cell, of, cells=len(sizes))
        for of in (distribution.number, distribution.weights)
    )
    return statistics_of_rows(sizes, *rest)


def _power(distribution: Distribution) -> float:
    """Return the power of the size with which a particle's area or volume weight grows; 0 by number."""
    spread = np.log(distribution.sizes)
    spread -= spread.mean()
    return float(
        np.clip(spread @ np.log(distribution.weights / distribution.number) / (spread @ spread + 1e-12), 0, 3)
    )


def _tail(distribution: Distribution, side: int, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
    """Draw the sizes, number and weights beyond the smallest (`side` -1) or largest (1) particle."""
    count = len(distribution)
    depth = min(count * 2 // 3, round(3 * np.sqrt(count)))
    end = distribution[::-side][: depth + 1]
    values = np.log(end.sizes) if distribution.positive else end.sizes
    # In a normal tail, each gap between neighbours over its expectation estimates the standard deviation.
    gaps = np.abs(np.diff(values)) / np.diff(special.ndtri((np.arange(depth + 1) + 0.625) / (count + 0.25)))
    # The valley between two modes is one huge gap, and says nothing about the tail.
    gaps = np.minimum(gaps, 12 * np.quantile(gaps, 0.9) / 2.3 or np.inf)
    sigma = gaps.sum() / rng.standard_gamma(depth, (_DRAWS, 1))
    beyond = rng.standard_exponential((_DRAWS, 1)) + 1e-9
    start = -special.ndtri(beyond / (count + beyond))
    above = special.ndtr(-(start + _TAIL_EDGES))
    number = -np.diff(above, axis=1) / above[:, :1] * beyond * end.number[:5].mean()
    steps = side * sigma * (_TAIL_EDGES[1:] + _TAIL_EDGES[:-1]) / 2
    factors = end.weights / end.number
    if not distribution.positive:
        return values[0] + steps, number, number * factors.mean()
    steps = steps.clip(-5, 5)
    return end.sizes[0] * np.exp(steps), number, number * factors[0] * np.exp(_power(end) * steps)


def _groups(used: Mask) -> Ints:
    """Return each field's group. The fields that are `used` take turns, so that any number costs the same."""
    return np.maximum(np.cumsum(used) - 1, 0) % _GROUPS


def _leave_out(found: Distribution, groups: Ints, cell: Ints, weights: Floats, *, cells: int) -> Floats:
    """Return each cell's weight without each group of fields in turn; all of it if there is one group."""
    group, count, views = groups[found.fields], groups.max() + 1, found.views
    if count == 1:
        return np.bincount(cell, weights, cells).astype(float)[None]
    if views is None or not views.levels.any():
        parts = np.bincount(group * cells + cell, weights, count * cells).reshape(count, cells)
        return np.maximum(parts.sum(axis=0) - parts, 1e-12 * weights.min())
    # Across magnifications the weights depend on which fields there are, so each turn weights afresh.
    rows, before = [], views.weights(found.levels)
    for out in range(count):
        areas = views.areas.copy()
        sites = np.arange(len(areas)) if views.sites is None else views.sites
        areas[np.isin(sites, np.flatnonzero(groups == out))] = 0
        # Sizes that only this group can show stay as they are: nothing tells how they vary between images.
        alone = np.cumsum(np.bincount(views.levels, areas))[found.levels] == 0
        change = Views(areas, views.levels).weights(found.levels) / before * (group != out)
        rows.append(
            np.bincount(cell, weights * np.where(alone, areas.sum() / views.areas.sum(), change), cells)
        )
    return np.maximum(rows, 1e-12 * weights.min())


def _with_image_spread(
    within: Estimate, left_out: Floats, *, relative: bool = True, cut: float = 0.025
) -> Estimate:
    """Widen an interval by the jackknife variance over images that chance does not explain."""
    groups = len(left_out)
    if groups < 2 or not np.isfinite([*within, *left_out]).all():
        return within
    relative = relative and min(within.low, left_out.min()) > 0
    value, low, high = np.log(within) if relative else within
    jackknife = (groups - 1) * np.var(np.log(left_out) if relative else left_out)
    chance = min(value - low, high - value) ** 2
    t = special.stdtrit(max(groups, FEWEST_IMAGES) - 1, 1 - cut)
    excess = np.sqrt(max(0.0, t**2 * jackknife - chance))
    ends = np.array([value - np.hypot(value - low, excess), value + np.hypot(high - value, excess)])
    low, high = np.exp(ends) if relative else ends
    return Estimate(within.value, float(low), float(high))
