from pathlib import Path
from typing import get_args

import numpy as np
import pytest
import shapely
import tifffile

from napari_particlesize.measure.descriptors import describe
from napari_particlesize.simulate.particles import Scene, simulate
from napari_particlesize.simulate.samples import SAMPLES
from napari_particlesize.simulate.scene import Kind

CLEAN = {"shape": (200, 240), "count": 5, "mode": "dark-field", "contrast": 1.0, "noise": 0, "spread": 1}


@pytest.mark.parametrize("kind", ["disc", "rod", "cube", "hexagon", "triangle", "irregular"])
def test_image_holds_the_truths_area_at_its_place(kind):
    image, truth = simulate(Scene(**CLEAN | {"count": 1}, kinds=(kind,)))
    signal = image.astype(float) - 0.15
    assert signal.sum() == pytest.approx(truth.outlines[0].area, rel=0.002)
    centre = (np.indices(image.shape) * signal).sum(axis=(1, 2)) / signal.sum()
    assert centre == pytest.approx([truth["y_px"][0], truth["x_px"][0]], abs=0.02)
    assert describe(truth, None)["width_px" if kind == "rod" else "ecd_px"].iloc[0] == pytest.approx(
        30, rel=0.001
    )


def test_sphere_holds_its_volume():
    image, truth = simulate(Scene(**CLEAN, kinds=("sphere",)))
    assert (image - 0.15).sum() == pytest.approx(2 / 3 * shapely.area(truth.outlines).sum(), rel=0.005)


@pytest.mark.parametrize("layout", ["isolated", "touching", "packed", "overlapping"])
def test_only_the_overlapping_layout_overlaps(layout):
    _, truth = simulate(Scene(kinds=get_args(Kind), layout=layout, count=30))
    union = shapely.union_all(truth.outlines)
    assert (shapely.area(truth.outlines).sum() - union.area > 1) == (layout == "overlapping")
    assert shapely.area(truth["visible"]).sum() == pytest.approx(union.area)


def test_seed_decides_everything():
    scene = Scene(shape=(96, 96), texture=0.1, lattice=0.1, dose=50, uneven=0.2, diffraction=0.3, halo=0.2)
    first, again, other = (simulate(scene, seed=seed)[0] for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("name", ["spheres", "rods-and-cubes", "touching-dark-field"])
def test_sample_files_show_the_samples(name):
    micrograph, _ = SAMPLES[name]()
    stored = tifffile.imread(Path(__file__).parents[2] / "sample_data" / f"{name}.tif")
    # The noise may differ between versions of NumPy; the particles must not.
    assert np.corrcoef(stored.ravel(), micrograph.data.ravel())[0, 1] > 0.9
