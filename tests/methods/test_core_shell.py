import numpy as np
import pytest
import shapely
from scipy import ndimage

from napari_particlesize.core.calibration import Calibration
from napari_particlesize.core.particles import Particles
from napari_particlesize.measure.shells import describe_shells
from napari_particlesize.methods.core_shell.cores import with_cores
from napari_particlesize.methods.core_shell.settings import CoreShellSettings
from napari_particlesize.simulate.shells import ShellScene, simulate_shells


def scene(**fields):
    image, truth = simulate_shells(ShellScene(per_side=3, **fields), seed=5)
    return image, truth, truth.where(truth["role"] == "particle")


def thickness(particles):
    return describe_shells(particles, None)["shell_thickness_px"].dropna().to_numpy()


@pytest.mark.parametrize(
    ("fields", "interior"),
    [
        ({"shell": 8}, "core"),
        ({"shell": 8, "solid": "flat", "mode": "dark-field"}, "core"),
        ({"shell": 20, "core": 14, "offset": 0.4, "density": 5}, "core"),
        ({"shell": 8, "density": 0}, "hollow"),
        ({"shell": 8, "density": 0, "solid": "flat"}, "hollow"),
    ],
)
def test_thickness_is_within_five_percent(fields, interior):
    image, truth, shells = scene(**fields)
    found = with_cores(
        image, shells.with_outlines(shapely.buffer(shells.outlines, -1)) if fields["shell"] == 8 else shells
    )
    assert thickness(found).mean() == pytest.approx(thickness(truth).mean(), rel=0.05)
    assert thickness(found) == pytest.approx(thickness(truth), rel=0.1)
    assert set(found["interior"][: len(shells)]) == {interior}
    offsets = (describe_shells(each, None)["core_offset_px"].dropna().to_numpy() for each in (found, truth))
    assert next(offsets) == pytest.approx(next(offsets), abs=0.5)


@pytest.mark.parametrize("solid", ["flat", "sphere"])
def test_plain_particles_have_no_core_and_do_not_move(solid):
    image, _, shells = scene(coreless=1, solid=solid, noise=0.04)
    found = with_cores(image, shells)
    assert describe_shells(found, None)["cores"].tolist() == [0] * 9
    assert shapely.equals(found.outlines, shells.outlines).all()


def test_a_faint_shell_is_found_around_an_outlined_core():
    image, truth, _ = scene(density=5, mode="dark-field", shell=12)
    found = with_cores(image, Particles.from_outlines(truth.outlines[truth["role"] == "core"]))
    assert thickness(found) == pytest.approx(thickness(truth), rel=0.05)


def test_cores_that_were_found_as_particles_stop_counting():
    image, truth, _ = scene()
    assert (with_cores(image, Particles.from_outlines(truth.outlines))["role"] == "particle").sum() == 9


def test_a_second_search_replaces_the_first_and_drawn_outlines_stay():
    image, _, shells = scene()
    again = with_cores(image, with_cores(image, shells.with_columns(origin="drawn")))
    assert len(again) == 18
    assert shapely.equals(again.outlines[:9], shells.outlines).all()


def test_cores_of_the_other_polarity_are_left():
    image, _, shells = scene()
    assert len(with_cores(image, shells, CoreShellSettings(core="bright"))) == 9


def test_several_cores_are_counted(discs):
    image = discs([(128, 128, 50)]).astype("f4") / 2 + discs([(108, 128, 9), (150, 120, 8)], seed=1) / 2
    found = with_cores(image, Particles.from_outlines([shapely.Point(128, 128).buffer(50)]))
    row = describe_shells(found, None).loc[1]
    assert row["cores"] == 2
    assert np.isnan(row["shell_thickness_px"])


def test_an_even_shell_on_a_cube_has_its_true_thickness():
    core = shapely.box(0, 0, 30, 30)
    particles = Particles.from_outlines(
        [core.buffer(8, quad_segs=64), core], role=["particle", "core"], parent=[0, 1], interior="core"
    )
    row = describe_shells(particles, Calibration(0.5, 0.5, "typed")).loc[1]
    assert row[["shell_thickness_nm", "core_offset_nm"]].tolist() == pytest.approx([4, 0], abs=1e-3)


def test_a_core_follows_its_particle_when_that_is_outlined_anew():
    _, truth, _ = scene()
    renumbered = truth.with_columns(parent=np.where(truth["role"] == "core", 999, 0))
    assert thickness(renumbered).tolist() == thickness(truth).tolist()


def test_spots_of_texture_are_no_cores_but_a_small_central_core_is(discs):
    disc = [shapely.Point(128, 128).buffer(60)]
    grain = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(256, 256)), 2)
    plain = discs([(128, 128, 60)]).astype("f4")
    rough = plain + (0.2 * plain.std() * grain / grain.std()).astype("f4")
    counts = [
        len(with_cores(rough + discs([spot], seed=1), Particles.from_outlines(disc))) - 1
        for spot in ((160, 150, 2.5), (128, 130, 8))
    ]
    assert counts == [0, 1]
