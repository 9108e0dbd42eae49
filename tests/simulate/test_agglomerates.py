import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from napari_particlesize.simulate.agglomerates.images import Optics, synthesise
from napari_particlesize.simulate.agglomerates.packing import join_spheres, paper_radii
from napari_particlesize.simulate.agglomerates.projection import outlines, random_waves, thickness

SEEDS = st.integers(0, 2**32 - 1)


@given(SEEDS, st.integers(2, 10))
def test_each_sphere_touches_an_earlier_one_and_overlaps_none(seed, count):
    rng = np.random.default_rng(seed)
    for spheres in join_spheres(paper_radii((3, count), rng), rng):
        distances = np.linalg.norm(spheres[:, None, :3] - spheres[:, :3], axis=-1)
        gaps = distances - spheres[:, 3:] - spheres[:, 3]
        assert [gaps[row, :row].min() for row in range(1, count)] == pytest.approx(
            [0] * (count - 1), abs=1e-6
        )


@given(SEEDS, st.floats(0, 0.12))
def test_deformation_keeps_the_area_of_the_outline_and_of_the_picture(seed, deformation):
    waves = random_waves(1, deformation, np.random.default_rng(seed))
    assert shapely.area(outlines(np.array([[50, 50, 30.0]]), waves)) == pytest.approx(np.pi * 900, rel=0.003)
    path = thickness(np.array([[50, 50, 0, 30.0]]), waves, (100, 100))
    assert np.count_nonzero(path) == pytest.approx(np.pi * 900, rel=0.015)


def test_transmission_follows_the_path_through_a_sphere():
    optics = Optics(absorption=0.02, deformation=0, blur=0, noise=0)
    image, truth = synthesise([np.array([[0, 0, 0, 25.0]])], optics, np.random.default_rng(0))
    x, y = round(truth["x_px"][0]), round(truth["y_px"][0])
    assert image[y, [x, x + 15, x + 26]] == pytest.approx(np.exp([-1, -0.8, 0]), rel=1e-3)


def test_fused_spheres_count_shared_space_once():
    spheres, round_ = np.array([[30, 30, 0, 20.0], [30, 30, 10, 20.0]]), np.zeros((2, 1), complex)
    assert thickness(spheres, round_, (60, 60))[30, 30] == pytest.approx(80)
    assert thickness(spheres, round_, (60, 60), fused=True)[30, 30] == pytest.approx(50)
