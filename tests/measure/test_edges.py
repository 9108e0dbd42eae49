import runpy
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from napari_particlesize.core.errors import Cancelled
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.raster import draw_labels, trace_labels
from napari_particlesize.measure.descriptors import describe, diameters
from napari_particlesize.measure.edges import choose_edge_model, edge_evidence, edge_profile, refine
from napari_particlesize.measure.scores import outline_f1, size_bias
from napari_particlesize.simulate.particles import Scene, simulate

independent = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "sizes.py"))


def scene(seed=11, **settings):
    return simulate(Scene(**{"shape": (256, 256), "count": 16} | settings), seed=seed)


def masks(truth, shape, offset):
    """The outlines that a network would give: whole pixels, and `offset` too far out."""
    ids, outlines = trace_labels(draw_labels(shapely.buffer(truth.outlines, offset), truth.ids, shape))
    return Particles.from_outlines(outlines, ids=ids)


def automatic(image, particles):
    return refine(image, particles, choose_edge_model([edge_evidence(image, particles)]))


@pytest.mark.parametrize("bright", [False, True])
@pytest.mark.parametrize(
    ("kind", "size", "limit"),
    [("disc", 25, 0.01), ("disc", 12, 0.03), ("sphere", 25, 0.03), ("sphere", 12, 0.05)],
)
def test_sizes_are_true_on_an_independent_generator(kind, size, limit, bright):
    image, truth = independent["render"](kind, size, bright=bright, blur=1.1, noise=0.09, seed=77, side=5)
    f1, bias = independent["errors"](independent["measure"](image), truth)
    assert f1 >= 0.98
    assert abs(bias["ecd_px"]) <= limit
    for offset in (-1.5, 1.5):
        assert (
            abs(size_bias(automatic(image, masks(truth, image.shape, offset)).outlines, truth.outlines))
            <= limit
        )


@pytest.mark.parametrize("offset", [-1.5, 0, 1.5])
def test_rods_keep_their_length_width_and_corners(offset):
    image, truth = independent["render"]("rod", 20, bright=False, blur=1.1, noise=0.09, seed=78, side=3)
    _, bias = independent["errors"](automatic(image, masks(truth, image.shape, offset)), truth)
    assert bias[["length_px", "width_px"]].abs().max() <= 0.02
    # Fully rounded ends would make the diagonal 5% short.
    assert bias["feret_max_px"] > -0.03


@pytest.mark.parametrize("kind", ["disc", "sphere", "cube"])
@pytest.mark.parametrize(
    "effect",
    [
        {"fringes": 0.2},
        {"diffraction": 0.4},
        {"halo": 0.25},
        {"halo": -0.25},
        {"mode": "sem", "rim": 1.0, "shading": 0.5},
        {"texture": 0.15, "lattice": 0.1},
        {"layout": "touching"},
    ],
    ids=str,
)
def test_real_effects_do_not_make_the_size_worse(kind, effect):
    image, truth = scene(kinds=(kind,), **effect)
    for offset in (-0.7, 0.7):
        detected = masks(truth, image.shape, offset)
        before, after = (
            abs(size_bias(p.outlines, truth.outlines)) for p in (detected, automatic(image, detected))
        )
        assert after < 0.6 * before


@pytest.mark.parametrize(("kind", "model"), [("disc", "flat"), ("sphere", "sphere"), ("core-shell", "flat")])
def test_model_is_chosen_from_one_particle_or_many(kind, model):
    image, truth = scene(kinds=(kind,), size=40)
    each = [edge_evidence(image, truth.with_ids([one])) for one in truth.ids]
    assert choose_edge_model(each) == model
    assert np.mean([choose_edge_model([one]) == model for one in each]) > 0.8


def test_no_evidence_means_flat():
    blank = np.zeros((40, 40), np.float32)
    assert (
        choose_edge_model([])
        == choose_edge_model([edge_evidence(blank, Particles.from_outlines())])
        == "flat"
    )


def test_drawn_outlines_calipers_and_model_none_stay():
    image, truth = scene(count=3)
    outlines = [*shapely.buffer(truth.outlines[:2], 1), shapely.Polygon()]
    given_ = Particles.from_outlines(outlines, origin=["drawn", "prompted", "found"])
    refined = refine(image, given_, "flat")
    assert list(shapely.equals_exact(refined.outlines, outlines)) == [True, False, True]
    assert list(refined["refined_share"]) == [0, 1, 0]
    assert refine(image, given_, "none") is given_


@pytest.mark.parametrize("noise", [0, 1])
def test_outline_stays_where_there_is_no_edge(noise):
    image = np.random.default_rng(0).normal(100, noise, (400, 400)).astype(np.float32)
    circles = [shapely.Point(x, y).buffer(14) for x in range(40, 400, 60) for y in range(40, 400, 60)]
    refined = refine(image, Particles.from_outlines(circles), "flat")
    assert list(refined["refined_share"]) == [0] * len(circles)
    assert shapely.equals_exact(refined.outlines, circles).all()


def test_one_clicked_particle_gets_the_outline_it_would_get_among_all():
    image, truth = scene(layout="touching")
    detected = masks(truth, image.shape, 0.5)
    together = refine(image, detected, "flat")
    assert together["refined_share"].min() < 0.9
    for one in detected.ids[:5]:
        alone = refine(
            image, detected.with_ids([one]), "flat", neighbours=detected.where(detected.ids != one)
        )
        assert shapely.hausdorff_distance(alone.outlines[0], together.with_ids([one]).outlines[0]) < 0.01


