"""A method is one module and one entry of the table."""

import os
import re
import sys
from collections import Counter
from pathlib import Path

import pytest

from napari_particlesize.core.method_table import methods

ROOT = Path(__file__).parents[2]
SOURCE = ROOT / "src/napari_particlesize"
TOY = '''
import shapely

from napari_particlesize.core.method import Detection, Detector
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.settings.base import Settings
from napari_particlesize.report.sections import Section


class ToySettings(Settings):
    radius: float = 5
    """Of the one disc."""


class Toy(Detector):
    name, label, settings, columns = "toy", "A toy", {"toy": ToySettings}, ("charm",)
    detection_limit_px, follows_edge_model = 1.0, False

    def detect(self, view, recipe, progress):
        disc = shapely.Point(20, 20).buffer(recipe.toy.radius)
        return Detection(Particles.from_outlines([disc], charm=3), notes=("It is only a toy.",))

    def sentence(self, recipe):
        return f"A disc of radius {recipe.toy.radius:g} was assumed."

    def section(self, samples, load, recipe):
        return Section("toy", "All about toys")
'''
USE = """
    import sys, numpy, tifffile
    sys.path.insert(0, ".")
    from napari_particlesize.core.method_table import TABLE
    TABLE.append("toy:Toy")

    tifffile.imwrite("a.tif", numpy.zeros((40, 40), "uint8"))
    from napari_particlesize.cli.main import app
    assert app(["analyze", "a.tif", "--out", "out", "--method", "toy", "--toy-radius", "8"]) == 0

    import napari
    from qtpy.QtWidgets import QComboBox
    from napari_particlesize.widgets.parts.forms import SettingsForm
    from napari_particlesize.widgets.window.placing import show_dock
    dock = show_dock(viewer := napari.Viewer(show=False), "Find")
    (box,) = (box for box in dock.findChildren(QComboBox) if box.findText("A toy") >= 0)
    (form,) = (form for form in dock.findChildren(SettingsForm) if "radius" in form.controls)
    assert form.isHidden()
    box.setCurrentText("A toy")
    box.activated.emit(box.currentIndex())
    assert dock.workspace.recipe.method == "toy" and not form.isHidden()
    viewer.close()
"""


def test_a_toy_method_shows_in_the_command_line_dock_recipe_and_report(tmp_path, python):
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs a display: run scripts/test")
    (tmp_path / "toy.py").write_text(TOY)
    ended = python(USE, cwd=tmp_path)
    assert ended.returncode == 0, ended.stderr
    read = {file.name: file.read_text("utf-8") for file in (tmp_path / "out").glob("*.*")}
    assert "[toy]\nradius = 8.0" in read["recipe.toml"]
    assert ",charm," in read["particles.csv"]
    for text in ("A disc of radius 8 was assumed.", "All about toys", "It is only a toy."):
        assert text in read["report.html"]


def test_the_manual_defines_the_columns_that_methods_declare():
    page = (
        (ROOT / "docs/results.md")
        .read_text("utf-8")
        .partition("### Added by a method")[2]
        .partition("\n## ")[0]
    )
    defined = set(re.findall(r"`(\w+)`", " ".join(re.findall(r"(?m)^\|([^|]*)\|", page))))
    assert defined == {column for method in methods().values() for column in method.columns}


@pytest.mark.parametrize(
    ("words", "home"),
    [
        ("agglomerat", "agglomerate"),
        ("fib(er|re)", "fiber"),
        ("binary.?dog", "binary_dog|overlapping"),
        ("core.?shell", "shell"),
        ("sam.?grid", "sam_grid"),
        ('"threshold"|methods.threshold', "threshold"),
        ("shape.class|methods.shapes|recipe.shapes", "shapes"),
    ],
)
def test_a_method_is_named_in_at_most_eight_files_outside_its_own(words, home):
    others = [file for file in SOURCE.rglob("*.py") if not re.search(home, str(file.relative_to(SOURCE)))]
    naming = [file.name for file in others if re.search(words, file.read_text("utf-8"), re.IGNORECASE)]
    assert len(naming) <= 8, naming


def test_no_folder_holds_more_than_twenty_modules():
    assert max(Counter(file.parent for file in SOURCE.rglob("*.py")).values()) <= 20
