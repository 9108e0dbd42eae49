"""Three whole jobs, each from a dropped folder, in a real window."""

import json

import numpy as np
import pandas as pd
import pytest
from qtpy.QtCore import Qt

from napari_particlesize.core.calibration import Calibration
from napari_particlesize.io.tiff_out import write_tiff
from napari_particlesize.measure.descriptors import describe
from napari_particlesize.simulate.particles import simulate
from napari_particlesize.simulate.scene import Scene
from napari_particlesize.widgets.docks.batch import review
from napari_particlesize.widgets.docks.results import figure

ONE_NM = Calibration(1, 1, "metadata")


@pytest.fixture
def reports(monkeypatch):
    """The reports that would have opened in a browser."""
    opened = []
    monkeypatch.setattr(
        review, "open_report", lambda at: opened.append((at / "report.html").read_text("utf-8"))
    )
    return opened


def spheres(folder, discs):
    """Three images of nine discs of 20 to 26 nm. The second also holds a lump of 60 nm."""
    for number in range(3):
        rng = np.random.default_rng(number)
        circles = np.c_[
            np.indices((3, 3)).reshape(2, -1).T * 60 + rng.uniform(25, 50, (9, 2)), rng.uniform(10, 13, 9)
        ]
        pixels = discs([*circles, *[(230, 100, 30)] * (number == 1)], (200, 280), seed=number)
        write_tiff(folder / f"{number}.tif", pixels, ONE_NM, labels=False)
    return folder


def analyse(user, folder):
    user.workspace.settings.update(method="threshold")
    user.drop(folder)
    user.press("Analyse the folder")
    user.settle()
    return user.docks["Batch"], folder.with_name(f"{folder.name} results")


def test_spheres_go_from_a_dropped_folder_to_a_report(user, discs, tmp_path, reports):
    batch, out = analyse(user, spheres(tmp_path / "gold", discs))
    assert [session.folder for session in user.workspace.sessions] == [out]
    user.press("Report", batch)
    user.settle()
    opening = reports[0].partition("<h1>")[2].partition("<table")[0]
    assert "gold: the equivalent diameter is" in opening
    assert opening.index("n = 28 in 3 images") < opening.index("<img") < opening.index("What needs attention")

    # The lump lies in an image that is not open, and is the oddest of the sample.
    results, gallery, summary = user.results, user.results.gallery, lambda: user.workspace.measuring.summary
    batch.review_panel.show_image("0.tif")
    results.tabs.setCurrentIndex(2)
    user.settle()
    assert (len(gallery.rows), gallery.rows["image"].iloc[0]) == (28, "1.tif")
    user.click_cell(gallery, 0)
    user.qtbot.keyClick(gallery, Qt.Key.Key_Delete)
    user.settle()
    assert (summary().count, summary().excluded) == (27, {"rejected": 1})
    user.undo()
    user.settle()
    assert summary().count == 28

    results.tabs.setCurrentIndex(3)
    user.qtbot.waitUntil(lambda: results.filters.view.value is not None, timeout=30_000)
    user.settle()
    user.drag_on(plot := results.filters.view, [plot.position_of(x, 1) for x in (15, 30, 40)])
    user.settle()
    assert (summary().count, summary().excluded) == (27, {"too_large": 1})
    user.type(results.filters.entry, "mean_intensity > 250")
    user.settle()
    user.session.select([1])
    user.press("Count this one")
    user.press("Report", batch)
    user.settle()
    assert "n = 1 in 3 images" in reports[1]
    assert "mean_intensity &gt; 250" in reports[1]


def test_rods_go_to_a_class_table_and_a_figure(user, tmp_path, reports, monkeypatch):
    truths = []
    for seed in range(2):
        scene = Scene(shape=(448, 448), count=36, kinds=("rod",) * 5 + ("disc",), size=14, noise=0.04)
        image, truth = simulate(scene, seed=seed)
        write_tiff(
            tmp_path / f"rods/{seed}.tif", (image * 190).clip(0, 255).astype(np.uint8), ONE_NM, labels=False
        )
        truths.append(describe(truth, ONE_NM).assign(rod=truth["kind"] == "rod"))
    truth = pd.concat(truths)
    batch, out = analyse(user, tmp_path / "rods")
    assert user.results.plots.kind.currentText() == "Rod sizes"
    assert user.results.statistics.toPlainText().index(
        "Length"
    ) < user.results.statistics.toPlainText().index("Mean")

    user.choose(user.results.classes.box, "Only rod")
    assert user.workspace.measuring.summary.count == truth["rod"].sum()
    user.press("Report", batch)
    user.settle()
    rods = json.loads((out / "summary.json").read_bytes())["samples"]["rods"]["classes"]["rod"]
    assert rods["share"]["value"] == pytest.approx(truth["rod"].mean(), abs=0.02)
    for size in ("length", "width"):
        assert rods[size]["mean"]["value"] == pytest.approx(
            truth[f"{size}_nm"][truth["rod"]].mean(), rel=0.03
        )
    assert 'class="classes"' in reports[0]

    monkeypatch.setattr(figure, "ask_new_file", lambda *_: tmp_path / "figure.svg")
    user.press("Figure")
    user.type(user.results.figure.form.controls["title"].native, "Batch 7")
    user.press("Write the figure…")
    user.settle()
    drawn = (tmp_path / "figure.svg").read_text("utf-8")
    assert all(text in drawn for text in ("Batch 7", f"n = {rods['count']}", "±", ">100 nm<"))


def test_a_review_is_kept_in_the_folder(new_user, discs, tmp_path, reports):
    user = new_user()
    batch, out = analyse(user, spheres(tmp_path / "gold", discs))
    first, second, third = batch.review_panel.review.items
    assert user.session.result.name == first
    user.session.select([1])
    user.press("Leave this out")
    user.press("Next")
    user.settle()
    assert user.session.result.name == second
    user.click_cell(batch.review_panel.images, 2, 2)
    assert batch.review_panel.progress.text() == "1 of 2 reviewed, 1 left out"
    assert user.workspace.measuring.summary.images == 2

    later = new_user()
    later.drop(out)
    panel = later.docks["Batch"].review_panel
    assert panel.progress.text() == "1 of 2 reviewed, 1 left out"
    if later.session.result.name != second:
        later.press("Next")
        later.settle()
    for _ in range(2):  # The last one does not wrap round.
        assert later.session.result.name == second
        later.press("Next")
        later.settle()
    assert panel.progress.text() == "2 of 2 reviewed, 1 left out"
    later.press("Report", later.docks["Batch"])
    later.settle()
    table = pd.read_csv(out / "particles.csv")
    assert set(table["image"][table["status"] == "image_left_out"]) == {third}
    assert list(table["image"][table["status"] == "left_out"]) == [first]
    assert f"Left out by the user: {third}" in reports[0]
