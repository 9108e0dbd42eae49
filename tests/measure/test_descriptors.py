import math

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from shapely.affinity import rotate, scale

from napari_particlesize.core.calibration import Calibration
from napari_particlesize.core.particles import Particles
from napari_particlesize.measure.descriptors import DESCRIPTIONS, column_label, describe, split_unit

HALF_NM = Calibration(0.5, 0.5, "typed")


def disc(x, y, radius):
    return shapely.Point(x, y).buffer(radius, quad_segs=128)


def row(outline, calibration=None):
    return describe(Particles.from_outlines([outline]), calibration).iloc[0]


def test_disc_has_its_closed_form_values():
    values = row(disc(4000, 3000, 20), HALF_NM)
    for name in ("ecd", "length", "width", "feret_min", "feret_max", "ellipse_major", "ellipse_minor"):
        assert values[f"{name}_nm"] == pytest.approx(20, rel=1e-4)
    assert values["ecd_px"] == pytest.approx(40, rel=1e-4)
    assert values["area_nm2"] == pytest.approx(100 * math.pi, rel=1e-4)
    assert values["perimeter_nm"] == pytest.approx(20 * math.pi, rel=1e-4)
    assert list(values[["aspect_ratio", "circularity", "solidity", "convexity"]]) == pytest.approx(
        [1] * 4, rel=1e-4
    )


@given(length=st.floats(10.5, 200), degrees=st.floats(1, 179))
def test_rectangle_has_its_sides_at_any_angle(length, degrees):
    values = row(rotate(shapely.box(0, 0, length, 10), -degrees))
    names = ["length_px", "width_px", "feret_min_px", "feret_max_px", "ellipse_major_px", "angle_deg"]
    expected = [length, 10, 10, math.hypot(length, 10), length * 2 / math.sqrt(3), degrees]
    assert list(values[names]) == pytest.approx(expected)


def test_square_is_as_long_as_its_side_and_a_bipyramid_as_its_axis():
    assert list(row(rotate(shapely.box(0, 0, 9, 9), 31))[["length_px", "width_px"]]) == pytest.approx([9, 9])
    rhombus = rotate(shapely.Polygon([(-30, 0), (0, 10), (30, 0), (0, -10)]), 20)
    assert list(row(rhombus)[["length_px", "width_px"]]) == pytest.approx([60, 20])


@given(seed=st.integers(0, 10_000))
def test_feret_diameters_agree_with_brute_force(seed):
    rng = np.random.default_rng(seed)
    clouds = [rng.integers(0, 12, (rng.integers(5, 30), 2)) * rng.uniform(1, 4, 2) for _ in range(8)]
    hulls = [hull for cloud in clouds if (hull := shapely.MultiPoint(cloud).convex_hull).area]
    table = describe(Particles.from_outlines(hulls), None)
    longest = [pdist(shapely.get_coordinates(hull)).max() for hull in hulls]
    assert list(table["feret_max_px"]) == pytest.approx(longest)
    for hull, least in zip(hulls, table["feret_min_px"], strict=True):
        points = shapely.get_coordinates(hull) @ [1, 1j]
        sides = np.diff(points)
        assert least == pytest.approx(np.ptp((points[:, None] * np.abs(sides) / sides).imag, axis=0).min())


def test_pixels_that_are_not_square_give_the_physical_shape():
    values = row(scale(disc(50, 50, 10), 1, 2), Calibration(y_nm=1, x_nm=2, source="typed"))
    names = ["ecd_nm", "feret_min_nm", "feret_max_nm", "circularity"]
    assert list(values[names]) == pytest.approx([40, 40, 40, 1], rel=1e-4)


def test_holes_and_parts_count():
    ring = row(disc(0, 0, 10) - disc(0, 0, 5))
    names = ["area_px2", "perimeter_px", "solidity", "ellipse_major_px"]
    assert list(ring[names]) == pytest.approx(
        [75 * math.pi, 20 * math.pi, 0.75, 2 * math.sqrt(125)], rel=1e-4
    )
    pair = row(shapely.box(0, 0, 4, 4) | shapely.box(16, 0, 20, 4))
    assert list(pair[["area_px2", "length_px", "width_px", "solidity"]]) == pytest.approx([32, 20, 4, 0.4])


def test_caliper_line_gives_only_a_diameter_and_a_length():
    line = shapely.LineString([(0, 0), (30, 40)])
    particles = Particles.from_outlines([shapely.Polygon(), disc(0, 0, 5)], caliper=[line, None])
    values = describe(particles, HALF_NM).iloc[0].dropna()
    assert values.to_dict() == {"ecd_px": 50, "ecd_nm": 25, "length_nm": 25}


def test_nearest_neighbour_is_in_the_same_frame_and_not_rejected():
    particles = Particles.from_outlines(
        [disc(x, 0, 1) for x in (0, 30, 3, 1)], frame=[0, 0, 0, 1], rejected=[False, False, True, False]
    )
    distances = describe(particles, HALF_NM)["nearest_neighbour_nm"]
    assert list(distances) == pytest.approx([15, 15, np.nan, np.nan], nan_ok=True)


@pytest.mark.parametrize("calibration", [None, HALF_NM])
def test_no_rows_give_every_column_and_each_is_defined(calibration):
    table = describe(Particles.from_outlines(), calibration)
    assert table.empty
    assert list(table.columns[:2]) == ["ecd_px", "ecd_nm"]
    assert {split_unit(name)[0] for name in table} == set(DESCRIPTIONS)


def test_without_a_scale_nothing_is_in_nanometres():
    values = row(disc(0, 0, 5)).dropna()
    assert not [name for name in values.index if "_nm" in name]


def test_labels_name_the_quantity_and_its_unit():
    labels = [column_label(name) for name in ("area_nm2", "aspect_ratio", "refined_share")]
    assert labels == ["Area (nm²)", "Aspect ratio", "Refined share"]
