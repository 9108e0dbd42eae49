import numpy as np
import pytest
from scipy import stats

from napari_particlesize.measure.statistics.agreement import SHARES, agreement, overall
from napari_particlesize.measure.statistics.catalysts import METALS, dispersion, specific_surface_area
from napari_particlesize.measure.statistics.fits import choose, fit_all
from napari_particlesize.measure.statistics.moments import Distribution


def test_a_log_normal_fit_agrees_with_scipy():
    sizes = np.random.default_rng(1).lognormal(2, 0.4, 800)
    fits = fit_all(Distribution.of(sizes))
    sigma, _, median = stats.lognorm.fit(sizes, floc=0)
    curve, best = stats.lognorm(sigma, 0, median), fits[0]
    assert (best.model, best.adequate, choose(fits, "normal").adequate) == ("log-normal", True, False)
    assert (*best.centres, *best.widths) == pytest.approx((np.log(median), sigma))
    assert best.distance == pytest.approx(stats.kstest(sizes, curve.cdf).statistic)
    assert best.bic == pytest.approx(2 * np.log(800) - 2 * curve.logpdf(sizes).sum())


def test_one_peak_with_a_sharp_top_and_long_tails_is_not_several_modes():
    rng = np.random.default_rng(0)
    parts = [
        rng.lognormal(np.log(median), width, 900) for median, width in ((20, 0.3), (21.5, 0.1), (21.6, 0.03))
    ]
    assert "mixture" not in [fit.model for fit in fit_all(Distribution.of(np.concatenate(parts)))]


@pytest.mark.parametrize("modes", [{10: 900, 30: 100}, {5: 300, 10: 400, 20: 300}])
def test_a_mixture_finds_its_modes(modes):
    rng = np.random.default_rng(2)
    sizes = np.concatenate([rng.lognormal(np.log(median), 0.12, count) for median, count in modes.items()])
    best = fit_all(Distribution.of(sizes))[0]
    assert np.exp(best.centres) == pytest.approx(list(modes), rel=0.03)
    assert best.shares == pytest.approx(np.array(list(modes.values())) / 1000, abs=0.01)


def test_equal_or_few_sizes_have_no_fit():
    assert fit_all(Distribution.of([4.0] * 50)) == fit_all(Distribution.of([1.0, 2.0, 3.0])) == []


def test_platinum_has_its_textbook_values():
    assert METALS["Pt"].density == pytest.approx(21.45, rel=0.002)
    assert dispersion(10, METALS["Pt"]) == pytest.approx(0.112, rel=0.01)
    assert specific_surface_area(2.8, METALS["Pt"]) == pytest.approx(100, rel=0.01)


@pytest.mark.parametrize("shells", range(2, 9))
def test_dispersion_follows_the_surface_atoms_of_cuboctahedra(shells):
    atoms = (10 * shells**3 + 15 * shells**2 + 11 * shells + 3) // 3
    diameter = np.cbrt(6 / np.pi * atoms * METALS["Pt"].atom_volume)
    assert dispersion(diameter, METALS["Pt"]) == pytest.approx((10 * shells**2 + 2) / atoms, rel=0.1)


def test_agreement_has_its_closed_forms():
    even = np.linspace(2, 4, 101)
    found = agreement(1.1 * even, [even, 0.5 * even[::2], 3 * np.linspace(2, 4, 201)], small=3.001)
    quantiles = 2 + 2 * SHARES
    reach = 1.96 * 0.1 * quantiles.std(ddof=1)
    assert found.metrics == pytest.approx(
        {
            "quantile_mape": 10,
            "bias": 0.3,
            "limits_width": 2 * reach,
            "relative_limits": 100 * reach / 3,
            "relative_wasserstein": 10,
            "count_error": 0,
            "small_difference": 100 * (51 - 37) / 101,
        }
    )
    both = overall([found, agreement(np.empty(0), [np.linspace(2, 4, 303)])])
    assert (both["quantile_mape"], both["count_error"]) == pytest.approx((10, -75))
