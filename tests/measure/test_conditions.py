"""What counts: conditions, isolation, and the user's own word."""

from dataclasses import replace

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from napari_particlesize.core.calibration import Calibration
from napari_particlesize.core.conditions import parse_conditions
from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.particles import COUNT, LEAVE_OUT, Particles
from napari_particlesize.core.recipe import validated
from napari_particlesize.core.result import Result
from napari_particlesize.core.settings.filters import Filters
from napari_particlesize.core.settings.statistics import StatisticsSettings
from napari_particlesize.measure.measured import measure_image
from napari_particlesize.measure.statistics.classes import class_statistics
from napari_particlesize.measure.statistics.population import pool
from napari_particlesize.measure.table import measure
from napari_particlesize.workflow import edits
from napari_particlesize.workflow.document import Document

# A square of 10 px, a rod of 40 by 10 px that touches it, and a square of 20 px; a pixel is 2 nm.
BOXES = [shapely.box(10, 10, 20, 20), shapely.box(21, 10, 61, 20), shapely.box(10, 50, 30, 70)]
RESULT = Result(
    "image",
    (100, 100),
    particles=Particles.from_outlines(BOXES, mean_intensity=[100.0, 130.0, np.nan]),
    next_id=4,
    calibration=Calibration(2, 2, "typed"),
)


def statuses(result=RESULT, **filters):
    return " ".join(measure(result, validated(Filters, filters))["status"])


@pytest.mark.parametrize(
    ("keep", "expected"),
    [
        ("mean_intensity < 120", "ok filtered filtered"),
        ("120,5>Mean intensity", "ok filtered filtered"),
        ("length ≥ 40", "too_small ok ok"),
        ("length > 0.05 µm", "too_small ok too_small"),
        ("length_px > 15", "too_small ok ok"),
        ("15 px < length < 60nm", "too_small too_large ok"),
        ("area < 500 nm²", "ok too_large too_large"),
        ("area_px2 > 1.5e2", "too_small ok ok"),
        ("aspect_ratio < 2", "ok shape ok"),
        ("class = Rod", "other_class ok other_class"),
        ("class != rod", "ok other_class ok"),
        ("origin = drawn or found", "ok ok ok"),
        (["x_px < 30", "y_px < 30"], "ok filtered filtered"),
    ],
)
def test_conditions_as_people_type_them(keep, expected):
    assert statuses(keep=keep) == expected


@pytest.mark.parametrize(
    ("keep", "cause"),
    [
        ("__import__('os').getcwd() < 1", "not a condition"),
        ("length > 2 * 3", "not a condition"),
        ("length > 1e999", "not a condition"),
        ("length > 1,200", "ambiguous"),
        ("1 < length > 3", "not a condition"),
        ("lenght > 3", "is it length"),
        ("area > 3 nm", "use nm²"),
        ("solidity > 3 nm", "no unit"),
        ("origin > 3", "no numbers"),
    ],
)
def test_a_wrong_condition_names_its_cause(keep, cause):
    with pytest.raises(ParticleSizeError, match=cause):
        statuses(keep=keep)


def test_nanometres_are_never_taken_for_pixels():
    for keep in ("length > 30 nm", "ecd_nm > 30"):
        with pytest.raises(ParticleSizeError, match="no pixel size"):
            statuses(replace(RESULT, calibration=None), keep=keep)


@given(st.text("length<>=!≤ 0123.,-enm²()'", max_size=24))
def test_any_text_is_a_condition_or_is_refused_in_words(text):
    try:
        assert parse_conditions(text)
    except ParticleSizeError as error:
        assert str(error).endswith(".")  # noqa: PT017


def test_isolated_only_ignores_deleted_neighbours():
    assert statuses(isolated_only=True) == "touching touching ok"
    (document := Document(RESULT)).apply(edits.reject(RESULT, [2]))
    assert statuses(document.result, isolated_only=True) == "ok rejected ok"


def test_the_users_word_overrules_flags_and_filters_survives_a_new_search_and_is_undone():
    flagged = replace(RESULT, particles=RESULT.particles.with_columns(occluded=[True, False, False]))
    document, filters = Document(flagged), {"keep": "class = rod", "smallest": "30 nm"}
    document.apply(edits.overrule(document.result, [1], COUNT))
    document.apply(edits.overrule(document.result, [2], LEAVE_OUT))
    assert statuses(document.result, **filters) == "ok left_out other_class"
    assert measure(document.result)["overruled"].fillna("").tolist() == ["counted", "left out", ""]
    document.apply(edits.adopt(document.result, replace(flagged, analysed_frames=(0,))))
    assert statuses(document.result, **filters) == "ok left_out other_class"
    for _ in range(3):
        document.undo()
    assert statuses(document.result, **filters) == "occluded ok other_class"


@pytest.mark.parametrize("filters", [{}, {"smallest": "30 nm"}, {"keep": "aspect_ratio > 2"}])
def test_no_filter_lets_doubtful_objects_into_a_yield(filters):
    result = replace(RESULT, particles=RESULT.particles.with_columns(doubtful=[True, False, True]))
    (rods,) = class_statistics(pool([measure_image(result, Filters(**filters))], StatisticsSettings()))
    assert (rods.name, rods.share.value) == ("rod", 1)
