import json
from dataclasses import replace

import numpy as np
import pandas as pd
import PIL.Image
import PIL.ImageDraw
import pytest
import shapely
import tifffile

from napari_particlesize import api
from napari_particlesize.cli.main import main
from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.measure.measured import measure_image
from napari_particlesize.measure.statistics.population import pool
from napari_particlesize.methods.fibers.labels import LABELS, Labels, object_keys
from napari_particlesize.simulate.fibers_bands import Bands, simulate_bands
from napari_particlesize.workflow import edits
from napari_particlesize.workflow.analysis import picture
from napari_particlesize.workflow.document import Document
from napari_particlesize.workflow.store import OUTLINES, write_outlines


@pytest.fixture(scope="module")
def bands():
    return simulate_bands(Bands(frames=4, shape=(300, 340), per_frame=4, length=(80, 260)), seed=2)


@pytest.fixture
def stack(bands, tmp_path):
    tifffile.imwrite(tmp_path / "stack.tif", bands[0], photometric="minisblack")
    return tmp_path / "stack.tif"


def run(*arguments, out, size="1 um"):
    with pytest.raises(SystemExit) as stopped:
        main(["fibers", *map(str, arguments), "--out", str(out), *(["--pixel-size", size] if size else [])])
    table = out / "particles.csv"
    return stopped.value.code, pd.read_csv(
        table, keep_default_na=False, na_values=""
    ) if table.exists() else None


def test_a_stack_and_a_folder_of_its_frames_give_the_same_fibres(bands, stack, tmp_path, capsys):
    (folder := tmp_path / "frames").mkdir()
    for index, frame in enumerate(bands[0]):
        PIL.Image.fromarray(frame).save(folder / f"{index}.png")
    (folder / "broken.png").write_bytes(b"\x89PNG and no more")
    status, whole = run(stack, out=tmp_path / "a")
    assert status == 0
    assert set(whole["status"]) == {"ok"}
    assert np.sort(whole["length_um"]) == pytest.approx(np.sort(bands[1]["true_length_px"]), rel=0.01)
    assert np.sort(whole["width_um"]) == pytest.approx(np.sort(bands[1]["true_width_px"]), rel=0.05)
    assert whole["length_nm"].to_numpy() == pytest.approx(1000 * whole["length_um"])
    assert whole["particle_class"].fillna("").tolist() == [
        "fines" if n < 200 else "" for n in whole["length_um"]
    ]
    assert tifffile.imread(tmp_path / "a/images/stack.tif/labels.tif").shape == bands[0].shape
    status, apart = run(folder, out=tmp_path / "b")
    assert status == 1
    assert "broken.png" in capsys.readouterr().err
    assert apart["image"].tolist() == [f"{frame}.png" for frame in whole["frame"]]
    assert apart["length_um"].tolist() == whole["length_um"].tolist()


def test_the_report_and_summary_hold_the_fibre_statistics(stack, tmp_path):
    _, table = run(stack, out=tmp_path / "out")
    (found,) = json.loads((tmp_path / "out/summary.json").read_text("utf-8"))["fibers"].values()
    weighted = np.average(table["length_um"], weights=table["length_um"] * table["weight"])
    assert found["length_weighted_mean_length_um"] == pytest.approx(weighted)
    assert "Length-weighted mean length" in (tmp_path / "out/report.html").read_text("utf-8")


def test_a_model_is_applied_and_its_recipe_replays(stack, tmp_path):
    _, table = run(stack, out=tmp_path / "plain")
    wanted = np.where(table["width_um"] > table["width_um"].median(), "=thick", "thin")
    api.save_classifier(api.train_classifier(table, wanted), model := tmp_path / "model.safetensors")
    _, first = run(stack, "--fibers-model", model, "--fibers-unsure-below", 0.9, out=tmp_path / "a")
    assert first["particle_class"].str.lstrip("'").tolist() == wanted.tolist()
    assert first["unsure"].tolist() == (first["class_probability"] < 0.9).tolist()
    _, later = run("--fibers-model", model, out=tmp_path / "plain", size=None)
    assert later["particle_class"].equals(first["particle_class"])
    model.unlink()
    run(stack, "--recipe", tmp_path / "a/recipe.toml", out=tmp_path / "b", size=None)
    assert (tmp_path / "a/particles.csv").read_bytes() == (tmp_path / "b/particles.csv").read_bytes()


