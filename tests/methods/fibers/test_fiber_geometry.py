"""Features and centre lines against closed forms."""

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage, optimize

from napari_particlesize.core.calibration import Calibration
from napari_particlesize.methods.fibers.features import paper_features
from napari_particlesize.methods.fibers.pixels import Pixels
from napari_particlesize.methods.fibers.stack import find_fibers
from napari_particlesize.simulate.fibers_bands import arc, coverage

SHAPE = (260, 300)


def band(points, width=6.0, at=(150, 130)):
    return shapely.LineString(np.add(points, at)).buffer(width / 2, cap_style="flat")


def pixels_of(density):
    y, x = np.nonzero(density > 1e-3)
    return Pixels(np.zeros(len(x), np.int64), x, y, density[y, x], density[y, x])


def features(density):
    return {name: values[0] for name, values in paper_features(pixels_of(density)).items()}


def sharp(outline):
    return 0.6 * shapely.contains_xy(outline, *np.indices(SHAPE)[::-1])


def found_in(*outlines, depth=None, **options):
    depth = sum(coverage(outline, SHAPE) for outline in outlines) if depth is None else depth
    noise = np.random.default_rng(0).normal(0, 1.5, SHAPE)
    return find_fibers([200 * ndimage.gaussian_filter(0.6**depth, 0.8) + noise], **options)


@pytest.mark.parametrize("heading", [0.3, 1.1, 2.5])
def test_features_of_a_straight_band(heading):
    found = features(sharp(band(arc(200, 0, heading=heading), 8)))
    assert found["contour_length_px"] == pytest.approx(200, rel=0.005)
    assert found["projected_length_px"] == pytest.approx(200, rel=0.005)
    assert found["contour_width_px"] == pytest.approx(8, rel=0.01)
    assert found["mean_density"] == pytest.approx(0.6)
    assert found["normalized_variance"] == pytest.approx(1 / 12, rel=0.02)
    assert found["curl_index"] < 1e-4
    assert found["max_curvature"] < 0.02
    assert found["fibrillation_index"] == 0


@pytest.mark.parametrize("degrees", [30, 60, 90])
def test_features_of_an_arc(degrees):
    length, width, turn = 240, 6, np.radians(degrees)
    radius = length / turn
    found = features(sharp(band(arc(length, degrees, heading=0.7), width)))
    # The polynomial runs as far as the outer corners reach, which is a little past the middle of each end.
    chord = 2 * radius * np.sin(turn / 2)
    assert found["contour_length_px"] == pytest.approx(length, rel=0.015)
    assert found["projected_length_px"] == pytest.approx(chord, rel=0.015)
    assert found["contour_width_px"] == pytest.approx(width, rel=0.015)
    assert found["curl_index"] == pytest.approx(length / chord - 1, rel=0.08)
    assert found["max_curvature"] == pytest.approx(width / radius, rel=0.15)
    assert found["normalized_variance"] == pytest.approx(np.tan(turn / 2) / turn / 6, rel=0.04)


def test_density_and_fibrillation_of_a_band_with_sloping_sides():
    """Across the band the density is a trapezium: `top` wide, and falling to zero over `side`."""
    top, side, heading = 10, 6, 0.1
    y, x = np.indices((160, 900)) - np.array([80, 450])[:, None, None]
    along, across = x * np.cos(heading) + y * np.sin(heading), y * np.cos(heading) - x * np.sin(heading)
    found = features((1 - (abs(across) - top / 2) / side).clip(0, 1) * (abs(along) < 400))
    mean = ((top + 2 * side / 5) / (top + 2 * side)) ** 0.25
    width = (top + side) / mean
    assert found["mean_density"] == pytest.approx(mean, rel=0.005)
    assert found["contour_width_px"] == pytest.approx(width, rel=0.01)
    assert found["fibrillation_index"] == pytest.approx(2 * side * mean / width, rel=0.02)


def test_the_rotation_is_the_best_one():
    density = sharp(band([(-90, 40), (-20, 30), (10, -50), (30, -60)], 7))
    y, x = np.nonzero(density)
    found = features(density)
    degree = int(np.ceil(np.log2(found["contour_length_px"] / found["contour_width_px"])))

    def variance(angle):
        z = (x + 1j * y) * np.exp(1j * angle)
        return np.mean((np.polynomial.Polynomial.fit(z.real, z.imag, degree)(z.real) - z.imag) ** 2)

    least = variance(optimize.brute(lambda angle: variance(angle[0]), [(0, np.pi)], Ns=60)[0])
    assert found["normalized_variance"] * found["contour_width_px"] ** 2 == pytest.approx(least, rel=0.005)


