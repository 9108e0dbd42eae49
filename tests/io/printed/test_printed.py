import csv
import math
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from napari_particlesize.core.calibration import Calibration
from napari_particlesize.core.micrograph import Micrograph
from napari_particlesize.io.printed import blank_annotations, ocr, read_printed, unread_bar
from napari_particlesize.io.read import read
from napari_particlesize.io.scale import resolve
from napari_particlesize.simulate.particles import simulate
from napari_particlesize.simulate.scene import Scene

DRAWING = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "drawn_bars.py"))
FONT = ImageFont.truetype(next(path for path in DRAWING["FONTS"] if path.stem == "DejaVuSans"), 22)
KNOWN = Calibration(2, 2, "metadata")


def figure(*labels):
    """Return 512² with a white bar of 100 px under each (text, x, y)."""
    image = Image.fromarray(DRAWING["specimen"](np.random.default_rng(0), (512, 512), 60))
    for text, x, y in labels:
        ImageDraw.Draw(image).rectangle((x, y, x + 99, y + 5), 255)
        ImageDraw.Draw(image).text((x + 50, y - 8), text, 255, FONT, "ms")
    return image


def look(image, calibration=None):
    pixels = np.asarray(image)
    return read_printed(Micrograph(pixels, pixels.ndim == 3, calibration))


def covered(micrograph):
    mask = np.zeros(micrograph.shape, bool)
    for x0, y0, x1, y1 in micrograph.annotations:
        mask[y0:y1, x0:x1] = True
    return mask


@pytest.fixture
def no_ocr(monkeypatch):
    monkeypatch.setattr(ocr, "_session", lambda task: pytest.fail("The OCR was loaded."))


@pytest.mark.parametrize(
    "convert",
    [
        lambda grey: grey,
        lambda grey: 255 - grey,
        lambda grey: grey.astype(np.uint16) + 1000,
        lambda grey: grey * np.float32(1e-5) - 0.002,
        lambda grey: np.dstack([grey] * 4),
    ],
)
def test_a_labelled_bar_gives_the_scale(convert):
    found = resolve(look(convert(np.asarray(figure(("200 nm", 30, 480))))))
    assert (found.calibration.nm, found.calibration.source) == (pytest.approx(2, 0.005), "scale bar")
    assert (*found.scale_bar.start, *found.scale_bar.end) == pytest.approx(
        (29.5, 482.5, 129.5, 482.5), abs=0.3
    )


@pytest.mark.parametrize("style", DRAWING["STYLES"])
def test_drawn_bars_are_read_and_never_misread(style):
    drawn = [DRAWING["draw_bar"](seed + 10 * len(style), style=style, side=768) for seed in range(5)]
    found = [(each, bar) for each in drawn if (bar := look(each.pixels).scale_bar)]
    assert len(found) >= 4
    for each, bar in found:
        assert bar.length_nm == pytest.approx(each.length_nm), each.description
        assert math.dist(bar.start, bar.end) == pytest.approx(each.length_px, rel=0.02, abs=2), (
            each.description
        )


@pytest.mark.parametrize(
    "text", ["WD 10 mm", "WD = 5 mm", "5 1/nm", "2 nm-1", "15 kV", "9.2mm", "200", "1,000 nm"]
)
def test_other_text_is_no_label(text):
    assert look(figure((text, 60, 480))).scale_bar is None


def test_a_blurred_label_gives_no_guess_but_the_bar_is_offered():
    image = figure(("200 nm", 30, 480))
    image.paste(image.crop((20, 445, 140, 478)).filter(ImageFilter.GaussianBlur(6)), (20, 445))
    found = look(image)
    assert found.scale_bar is None
    assert covered(found)[480:486, 30:130].all()
    assert math.dist(*unread_bar(found)) == pytest.approx(100, abs=0.5)


def test_bars_that_disagree_give_no_scale():
    found = look(figure(("200 nm", 30, 480), ("5 nm", 380, 90)))
    assert found.scale_bar is None
    assert "disagree" in found.notes[0]


def with_inset(image, corner, *, framed):
    """Lay another picture of 190 px over a corner, with a bar of its own; return where it lies."""
    inset = Image.fromarray(DRAWING["specimen"](np.random.default_rng(5), (190, 190), 60 if framed else 110))
    pen = ImageDraw.Draw(inset)
    pen.rectangle((20, 170, 89, 174), 255)
    pen.text((55, 164), "20 nm", 255, FONT, "ms")
    if framed:
        pen.rectangle((0, 0, 189, 189), outline=255, width=2)
    image.paste(inset, corner)
    return np.s_[corner[1] : corner[1] + 190, corner[0] : corner[0] + 190]


@pytest.mark.parametrize("framed", [True, False])
@pytest.mark.parametrize("corner", [(322, 322), (0, 322), (310, 312), (322, 0)])
def test_an_insets_bar_is_not_the_pictures_and_the_inset_is_left_out(corner, framed):
    place = with_inset(image := figure(), corner, framed=framed)
    found = look(image)
    assert found.scale_bar is None
    assert "inset" in found.notes[0]
    assert covered(found)[place].mean() > 0.97
    assert covered(found).sum() < 200**2


def test_the_pictures_own_bar_is_read_beside_an_inset():
    with_inset(image := figure(("200 nm", 30, 480)), (322, 322), framed=True)
    assert resolve(look(image)).calibration.nm == pytest.approx(2, 0.005)


