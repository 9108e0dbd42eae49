import json

import numpy as np
import pytest
import shapely

from napari_particlesize.core.calibration import Calibration
from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.recipe import Recipe, write_recipe
from napari_particlesize.core.result import Result
from napari_particlesize.workflow.compare import TableOptions, compare, write_comparison
from napari_particlesize.workflow.fibers import run_fibers
from napari_particlesize.workflow.folder import image_folder, write_summary
from napari_particlesize.workflow.store import write_result

SIZES = np.random.default_rng(0).lognormal(np.log(20), 0.1, (3, 60))


def folder(path, sizes, *, nm=0.5, source=None, **settings):
    """Write a result folder whose images have discs of these diameters in pixels."""
    for number, diameters in enumerate(sizes):
        centres = shapely.points(50 + 50 * np.c_[np.divmod(np.arange(len(diameters)), 10)])
        result = Result(
            f"im{number}.tif",
            (600, 600),
            particles=Particles.from_outlines(shapely.buffer(centres, diameters / 2, quad_segs=64)),
            calibration=nm and Calibration(nm, nm, "typed"),
            checksum=f"{source or path.name}{number}",
            detection_limit_px=4,
        )
        write_result(result, image_folder(path, result.name))
    write_recipe(Recipe(**settings), path / "recipe.toml")
    return path


def records(comparison, key):
    return next(table.records for table in comparison.tables if table.key == key)


def test_samples_differ_with_an_interval_and_a_warning_about_their_settings(tmp_path):
    first = folder(tmp_path / "fresh", SIZES)
    second = folder(tmp_path / "aged", SIZES, nm=0.6, filters={"smallest": "2 nm"})
    found = compare([first, second])
    mean = records(found, "differences")[0]["mean"]
    assert mean["value"] == pytest.approx(0.1 * SIZES.mean(), rel=0.01)
    assert 0 < mean["low"] < mean["value"] < mean["high"]
    assert found.notes[-2] == "Filters of fresh: none."
    assert found.notes[:-2] == [
        "The recipes differ in filters.smallest: unset in fresh, 2 nm in aged.",
        "The detection limits differ: 2 nm in fresh, 2.4 nm in aged. Compare only sizes above the largest.",
    ]
    assert "aged − fresh" in write_comparison(found, tmp_path / "out").read_text("utf-8")
    assert json.loads((tmp_path / "out/comparison.json").read_text("utf-8"))["samples"][1]["count"] == 180


def test_two_runs_on_the_same_images_are_compared_particle_by_particle(tmp_path):
    old, same = (folder(tmp_path / name, SIZES, source="x") for name in ("old", "same"))
    found = compare([old, same, folder(tmp_path / "new", 1.01 * SIZES[:, :58], source="x")])
    assert "same particles and sizes" in found.notes[0]
    moved = records(found, "same_images")[-1]
    assert (moved["matched"], moved["lost"], moved["median_change_percent"]) == pytest.approx((58, 2, 1))
    assert np.isnan(records(found, "differences")[1]["mean"]["low"])


def test_pixels_are_not_compared_with_nanometres(tmp_path):
    with pytest.raises(ParticleSizeError, match="a is in nm but b is in px"):
        compare([folder(tmp_path / "a", SIZES), folder(tmp_path / "b", SIZES, nm=None)])


def test_analysts_are_joined_by_their_median_and_images_by_count(tmp_path):
    result, tables = folder(tmp_path / "run", [SIZES[0], SIZES[1, :20], SIZES[2]]), []
    for name, factor in (("ann", 0.9), ("bob", 1), ("cy", 1.3)):
        rows = [f"IM0.tif:7,{d * factor / 1.02}" for d in SIZES[0]] + [
            f"im1,{d * factor / 1.1}" for d in SIZES[1, :20]
        ]
        tables.append(tmp_path / f"{name}.csv")
        tables[-1].write_text("\n".join(["Label,Length", *rows, "other.tif,5"]))
    found = compare([result], manual=tables, options=TableOptions(unit="px"))
    rows = records(found, "agreement")
    assert [row["quantile_mape"] for row in rows] == pytest.approx([2, 10, 4], abs=0.02)
    assert (rows[0]["analysts"], rows[2]["count_error"]) == (3, 0)
    assert any("no such image: other.tif" in note for note in found.notes)
    (tmp_path / "comparison.html").write_text("mine")
    with pytest.raises(ParticleSizeError, match=r"your own comparison\.html"):
        write_comparison(found, tmp_path)
    write_comparison(found, tmp_path / "out")
    write_comparison(found, tmp_path / "out")
    assert (tmp_path / "out/comparison-bland-altman.pdf").exists()


@pytest.mark.parametrize(
    ("name", "image", "count"), [("Results of im1", "im1.tif", 60), ("im12", "All images together", 180)]
)
def test_a_table_that_names_no_image_is_matched_by_its_own_name_or_pooled(tmp_path, name, image, count):
    (table := tmp_path / f"{name}.csv").write_text("d (nm)\n" + "\n".join(map(str, SIZES[1] / 2)))
    (row,) = records(compare([folder(tmp_path / "run", SIZES)], manual=[table]), "agreement")
    assert (row["image"], row["count"]) == (image, count)


@pytest.mark.parametrize(
    "settings",
    [
        {"size": "area"},
        {"size": "Feret max", "weighting": "volume"},
        {"size": "ECD_nm", "weighting": "volume", "solid": "cylinder"},
        {"size": "aspect_ratio", "weighting": "area"},
    ],
)
def test_a_folder_equals_its_own_table(tmp_path, settings):
    rods = [shapely.box(20, 20 + 30 * n, 40 + 9 * n, 28 + 30 * n + n % 3 * 4) for n in range(12)]
    scale = Calibration(0.5, 0.5, "typed")
    result = Result("rods.tif", (400, 200), particles=Particles.from_outlines(rods), calibration=scale)
    write_result(result, image_folder(run := tmp_path / "run", result.name))
    write_summary(run, Recipe())
    found = compare([run / "particles.csv", run], settings=Recipe(statistics=settings).statistics)
    table, own = (sample["mean"]["value"] for sample in records(found, "samples"))
    assert table == pytest.approx(own)
    assert max(map(len, found.tables[1].rows[0][1:])) < 40


def test_manual_areas_in_pixels_are_held_against_areas(tmp_path):
    run = folder(tmp_path / "run", SIZES[:1])
    (manual := tmp_path / "ann.csv").write_text(
        "Area (px)\n" + "\n".join(map(str, np.pi / 4 * SIZES[0] ** 2))
    )
    found = compare([run], manual=[manual], settings=Recipe(statistics={"size": "area"}).statistics)
    assert records(found, "agreement")[0]["quantile_mape"] < 0.1


def test_fibres_are_held_against_lengths_in_a_table(tmp_path):
    (export := tmp_path / "export.csv").write_text("Length (mm),Width (µm)\n0.5,20\n1.5,30\n", "utf-8")
    run_fibers([export], run := tmp_path / "run")
    assert [each["mean"]["value"] for each in records(compare([run, export]), "samples")] == [1000, 1000]
    assert records(compare([run], manual=[export]), "agreement")[0]["quantile_mape"] == pytest.approx(0)
