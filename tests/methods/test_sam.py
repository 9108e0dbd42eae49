from itertools import permutations

import numpy as np
import pytest
import shapely

from napari_particlesize.core.calibration import Calibration
from napari_particlesize.core.micrograph import Micrograph
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.prompt import Prompt
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.core.result import Result
from napari_particlesize.core.settings.sam import SamSettings
from napari_particlesize.measure.scores import outline_f1
from napari_particlesize.measure.table import measure
from napari_particlesize.methods.nested import resolve_nested
from napari_particlesize.methods.sam_grid import SamGridSettings
from napari_particlesize.simulate.particles import Scene, simulate
from napari_particlesize.workflow.analysis import analyze
from napari_particlesize.workflow.edits import Frame
from napari_particlesize.workflow.prompted import Prompted


def test_nested_masks_give_two_whole_particles_in_any_order():
    left, right = shapely.Point(0, 0).buffer(20), shapely.Point(39, 0).buffer(20)
    masks = [(left, 0.9), (right, 0.9), (shapely.Point(0.5, 0).buffer(19.5), 0.85), (left | right, 0.99)]
    masks.append((shapely.Point(42, 3).buffer(4), 0.95))
    for order in list(permutations(masks))[::7]:
        outlines, scores = zip(*order, strict=True)
        found = resolve_nested(Particles.from_outlines(outlines, confidence=scores)).outlines
        assert shapely.area(found) == pytest.approx([left.area] * 2, rel=0.01)
        assert (found[0] & found[1]).area < 1e-6


def test_small_and_large_particles_on_a_large_frame_come_out_right(discs):
    image = discs([(2900.3, 1210.6, 6), (1200, 2600, 700)], (4096, 4096)).astype(np.float32)
    prompts = [Prompt(inside=((2901, 1210),)), Prompt(inside=((1250, 2500),))]
    found, _ = Prompted().outline(
        Frame(Result("a", image.shape), 0, image), SamSettings(), prompts, view=4096
    )
    assert sorted(2 * np.sqrt(shapely.area(found.outlines) / np.pi)) == pytest.approx([12, 1400], rel=0.03)


def test_grid_finds_each_disc_once_and_not_the_film(discs):
    image = discs([(60, 60, 20), (180, 70, 7), (70, 180, 25), (118, 180, 24), (255, 128, 20)])
    recipe = Recipe(method="sam-grid", sam_grid=SamGridSettings(opening="0.5 nm"))
    table = measure(analyze(Micrograph(image, calibration=Calibration(0.5, 0.5, "typed")), recipe))
    assert sorted(table.loc[table["status"] == "ok", "ecd_nm"]) == pytest.approx([7, 20, 24, 25], rel=0.03)
    assert list(table.loc[table["status"] != "ok", "status"]) == ["border"]


def test_grid_finds_whole_particles_that_sam_takes_into_a_textured_background():
    scene = Scene(
        shape=(320, 320), count=16, kinds=("core-shell", "twinned"), size=40, texture=0.1, uneven=0.2
    )
    image, truth = simulate(scene, seed=2)
    found = analyze(Micrograph(image), Recipe(method="sam-grid")).particles.outlines
    assert outline_f1(found, truth.outlines, min_iou=0.8) > 0.9
