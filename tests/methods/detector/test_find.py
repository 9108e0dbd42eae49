from dataclasses import replace

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from scipy import ndimage

from napari_particlesize.core.errors import Cancelled
from napari_particlesize.core.raster import draw_labels
from napari_particlesize.core.result import pixel_box
from napari_particlesize.core.settings.detector import DetectorSettings
from napari_particlesize.measure.descriptors import diameters
from napari_particlesize.measure.scores import match_outlines, outline_f1, size_bias
from napari_particlesize.methods.detector import scan
from napari_particlesize.methods.detector.detection import detect
from napari_particlesize.simulate.particles import Scene, simulate

DEFAULT = DetectorSettings()
SMALL = Scene(shape=(256, 256), count=16, size=24)


def discs(shape, circles, *, noise=0.05):
    outlines = np.array([shapely.Point(x, y).buffer(size / 2) for x, y, size in circles])
    mask = draw_labels(outlines, np.ones(len(outlines)), shape) > 0
    image = 1 - 0.5 * ndimage.gaussian_filter(mask.astype(np.float32), 0.8)
    return image + np.float32(noise / 2) * np.random.default_rng(0).standard_normal(
        shape, np.float32
    ), outlines


@pytest.mark.parametrize(
    "changes",
    [
        {"kinds": ("sphere",)},
        {"kinds": ("sphere",), "mode": "dark-field", "layout": "touching"},
        {"kinds": ("sphere",), "mode": "sem", "rim": 0.6, "shading": 0.3, "layout": "packed", "count": 50},
        {"kinds": ("rod",), "size": 12, "aspect": 4},
        {"kinds": ("cube", "triangle", "hexagon"), "layout": "touching"},
        {"kinds": ("core-shell",), "size": 40, "count": 8},
        {"kinds": ("twinned",), "size": 40, "count": 8},
        {"size": 6, "count": 40},
    ],
    ids=str,
)
def test_finds_each_particle_once(changes):
    image, truth = simulate(replace(SMALL, **changes), seed=7)
    found = detect(image, DEFAULT)
    assert outline_f1(found.outlines, truth.outlines) >= 0.96
    assert ((found["confidence"] >= DEFAULT.min_confidence) & (found["confidence"] <= 1)).all()


def test_outlines_lie_at_half_contrast_before_any_refinement():
    image, truth = simulate(replace(SMALL, size=30), seed=1)
    assert abs(size_bias(detect(image, DEFAULT).outlines, truth.outlines)) < 0.02


def test_sizes_from_five_pixels_to_half_the_frame_in_one_image():
    circles = [
        (160, 160, 250),
        (400, 100, 80),
        (400, 300, 30),
        *((40 + 45 * n, 440, 5 + n) for n in range(10)),
    ]
    image, truth = discs((512, 512), circles)
    assert outline_f1(detect(image, DEFAULT).outlines, truth) == 1


def test_bit_depth_hot_pixel_and_polarity_change_nothing():
    image, truth = simulate(SMALL, seed=2)
    unit = (image - image.min()) / np.ptp(image)
    narrow = np.round(1000 + 400 * unit)
    narrow[3, 5] = 65535
    for copy in (np.round(255 * unit), narrow, 0.005 * unit - 0.002, 1 - unit):
        before = copy.copy()
        found = detect(copy, DEFAULT).outlines
        assert len(found) == len(truth)
        assert np.sort(diameters(found)) == pytest.approx(
            np.sort(diameters(detect(image, DEFAULT).outlines)), rel=0.02
        )
        assert np.array_equal(copy, before)


@pytest.mark.parametrize("supported", [False, True])
@pytest.mark.parametrize("changes", [{"noise": 0}, {}, {"uneven": 0.5}, {"dose": 3}], ids=str)
def test_a_blank_frame_has_no_particles(changes, supported):
    image, _ = simulate(replace(SMALL, count=0, **changes), seed=3)
    assert len(detect(image, DEFAULT, supported=supported)) == 0


@pytest.mark.parametrize("noise", [0.01, 0.1, 0.3])
def test_a_vignetted_beam_is_no_particle_and_a_sphere_as_large_is(noise):
    squared = ((np.indices((400, 400)) / 200 - 1) ** 2).sum(axis=0)
    grain = np.random.default_rng(0).normal(0, noise, squared.shape)
    assert len(detect((grain - squared).astype(np.float32), DEFAULT)) == 0
    sphere = np.sqrt((1 - 2 * squared).clip(0))
    assert len(detect((grain - 2 * sphere).astype(np.float32), DEFAULT)) == 1


def test_lettering_and_a_scale_bar_are_not_particles():
    image, truth = discs((384, 384), [(80 + 70 * (n % 4), 110 + 70 * (n // 4), 36) for n in range(8)])
    picture = Image.fromarray(image)
    draw = ImageDraw.Draw(picture)
    draw.text((12, 8), "(b)", 0.0, font_size=30)
    draw.text((24, 325), "200 nm", 0.0, font_size=24)
    draw.rectangle((20, 358, 120, 365), 0.0)
    assert outline_f1(detect(np.array(picture), DEFAULT).outlines, truth) == 1


def test_tiles_leave_no_seam(monkeypatch):
    image, truth = simulate(Scene(count=120, size=14, kinds=("disc", "rod")), seed=4)
    whole = detect(image, DEFAULT).outlines
    monkeypatch.setattr(scan, "TILE_PX", 96)
    tiled = detect(image, DEFAULT).outlines
    assert len(match_outlines(tiled, whole, min_iou=0.85)[0]) == len(tiled) == len(whole) == len(truth)


def test_a_few_small_particles_in_a_large_frame_are_found():
    circles = [(128, 256, 6), (700, 639.5, 7), (1100, 90, 8), (500, 900, 6), (300, 500, 60), (900, 800, 70)]
    image, truth = discs((1100, 1200), circles)
    assert outline_f1(detect(image, DEFAULT).outlines, truth) == 1


def test_particles_appear_on_the_way_and_the_result_is_the_same():
    image, truth = simulate(SMALL, seed=5)
    fractions, early = [], []

    def progress(fraction, message="", found=None):
        fractions.append(fraction)
        early.extend(found.outlines if found else ())

    found = detect(image, DEFAULT, progress=progress)
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1
    assert outline_f1(np.array(early), truth.outlines) > 0.9
    assert found.table.equals(detect(image, DEFAULT).table)


def test_cancelling_stops_the_work():
    def progress(fraction, message="", found=None):
        if fraction > 0.1:
            raise Cancelled

    with pytest.raises(Cancelled):
        detect(simulate(SMALL)[0], DEFAULT, progress=progress)


@settings(max_examples=15)
@given(rows=st.integers(1, 140), columns=st.integers(1, 140), seed=st.integers(0, 99))
def test_any_shape_gives_valid_outlines_within_the_frame(rows, columns, seed):
    scene = Scene(shape=(140, 140), count=25, size=16, layout="overlapping", cut_by_border=True)
    found = detect(simulate(scene, seed=seed)[0][:rows, :columns], DEFAULT).outlines
    assert shapely.is_valid(found).all()
    assert (shapely.area(found) > 0).all()
    assert shapely.covers(pixel_box((0, 0, columns, rows)), found).all()
