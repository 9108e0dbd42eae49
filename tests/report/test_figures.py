import io

import numpy as np
import PIL.Image
import pytest
import shapely

from napari_particlesize.core.calibration import Calibration
from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.micrograph import Micrograph
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.result import Result
from napari_particlesize.core.settings.filters import Filters
from napari_particlesize.core.settings.statistics import StatisticsSettings
from napari_particlesize.measure.measured import measure_image
from napari_particlesize.measure.statistics.moments import Distribution
from napari_particlesize.measure.statistics.population import pool
from napari_particlesize.report import figures
from napari_particlesize.report.overlay import overlay_figure, overlay_png
from napari_particlesize.report.saving import save_figure

PLAIN = StatisticsSettings()
HALF_NM = Calibration(0.5, 0.5, "typed")


def population(count):
    radii = np.random.default_rng(0).lognormal(2, 0.3, count)
    particles = Particles.from_outlines(shapely.buffer(shapely.Point(250, 250), radii))
    result = Result("a.tif", (512, 512), particles=particles, calibration=HALF_NM, detection_limit_px=5)
    return pool([measure_image(result, Filters())], PLAIN)


def test_the_histogram_holds_every_particle_and_names_its_unit():
    axes = figures.new_axes()
    edges = figures.histogram(axes, population(200), StatisticsSettings(bin_width=0.5))
    assert np.diff(edges) == pytest.approx(0.5)
    assert axes.patches[0].get_data().values.sum() == pytest.approx(200)
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("Equivalent diameter (nm)", "Count")
    assert [t.get_text() for t in axes.get_legend().get_texts()] == [
        "Log-normal fit",
        "Detection limit, 2.5 nm",
    ]


@pytest.mark.parametrize("count", [0, 1, 60])
def test_every_plot_draws_any_count(count):
    found, settings = population(count), StatisticsSettings(log_axis=True, weighting="volume")
    plots = [(draw, (settings,)) for draw in (figures.histogram, figures.cumulative, figures.convergence)]
    for draw, arguments in [*plots, (figures.scatter, ("length", "width"))]:
        axes = figures.new_axes()
        draw(axes, found, *arguments)
        axes.figure.draw_without_rendering()
        assert any(text.get_text() == "No particles" for text in axes.texts) == (count == 0)


def test_figures_save_at_journal_size_with_names_as_text(tmp_path):
    axes = figures.new_axes()
    figures.compare_histograms(axes, {r"_$\oops$": Distribution.of([1.0, 2.0])}, "ecd_nm", PLAIN)
    for kind in ("svg", "PDF", "png"):
        save_figure(axes, tmp_path / f"figure.{kind}")
    assert r"_$\oops$" in (tmp_path / "figure.svg").read_text(encoding="utf-8")
    assert b"Type3" not in (tmp_path / "figure.PDF").read_bytes()
    with PIL.Image.open(tmp_path / "figure.png") as picture:
        assert picture.width == pytest.approx(85 / 25.4 * 600, abs=1)
    with pytest.raises(ParticleSizeError, match=r"figure\.doc"):
        save_figure(axes, tmp_path / "figure.doc")


def test_the_overlay_has_outlines_in_place_and_a_true_scale_bar(tmp_path):
    boxes = [shapely.box(100, 50, 200, 150), shapely.box(300, 50, 400, 150), shapely.box(500, 50, 600, 150)]
    result = Result(
        "a.tif",
        (600, 900),
        particles=Particles.from_outlines(boxes, rejected=[False, False, True]),
        calibration=HALF_NM,
    )
    arguments = (result, np.array(["ok", "border", "rejected"]), Micrograph(np.zeros((600, 900), np.uint8)))
    pixels = np.asarray(PIL.Image.open(io.BytesIO(overlay_png(*arguments))))
    assert pixels.shape == (600, 900, 3)
    counted, excluded, rejected = pixels[100, [100, 300, 500]].astype(int)
    assert (counted.argmin(), excluded.argmin(), np.ptp(rejected)) == (0, 2, 0)
    assert (pixels[500:].min(axis=2) > 200).sum(axis=1).max() == pytest.approx(100 / 0.5, abs=1)
    save_figure(overlay_figure(*arguments), tmp_path / "overlay.svg")
    assert ">100 nm<" in (tmp_path / "overlay.svg").read_text(encoding="utf-8")


def test_the_overlay_of_a_stack_shows_frames_from_the_first_to_the_last():
    particles = Particles.from_outlines([shapely.box(200, 200, 300, 300)], frame=9)
    result = Result("a.tif", (512, 512), frames=10, analysed_frames=tuple(range(10)), particles=particles)
    pixels = np.asarray(PIL.Image.open(io.BytesIO(overlay_png(result, np.array(["ok"]), None))))
    rows, columns = np.nonzero(np.ptp(pixels, axis=2) > 100)
    assert min(rows.min(), columns.min()) == pytest.approx(len(pixels) - 512 + 200, abs=2)


def test_an_agglomerate_whose_primaries_have_no_outline_shows_their_status():
    outlines = [shapely.Polygon()] * 2 + [shapely.box(100, 50, 200, 150), shapely.box(300, 50, 400, 150)]
    rows = Particles.from_outlines(outlines, role=["particle"] * 2 + ["agglomerate"] * 2, parent=[3, 4, 0, 0])
    encoded = overlay_png(
        Result("a.tif", (600, 900), particles=rows), np.array(["ok", "too_many_primaries"]), None
    )
    assert np.asarray(PIL.Image.open(io.BytesIO(encoded)))[100, [100, 300]].argmin(axis=1).tolist() == [0, 2]


@pytest.mark.parametrize("radii", [[2, 4, *[12] * 20], [*[2] * 20, 12]])
@pytest.mark.parametrize("log", [False, True])
def test_the_percentiles_labels_stay_on_the_figure(radii, log):
    particles = Particles.from_outlines(shapely.buffer(shapely.Point(250, 250), radii))
    result = Result("a.tif", (512, 512), particles=particles, calibration=HALF_NM)
    axes = figures.new_axes()
    figures.cumulative(
        axes, pool([measure_image(result, Filters())], PLAIN), StatisticsSettings(log_axis=log)
    )
    axes.figure.draw_without_rendering()
    assert len(axes.texts) == 3
    for box in (text.get_window_extent() for text in axes.texts):
        assert axes.bbox.x0 <= box.x0 < box.x1 <= axes.bbox.x1
