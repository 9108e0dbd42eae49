import json

import pandas as pd
import pytest

from napari_particlesize import api
from napari_particlesize.cli.main import app
from napari_particlesize.core.calibration import Calibration
from napari_particlesize.io.tiff_out import write_tiff
from napari_particlesize.simulate.particles import Scene, simulate
from napari_particlesize.simulate.shells import ShellScene, simulate_shells
from napari_particlesize.workflow import edits
from napari_particlesize.workflow.document import Document

PIXEL = Calibration(0.5, 0.5, "typed")


def run(source, out, *options):
    assert (
        app(["analyze", str(source), "--out", str(out), *map(str, options)], result_action="return_value")
        == 0
    )
    summary = json.loads((out / "summary.json").read_text(encoding="utf-8"))
    return pd.read_csv(out / "particles.csv"), summary, (out / "report.html").read_text(encoding="utf-8")


def test_classes_are_pooled_replayed_and_follow_corrections(tmp_path, discs):
    for kind in ("hexagon", "rod"):
        scene = Scene(
            shape=(320, 320), count=14, kinds=(kind,), aspect=2, layout="overlapping", cut_by_border=True
        )
        write_tiff(tmp_path / "in" / kind / "a.tif", simulate(scene, seed=4)[0], PIXEL, labels=False)
    write_tiff(tmp_path / "in" / "rod" / "blank.tif", discs([]), None, labels=False)
    first, second = tmp_path / "first", tmp_path / "second"
    table, summary, report = run(
        tmp_path / "in", first, "--method", "binary-dog", "--shapes", "--shapes-names", "rod=<b>wire"
    )
    ok = table[table["status"] == "ok"]
    assert set(zip(ok["sample"], ok["shape_class"], strict=True)) == {
        ("hexagon", "hexagon"),
        ("rod", "<b>wire"),
    }
    assert table["shape_class"].notna().tolist() == (table["status"] == "ok").tolist()
    assert (ok["responsibility_1"] + ok["responsibility_2"]).tolist() == pytest.approx([1] * len(ok))
    assert sum(row["total_responsibility"] for row in summary["shapes"]["classes"]) == pytest.approx(len(ok))
    assert all(text in report for text in ("Shape classes", "Overlapping particles", "&lt;b&gt;wire"))
    assert "<b>wire" not in report

    run(tmp_path / "in", second, "--recipe", first / "recipe.toml")
    assert (first / "particles.csv").read_bytes() == (second / "particles.csv").read_bytes()

    document = Document(next(result for result in api.load(first) if result.name == "rod/a.tif"))
    document.apply(edits.reject(document.result, document.result.particles.ids))
    api.save(document.result, first, api.read_recipe(first / "recipe.toml"))
    table = pd.read_csv(first / "particles.csv")
    assert set(table["shape_class"].dropna()) == {"hexagon"}
    assert "responsibility_2" not in table


def test_a_run_with_no_particles_still_has_the_column(tmp_path, discs):
    write_tiff(tmp_path / "a.tif", discs([]), PIXEL, labels=False)
    table, _, _ = run(
        tmp_path / "a.tif", tmp_path / "out", "--method", "binary-dog", "--shapes", "--core-shell"
    )
    assert table.empty
    assert "shape_class" in table


def test_cores_are_reported_and_stay_out_of_the_sizes(tmp_path):
    image, truth = simulate_shells(ShellScene(per_side=4, shell=12, density=2, coreless=0.25), seed=2)
    write_tiff(tmp_path / "in" / "a.tif", image, PIXEL, labels=False)
    table, summary, report = run(tmp_path / "in", tmp_path / "out", "--method", "binary-dog", "--core-shell")
    assert (len(table), table["cores"].sum()) == (16, len(truth) - 16)
    found = summary["core_shell"]["in"]
    assert found["no_core"] == (32 - len(truth)) / 16
    assert found["core"]["shell_thickness"]["mean"] == pytest.approx(6, rel=0.05)
    assert "Shell thickness" in report
    run(tmp_path / "in", tmp_path / "again", "--recipe", tmp_path / "out" / "recipe.toml")
    assert len({(tmp_path / name / "particles.csv").read_bytes() for name in ("out", "again")}) == 1
