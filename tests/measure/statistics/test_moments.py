import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from napari_particlesize.measure.statistics.bins import MOST_BINS, bin_edges, shares_in
from napari_particlesize.measure.statistics.moments import Distribution

size_lists = st.lists(st.floats(0.01, 1e5), min_size=2, max_size=60)


@given(size_lists)
def test_equal_weights_agree_with_numpy_and_scipy(sizes):
    found, d = Distribution.of(sizes).statistics(), np.array(sizes)
    expected = dict(zip(("d10", "d50", "d90"), np.percentile(d, [10, 50, 90]), strict=True)) | {
        "mean": d.mean(),
        "sd": d.std(ddof=1),
        "cv": 100 * stats.variation(d, ddof=1),
        "geometric_mean": stats.gmean(d),
        "geometric_sd": np.exp(np.log(d).std(ddof=1)),
        "d32": (d**3).sum() / (d**2).sum(),
        "d43": (d**4).sum() / (d**3).sum(),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=1e-7, abs=1e-7)


@pytest.mark.parametrize("power", [0, 2, 3])
def test_weighted_log_normal_follows_hatch_and_choate(power):
    sigma = np.log(1.3)
    sizes = 10 * np.exp(sigma * special.ndtri((np.arange(50_000) + 0.5) / 50_000))
    found = Distribution.of(sizes, factor=sizes**power).statistics()
    median = 10 * np.exp(power * sigma**2)
    expected = {
        "d50": median,
        "mean": median * np.exp(sigma**2 / 2),
        "span": 2 * np.sinh(special.ndtri(0.9) * sigma),
        "geometric_sd": 1.3,
        "d32": 10 * np.exp(2.5 * sigma**2),
        "d43": 10 * np.exp(3.5 * sigma**2),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=1e-3)


def test_statistics_that_do_not_exist_are_nan():
    assert np.isnan(list(Distribution.of([np.nan]).statistics().values())).all()
    one, signed = Distribution.of([3.0]).statistics(), Distribution.of([-1.0, 3.0]).statistics()
    assert (one["mean"], one["d90"], signed["mean"]) == (3, 3, 1)
    assert np.isnan([one["sd"], signed["geometric_mean"], signed["cv"]]).all()


@given(size_lists, size_lists, st.booleans(), st.none() | st.floats(1e-6, 1e6))
def test_shared_bins_are_few_and_lose_no_particle(first, second, log, width):
    both = [Distribution.of(first), Distribution.of(second)]
    edges = bin_edges(both, width=width, log=log)
    assert len(edges) <= MOST_BINS + 3
    assert [shares_in(each, edges).sum() for each in both] == pytest.approx([1, 1])