@pytest.mark.parametrize("seed", range(3))
def test_ticks_may_be_two_pixels_from_even(seed):
    pen = ImageDraw.Draw(image := figure())
    pen.rectangle((0, 460, 512, 512), 0)
    astray = np.random.default_rng(seed).uniform(-1.5, 1.5, 11) * (np.arange(11) % 10 > 0)
    for x in np.round(np.linspace(190, 490, 11) + astray):
        pen.rectangle((x, 462, x + 1, 470), 255)
    pen.text((492, 500), "30.0µm", 255, FONT, "rs")
    found = resolve(look(image))
    assert (found.calibration.nm, found.imaged_rows) == (pytest.approx(100, 0.003), 460)


@pytest.mark.parametrize("shift", [0, 0.5])
@pytest.mark.parametrize("radius", [6, 11, 24])
def test_packed_rows_are_no_data_bar(discs, radius, shift):
    pitch = 2 * radius + 2
    rows = enumerate(np.arange(radius, 400, pitch * (1 - shift**2) ** 0.5))
    circles = [(x + n % 2 * shift * pitch, y, radius) for n, y in rows for x in range(0, 400, pitch)]
    assert look(discs(circles, (400, 400)), KNOWN).imaged_rows is None


@pytest.mark.parametrize(
    ("name", "nm", "row"),
    [
        ("cases/inset.png", None, None),
        ("cases/packed-rows.png", None, None),
        ("lab/scale-bars/tm4000-ticks.png", 82.68, 901),
    ],
)
def test_the_shared_cases(shared_data, name, nm, row):
    found = resolve(read_printed(read(shared_data / name)[0]))
    assert (found.calibration and found.calibration.nm, found.imaged_rows) == (
        nm and pytest.approx(nm, 0.003),
        row,
    )


def test_a_bar_cut_by_the_border_gives_no_scale():
    assert look(figure(("200 nm", 420, 480))).scale_bar is None


def test_print_is_covered_tightly():
    image = figure(("200 nm", 30, 480))
    ImageDraw.Draw(image).text((14, 10), "(b)", 255, FONT)
    mask = covered(look(image))
    assert mask[np.asarray(image) == 255].all()
    assert mask.mean() < 0.025


def test_bar_and_caption_are_covered_in_a_calibrated_picture():
    image = figure(("200 nm", 380, 490))
    ImageDraw.Draw(image).text((10, 470), "S3400 15.0kV x40.0k", 255, FONT)
    assert covered(look(image, KNOWN))[np.asarray(image) == 255].mean() > 0.98


@pytest.mark.parametrize("kind", ["rod", "cube", "core-shell"])
@pytest.mark.parametrize("layout", ["isolated", "packed", "overlapping"])
@pytest.mark.parametrize("noise", [0, 0.05])
def test_particles_are_never_taken_for_print(kind, layout, noise):
    scene = Scene(kinds=(kind,), layout=layout, noise=noise, size=14, count=60, cut_by_border=True)
    found = look(simulate(scene, seed=3)[0])
    assert (found.annotations, found.imaged_rows, found.scale_bar) == ((), None, None)


@pytest.mark.parametrize("shape", [(512, 512), (2048, 3000)])
def test_a_calibrated_picture_with_no_ink_needs_no_ocr(no_ocr, shape):
    assert look(DRAWING["specimen"](np.random.default_rng(1), shape, 128), KNOWN).annotations == ()


@given(
    arrays(np.float32, st.tuples(st.integers(1, 9), st.integers(1, 9)), elements=st.floats(width=32)),
    st.integers(1, 30),
)
def test_any_blocks_of_pixels_give_no_scale(blocks, size):
    assert look(np.repeat(np.repeat(blocks, size, 0), 2 * size, 1)).scale_bar is None


def test_a_label_on_its_panel_leaves_no_patch():
    image = np.tile(np.arange(200, dtype=np.float32), (100, 1))
    blank_annotations(blanked := image.copy(), [(10, 10, 70, 70), (30, 30, 50, 50)])
    np.testing.assert_allclose(blanked, image, atol=0.01)


def test_blanking_follows_the_background_and_ignores_a_neighbour():
    ramp = np.add.outer(np.arange(100), np.arange(100)).astype(np.float32)
    image = ramp.copy()
    image[40:60, 20:70] = image[30:40, 30:45] = 999
    blank_annotations(blanked := image.copy(), [(20, 40, 50, 60), (45, 40, 70, 60)])
    np.testing.assert_allclose(blanked[40:], ramp[40:], atol=1)
    assert (blanked[35, 35], image[50, 50]) == (999, 999)


@pytest.mark.parametrize(
    ("name", "row"),
    [
        ("tif_zeiss_1k.tif", 691),
        ("tif_zeiss_512.tif", 350),
        ("tif_tescan_1.TIF", 1152),
        ("tif_fei_8bit.tif", 442),
    ],
)
def test_vendors_data_bars_are_found_from_the_pixels(shared_data, name, row):
    (micrograph,) = read(shared_data / "formats" / name)
    found = read_printed(replace(micrograph, imaged_rows=None))
    assert (found.imaged_rows, found.annotations) == (row, ())


def test_published_figures(shared_data):
    with (shared_data / "emps" / "scalebars.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["status"] != "ambiguous"]
    right = 0
    for row in rows:
        found = resolve(read_printed(read(shared_data / "emps" / "images" / f"{row['id']}.png")[0]))
        if found.calibration:
            assert row["status"] == "bar", row["id"]
            slack = max(0.02, 2 / float(row["bar_px"]))
            assert found.calibration.nm == pytest.approx(float(row["nm_per_px"]), slack), row["id"]
            right += 1
    assert right >= 0.95 * sum(row["status"] == "bar" for row in rows)