def test_corrections_and_labels_outlive_another_run(stack, tmp_path):
    run(stack, out=(out := tmp_path / "out"))
    (result,) = api.load(out)
    Labels(out / LABELS).give(object_keys(result)[1:2], "shive")
    assert run(stack, out=out)[1]["particle_class"][1] == "shive"
    document = Document(result)
    document.apply(edits.reject(result, [1]))
    write_outlines(document.result, out / "images/stack.tif" / OUTLINES)
    _, table = run(stack, out=out)
    assert (table["status"][0], table["particle_class"][1]) == ("rejected", "shive")


def test_an_edited_outline_is_measured_again_and_a_new_scale_is_followed(stack):
    micrograph = api.open_image(stack, api.Recipe(pixel_size="1 um"))
    document = Document(api.analyze_fibers(micrograph))
    line = shapely.from_wkt(document.result.particles["centre_line"][0])
    middle, ahead = (np.array(line.interpolate(line.length / 3 + step).coords[0]) for step in (0, 1))
    across = 7 * (ahead - middle)[::-1] * [1, -1]
    document.apply(
        edits.split(edits.Frame(document.result, 0, picture(micrograph)), [middle - across, middle + across])
    )
    result = replace(document.result, calibration=api.Calibration(2000, 2000, "typed"))
    pieces = api.measure(result).query("origin != 'found'")
    assert np.sort(pieces["length_um"]) == pytest.approx(np.array([2, 4]) * line.length / 3, abs=4)


def test_without_a_pixel_size_lengths_are_in_pixels(bands, stack, tmp_path):
    status, table = run(stack, out=tmp_path / "out", size=None)
    assert status == 0
    assert "length_um" not in table
    assert table["length_px"].max() == pytest.approx(bands[1]["true_length_px"].max(), rel=0.01)
    assert table["particle_class"].isna().all()


def test_an_analysers_table_stands_in_for_images(tmp_path):
    (path := tmp_path / "export.csv").write_text(
        "Length [mm];Width [um];Shape;AF;PF;Cropped;Class\n"
        "1,5;30;0,8;2;9;0;fiber\n0,1;12;1;0;3;0;\n0,9;20;0,9;1;4;1;\n"
    )
    status, table = run(path, out=tmp_path / "out", size=None)
    assert status == 0
    assert table["length_um"].tolist() == [1500, 100, 900]
    assert table["status"].tolist() == ["ok", "ok", "border"]
    assert table["particle_class"].fillna("").tolist() == ["fiber", "fines", ""]
    assert api.train_classifier(table, table["particle_class"]).features[2] == "shape_factor"


def test_wrong_calls(stack, tmp_path):
    assert run(out=tmp_path / "out")[0] == 2
    assert run(stack, "--fibers-model", stack, out=tmp_path / "out")[0] == 2
    assert run(stack, "--fibers-low-threshold", "0,5", out=tmp_path / "out")[0] == 2
    assert not (tmp_path / "out").exists()


def test_labels_are_saved_at_once_and_follow_undo_and_new_names(tmp_path):
    labels, other = Labels(path := tmp_path / LABELS), Labels(path)
    labels.give(["a", "b"], "fines")
    other.give(["z"], "shive")
    labels.give(["a"], "stump")
    labels.rename(["fiber", "flour", "ribbon", "stump", "shive"])
    assert labels.undo() == ["a"]
    assert Labels(path).given == {"a": "flour", "b": "flour", "z": "shive"}
    assert Labels(path).fines == "flour"
    with pytest.raises(ParticleSizeError, match="labelled shive"):
        labels.rename(["fiber", "flour"])
    path.write_text("{")
    with pytest.raises(ParticleSizeError, match="damaged"):
        labels.give(["c"], "fiber")
    assert path.read_text() == "{"


