"""No run loses what the user has saved, or touches a file of theirs."""

import json
import shutil
import threading
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from napari_particlesize import api
from napari_particlesize.cli.main import main
from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.recipe import Recipe, read_recipe, write_recipe
from napari_particlesize.workflow.folder import results_for

RECIPE = Recipe(method="threshold", pixel_size="0.5 nm", filters={"smallest": "10 nm"})


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def image(write):
    return write("1.tif", 0)


def analyze(*arguments):
    with pytest.raises(SystemExit) as stopped:
        main(["analyze", *map(str, arguments)])
    return stopped.value.code


def table(folder):
    return pd.read_csv(folder / "particles.csv")


def without_first(result):
    return replace(result, particles=result.particles.with_columns(rejected=result.particles.ids == 1))


def test_a_later_run_changes_only_the_settings_that_it_names(image, out, tmp_path, capsys):
    saved = api.run_batch([image], out, RECIPE).recipe
    assert analyze(image, "--out", out) == 0
    assert read_recipe(out / "recipe.toml") == saved
    assert "smallest 10 nm" in (said := capsys.readouterr().out)
    assert "0 analysed, 1 kept" in said
    api.save(*api.load(out), out)
    assert api.run_batch([image], out).recipe == saved
    (partial := tmp_path / "mine.toml").write_text('[filters]\nlargest = "90 nm"\n')
    assert analyze(image, "--out", out, "--recipe", partial, "--smallest", "") == 0
    assert read_recipe(out / "recipe.toml") == saved.model_copy(
        update={"filters": api.Filters(largest="90 nm")}
    )


def test_what_auto_or_a_method_decided_is_decided_again_for_another_method(image, out):
    api.run_batch([image], out, RECIPE)
    assert api.folder_recipe(out).edge_model == "auto"
    api.run_batch([image], out, RECIPE.model_copy(update={"edge_model": "sphere"}))
    assert api.folder_recipe(out).edge_model == "sphere"
    write_recipe(Recipe(method="agglomerate", edge_model="none"), out / "recipe.toml")
    assert api.folder_recipe(out).edge_model == "auto"


@pytest.mark.parametrize("name", ["particles.csv", "report.html", "summary.json", "recipe.toml"])
def test_a_folder_with_the_users_own_file_is_refused(image, out, name, capsys):
    out.mkdir()
    (out / name).write_text("mine")
    assert analyze(image, "--out", out, "--method", "threshold") == 2
    assert name in capsys.readouterr().err
    with pytest.raises(ParticleSizeError, match="your own"):
        api.save(api.analyze(image, RECIPE), out, RECIPE)
    assert {file.name: file.read_text() for file in out.iterdir()} == {name: "mine"}


def test_the_users_own_tables_and_models_stay(image, out, tmp_path):
    out.mkdir()
    for name in ("agglomerates.csv", "taught.safetensors"):
        (out / name).write_text("mine")
    assert not api.run_batch([image], out, RECIPE).failures
    with pytest.raises(ParticleSizeError, match=r"your own agglomerates\.csv"):
        api.run_batch([image], out, Recipe(method="agglomerate"))
    (model := tmp_path / "taught.safetensors").write_text("another")
    write_recipe(Recipe(detector={"model": model}), out / "recipe.toml")
    assert read_recipe(out / "recipe.toml").detector.model.read_text() == "another"
    assert [(out / name).read_text() for name in ("agglomerates.csv", "taught.safetensors")] == ["mine"] * 2


def test_a_second_run_is_refused_and_a_crash_leaves_no_lock(image, out, python):
    hold = """
        import os, sys, pathlib
        from napari_particlesize.workflow.folder.locks import running
        with running(pathlib.Path(sys.argv[1])):
            os._exit(9)
    """
    assert python(hold, out).returncode == 9
    refusals = []

    def second():
        with pytest.raises(ParticleSizeError, match="Another run") as refused:
            api.run_batch([image], out, RECIPE)
        refusals.append(refused)

    def meanwhile(*_):
        if not refusals:
            (thread := threading.Thread(target=second)).start()
            thread.join()

    assert api.run_batch([image], out, RECIPE, progress=meanwhile).analysed == ["1.tif"]
    assert refusals
    assert not list(out.glob(".*"))


def test_saves_at_the_same_time_keep_each_others_images(write, out):
    results = [api.analyze(write(f"{seed}/1.tif", seed), RECIPE) for seed in range(2)]
    threads = [threading.Thread(target=api.save, args=(result, out, RECIPE)) for result in results]
    for act in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            act(thread)
    assert table(out)["image"].nunique() == 2


def test_a_result_that_a_script_changed_is_saved_as_corrected(image, out):
    api.save(api.analyze(image, RECIPE), out)
    (loaded,) = api.load(out)
    api.save(loaded, out)
    assert not api.load(out)[0].corrected
    api.save(without_first(loaded), out)
    assert api.run_batch([image], out).kept == ["1.tif"]
    assert table(out)["status"][0] == "rejected"
    assert read_recipe(out / "recipe.toml").pixel_size == "0.5 nm"


def test_renumbered_files_keep_their_results_and_corrections(write, out):
    first, second = write("1.tif", 0), write("2.tif", 1)
    api.run_batch([first.parent], out, RECIPE)
    api.save(without_first(api.load(out)[1]), out)
    before = table(out)
    second.rename(second.with_name("3.tif"))
    first.rename(second)
    for _ in range(2):
        assert api.run_batch([first.parent], out).analysed == []
        assert table(out).equals(before)
    write("1.tif", 2)
    assert len(api.run_batch([first.parent], out).analysed) == 1
    assert sorted(result.source.name for result in api.load(out)) == ["1.tif", "2.tif", "3.tif"]


def test_a_copy_of_a_file_counts_once(image, out):
    shutil.copy(image, image.with_name("1 - Copy.tif"))
    api.run_batch([image.parent], out, Recipe(method="threshold"))
    (sample,) = json.loads((out / "summary.json").read_text("utf-8"))["samples"].values()
    assert (sample["count"], table(out)["track"].tolist()) == (4, [1, 2, 3, 4] * 2)
    assert set(table(out)["status"]) == {"ok"}
    assert "1.tif is a copy" in (out / "report.html").read_text("utf-8")
    assert [len(sizes) for sizes in api.compare([out, out / "particles.csv"]).distributions.values()] == [
        4,
        4,
    ]


def test_the_results_of_a_folder_of_images_are_found_again(image, tmp_path):
    assert results_for(image.parent) == tmp_path / "in results"
    api.save(api.analyze(image, RECIPE), inside := image.parent / "particle results")
    assert results_for(image.parent) == inside
    far = Path(shutil.move(inside, tmp_path / "far/away"))
    assert results_for(image.parent, [far]) == far


def test_other_methods_settings_make_no_batch_run_again(image, out):
    api.run_batch([image], out, RECIPE)
    others = Recipe(**RECIPE.model_dump() | {"fibers": {"unsure_below": 0.9}})
    assert api.run_batch([image], out, others).kept == ["1.tif"]


def test_what_0_2_0_finished_is_not_analysed_again(image, out):
    api.run_batch([image], out, RECIPE)
    outlines = out / "images/1.tif/outlines.geojson"
    stored = json.loads(outlines.read_bytes())
    stored["particlesize"]["provenance"] |= {"version": "0.2.0", "settings": "099c2c815ac80646"}
    outlines.write_text(json.dumps(stored))
    outcome = api.run_batch([image], out)
    assert (outcome.kept, outcome.notes) == (["1.tif"], [])
