import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import shapely
import tifffile
from safetensors.numpy import load_file, save_file

from napari_particlesize import api
from napari_particlesize.cli.main import main
from napari_particlesize.core.particles import Particles
from napari_particlesize.methods.agglomerates import ann
from napari_particlesize.methods.agglomerates.report import notes
from napari_particlesize.methods.agglomerates.settings import AgglomerateSettings
from napari_particlesize.simulate.agglomerates.images import Optics, sample, synthesise
from napari_particlesize.simulate.agglomerates.packing import join_spheres, paper_radii
from napari_particlesize.workflow import edits
from napari_particlesize.workflow.agglomerates import write_training_report
from napari_particlesize.workflow.document import Document

OUTLINED = api.Recipe(method="agglomerate")


def few(**optics):
    rng = np.random.default_rng(2)
    agglomerates = [join_spheres(paper_radii((1, count), rng), rng)[0] for count in (1, 2, 3)]
    return synthesise(agglomerates, Optics(**optics), rng)[0]


def run(*arguments):
    with pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    return stop.value.code


def chains(counts, *, occluded=False):
    """Return a result of straight chains of discs, 10 px wide, one chain to a line."""
    discs = [
        [shapely.Point(20 + 9.9 * k, 20 + 20 * row).buffer(5) for k in range(n)]
        for row, n in enumerate(counts)
    ]
    parents = np.repeat(np.arange(len(counts)) + sum(counts) + 1, counts)
    particles = Particles.from_outlines(
        [*(disc for chain in discs for disc in chain), *map(shapely.union_all, discs)],
        parent=np.r_[parents, np.zeros(len(counts), int)],
        role=np.repeat(["particle", "agglomerate"], [sum(counts), len(counts)]),
        occluded=occluded,
    )
    return api.Result("chains", (400, 900), particles=particles, calibration=api.Calibration(2, 2, "typed"))


def test_chains_have_a_fractal_dimension_of_one_and_a_rods_radius_of_gyration():
    plain = api.Recipe(agglomerates=AgglomerateSettings(area_prefactor=1, area_exponent=1))
    structure = api.agglomerate_structure(chains([1, 5, 8, 13, 21, 40, 80]), plain)
    table = structure.table
    assert table["primaries"].tolist() == [1, 5, 8, 13, 21, 40, 80]
    assert table["in_fractal_fit"].tolist() == [False] + [True] * 6
    assert table["gyration_radius_nm"].iloc[[0, -1]].tolist() == pytest.approx(
        [10 / 2**0.5, 1584 / 12**0.5], rel=0.01
    )
    assert structure.fractal.dimension == pytest.approx(1, abs=0.02)
    assert (structure.measured.mean, structure.measured.sd) == pytest.approx((20, 1), rel=0.01)


def test_too_few_agglomerates_give_no_fractal_dimension():
    assert api.agglomerate_structure(chains([5, 8, 40])).fractal is None


def test_a_bias_from_leaving_out_occluded_primaries_is_stated():
    result = chains([4], occluded=[True, False, False, False, False])
    outlines = result.particles.outlines.copy()
    outlines[0] = outlines[0].centroid.buffer(2)
    result = api.Result("chain", result.shape, particles=result.particles.with_outlines(outlines))
    assert "-20." in notes(api.agglomerate_structure(result))[0]


@pytest.mark.parametrize("method", ["agglomerate", "agglomerate-ann"])
def test_the_command_line_writes_primaries_and_agglomerates(tmp_path, method):
    (micrograph, truth), out, again = sample(), tmp_path / "out", tmp_path / "again"
    tifffile.imwrite(image := tmp_path / "a.tif", micrograph.data)
    assert run("analyze", image, "--out", out, "--method", method, "--pixel-size", "2 nm") == 0
    rows, wholes = (pd.read_csv(out / name) for name in ("particles.csv", "agglomerates.csv"))
    assert len(wholes) == 20
    assert set(rows["parent"]) == set(wholes["id"])
    assert rows["ecd_nm"].median() == pytest.approx(
        4 * np.median(np.sqrt(shapely.area(truth.outlines) / np.pi)), rel=0.06
    )
    labels = set(np.unique(tifffile.imread(out / "images" / "a.tif" / "labels.tif"))) - {0}
    if method == "agglomerate":
        assert len(rows) == wholes["primaries"].sum() == pytest.approx(len(truth), rel=0.1)
        assert labels <= set(rows["id"])
    else:
        assert labels == set(wholes["id"])
        assert (rows["status"] == "too_many_primaries").sum() == wholes["primaries"].isna().sum() >= 5
    assert "Fractal dimension" in (out / "report.html").read_text(encoding="utf-8")
    assert "fractal" in json.dumps(json.loads((out / "summary.json").read_bytes()))
    assert run("analyze", image, "--out", again, "--recipe", out / "recipe.toml") == 0
    assert (again / "particles.csv").read_bytes() == (out / "particles.csv").read_bytes()


