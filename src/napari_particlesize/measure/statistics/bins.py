"""Histogram bins that several distributions can share."""

import math
from collections.abc import Sequence

import numpy as np

from napari_particlesize.core.arrays import Floats
from napari_particlesize.measure.statistics.moments import Distribution

MOST_BINS = 1000


def bin_edges(
    distributions: Sequence[Distribution],
    *,
    width: float | None = None,
    limits: tuple[float | None, float | None] = (None, None),
    log: bool = False,
) -> Floats:
    """Return edges at round multiples of `width`, or of a Freedman-Diaconis width, that hold all sizes.

    With `log`, and sizes above zero, bins are equally wide in the logarithm and `width` is ignored.
    A width that would make more than `MOST_BINS` is multiplied until it does not.
    """
    filled = [each for each in distributions if len(each)]
    low = limits[0] if limits[0] is not None else min((each.sizes[0] for each in filled), default=0.0)
    high = limits[1] if limits[1] is not None else max((each.sizes[-1] for each in filled), default=1.0)
    if high - low <= 1e-6 * abs(low):
        low, high = low - (0.1 * abs(low) or 1), low + (0.1 * abs(low) or 1)
    log = log and low > 0 and all(each.positive for each in filled)
    scale = np.log if log else np.asarray
    reach = float(np.ptp(scale([low, high])))
    natural = min(
        (2 * np.ptp(scale(each.quantiles([0.25, 0.75]))) / len(each) ** (1 / 3) for each in filled),
        default=1.0,
    )
    natural = min(max(natural, reach / 80), reach / 8)
    if log:
        return np.geomspace(low, high * (1 + 1e-9), math.ceil(reach / natural) + 1)
    if width is None:
        rounded = 10.0 ** math.floor(math.log10(natural)) * np.array([1, 2, 2.5, 5, 10])
        width = float(rounded[np.abs(np.log(rounded / natural)).argmin()])
    width *= math.ceil(reach / width / MOST_BINS)
    last = math.ceil(high / width - 1e-9) if limits[1] is not None else math.floor(high / width) + 1
    first = math.floor(low / width)
    return width * np.arange(first - (first * width > low), last + 1, dtype=np.float64)


def shares_in(distribution: Distribution, edges: Floats) -> Floats:
    """Return the share of the whole weight in each bin."""
    totals = np.histogram(distribution.sizes, edges, weights=distribution.weights)[0]
    return totals / (distribution.weights.sum() or 1.0)