@settings(max_examples=12, deadline=None)
@given(st.floats(100, 220), st.floats(4, 8), st.floats(0, 270), st.floats(0, 6.3))
def test_centre_line_of_any_arc(length, width, degrees, heading):
    points = arc(length, degrees, heading=heading)
    found = found_in(band(points, width))
    assert found["centre_length_px"] == pytest.approx([length], rel=0.015)
    assert found["centre_width_px"] == pytest.approx([width], rel=0.06)
    assert found["curl"] + 1 == pytest.approx([length / np.hypot(*(points[-1] - points[0]))], rel=0.03)
    assert found["kinks"] == [0]
    line = shapely.from_wkt(found["centre_line"][0])
    assert line.hausdorff_distance(shapely.LineString(points + (150, 130))) < 1.2  # noqa: RUF005


def test_kinks_are_counted():
    zigzag = [(-110, 0), (-30, 0), (20, 55), (110, 55)]
    found = found_in(band(zigzag))
    assert found["kinks"] == [2]
    assert found["centre_length_px"] == pytest.approx([shapely.LineString(zigzag).length], rel=0.01)


@pytest.mark.parametrize("degrees", [25, 50, 90])
def test_crossing_fibres_are_separated(degrees):
    found = found_in(band(arc(220, 20), 5), band(arc(160, 0, heading=np.radians(degrees)), 7))
    table = found.table.sort_values("centre_length_px")
    assert table["centre_length_px"].tolist() == pytest.approx([160, 220], rel=0.01)
    assert table["centre_width_px"].tolist() == pytest.approx([7, 5], rel=0.05)
    assert table["crossing"].all()
    assert not table["occluded"].any()


def test_a_pale_ribbon_across_a_dark_fibre_is_found():
    depth = 3 * coverage(band(arc(220, 20)), SHAPE) + 0.35 * coverage(band(arc(160, 0, heading=1)), SHAPE)
    assert np.sort(found_in(depth=depth)["centre_length_px"]) == pytest.approx([160, 220], rel=0.01)


def test_a_fibre_that_ends_on_another_is_flagged():
    table = found_in(band(arc(200, 0)), band([(0, 0), (10, 90)])).table.sort_values("centre_length_px")
    assert table["occluded"].tolist() == [True, False]


def test_a_fibre_that_loops_over_itself_is_one():
    turn = np.linspace(-2.2, 2.2, 200)
    loop = np.c_[28 * (turn**3 - 3 * turn) / 2, 38 * turn**2 - 100]
    found = found_in(band(loop, 5))
    assert found["centre_length_px"] == pytest.approx([shapely.LineString(loop).length], rel=0.02)


def test_fibres_whose_tips_nearly_touch_stay_two():
    found = found_in(band([(-100, 0), (-1.5, 0)]), band([(1.5, 0), (70, 30)]))
    assert len(found) == 2


@pytest.mark.parametrize(("bore", "tolerance"), [(0, 0.03), (0.6, 0.08)])
def test_a_wire_or_tube_that_leaves_the_frame_has_a_width(bore, tolerance):
    y, x = np.indices(SHAPE)
    across = (y - 60 - 0.4 * x) / np.hypot(1, 0.4) / 10
    found = found_in(depth=np.sqrt((1 - across**2).clip(0)) - np.sqrt((bore**2 - across**2).clip(0)))
    assert found["border"].tolist() == [True]
    assert found["centre_width_px"] == pytest.approx([20], rel=tolerance)


def test_an_outline_keeps_its_width_from_a_dim_corner_to_a_bright_one():
    true = band(arc(260, 40))
    lamp = np.linspace(110, 230, SHAPE[1])
    found = find_fibers([lamp * ndimage.gaussian_filter(1 - 0.5 * coverage(true, SHAPE), 1.0)])
    assert found.outlines[0].centroid.distance(true.centroid) < 0.7


def test_pixels_that_are_not_square():
    found = found_in(band(arc(200, 0)), calibration=Calibration(1, 4, "typed"))
    assert 2 * found["centre_length_px"] == pytest.approx([800], rel=0.01)
    assert 2 * found["contour_length_px"] == pytest.approx([800], rel=0.01)
    assert 2 * found["centre_width_px"] == pytest.approx([6], rel=0.05)
