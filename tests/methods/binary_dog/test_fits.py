import imageio.v3 as iio
import numpy as np
import pytest
import shapely

from napari_particlesize.core.calibration import Calibration
from napari_particlesize.core.errors import Cancelled, ParticleSizeError
from napari_particlesize.core.micrograph import Micrograph
from napari_particlesize.core.raster import trace_labels
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.measure.scores import circles, f1, match_centres, outline_f1
from napari_particlesize.methods.binary_dog import pages
from napari_particlesize.methods.binary_dog.find import binary_dog, detect
from napari_particlesize.methods.binary_dog.settings import BinaryDogSettings
from napari_particlesize.simulate.particles import Scene, simulate
from napari_particlesize.workflow.analysis import analyze

PAIRS = [(x + dx, y + dx / 2, 20) for x in (50, 160) for y in (50, 160) for dx in (0, 24)]


def fitted(image, **settings):
    return analyze(Micrograph(image), Recipe(method="binary-dog", binary_dog=settings)).particles


def agreement(particles, truth):
    ours = circles(particles.outlines)
    rows, columns = match_centres(ours, truth, reach=0.15, factor=1.1)
    return f1(len(rows), len(ours), len(truth)), np.abs(ours[rows, 2] / truth[columns, 2] - 1).mean()


@pytest.mark.parametrize(
    "scene",
    [
        {"kinds": ("hexagon", "rod"), "aspect": 2},
        {"kinds": ("sphere",), "mode": "dark-field"},
        {"kinds": ("round-rod",), "size": 16, "aspect": 4},
        {"kinds": ("disc",), "size": 24, "noise": 0.35},
        {"kinds": ("cube",), "layout": "packed", "spread": 1.03, "gap": 1, "count": 20},
    ],
)
def test_overlapping_particles_get_their_whole_outlines(scene):
    image, truth = simulate(Scene(**({"layout": "overlapping", "count": 45} | scene)), seed=11)
    particles = fitted(image)
    score, error = agreement(particles, circles(truth.outlines))
    assert score >= 0.95
    assert error <= 0.02
    assert particles["occluded"].mean() < 0.05
    assert particles["fitted"].any()


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"shape": "disc"},
        {"shape": "disc", "width": "36 px", "polarity": "dark"},
        {"drawn": [{"points": shapely.get_coordinates(shapely.Point(0, 0).buffer(22)).tolist()}]},
    ],
)
def test_opaque_pairs_with_none_alone(discs, settings):
    score, error = agreement(fitted(discs(PAIRS), **settings), np.multiply(PAIRS, [1, 1, 2]))
    assert score == 1
    assert error < 0.02


def test_a_drawn_template_follows_the_magnification(discs):
    points = shapely.get_coordinates(shapely.Point(0, 0).buffer(80)).tolist()
    settings = BinaryDogSettings(drawn=[{"points": points, "pixel_nm": 0.25}])
    assert len(detect(discs(PAIRS).astype("f4"), settings, calibration=Calibration(1, 1, "typed"))) == 8


def test_a_cluster_larger_than_a_page_loses_and_doubles_nothing(discs, monkeypatch):
    monkeypatch.setattr(pages, "_SIDE", 100)
    chain = [(30 + 19 * n, 30 + 8 * (n % 2), 12) for n in range(30)]
    image = discs(chain + [(40 + 60 * n, 90, 12) for n in range(8)], shape=(120, 620))
    assert len(fitted(image)) == 38


def test_cut_particles_are_flagged_and_a_lone_giant_stays_whole(discs):
    small = [(20 + 35 * n, 235, 10) for n in range(7)]
    particles = fitted(discs([*small, (3, 60, 10), (18, 66, 10), (140, 100, 45)]))
    assert (len(particles), particles["border"].sum()) == (10, 1)
    assert circles(particles.outlines)[:, 2].max() == pytest.approx(90, rel=0.02)


def test_the_sign_is_positive_just_inside_an_edge(discs):
    found = binary_dog(discs([(128, 128, 12)]).astype("f4"))
    assert found.step == 1
    assert found.sign[128, [128, 138, 142, 200]].tolist() == [0, 1, -1, 0]


@pytest.mark.parametrize(
    "image", [np.full((64, 64), 7), np.ones((3, 500)), np.random.default_rng(0).normal(size=(200, 200))]
)
def test_an_empty_image_has_no_particles(image):
    assert len(fitted(image)) == 0


def test_an_impossible_width_is_refused(discs):
    with pytest.raises(ParticleSizeError, match="wider than the image"):
        fitted(discs(PAIRS), width="900 px")


def test_fitting_can_be_cancelled(discs):
    def progress(fraction, message="", found=None):
        if fraction > 0.4:
            raise Cancelled

    with pytest.raises(Cancelled):
        detect(discs(PAIRS).astype("f4"), progress=progress)


@pytest.mark.parametrize(("name", "least"), [("b3e7900e39", 0.9), ("59424b060a", 0.8)])
def test_real_rods(shared_data, name, least):
    image, labels = (iio.imread(shared_data / "emps" / kind / f"{name}.png") for kind in ("images", "labels"))
    particles = detect(Micrograph(image, rgb=image.ndim == 3).grey())
    assert outline_f1(particles.outlines, trace_labels(labels)[1]) > least