def test_corrected_primaries_keep_their_agglomerate_when_found_again():
    image = few()
    found = api.analyze(image, OUTLINED)
    document = Document(found)
    first = found.particles.table.iloc[1]
    centre = first["x_px"], first["y_px"]

    def frame():
        return edits.Frame(document.result, 0, image)

    nudged = edits.dragged(frame(), centre, (centre[0] + 2, centre[1]), resize=False, selected=[2])
    document.apply(edits.reshape(frame(), *nudged))
    document.apply(edits.draw(frame(), shapely.Point(centre).buffer(8)))
    document.apply(edits.reject(document.result, [4]))
    for _ in range(2):
        assert api.agglomerate_structure(document.result).table["primaries"].tolist() == [1, 3, 2]
        document.apply(edits.adopt(document.result, found))


@pytest.mark.parametrize(("blur", "noise", "gain"), [(1.0, 0.02, 1000), (3.0, 0.06, -50)])
def test_blur_noise_and_illumination_are_measured(blur, noise, gain):
    image = gain * few(blur=blur, noise=noise, slope=(0.1, 0))
    (found,) = api.imaging_conditions([api.Micrograph(image)])
    assert found.blur == pytest.approx(blur, abs=0.4)
    assert found.noise == pytest.approx(noise * abs(gain), rel=0.1)
    assert found.slope[0] * image.shape[1] == pytest.approx(0.1 * gain, rel=0.15)
    assert found.optics().noise == pytest.approx(noise, rel=0.3)


def test_training_writes_networks_that_the_method_uses(tmp_path):
    image, path = few(), tmp_path / "mine.safetensors"
    conditions = api.imaging_conditions([api.Micrograph(image)])
    training = api.train_agglomerate_ann(conditions, path, per_class=150)
    assert training.confusion.sum() == 135
    assert training.accuracy > 0.45
    write_training_report(conditions, training, tmp_path / "training.html")
    recipe = api.Recipe(method="agglomerate-ann", agglomerates=AgglomerateSettings(model=path))
    result = api.analyze(image, recipe)
    assert api.agglomerate_structure(result).table["primaries"].tolist()[:2] == [1, 2]
    api.save(result, tmp_path / "out", recipe)
    assert (
        api.read_recipe(tmp_path / "out" / "recipe.toml").agglomerates.model.read_bytes() == path.read_bytes()
    )


def test_training_on_an_empty_image_is_refused(tmp_path, capsys):
    tifffile.imwrite(tmp_path / "empty.tif", np.full((80, 80), 9, np.uint8))
    assert run("train", tmp_path, "--method", "agglomerate-ann", "--out", tmp_path / "a.safetensors") == 1
    assert "No agglomerate was found" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"format": np.array([2])}, "newer"), ({"2.hidden": np.zeros((3, 3))}, "holds no"), (None, "holds no")],
)
def test_a_wrong_model_file_is_named(tmp_path, change, cause):
    path = tmp_path / "wrong.safetensors"
    path.write_text("not a model")
    if change:
        save_file(load_file(ann.SHIPPED) | change, path)
    with pytest.raises(api.ParticleSizeError, match=f"wrong.safetensors.*{cause}"):
        ann.detect(few(), AgglomerateSettings(model=path))


def test_a_copy_of_an_image_adds_no_agglomerate():
    rng = np.random.default_rng(2)
    pixels = synthesise(
        [join_spheres(paper_radii((1, count), rng), rng)[0] for count in (2, 3)], Optics(), rng
    )[0]
    result = api.analyze(pixels, api.Recipe(method="agglomerate-ann"))
    both = api.agglomerate_structure([result, replace(result, name="copy")])
    assert both.table["status"].tolist() == ["ok", "ok", "repeated", "repeated"]
    assert both.measured == pytest.approx(api.agglomerate_structure(result).measured)