def test_a_corrected_stack_takes_a_new_pixel_size(stack, tmp_path):
    _, first = run(stack, out=(out := tmp_path / "out"))
    document = Document(*api.load(out))
    document.apply(edits.reject(document.result, [1]))
    api.save(document.result, out)
    assert run(out=out, size="2 um")[0] == 2
    _, table = run(stack, out=out, size="2 um")
    assert table["status"][0] == "rejected"
    assert table["length_um"].to_numpy() == pytest.approx(2 * first["length_um"])


def test_each_folder_has_its_own_dirt(bands, tmp_path):
    for name, place in {"a": np.s_[4:12, 4:12], "b": np.s_[-12:-4, 4:12]}.items():
        (folder := tmp_path / "in" / name).mkdir(parents=True)
        for index, frame in enumerate(bands[0].copy()):
            frame[place] //= 2
            tifffile.imwrite(folder / f"{index}.tif", frame)
    _, table = run(tmp_path / "in", out=tmp_path / "out")
    assert table["sample"].value_counts().to_dict() == {"a": len(bands[1]), "b": len(bands[1])}


def test_a_scale_bar_is_seen_after_a_frame_that_has_none(bands, tmp_path):
    (folder := tmp_path / "in").mkdir()
    picture = PIL.Image.fromarray(np.pad(bands[0][0], ((0, 70), (0, 0)), "edge"))
    picture.save(folder / "1.png")
    pen = PIL.ImageDraw.Draw(picture)
    pen.rectangle((20, 350, 119, 356), fill=0)
    pen.text((30, 320), "100 um", fill=0, font_size=22)
    picture.save(folder / "2.png")
    run(folder, out=tmp_path / "out")
    assert [bool(result.annotations) for result in api.load(tmp_path / "out")] == [False, True]


def test_a_run_resumes_and_a_new_frame_renews_its_whole_stack(bands, tmp_path):
    (folder := tmp_path / "in").mkdir()
    for index, frame in enumerate(bands[0][:3]):
        tifffile.imwrite(folder / f"{index}.tif", frame)
    api.run_fibers([folder], out := tmp_path / "out", api.Recipe(pixel_size="1 um"))
    whole = (out / "particles.csv").read_bytes()
    (out / "images/1.tif" / OUTLINES).unlink()
    assert api.run_fibers([folder], out).analysed == ["1.tif"]
    assert (out / "particles.csv").read_bytes() == whole
    _, table = run(folder, "--fibers-fines-length", "140 um", out=out, size=None)
    assert table["particle_class"].eq("fines").tolist() == (table["length_um"] < 140).tolist()
    tifffile.imwrite(folder / "3.tif", bands[0][3])
    assert len(api.run_fibers([folder], out).analysed) == 4


def test_compare_notes_another_cross_section(stack, tmp_path):
    for kind in ("flat", "round"):
        run(stack, "--fibers-cross-section", kind, out=tmp_path / kind)
    notes = api.compare([tmp_path / "flat", tmp_path / "round"]).notes
    assert "The recipes differ in fibers.cross_section: flat in flat, round in round." in notes


def test_a_copy_of_a_stack_adds_no_fibre(stack):
    result = api.analyze_fibers(api.open_image(stack))
    images = [measure_image(each, api.Filters()) for each in (result, replace(result, name="copy"))]
    both = pool(images, api.Recipe().statistics).table
    assert (
        api.fiber_statistics(both)["count"] == api.composition(both)["count"].sum() == len(result.particles)
    )
