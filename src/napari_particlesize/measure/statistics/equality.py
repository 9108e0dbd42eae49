"""Whether two samples have the same distribution, given that particles of one image resemble each other."""

import numpy as np
from scipy import special

from napari_particlesize.core.arrays import Floats
from napari_particlesize.measure.statistics.moments import Distribution

_SHARES = np.array([0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95])
FEWEST_FIELDS = 2


def same_distribution(first: Distribution, second: Distribution) -> float:
    """Return the p-value of the hypothesis that both come from one distribution; NaN with too few images.

    At seven quantiles of the two together, the shares below are compared by Welch's t-test. Each share's
    variance comes from a jackknife over the images, and is never taken as less than that of independent
    particles. Simes's rule joins the seven p-values.
    """
    counts = np.array([len(np.unique(each.fields)) for each in (first, second)])
    if counts.min() < FEWEST_FIELDS:
        return np.nan
    both = Distribution.of(
        np.r_[first.sizes, second.sizes],
        number=np.r_[first.weights / first.weights.sum(), second.weights / second.weights.sum()],
    )
    sizes = both.quantiles(_SHARES)
    (below, spread), (other, other_spread) = (_shares_below(each, sizes) for each in (first, second))
    chance = _SHARES * (1 - _SHARES) / np.array([[first.effective_count], [second.effective_count]])
    variances = np.maximum([spread, other_spread], chance)
    freedom = variances.sum(axis=0) ** 2 / (variances**2 / (counts[:, None] - 1)).sum(axis=0)
    each = np.sort(2 * special.stdtr(freedom, -np.abs(below - other) / np.sqrt(variances.sum(axis=0))))
    return float((each * len(each) / np.arange(1, len(each) + 1)).min())


def _shares_below(found: Distribution, sizes: Floats) -> tuple[Floats, Floats]:
    """Return the share of the weight up to each size, and its jackknife variance over the fields."""
    field = np.unique(found.fields, return_inverse=True)[1]
    totals = np.bincount(field, found.weights)
    parts = np.array([np.bincount(field, found.weights * (found.sizes <= size)) for size in sizes])
    without = (parts.sum(axis=1, keepdims=True) - parts) / (totals.sum() - totals)
    return parts.sum(axis=1) / totals.sum(), (len(totals) - 1) * without.var(axis=1)
