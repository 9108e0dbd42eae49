"""Rods among other shapes: their class's numbers everywhere, and the figure."""

import json
import shutil

import numpy as np
import pandas as pd
import PIL.Image
import pytest

from napari_particlesize.cli.main import main
from napari_particlesize.core.calibration import Calibration
from napari_particlesize.core.micrograph import Micrograph
from napari_particlesize.core.result import Result
from napari_particlesize.io.tiff_out import write_tiff
from napari_particlesize.measure.descriptors import describe
from napari_particlesize.report.overlay import overlay_figure
from napari_particlesize.simulate.particles import simulate
from napari_particlesize.simulate.scene import Scene
from napari_particlesize.workflow.compare import compare
from napari_particlesize.workflow.exports import export_xlsx
from napari_particlesize.workflow.folder import read_samples, saved_recipe

ONE_NM = Calibration(1, 1, "metadata")


def run(*arguments):
    with pytest.raises(SystemExit) as ended:
        main([str(each) for each in arguments])
    return ended.value.code


@pytest.fixture(scope="module")
def rods(tmp_path_factory):
    """The folder that holds `gold`, its results in `out`, and the truth."""
    top, truths = tmp_path_factory.mktemp("rods"), []
    for seed in range(2):
        scene = Scene(shape=(512, 512), count=45, kinds=("rod",) * 8 + ("disc", "cube"), size=14, noise=0.04)
        image, truth = simulate(scene, seed=seed)
        write_tiff(
            top / f"gold/{seed}.tif", (image * 190).clip(0, 255).astype(np.uint8), ONE_NM, labels=False
        )
        truths.append(describe(truth, ONE_NM).assign(rod=truth["kind"] == "rod"))
    assert run("analyze", top / "gold", "--out", top / "out", "--method", "threshold") == 0
    return top, pd.concat(truths)


@pytest.mark.parametrize(
    "options",
    [
        ["--shapes"],
        ["--shapes", "--min-aspect-ratio", "2"],
        ["--shapes", "--keep", "class = rod", "--keep", "length > 20 nm"],
        ["--keep", "aspect_ratio > 2"],
    ],
)
def test_yield_length_and_width_are_right_with_or_without_a_filter(rods, options, tmp_path):
    top, truth = rods
    shutil.copytree(top / "out", out := tmp_path / "out")
    assert run("analyze", top / "gold", "--out", out, "--method", "threshold", *options) == 0
    sample = json.loads((out / "summary.json").read_bytes())["samples"]["gold"]
    found = sample["classes"]["rod"]
    assert found["count"] == truth["rod"].sum()
    assert sample["count"] == (len(truth) if options == ["--shapes"] else found["count"])
    assert found["share"]["value"] == pytest.approx(truth["rod"].mean(), abs=0.02)
    for size in ("length", "width"):
        assert found[size]["mean"]["value"] == pytest.approx(
            truth[f"{size}_nm"][truth["rod"]].mean(), rel=0.03
        )
    for each in (
        found["share"],
        *(found[s][k] for s in ("ecd", "aspect_ratio") for k in ("mean", "sd", "d50")),
    ):
        assert each["low"] <= each["value"] <= each["high"]


def test_a_wrong_condition_is_a_wrong_call(rods, tmp_path):
    for keep in ("lenght > 3", "length >"):
        assert run("analyze", rods[0] / "gold", "--out", tmp_path / "out", "--keep", keep) == 2
    assert not (tmp_path / "out").exists()


def test_the_workbook_and_compare_have_the_classes(rods, tmp_path):
    out, count = rods[0] / "out", rods[1]["rod"].sum()
    recipe = saved_recipe(out)
    export_xlsx(read_samples(out, recipe), recipe.statistics, tmp_path / "all.xlsx")
    sheet = pd.read_excel(tmp_path / "all.xlsx", "Classes").set_index(["Class", "Statistic"])
    assert sheet.loc[("rod", "Particles"), "Value"].item() == count
    pd.DataFrame({"Diameter (nm)": range(20, 40)}).to_csv(tmp_path / "hand.csv", index=False)
    found = compare([out, tmp_path / "hand.csv"])
    tables = {table.key: table.records for table in found.tables}
    assert [tables["classes"][0][key] for key in ("sample", "class", "count")] == ["gold", "rod", count]
    assert {"d10", "d90", "distribution_p"} <= tables["differences"][0].keys()
    assert "length-width" in found.plots


def test_the_figure_has_its_size_labels_and_numbers_in_each_format(rods, tmp_path):
    options = ["--layout", "inset", "--width-mm", "50,8", "--x-label", "Size in $nm$", "--no-outlines"]
    for kind in ("svg", "pdf", "png"):
        assert run("figure", rods[0] / "out", "--out", tmp_path / f"f.{kind}", *options) == 0
    drawn = (tmp_path / "f.svg").read_text("utf-8")
    assert all(text in drawn for text in ("Size in $nm$", f"n = {rods[1]['rod'].sum()}", "±"))
    assert drawn.count(">100 nm<") == 1
    assert (tmp_path / "f.pdf").read_bytes().startswith(b"%PDF")
    with PIL.Image.open(tmp_path / "f.png") as picture:
        assert picture.width == pytest.approx(1200, abs=1)
    for wrong in (["--sample", "silver"], ["--image", "7.tif"], ["--width-mm", "1e6"]):
        assert run("figure", rods[0] / "out", "--out", tmp_path / "g.svg", *wrong) == 2


def test_an_overlay_adds_no_second_scale_bar():
    micrograph = Micrograph(np.zeros((64, 64), np.uint8))
    for annotations, added in (((), 1), (((40, 56, 60, 60),), 0)):
        result = Result("image", (64, 64), calibration=ONE_NM, annotations=annotations)
        assert len(overlay_figure(result, np.empty(0, str), micrograph).axes[0].artists) == added
