"""How often each 95% interval holds the truth, and how wide it is.

The width is the median width over the range that holds 95% of the estimates themselves, which is
what one would quote if the truth were known. The baseline is a plain percentile bootstrap.

    python benchmarks/statistics_coverage.py [TRIALS] [SEED] [PART OF A CASE'S NAME]
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from napari_particlesize.measure.statistics.intervals import Estimate, estimate, rate, share
from napari_particlesize.measure.statistics.moments import NAMES, Distribution, Views, statistics_of_rows


def log_normal(gsd):
    return lambda p: 20 * gsd ** special.ndtri(p)


def two_modes(p):
    """One particle in twenty is three times as large."""
    small = p < 0.95
    return np.where(small, 10, 30) * 1.15 ** special.ndtri(np.where(small, p / 0.95, (p - 0.95) / 0.05))


@dataclass
class Case:
    name: str
    quantile: Callable
    count: int
    images: int = 1
    spread: float = 0.0  # SD of an image's log size; its log density varies three times as much
    power: int = 0
    wide: float = 1.0  # Every other image has this much more area, and misses the smallest 40%.

    @property
    def areas(self):
        return np.where(np.arange(self.images) % 2, self.wide, 1.0)

    def draw(self, rng):
        density = np.exp(3 * self.spread * rng.normal(size=self.images) - (3 * self.spread) ** 2 / 2)
        fields = np.repeat(
            np.arange(self.images), rng.poisson(density * self.areas * self.count / self.images)
        )
        scale = np.exp(self.spread * rng.normal(size=self.images))
        sizes = self.quantile(rng.random(len(fields))) * scale[fields]
        small = sizes < self.quantile(0.4) if self.wide > 1 else np.zeros(len(sizes), bool)
        views = Views(self.areas, (self.areas > 1).astype(int))
        levels = np.where(small, 0, views.levels.max())
        number = views.weights(levels) * (levels >= views.levels[fields])
        return Distribution.of(
            sizes, number=number, factor=sizes**self.power, fields=fields, levels=levels, views=views
        )

    def truth(self):
        z, other = np.linspace(-7, 8, 6000), np.linspace(-5, 5, 101)[:, None]
        sizes = (self.quantile(special.ndtr(z).clip(0, 1 - 1e-15)) * np.exp(self.spread * other)).ravel()
        return Distribution.of(sizes, number=np.exp(-(z**2 + other**2) / 2).ravel(), factor=sizes**self.power)


CASES = [
    Case("GSD 1.2, 15 particles", log_normal(1.2), 15),
    Case("GSD 1.4, 50 particles", log_normal(1.4), 50),
    Case("GSD 1.2, 500", log_normal(1.2), 500),
    Case("GSD 1.8, 500", log_normal(1.8), 500),
    Case("GSD 1.8, 500, by volume", log_normal(1.8), 500, power=3),
    Case("GSD 2.2, 2000", log_normal(2.2), 2000),
    Case("Weibull, 300", lambda p: 20 * (-np.log1p(-p)) ** 0.5, 300),
    Case("log-logistic, 500", lambda p: 20 * (p / (1 - p)) ** 0.125, 500),
    Case("two modes, 500", two_modes, 500),
    Case("2 like images", log_normal(1.3), 200, 2),
    Case("5 like images", log_normal(1.3), 500, 5),
    Case("5 images, 3% apart", log_normal(1.3), 500, 5, 0.03),
    Case("5 images, 10% apart", log_normal(1.3), 500, 5, 0.10),
    Case("5 images, 10%, GSD 1.8", log_normal(1.8), 500, 5, 0.10),
    Case("3 images, 5% apart", log_normal(1.3), 300, 3, 0.05),
    Case("5 images of 15, 5% apart", lambda p: 20 + 2 * special.ndtri(p), 75, 5, 0.05),
    Case("gamma, 100, by area", lambda p: special.gammaincinv(5, p), 100, power=2),
    Case("6 images, two zooms", log_normal(1.5), 200, 6, wide=10),
    Case("2 images, two zooms", log_normal(1.5), 200, 2, wide=10),
    Case("20 images, 10% apart", log_normal(1.3), 1000, 20, 0.10),
]


def plain_bootstrap(found, rng):
    picks = rng.multinomial(len(found), np.full(len(found), 1 / len(found)), 100) + 1e-9
    drawn = statistics_of_rows(found.sizes, picks * found.number, picks * found.weights)
    return {name: Estimate(np.nan, *np.quantile(drawn[name], [0.025, 0.975])) for name in ("mean", "d43")}


def run(case, trials, rng):
    population = case.truth()
    cut = population.quantiles(0.4)
    truth = population.statistics() | {"share": 0.4, "density": case.count / case.images}
    trial_rows, before = [], None
    for _ in range(trials):
        found = case.draw(rng)
        row = estimate(found)
        row["share"] = share(found, found.sizes < cut) if not case.power else Estimate(np.nan)
        row["density"] = rate(found, case.areas)
        if before:
            row["difference"] = row["d32"].minus(before)
        before = row["d32"]
        trial_rows.append(row | {f"plain {k}": v for k, v in plain_bootstrap(found, rng).items()})
    truth |= {"difference": 0.0, "plain mean": truth["mean"], "plain d43": truth["d43"]}
    for name in truth:
        value, low, high = np.array([row[name] for row in trial_rows[1:]]).T
        if not (shown := np.isfinite(low)).any():
            yield name, np.nan, np.nan
            continue
        covered = np.mean(((low <= truth[name]) & (truth[name] <= high))[shown])
        yield (
            name,
            covered,
            np.median((high - low)[shown]) / np.ptp(np.quantile(value[shown], [0.025, 0.975])),
        )


def main(trials="1000", seed="3", only=""):
    columns = [*NAMES, "share", "density", "Δd32", "plain mean", "plain d43"]
    print(f"Coverage in percent / relative width, {trials} trials a case")
    print(f"{'':24}" + "".join(f"{name.replace('geometric_', 'geo ')[:10]:>11}" for name in columns))
    for case in (case for case in CASES if only in case.name):
        cells = (
            f"{100 * covered:.1f}/{width:.1f}".replace("/nan", "").replace("nan", "")
            for _, covered, width in run(case, int(trials), np.random.default_rng(int(seed)))
        )
        print(f"{case.name:24}" + "".join(f"{cell:>11}" for cell in cells), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
