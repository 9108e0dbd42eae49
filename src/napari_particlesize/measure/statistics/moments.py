"""The statistics of a weighted distribution, for one set of weights or many at once."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from napari_particlesize.core.arrays import Floats, Ints

QUANTILES = {"d10": 0.1, "d50": 0.5, "d90": 0.9}
NAMES = ("mean", "sd", "cv", *QUANTILES, "span", "geometric_mean", "geometric_sd", "d32", "d43")


class Views(NamedTuple):
    """Each field's area, and the rank of its detection limit among the distinct ones, from 0.

    Where fields overlap, `sites` holds the first field of each one's site, and no area counts twice.
    """

    areas: Floats
    levels: Ints
    sites: Ints | None = None

    def weights(self, levels: Ints) -> Floats:
        """Return the whole area over that of the fields which can detect particles of these levels."""
        able = np.cumsum(np.bincount(self.levels, self.areas))
        return np.divide(able[-1], able, out=np.ones_like(able), where=able > 0)[levels]


@dataclass(frozen=True, eq=False)
class Distribution:
    """Finite sizes in ascending order.

    `number` is how many particles each stands for, `weights` is that times its area or volume where
    the distribution is so weighted, and `fields` numbers the picture in which it was seen. Where
    magnifications differ, `levels` holds the coarsest level of `views` that can detect each.
    """

    sizes: Floats
    number: Floats
    weights: Floats
    fields: Ints
    levels: Ints
    views: Views | None = None

    @classmethod
    def of(
        cls,
        sizes: ArrayLike,
        *,
        number: ArrayLike = 1.0,
        factor: ArrayLike = 1.0,
        fields: ArrayLike = 0,
        levels: ArrayLike = 0,
        views: Views | None = None,
    ) -> Distribution:
        """Sort the sizes, and drop those that have no value or no weight. `factor` is area or volume."""
        values = np.asarray(sizes, np.float64)
        counts = np.broadcast_to(np.asarray(number, np.float64), values.shape)
        weights = counts * np.asarray(factor, np.float64)
        kept = np.flatnonzero(np.isfinite(values) & np.isfinite(weights) & (weights > 0))
        seen_in, able = (
            np.broadcast_to(np.asarray(each, np.int64), values.shape) for each in (fields, levels)
        )
        return cls(values, counts, weights, seen_in, able, views)[
            kept[np.argsort(values[kept], kind="stable")]
        ]

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, rows: slice | np.ndarray) -> Distribution:
        columns = ("sizes", "number", "weights", "fields", "levels")
        return replace(self, **{name: getattr(self, name)[rows] for name in columns})

    @property
    def positive(self) -> bool:
        """Whether the sizes have logarithms."""
        return bool(len(self) and self.sizes[0] > 0)

    @property
    def effective_count(self) -> float:
        """The count of equally weighted particles that is as informative (Kish)."""
        return float(self.weights.sum() ** 2 / (self.weights**2).sum()) if len(self) else 0.0

    def by_number(self) -> Distribution:
        return replace(self, weights=self.number)

    def quantiles(self, shares: ArrayLike) -> Floats:
        """Return the sizes below which these shares lie; with equal weights, as NumPy and Excel do."""
        count = len(self)
        if not count:
            return np.full(np.shape(shares), np.nan)
        middles = (np.cumsum(self.weights) - self.weights / 2) / self.weights.sum()
        return np.interp((np.asarray(shares, np.float64) * (count - 1) + 0.5) / count, middles, self.sizes)

    def statistics(self) -> dict[str, float]:
        """Return every statistic in `NAMES`; NaN where there is none."""
        if not len(self):
            return dict.fromkeys(NAMES, np.nan)
        count = self.effective_count
        bessel = count / (count - 1) if count > 1 + 1e-9 else np.nan
        quantiles = self.quantiles(list(QUANTILES.values()))
        found = _statistics(self.sizes, self.number, self.weights, quantiles, bessel)
        return {name: float(value) for name, value in found.items()}


def statistics_of_rows(sizes: Floats, number: Floats, weights: Floats) -> dict[str, Floats]:
    """Return the statistics of each row of weights, taken as a whole population. Sizes ascend in a row."""
    middles = (np.cumsum(weights, axis=1) - weights / 2) / weights.sum(axis=1, keepdims=True)
    # Shifting each row past the one before lets one call interpolate them all.
    shifts = 2.0 * np.arange(len(weights))[:, None]
    wanted = np.clip(list(QUANTILES.values()), middles[:, :1], middles[:, -1:]) + shifts
    quantiles = np.interp(wanted, (middles + shifts).ravel(), np.broadcast_to(sizes, weights.shape).ravel())
    return _statistics(sizes, number, weights, quantiles.T, 1.0)


def _statistics(
    sizes: Floats, number: Floats, weights: Floats, quantiles: Floats, bessel: float
) -> dict[str, Floats]:
    shares = weights / weights.sum(axis=-1, keepdims=True)

    def mean_and_sd(values: Floats) -> tuple[Floats, Floats]:
        mean = (shares * values).sum(axis=-1, keepdims=True)
        return mean[..., 0], np.sqrt(bessel * (shares * (values - mean) ** 2).sum(axis=-1))

    mean, sd = mean_and_sd(sizes)
    found = dict.fromkeys(NAMES, mean * np.nan) | {"mean": mean, "sd": sd}
    found |= zip(QUANTILES, quantiles, strict=True)
    if sizes.min() > 0:
        log_mean, log_sd = mean_and_sd(np.log(sizes))
        squares = number * sizes * sizes
        cubes = squares * sizes
        found |= {
            "cv": 100 * sd / mean,
            "span": (found["d90"] - found["d10"]) / found["d50"],
            "geometric_mean": np.exp(log_mean),
            "geometric_sd": np.exp(log_sd),
            "d32": cubes.sum(axis=-1) / squares.sum(axis=-1),
            "d43": (cubes * sizes).sum(axis=-1) / cubes.sum(axis=-1),
        }
    return found
