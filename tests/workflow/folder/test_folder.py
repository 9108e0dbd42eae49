import json
import re
import zipfile
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest
import shapely
import tifffile

from napari_particlesize import api
from napari_particlesize.core.micrograph import Micrograph
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.workflow.analysis import empty_result, open_image
from napari_particlesize.workflow.exports import export_zip
from napari_particlesize.workflow.folder import (
    image_folder,
    read_samples,
    review_order,
    save_image,
    write_summary,
)
from napari_particlesize.workflow.store import read_result

RECIPE = Recipe(method="threshold", pixel_size="0.5 nm")


@pytest.fixture
def save(tmp_path, discs):
    """Return a function that writes an image of discs, and saves their true outlines in `out`."""

    def saved(name, radii=(10, 20), recipe=RECIPE, **facts):
        circles = [(40 + 50 * place, 50, radius) for place, radius in enumerate(radii)]
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        tifffile.imwrite(tmp_path / name, discs(circles, (100, 200)))
        micrograph = open_image(tmp_path / name, recipe)
        particles = Particles.from_outlines(
            shapely.Point(x, y).buffer(r, quad_segs=32) for x, y, r in circles
        )
        result = replace(empty_result(micrograph, recipe), particles=particles, analysed_frames=(0,), **facts)
        return save_image(tmp_path / "out", result, micrograph, recipe)

    return saved


def test_the_folder_has_the_files_and_columns_of_the_contract(tmp_path, save):
    save("gold/a.tif")
    save("gold/bare.tif", [15], Recipe())
    save("gold/blank.tif", [])
    out = tmp_path / "out"
    write_summary(out, RECIPE)
    files = {file.relative_to(out).as_posix() for file in out.rglob("*") if file.is_file()}
    assert files == {"particles.csv", "summary.json", "recipe.toml", "report.html"} | {
        f"images/{image}.tif/{file}"
        for image in ("a", "bare", "blank")
        for file in ("labels.tif", "outlines.geojson", "overlay.png")
    }
    assert (
        (out / "particles.csv")
        .read_bytes()
        .startswith(b"\xef\xbb\xbfsample,image,frame,id,status,x_px,y_px,ecd_px,ecd_nm,")
    )
    table = pd.read_csv(out / "particles.csv")
    assert table["ecd_nm"].tolist() == pytest.approx([10, 20, np.nan], rel=1e-3, nan_ok=True)
    summary = json.loads((out / "summary.json").read_text("utf-8"), parse_constant=pytest.fail)
    mean = np.average(table["ecd_nm"][:2], weights=table["weight"][:2])
    assert summary["format"] == 1
    assert summary["samples"]["gold"]["statistics"]["mean"]["value"] == pytest.approx(mean)
    assert (
        summary["images"]["blank.tif"]["count"],
        summary["images"]["blank.tif"]["statistics"]["mean"],
    ) == (0, None)


def test_another_image_of_the_same_name_is_never_overwritten(tmp_path, save):
    names = [save("one/a.tif"), save("two/A.tif", [5]), save("two/A.tif", [6]), save("one/a.tif")]
    assert names == ["a.tif", "A (2).tif", "A (2).tif", "a.tif"]
    assert [(s.name, s.summary.count) for s in read_samples(tmp_path / "out", RECIPE)] == [
        ("one", 2),
        ("two", 1),
    ]


def test_layers_with_no_file_are_told_apart_by_their_pixels_and_stay_inside(tmp_path):
    layers = [Micrograph(np.full((20, 20), level)) for level in (1, 2, 1)]
    names = [save_image(tmp_path, empty_result(m, RECIPE, name="../x: y"), m, RECIPE) for m in layers]
    assert names == ["_x_ y", "_x_ y (2)", "_x_ y"]


def test_a_new_filter_reaches_the_table_and_the_overlay(tmp_path, save):
    out = tmp_path / "out"
    overlay = image_folder(out, save("a.tif")) / "overlay.png"
    before = overlay.read_bytes()
    write_summary(out, Recipe(filters={"smallest": "15 nm"}))
    assert pd.read_csv(out / "particles.csv")["status"].tolist() == ["too_small", "ok"]
    assert overlay.read_bytes() != before
    write_summary(out, RECIPE)
    assert overlay.read_bytes() == before


