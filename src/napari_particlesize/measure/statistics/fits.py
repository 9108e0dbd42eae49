"""Normal, log-normal and log-normal mixture fits by maximum likelihood, with their goodness."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from napari_particlesize.core.arrays import Floats
from napari_particlesize.measure.statistics.moments import Distribution
from napari_particlesize.measure.wording import rounded

_FEWEST_PER_MODE = 10
"""The particles that one curve needs; each mode of a mixture needs twice as many."""
_BINS = 256
_DECISIVE_BIC = 6.0
"""What each further mode must gain in BIC: strong evidence, on Kass and Raftery's scale."""
_SHALLOWEST_DIP = 0.8
"""Between two modes, the curve falls below this share of the lower one."""
_FEWEST_IN_A_PEAK = 3


@dataclass(frozen=True)
class CurveFit:
    """A sum of normal curves in the size (`normal`) or in its logarithm (`log-normal`, `mixture`).

    `distance` is the largest gap between the fitted and the counted cumulative curve (Kolmogorov-Smirnov).
    `bic` compares fits to the same sizes: lower is better. `adequate` is Lilliefors' test at 5%.
    """

    model: str
    shares: tuple[float, ...]
    centres: tuple[float, ...]
    widths: tuple[float, ...]
    distance: float = np.nan
    bic: float = np.nan
    adequate: bool = False

    @property
    def label(self) -> str:
        return (
            f"Fit of {len(self.shares)} modes"
            if self.model == "mixture"
            else f"{self.model.capitalize()} fit"
        )

    def cumulative(self, sizes: Floats) -> Floats:
        values = sizes if self.model == "normal" else np.log(np.maximum(sizes, 1e-300))
        return special.ndtr((values[..., None] - self.centres) / self.widths) @ np.array(self.shares)

    def describe(self, unit: str) -> str:
        if self.model == "normal":
            return f"mean {rounded(self.centres[0], 4)} {unit}, SD {rounded(self.widths[0])} {unit}"
        modes = zip(self.shares, np.exp(self.centres), np.exp(self.widths), strict=True)
        return "; ".join(
            f"{f'{share:.0%} with ' if share < 1 else ''}"
            f"median {rounded(median, 4)} {unit}, geometric SD {gsd:.3f}"
            for share, median, gsd in modes
        )


def fit_all(distribution: Distribution) -> list[CurveFit]:
    """Return the fits that the sizes allow, the best first. A mixture has two or three modes."""
    if len(distribution) < _FEWEST_PER_MODE or np.ptp(distribution.sizes) <= 1e-9 * abs(
        distribution.sizes[-1]
    ):
        return []
    fits = [_fit(distribution, "normal", 1)]
    if distribution.positive:
        fits.append(_fit(distribution, "log-normal", 1))
        counts = [modes for modes in (2, 3) if distribution.effective_count >= 2 * modes * _FEWEST_PER_MODE]
        mixtures = (_fit(distribution, "mixture", modes) for modes in counts)
        fits += sorted(
            (fit for fit in mixtures if _has_distinct_peaks(fit, distribution.effective_count)), key=_rank
        )[:1]
    return sorted(fits, key=_rank)


def choose(fits: list[CurveFit], model: str) -> CurveFit | None:
    """Return the fit that the `fit` setting names, if there is one."""
    return next((fit for fit in fits if model in ("best", fit.model)), None)


def _has_distinct_peaks(fit: CurveFit, count: float) -> bool:
    """Tell whether each part of a mixture is a peak of its own, and not a shoulder, a tail or a stray."""
    shares, centres, widths = (np.array(each) for each in (fit.shares, fit.centres, fit.widths))
    between = np.linspace(centres[:-1], centres[1:], 64)
    curve = _densities(between.ravel(), shares, centres, widths).sum(axis=-1).reshape(between.shape)
    dips = curve.min(axis=0) < _SHALLOWEST_DIP * np.minimum(curve[0], curve[-1])
    return bool(dips.all() and shares.min() * count >= _FEWEST_IN_A_PEAK)


def _rank(fit: CurveFit) -> float:
    """A further mode is a claim about the sample, so it needs strong evidence."""
    return fit.bic + _DECISIVE_BIC * len(fit.shares)


def _fit(distribution: Distribution, model: str, modes: int) -> CurveFit:
    values = distribution.sizes if model == "normal" else np.log(distribution.sizes)
    weights = distribution.weights / distribution.weights.sum()
    if modes == 1:
        mean = weights @ values
        shares, centres, widths = np.ones(1), np.array([mean]), np.sqrt([weights @ (values - mean) ** 2])
    else:
        shares, centres, widths = _mixture(values, weights, modes)
    curve = CurveFit(model, tuple(shares.tolist()), tuple(centres.tolist()), tuple(widths.tolist()))
    density = np.log(_densities(values, shares, centres, widths).sum(axis=-1))
    likelihood = weights @ (density if model == "normal" else density - values)
    count = distribution.effective_count
    gaps = np.cumsum(weights) - curve.cumulative(distribution.sizes)
    distance = float(max(gaps.max(), (weights - gaps).max()))
    # Stephens' form of Lilliefors' critical value. It is lenient to a mixture, which has more parameters.
    adequate = bool(distance * (np.sqrt(count) - 0.01 + 0.85 / np.sqrt(count)) < 0.895)
    bic = float((3 * modes - 1) * np.log(count) - 2 * count * likelihood)
    return replace(curve, distance=distance, bic=bic, adequate=adequate)


def _densities(values: Floats, shares: Floats, centres: Floats, widths: Floats) -> Floats:
    z = (values[:, None] - centres) / widths
    return shares / (widths * np.sqrt(2 * np.pi)) * np.exp(-z * z / 2) + 1e-300


def _mixture(values: Floats, weights: Floats, modes: int) -> tuple[Floats, Floats, Floats]:
    """Expectation-maximisation on a fine histogram, from several starts at once."""
    reach = np.ptp(values)
    cell = ((values - values[0]) / reach * (_BINS - 1)).astype(np.int64)
    mass = np.bincount(cell, weights)
    at, mass = np.bincount(cell, weights * values)[mass > 0] / mass[mass > 0], mass[mass > 0]
    steps = (np.arange(modes) + 0.5) / modes
    by_share = [np.interp(steps**power, np.cumsum(mass), at) for power in (0.3, 1, 3)]
    centres = np.array([*by_share, values[0] + steps * reach])[:, None, :]
    shares, widths = np.full(centres.shape, 1 / modes), np.full(centres.shape, reach / (4 * modes))
    before = -np.inf
    for _ in range(300):
        densities = _densities(at, shares, centres, widths)
        total = densities.sum(axis=2, keepdims=True)
        likelihood = np.log(total[..., 0]) @ mass
        if np.all(likelihood - before < 1e-7):
            break
        before, owned = likelihood, densities / total * mass[:, None]
        shares = owned.sum(axis=1, keepdims=True) + 1e-300
        centres = (owned * at[:, None]).sum(axis=1, keepdims=True) / shares
        variances = (owned * (at[:, None] - centres) ** 2).sum(axis=1, keepdims=True) / shares
        # The floor keeps a mode from collapsing on to one particle.
        widths = np.sqrt(np.maximum(variances, (2 * reach / _BINS) ** 2))
    best = likelihood.argmax()
    order = np.argsort(centres[best, 0])
    return shares[best, 0, order], centres[best, 0, order], widths[best, 0, order]
