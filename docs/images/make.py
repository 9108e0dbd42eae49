"""Make this folder's pictures: the real window, at work on the simulated samples.

Usage: python docs/images/make.py [NAME ...]   (on a Linux server, put `xvfb-run -a` in front)
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from napari._qt.dialogs.qt_notification import NapariQtNotification
from napari._qt.utils import QImg2array
from PIL import Image
from qtpy.QtCore import QEventLoop, QTimer

from napari_particlesize import api
from napari_particlesize.core.calibration import Calibration
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.io.tiff_out import write_tiff
from napari_particlesize.simulate.particles import Scene, simulate
from napari_particlesize.widgets.launch import PLUGIN, new_window
from napari_particlesize.widgets.parts.background import Jobs
from napari_particlesize.widgets.window.placing import MORE_DOCKS, show_dock

HERE = Path(__file__).resolve().parent
WIDTH, HEIGHT = 1300, 800


def settle():
    for pause in (300, 300):
        while True:
            loop = QEventLoop()
            QTimer.singleShot(pause, loop.quit)
            loop.exec()
            if not any(jobs.busy for jobs in window.findChildren(Jobs)):
                break


def start(sample=None):
    for name in MORE_DOCKS.keys() & viewer.window.dock_widgets.keys():
        viewer.window.remove_dock_widget(viewer.window.dock_widgets[name])
    viewer.layers.clear()
    workspace.settings.replace(Recipe())
    workspace.measuring.set_colour("status")
    results.tabs.setCurrentIndex(0)
    if sample:
        viewer.open_sample(PLUGIN, sample)
    settle()


def press(name, text):
    dock = show_dock(viewer, name)
    dock.buttons[text].click()
    settle()
    if dock.status.shows_fault:
        sys.exit(dock.status.label.text())
    return dock


def plot(kind):
    results.plots.kind.setCurrentText(kind)
    results.plots.kind.activated.emit(results.plots.kind.currentIndex())


def zoom(times):
    viewer.scene.camera.zoom *= times
    settle()


def shoot(name, part="left", size=0.8):
    """Save the `whole` window, or the image with the docks on its `left` or `right`."""
    canvas = viewer.window._qt_viewer.geometry().translated(viewer.window._qt_viewer.parentWidget().pos())
    for notice in window.findChildren(NapariQtNotification):
        notice.hide()
    edges = {
        "whole": (0, window.width()),
        "left": (0, canvas.right()),
        "right": (canvas.left(), window.width()),
    }
    pixels = QImg2array(window.grab().toImage())[..., :3]
    picture = Image.fromarray(pixels[canvas.top() : canvas.bottom(), slice(*edges[part])])
    save(picture, name, size)


def save(picture, name, size):
    picture = picture.resize(
        np.round(np.multiply(picture.size, size)).astype(int).tolist(), Image.Resampling.LANCZOS
    )
    picture.quantize(128, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE).save(
        HERE / f"{name}.png", optimize=True
    )


def main_job():
    start("spheres")
    press("Find", "Find particles")
    shoot("window", "whole", 1)
    session = workspace.session
    session.reveal(session.result.particles.ids[60], zoom=True)
    press("Correct", "Split")
    results.tabs.setCurrentIndex(2)
    plot("Edge profile")
    settle()
    shoot("correct", "whole")
    workspace.tools.put_down()
    plot("Histogram")


def detector():
    start("touching-dark-field")
    press("Find", "Find particles")
    shoot("detector", size=0.7)


def results_and_statistics():
    start("rods-and-cubes")
    press("Find", "Find particles")
    plot("Cumulative")
    workspace.measuring.set_colour("ecd_nm")
    settle()
    shoot("statistics", "right", 0.7)
    results.tabs.setCurrentIndex(1)
    plot("Histogram")
    workspace.measuring.set_colour("status")
    workspace.session.select(workspace.session.result.particles.ids[3:5])
    settle()
    shoot("results", "right", 0.7)


def filters_and_figure():
    start()
    kinds = ("rod",) * 8 + ("disc", "cube")
    pixels = simulate(Scene(shape=(768, 768), count=110, kinds=kinds, size=18, noise=0.04), seed=1)[0]
    write_tiff(Path("rods.tif"), pixels, Calibration(0.5, 0.5, "metadata"), labels=False)
    viewer.open("rods.tif", plugin=PLUGIN)
    settle()
    press("Find", "Find particles")
    api.save(workspace.session.result, "rod results")
    api.write_figure("rod results", "figure.png")
    with Image.open("figure.png") as figure:
        save(figure.convert("RGB"), "figure", 0.25)
    results.tabs.setCurrentIndex(3)
    results.filters.column.setCurrentText("Aspect ratio")
    workspace.settings.replace_conditions("aspect_ratio", ["aspect_ratio >= 2"])
    settle()
    shoot("filters", "right", 0.7)


def shapes():
    start("hexagons-and-rods")
    press("Find", "Find particles")
    press("Shape classes", "Sort by shape")
    shoot("shapes")


def overlapping():
    start("overlapping")
    press("Overlapping", "Fit outlines")
    zoom(1.6)
    shoot("overlapping", size=0.7)


def core_shell():
    start("core-shell")
    press("Find", "Find particles")
    press("Core and shell", "Find cores")
    shoot("core-shell", size=0.7)


def agglomerates():
    start("agglomerates")
    press("Agglomerates", "Find primaries")
    shoot("agglomerates", size=0.7)


def fibers():
    start("pulp")
    press("Fibres", "Find fibres").tabs.setCurrentIndex(1)
    settle()
    shoot("fibers")


def batch_and_compare():
    start()
    for seed in range(6):
        sample, size = ("fresh", 24) if seed % 2 else ("aged", 30)
        pixels = simulate(Scene(count=70, size=size, spread=1.18, noise=0.03, cut_by_border=True), seed=seed)[
            0
        ]
        write_tiff(
            Path("images", sample, f"{seed}.tif"), pixels, Calibration(0.5, 0.5, "metadata"), labels=False
        )
    docks["Batch"].inputs.setText("images")
    docks["Batch"].out.setText("results")
    press("Batch", "Analyse the folder")
    press("Batch", "Next")
    results.tabs.setCurrentIndex(2)
    settle()
    shoot("batch", "whole")
    results.tabs.setCurrentIndex(0)
    compare = show_dock(viewer, "Compare")
    compare.add(Path("results"))
    press("Compare", "Compare")
    shoot("compare", size=0.7)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["PARTICLESIZE_UNSAVED"] = scratch
        os.chdir(scratch)
        viewer, docks = new_window()
        results = docks["Results"]
        workspace, window = results.workspace, results.window()
        window.setFixedSize(WIDTH, HEIGHT)
        settle()
        for scene in (
            main_job,
            detector,
            results_and_statistics,
            filters_and_figure,
            shapes,
            overlapping,
            core_shell,
            agglomerates,
            fibers,
            batch_and_compare,
        ):
            if scene.__name__ in sys.argv or len(sys.argv) == 1:
                scene()
        viewer.close()
        os.chdir(HERE)
