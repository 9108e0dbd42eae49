"""Agreement with manual measurements, by matching quantiles instead of particles."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from napari_particlesize.core.arrays import Floats

SHARES = np.linspace(0.05, 0.95, 19)


@dataclass(frozen=True, eq=False)
class Agreement:
    """The quantiles and counts of one image. `manual` and `manual_count` are the analysts' medians.

    `metrics` are in percent, apart from `bias` and `limits_width`, which are in the sizes' unit.
    """

    found: Floats
    manual: Floats
    count: int
    manual_count: float
    analysts: int
    metrics: dict[str, float]


def agreement(found: Floats, analysts: Sequence[Floats], *, small: float = 3.0) -> Agreement:
    """Compare sizes with those of one or more analysts. Sizes up to `small` count as small."""
    ours = np.quantile(found, SHARES) if len(found) else np.full(len(SHARES), np.nan)
    theirs = np.median([np.quantile(sizes, SHARES) for sizes in analysts], axis=0)
    count = float(np.median([len(sizes) for sizes in analysts]))
    differences = ours - theirs
    reach = 1.96 * differences.std(ddof=1)
    small_share = np.mean(found <= small) if len(found) and np.isfinite(small) else np.nan
    metrics = {
        "quantile_mape": 100 * np.mean(np.abs(differences) / theirs),
        "bias": differences.mean(),
        "limits_width": 2 * reach,
        "relative_limits": 100 * reach / theirs.mean(),
        "relative_wasserstein": 100 * np.abs(differences).mean() / theirs.mean(),
        "count_error": 100 * (len(found) - count) / count,
        "small_difference": 100
        * abs(small_share - np.median([np.mean(sizes <= small) for sizes in analysts])),
    }
    return Agreement(
        ours, theirs, len(found), count, len(analysts), {k: float(v) for k, v in metrics.items()}
    )


def overall(images: Sequence[Agreement]) -> dict[str, float]:
    """Average each metric over the images that have it, weighted by their manual counts."""
    means = {}
    for name in images[0].metrics:
        values, counts = np.transpose([(image.metrics[name], image.manual_count) for image in images])
        known = np.isfinite(values)
        means[name] = float(np.average(values[known], weights=counts[known])) if known.any() else np.nan
    return means
