from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_particlesize.core.raster import draw_labels, mean_intensities
from napari_particlesize.simulate.frames import Frame, Population, expose
from napari_particlesize.simulate.frames.description import Obstruction, Solid

CLEAN = Frame(shape=(128, 128), populations=(Population(count=5, spread=1),), noise=0, grain=0, blur=0.3)


@settings(max_examples=25)
@given(
    solid=st.sampled_from(get_args(Solid)),
    mode=st.sampled_from(["tem", "stem", "sem", "stain"]),
    film=st.sampled_from(["plain", "holey", "lacey"]),
    obstruction=st.sampled_from([None, *get_args(Obstruction)]),
    seed=st.integers(0, 999),
)
def test_what_shows_of_a_particle_lies_within_its_outline_and_the_field(solid, mode, film, obstruction, seed):
    frame = Frame(
        shape=(96, 120),
        mode=mode,
        populations=(Population(solid=solid, size=14, count=12),),
        clustering=0.8,
        alignment=0.3,
        overlap=0.5,
        film=film,
        obstruction=obstruction,
        diffraction=0.4,
        defocus=-2,
        marks=0.2,
        residue=0.2,
    )
    exposure = expose(frame, seed=seed)
    assert np.isfinite(exposure.image).all()
    assert np.array_equal(exposure.image, expose(frame, seed=seed).image)
    assert shapely.covers(exposure.field.buffer(1e-6), exposure.particles.outlines).all()
    y, x = np.nonzero(exposure.labels)
    own = exposure.particles.table["outline"][exposure.labels[y, x]].to_numpy()
    assert shapely.dwithin(own, shapely.points(x / 2 - 0.25, y / 2 - 0.25), 1).sum() >= 0.97 * len(own)


def test_absorption_follows_beer_and_lambert():
    exposure = expose(replace(CLEAN, density=1.5, overlap=-0.2))
    whole = exposure.particles.where(~exposure.particles["border"])
    centres = shapely.buffer(shapely.centroid(whole.outlines), 1.5)
    assert mean_intensities(exposure.image, centres) == pytest.approx(np.exp(-1.5), rel=0.02)


@pytest.mark.parametrize(("defocus", "brighter"), [(3, True), (-3, False)])
def test_underfocus_has_a_bright_fringe_outside_and_overfocus_a_dark_one(defocus, brighter):
    exposure = expose(replace(CLEAN, defocus=defocus, density=0.3, phase=4, overlap=-0.3))
    inner, outer = (shapely.union_all(shapely.buffer(exposure.particles.outlines, far)) for far in (0.5, 1.5))
    ring = draw_labels(np.array([outer - inner]), [1], CLEAN.shape) > 0
    assert (exposure.image[ring].mean() > 1) == brighter
