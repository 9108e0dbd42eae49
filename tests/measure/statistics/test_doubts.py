import pytest
import shapely

from napari_particlesize import api
from napari_particlesize.core.calibration import Calibration


@pytest.fixture
def result():
    """Twelve particles of 200 nm, and 30 doubtful objects of 28 nm."""
    large = [shapely.Point(150 + 250 * n, 200).buffer(100) for n in range(12)]
    small = [shapely.Point(50 + 100 * n, 600).buffer(14) for n in range(30)]
    particles = api.Particles.from_outlines(large + small, doubtful=[False] * 12 + [True] * 30)
    return api.Result("a", (4000, 4000), particles=particles, calibration=Calibration(1, 1, "typed"))


def summary(result, answer):
    recipe = api.Recipe.model_validate(
        {"filters": {"doubtful": answer}, "statistics": {"min_mean": "150 nm"}}
    )
    return api.statistics(result, recipe)


def test_no_verdict_is_given_that_doubtful_objects_could_overturn(result):
    open_ = summary(result, "undecided")
    assert (open_.count, open_.excluded) == (12, {"doubtful": 30})
    assert {key: each.answer for key, each in open_.verdicts.items()} == {
        "limits": "undecided",
        "enough": "no",
        "nanomaterial": "undecided",
    }
    assert "the count from 12 to 42" in open_.doubt


@pytest.mark.parametrize(
    ("answer", "count", "limits", "nano"), [("count", 42, "fail", "yes"), ("dirt", 12, "pass", "no")]
)
def test_one_setting_decides_for_all(result, answer, count, limits, nano):
    decided = summary(result, answer)
    assert (decided.count, decided.doubt) == (count, "")
    assert (decided.verdicts["limits"].answer, decided.verdicts["nanomaterial"].answer) == (limits, nano)
