from dataclasses import replace

import numpy as np
import pytest
import shapely

from napari_particlesize.core.calibration import Calibration
from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.recipe import Recipe, read_recipe, write_recipe
from napari_particlesize.core.settings.detector import DetectorSettings
from napari_particlesize.measure.descriptors import diameters
from napari_particlesize.measure.scores import outline_f1
from napari_particlesize.methods.detector.detection import detect
from napari_particlesize.methods.similar import learn
from napari_particlesize.simulate.particles import Scene, simulate

MIXED = Scene(shape=(384, 384), kinds=("disc", "rod", "cube"), size=22, count=36)
NONE = Particles.from_outlines()


def some(particles, count):
    return particles.with_ids(particles.ids[:count])


@pytest.mark.parametrize("kind", MIXED.kinds)
def test_three_marks_find_their_kind_in_another_image_through_the_recipe(kind, tmp_path):
    image, truth = simulate(MIXED, seed=1)
    settings = learn(image, some(truth.where(truth["kind"] == kind), 3), NONE, DetectorSettings())
    write_recipe(Recipe(detector=settings), tmp_path / "recipe.toml")
    assert read_recipe(tmp_path / "recipe.toml").detector == settings
    image, truth = simulate(MIXED, seed=2)
    assert outline_f1(detect(image, settings).outlines, truth.outlines[truth["kind"] == kind]) >= 0.9


def test_the_tails_of_one_kind_stay_until_one_is_marked_wrong():
    image, truth = simulate(Scene(shape=(384, 384), size=22, spread=1.3, count=50), seed=3)
    by_size = truth.ids[np.argsort(diameters(truth.outlines))]
    middle = truth.with_ids(by_size[23:26])
    assert len(detect(image, learn(image, middle, NONE, DetectorSettings()))) >= len(truth) - 1
    found = detect(image, learn(image, middle, truth.with_ids(by_size[-3:-2]), DetectorSettings()))
    assert outline_f1(found.outlines, truth.with_ids(by_size[-3:]).outlines) == 0
    assert len(found) >= 30


def test_sizes_carry_over_to_another_magnification():
    scene = Scene(shape=(256, 256), size=10, count=12)
    image, truth = simulate(scene, seed=4)
    settings = learn(image, some(truth, 3), NONE, DetectorSettings(), calibration=Calibration(1, 1, "typed"))
    image, truth = simulate(replace(scene, size=50, count=5), seed=5)
    assert len(detect(image, settings, calibration=Calibration(0.2, 0.2, "typed"))) == len(truth)
    assert len(detect(image, settings, calibration=Calibration(1, 1, "typed"))) == 0


def test_marks_that_teach_nothing_are_refused():
    image = np.zeros((64, 64), np.float32)
    with pytest.raises(ParticleSizeError, match="at least one"):
        learn(image, NONE, NONE, DetectorSettings())
    with pytest.raises(ParticleSizeError, match="Teach"):
        learn(image, Particles.from_outlines([shapely.box(9, 9, 20, 20)]), NONE, DetectorSettings())
