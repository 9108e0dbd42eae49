import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from napari_particlesize.measure.statistics.intervals import Estimate, estimate, rate, share
from napari_particlesize.measure.statistics.moments import Distribution


@pytest.mark.parametrize("count", [200, 100_000])
def test_the_mean_of_normal_sizes_has_about_the_t_interval(count):
    sizes = np.random.default_rng(0).normal(50, 4, count)
    found = estimate(Distribution.of(sizes))["mean"]
    low, high = stats.ttest_1samp(sizes, 0).confidence_interval()
    assert (found.low, found.high) == pytest.approx((low, high), abs=0.1 * (high - low))


@pytest.mark.parametrize(
    ("sigma", "spread", "name", "power"), [(0.59, 0, "d43", 3.5), (0.2, 0.1, "mean", 0.5)]
)
def test_intervals_cover_heavy_tails_and_five_unlike_images(sigma, spread, name, power):
    # A plain bootstrap covers about 60% and 40% of these. The benchmark measures coverage precisely.
    rng, hits = np.random.default_rng(5), []
    fields = np.arange(500) % 5 if spread else np.zeros(500, int)
    for _ in range(80):
        sizes = np.exp(rng.normal(0, sigma, 500) + rng.normal(0, spread, 5)[fields])
        found = estimate(Distribution.of(sizes, fields=fields))[name]
        hits.append(found.low < np.exp(power * (sigma**2 + spread**2)) < found.high)
    assert np.mean(hits) >= 0.88


@given(
    st.lists(st.sampled_from([1.0, 2.0, 1e4]) | st.floats(-10, 1e4, width=32), max_size=150),
    st.integers(1, 6),
)
def test_an_interval_holds_its_estimate_and_repeats(sizes, images):
    distribution = Distribution.of(sizes, fields=np.arange(len(sizes)) % images)
    found = estimate(distribution)
    np.testing.assert_array_equal(list(found.values()), list(estimate(distribution).values()))
    assert np.isfinite(found["mean"].low) == (len(sizes) >= 10)
    for value, low, high in found.values():
        assert not low > value + 1e-9 * abs(value)
        assert not high < value - 1e-9 * abs(value)


@pytest.mark.parametrize("hits", [0, 7, 40])
def test_a_share_of_one_image_is_clopper_pearson(hits):
    found = share(Distribution.of(np.arange(40.0)), np.arange(40) < hits)
    assert found == pytest.approx((hits / 40, *stats.binomtest(hits, 40).proportion_ci()))


def test_a_density_is_poisson_until_images_differ():
    one = rate(Distribution.of(np.ones(30)), np.array([2.0]))
    assert one == pytest.approx((15, stats.chi2.ppf(0.025, 60) / 4, stats.chi2.ppf(0.975, 62) / 4))
    patchy = rate(Distribution.of(np.ones(30)), np.full(4, 0.5))
    assert patchy.value == 15
    assert patchy.high > 2 * one.high


def test_the_errors_of_a_difference_add_in_quadrature():
    assert Estimate(10, 7, 13).minus(Estimate(4, 0, 8)) == pytest.approx((6, 1, 11))
