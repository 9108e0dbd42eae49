"""The default detector on raw frames: simulated ones, and real ones with floors on the scores."""

import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import shapely
import tifffile

from napari_particlesize import api
from napari_particlesize.measure.scores import match_labels, outline_f1
from napari_particlesize.simulate.frames import Frame, Population, expose
from napari_particlesize.workflow.store import frame_labels

frames, heaps, lab = (
    runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / f"{name}.py"))
    for name in ("frames", "heaps", "lab")
)
SMALL = Frame(shape=(256, 256), populations=(Population(size=16, count=30),), overlap=-0.3)


def counted(source, recipe=None):
    recipe = recipe or api.Recipe()
    return api.measure(api.analyze(source, recipe), recipe.filters).query("status == 'ok'")


@pytest.mark.parametrize("kind", frames["KINDS"])
def test_each_kind_of_trouble_leaves_the_distribution_right(kind):
    errors = frames["errors"](frames["KINDS"][kind], range(500, 501))
    assert abs(errors["count"]) <= 0.11
    # A wide distribution reaches below 8 px, where faint particles are missed.
    assert max(abs(errors[key]) for key in ("mean", "d50", "area")) <= (
        0.11 if kind == "wide sizes" else 0.06
    )


def test_an_empty_aperture_is_no_particle():
    assert not len(frames["analysed"](frames["EMPTY"]["bare aperture"], range(1))[0][0])


@pytest.mark.parametrize(
    ("kind", "right", "found"),
    [("crossed_rods", 0.75, 0.6), ("sphere_clusters", 0.93, 0.75), ("sem_heaps", 0.85, 0.4)],
)
def test_overlapping_particles_are_counted_whole(kind, right, found):
    assert np.greater_equal(heaps["score"](heaps[kind], range(1)), (right, found)).all()


def test_labels_show_the_particle_in_front():
    exposure = expose(
        replace(
            SMALL,
            mode="sem",
            populations=(Population(size=34, count=24),),
            clustering=0.9,
            overlap=0.5,
            noise=0.03,
        )
    )
    labels, truth = frame_labels(api.analyze(exposure.image), 0), exposure.labels[::2, ::2]
    names = np.zeros(labels.max() + 1, int)
    ours, theirs = match_labels(labels, truth)
    names[ours] = theirs
    x, y = np.meshgrid(np.arange(256), np.arange(256))
    overlap = (
        sum(shapely.contains_xy(outline, x, y).astype(int) for outline in exposure.particles.outlines) > 1
    )
    assert np.mean((names[labels] == truth)[overlap]) > 0.75


def test_the_polarity_can_be_set():
    dark, bright = (expose(SMALL, seed=seed) for seed in (1, 2))
    image = np.c_[dark.image, 2 * np.median(bright.image) - bright.image[:, :128]]
    for polarity, left, right in (("dark", True, False), ("both", True, True)):
        x = counted(image, api.Recipe(polarity=polarity))["x_px"]
        assert ((x < 256).sum() > 15, (x > 256).sum() > 2) == (left, right)


def test_an_image_of_the_other_polarity_is_noted_and_a_mixed_folder_lets_each_decide(tmp_path):
    dark, bright = expose(SMALL).image, expose(replace(SMALL, mode="stem")).image
    result = api.analyze(bright, api.Recipe(polarity="dark"))
    assert set(api.measure(result)["status"]) - {"border"} == {"ok"}
    assert "are bright" in result.remarks[0]
    (folder := tmp_path / "images").mkdir()
    for name, image in (("dark", dark), ("bright", bright)):
        tifffile.imwrite(folder / f"{name}.tif", image)
    assert api.run_batch([folder], tmp_path / "out", api.Recipe()).recipe.polarity == "each"
    assert all((api.measure(each)["status"] == "ok").sum() > 15 for each in api.load(tmp_path / "out"))


def test_titania_heaps(shared_data):
    scores = lab["titania"](shared_data, slice(0, 3))
    assert scores["f1"] >= 0.79
    assert abs(scores["d50"]) <= 0.08
    assert scores["right above 0.9"] > 0.9 > 0.6 > scores["right under 0.6"]


@pytest.mark.parametrize(("name", "fewest"), [("005", 17), ("011", 80)])
def test_no_mark_on_the_film_counts_among_gold_spheres(shared_data, name, fewest):
    sizes = counted(shared_data / f"lab/gold-spheres/AuNP50nm_{name}.jpg")["ecd_nm"]
    assert len(sizes) >= fewest
    assert sizes.between(28, 80).all()
    assert sizes.std() / sizes.mean() < 0.18


def test_banded_rods_on_residue_are_whole(shared_data):
    table = counted(shared_data / "lab/gold-rods-long/A800AuNR_003.jpg")
    assert 22 <= len(table) <= 30
    assert (table["aspect_ratio"] > 2.5).mean() > 0.88


def test_journal_figures(shared_data):
    import imageio.v3 as imageio
    import pandas as pd

    from napari_particlesize.core.raster import trace_labels

    names = pd.read_csv(shared_data / "emps/index.csv", dtype=str).query("split == 'validation'")["id"][:8]
    scores = [
        outline_f1(
            api.analyze(shared_data / f"emps/images/{name}.png").particles.outlines,
            trace_labels(imageio.imread(shared_data / f"emps/labels/{name}.png"))[1],
        )
        for name in names
    ]
    assert np.mean(scores) >= 0.8