def test_intensity_scale_and_sign_do_not_matter():
    image, truth = scene(kinds=("sphere",))
    sizes = [
        diameters(refine(copy, truth, "sphere").outlines)
        for copy in (image, 30_000 - 400 * image, image * 1e-9)
    ]
    assert np.ptp(sizes, axis=0).max() < 0.01


def test_hole_is_refined_too():
    radius = np.hypot(*(np.indices((100, 100)) - 50.2))
    image = ndimage.gaussian_filter((30.5 - radius).clip(0, 1) * (radius - 14.5).clip(0, 1), 1).astype(
        np.float32
    )
    centre = shapely.Point(50.2, 50.2)
    ring = refine(
        image, Particles.from_outlines([centre.buffer(31.5) - centre.buffer(13.5)]), "flat"
    ).outlines[0]
    assert ring.area == pytest.approx(np.pi * (30**2 - 15**2), rel=0.01)


@given(seed=st.integers(0, 10_000), model=st.sampled_from(["flat", "sphere"]))
def test_any_mask_gives_a_valid_outline(seed, model):
    rng = np.random.default_rng(seed)
    image = ndimage.gaussian_filter(rng.normal(size=(60, 80)), rng.uniform(1, 5)).astype(np.float32)
    labels = ndimage.label(image > rng.normal() * image.std())[0]
    ids, outlines = trace_labels(np.where(labels > 0, labels % 4 + 1, 0))
    refined = refine(image, Particles.from_outlines(outlines, ids=ids), model)
    assert list(refined.ids) == list(ids)
    assert shapely.is_valid(refined.outlines).all()
    assert (shapely.area(refined.outlines) > 0).all()
    assert refined.table["refined_share"].between(0, 1).all()


def test_profile_marks_the_edge_and_follows_the_pixels():
    image, truth = scene(count=1, noise=0.02)
    profile = edge_profile(image, truth.outlines[0].buffer(1.5), "flat")
    assert profile.edge_px == pytest.approx(-1.5, abs=0.1)
    assert profile.intensity[[0, -1]] == pytest.approx([0.5, 1], abs=0.02)
    assert profile.fitted == pytest.approx(profile.intensity, abs=0.02)
    assert np.isnan(edge_profile(image, truth.outlines[0], "none").fitted).all()


@pytest.mark.parametrize("outline", [shapely.Polygon(), shapely.box(3, 3, 4, 4), shapely.box(5, 5, 25, 25)])
def test_profile_is_empty_where_there_is_no_edge(outline):
    profile = edge_profile(np.zeros((40, 40), np.float32), outline, "flat")
    assert len(profile.distance_px) == len(profile.intensity) == len(profile.fitted) == 0


def test_refinement_can_be_cancelled():
    def cancel(*_):
        raise Cancelled

    with pytest.raises(Cancelled):
        refine(*scene(), "flat", progress=cancel)


def test_real_outlines_keep_their_match_and_get_no_rougher(shared_data):
    folder = shared_data / "emps"
    scores, roughening = [], []
    for name in pd.read_csv(folder / "index.csv", dtype=str).query("split == 'validation'")["id"][::7]:
        image = iio.imread(folder / "images" / f"{name}.png", mode="L").astype(np.float32)
        labelled = Particles.from_outlines(trace_labels(iio.imread(folder / "labels" / f"{name}.png"))[1])
        refined = automatic(image, labelled)
        scores.append(outline_f1(refined.outlines, labelled.outlines))
        roughening.append((describe(labelled, None) - describe(refined, None))["convexity"].mean())
    assert np.mean(scores) > 0.99
    assert max(roughening) < 0.01


def test_a_grainy_support_adds_no_scatter_to_faint_particles():
    image, truth = scene(shape=(384, 384), count=90, size=10, kinds=("sphere",), noise=0.25, texture=0.25)
    loose = truth.with_outlines(shapely.buffer(truth.outlines, 0.5))
    errors = diameters(refine(image, loose, "sphere").outlines) - diameters(truth.outlines)
    assert abs(np.median(errors)) < 0.4
    assert np.median(np.abs(errors - np.median(errors))) < 0.25


def test_edges_blurred_over_many_pixels_are_found():
    image, truth = scene(shape=(640, 640), count=9, size=100, blur=7, noise=0.1)
    refined = refine(image, masks(truth, image.shape, 2.5), "flat")
    assert (refined["refined_share"] > 0.5).all()
    assert abs(size_bias(refined.outlines, truth.outlines)) < 0.01


@pytest.mark.parametrize(
    "settings",
    [{"size": 12, "blur": 2, "mode": "dark-field", "noise": 0.03}, {"size": 20, "contrast": 0.4, "dose": 12}],
    ids=["blurred", "low dose"],
)
def test_round_particles_whose_edges_do_not_decide_are_spheres(settings):
    image, truth = scene(kinds=("sphere",), count=40, **settings)
    assert abs(size_bias(automatic(image, masks(truth, image.shape, -0.5)).outlines, truth.outlines)) < 0.04


def test_neither_cubes_nor_anything_in_sem_is_taken_for_a_sphere_in_doubt():
    blurred = {"size": 12, "blur": 2, "mode": "dark-field", "noise": 0.03, "count": 40}
    assert edge_evidence(*scene(kinds=("sphere",), **blurred)).ambiguous
    assert not edge_evidence(*scene(kinds=("sphere",), **blurred), mode="sem").ambiguous
    assert not edge_evidence(*scene(kinds=("cube",), **blurred)).ambiguous