def test_an_image_that_cannot_be_summarised_is_kept_and_reported(tmp_path, save):
    out, recipe = tmp_path / "out", Recipe(filters={"smallest": "2 nm"})
    save("good.tif")
    save("bare.tif", [7], recipe)
    (image_folder(out, save("bad.tif", [8])) / "outlines.geojson").write_text("{")
    written = write_summary(out, recipe)
    assert [problem.split(":")[0] for problem in written.problems] == ["bad.tif", "bare.tif"]
    assert written.samples[0].summary.count == 2
    assert "Failed: bad.tif" in (out / "report.html").read_text("utf-8")
    assert len(read_result(image_folder(out, "bare.tif")).particles) == 1


def test_another_methods_table_does_not_outlive_its_results(tmp_path, save):
    save("a.tif")
    (tmp_path / "out/agglomerates.csv").write_text("sample,image,frame,id", "utf-8-sig")
    write_summary(tmp_path / "out", RECIPE)
    assert not (tmp_path / "out/agglomerates.csv").exists()


def test_a_core_is_kept_but_not_counted(tmp_path):
    outlines = [shapely.Point(50, 50).buffer(radius) for radius in (10, 30)]
    particles = Particles.from_outlines(outlines, role=["core", "particle"], parent=[2, 0])
    micrograph = Micrograph(np.zeros((100, 100)))
    save_image(tmp_path, replace(empty_result(micrograph, RECIPE), particles=particles), micrograph, RECIPE)
    assert write_summary(tmp_path, RECIPE).samples[0].summary.row("mean").value == "60.0 px"


def test_review_starts_with_the_doubtful_and_ends_with_the_corrected(tmp_path, save):
    save("a.tif", [], corrected=True)
    save("b.tif")
    save("c.tif", [9], Recipe())
    items = review_order(read_samples(tmp_path / "out", RECIPE))
    assert [(i.name, i.reasons) for i in items] == [
        ("c.tif", ("no pixel size",)),
        ("b.tif", ()),
        ("a.tif", ("no particles",)),
    ]


def test_a_name_like_a_formula_stays_text_everywhere(tmp_path, save):
    out, name = tmp_path / "out", "=1+1 <b>.tif"
    try:
        (tmp_path / name).touch()
    except OSError:
        pytest.skip("This file system forbids < in names.")
    save(name, sample="<i>&")
    write_summary(out, RECIPE)
    page = (out / "report.html").read_text("utf-8")
    assert "=1+1 &lt;b&gt;.tif" in page
    assert not re.search("<b>|<i>|<script", page)
    assert all(address.startswith(("data:", "#")) for address in re.findall('(?:src|href)="([^"]*)', page))
    assert read_result(image_folder(out, name)).checksum in page
    assert set(pd.read_csv(out / "particles.csv")["image"]) == {f"'{name}"}
    export_zip(out, tmp_path / "all.zip")
    with zipfile.ZipFile(tmp_path / "all.zip") as archive:
        assert {"report.html", "figures/_i__-histogram.pdf", f"images/{name}/rois.zip"} < set(
            archive.namelist()
        )
        book = openpyxl.load_workbook(archive.open("particles.xlsx"))
    for sheet in ("Particles", "Images"):
        assert (book[sheet]["B2"].value, book[sheet]["B2"].data_type) == (name, "s")


def test_images_saved_from_folders_of_the_same_name_are_not_pooled(tmp_path, save):
    for number, name in enumerate(["mon/TEM/a.tif", "tue/TEM/a.tif", "tue/TEM/b.tif"]):
        save(name, [10 + number])
    samples = read_samples(tmp_path / "out", RECIPE)
    assert {sample.name: sample.summary.count for sample in samples} == {"TEM": 1, "tue/TEM": 2}


def test_a_script_saves_the_method_that_it_used(tmp_path, discs):
    api.save(api.analyze(discs([(40, 50, 12)], (100, 200)), RECIPE), tmp_path)
    assert api.read_recipe(tmp_path / "recipe.toml").method == "threshold"


def test_an_offset_that_would_swallow_the_picture_is_refused(discs):
    image = discs([(40, 50, 12)], (100, 200)).astype(np.float64)
    with pytest.raises(api.ParticleSizeError, match="subtract that offset"):
        api.analyze(image + 2.0**40, RECIPE)
    assert not len(api.analyze(0 * image + 2.0**40, RECIPE).particles)
