import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from shapely import affinity
from skimage import measure

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.recipe import validated
from napari_particlesize.methods.contours import as_polygons, corners_of
from napari_particlesize.methods.shapes import features
from napari_particlesize.methods.shapes.classes import classify
from napari_particlesize.methods.shapes.settings import ShapeSettings

FOURIER = ShapeSettings(descriptors="fourier")


def shapes(count, corners=64, aspect=1.0, seed=0):
    """Return rough regular polygons of about 40 px, stretched and turned at random."""
    rng, outlines = np.random.default_rng(seed), []
    for stretch in np.broadcast_to(aspect, count) * rng.normal(1, 0.02, count):
        ring = as_polygons(20 * np.exp(2j * np.pi * (np.arange(corners) + 0.5) / corners)[None])[0]
        ring = affinity.rotate(affinity.scale(ring, stretch, 1), rng.uniform(0, 360)).segmentize(3)
        outlines.append(
            shapely.Polygon(
                np.array(ring.exterior.coords)[:-1] + rng.normal(0, 0.15, (len(ring.exterior.coords) - 1, 2))
            )
        )
    return outlines


def test_hu_moments_agree_with_those_of_the_pixels():
    outline = shapely.Polygon([(20, 30), (600, 50), (400, 550), (90, 220)])
    pixels = shapely.contains_xy(outline, *np.mgrid[:620, :620]).astype(float)
    expected = measure.moments_hu(measure.moments_normalized(measure.moments_central(pixels)))
    assert features.hu_moments(corners_of(np.array([outline])))[0] == pytest.approx(expected, rel=0.03)


@given(st.floats(1, 20), st.floats(0.01, 1e4), st.floats(0, 360))
def test_an_ellipse_lies_on_the_ellipse_curve(aspect, size, angle):
    ellipse = affinity.scale(shapely.Point(500, -70).buffer(1, 128), aspect * size, size)
    ((first, second),) = features.inertia(corners_of(np.array([affinity.rotate(ellipse, angle)])))
    assert first * second == pytest.approx(1 / (16 * np.pi**2), rel=1e-4)
    assert np.sqrt(first / second) == pytest.approx(aspect, rel=1e-4)


@pytest.mark.parametrize("moments", [1, 2, 7])
def test_hexagons_and_a_few_rods_are_two_classes(moments):
    found = classify(shapes(38, 6) + shapes(5, 4, 1.76), ShapeSettings(moments=moments))
    assert found.names == ("hexagon", "rod")
    assert found.labels.tolist() == [0] * 38 + [1] * 5
    assert found.table()["aspect_ratio"][1] == pytest.approx(1.76, rel=0.02)


@pytest.mark.parametrize("settings", [ShapeSettings(), FOURIER])
@pytest.mark.parametrize(
    ("count", "corners", "aspect"), [(1, 64, 1), (2000, 64, 1), (200, 4, 1), (200, 4, 3)]
)
def test_one_shape_is_one_class(settings, count, corners, aspect):
    assert len(classify(shapes(count, corners, aspect), settings).names) == 1


def test_two_stray_outlines_make_no_class():
    found = classify([*shapes(100), *shapes(1, 3), *shapes(1, 4, 6)])
    assert len(found.names) == 1
    assert np.flatnonzero(found.stray).tolist() == [100, 101]


def test_a_continuum_has_soft_responsibilities():
    found = classify(shapes(300, aspect=np.linspace(1, 1.5, 300)))
    assert found.responsibilities.sum(axis=1) == pytest.approx(1)
    assert (found.responsibilities.max(axis=1) < 0.95).mean() > 0.1


def test_fourier_descriptors_separate_and_name_polygons():
    corners = {"sphere": 64, "hexagon": 6, "cube": 4, "triangle": 3}
    found = classify([shape for n in corners.values() for shape in shapes(25, n, seed=n)], FOURIER)
    assert found.columns()["shape_class"].tolist() == np.repeat(list(corners), 25).tolist()


def test_the_order_of_the_particles_does_not_matter():
    outlines = shapes(120, aspect=np.linspace(1, 1.8, 120))
    assert np.allclose(classify(outlines).responsibilities, classify(outlines[::-1]).responsibilities[::-1])


@pytest.mark.parametrize(("count", "classes"), [(60, 3), (2, 5)])
def test_the_number_of_classes_can_be_set(count, classes):
    found = classify(shapes(count), ShapeSettings(classes=classes))
    assert len(found.names) == len(found.table()) == min(count, classes)
    assert all(np.isfinite(found.contours(k)[2]).all() for k in range(len(found.names)))


def test_the_mean_contour_keeps_the_corners():
    mean = classify(shapes(40, 6)).contours(0)[2]
    assert as_polygons(mean[None])[0].area == pytest.approx(1)
    assert np.abs(mean).min() / np.abs(mean).max() == pytest.approx(np.sqrt(0.75), abs=0.03)


@pytest.mark.parametrize("text", ["hexagon=plate; rod=wire, thin", " Hexagon = plate , ROD=wire, thin;"])
def test_names_are_read_as_people_type_them(text):
    assert classify(shapes(20, 6) + shapes(9, 4, 3), ShapeSettings(names=text)).names == (
        "plate",
        "wire, thin",
    )


def test_bad_input_is_named():
    with pytest.raises(ParticleSizeError, match="need outlines"):
        classify([shapely.Polygon()])
    with pytest.raises(ParticleSizeError, match="hexagon=plate"):
        validated(ShapeSettings, {"names": "plate"})


def test_one_sphere_among_rods_is_no_rod():
    rods = [shapely.box(0, 0, 60 + n / 3, 18) for n in range(27)]
    found = classify([*rods, shapely.Point(0, 0).buffer(14)])
    assert found.columns()["shape_class"].tolist() == ["rod"] * 27 + ["other"]
