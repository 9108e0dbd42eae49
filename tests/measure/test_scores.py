import numpy as np
import pytest
import shapely

from napari_particlesize.measure import scores

NONE = np.empty(0, object)


def squares(*lefts, side=10):
    return np.array([shapely.box(left, 5, left + side, 5 + side) for left in lefts])


def test_f1_counts_each_particle_once_and_needs_more_than_half():
    # Two copies of the first, the second at IoU 7/13, the third at 6/14.
    assert scores.outline_f1(squares(0, 0, 23, 44), squares(0, 20, 40)) == pytest.approx(4 / 7)


def test_empty_sides():
    assert [scores.outline_f1(*pair) for pair in ((NONE, NONE), (NONE, squares(0)), (squares(0), NONE))] == [
        1,
        0,
        0,
    ]
    assert scores.centre_f1(scores.circles(NONE), scores.circles(squares(0))) == 0


def test_centres_match_as_many_as_can_be_within_reach_and_size():
    truth = np.array([[0, 0, 10], [5, 0, 10], [50, 0, 10], [80, 0, 10], [90, 0, 0]])
    found = np.array([[1, 0, 10], [-4, 0, 10], [50, 0, 21], [86, 0, 10]])
    assert list(zip(*scores.match_centres(found, truth), strict=True)) == [(0, 1), (1, 0)]


def test_emps_scores_forgive_one_offset():
    truth = np.array([shapely.Point(30 + 40 * i, 30).buffer(8 + i / 4) for i in range(20)])
    found = shapely.buffer(truth, -0.5)
    result = scores.emps_scores([(found, truth, (60, 900)), (NONE, squares(5), (60, 60))])
    assert result == pytest.approx(
        {"f1": 0.5, "count_error": 0, "quantile_error": 0, "offset_px": 1}, abs=0.01
    )
    assert scores.size_bias(found, truth) == pytest.approx(-0.5 / 10.4, abs=0.002)
