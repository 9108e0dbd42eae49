from dataclasses import replace

import pytest
import tifffile

from napari_particlesize.cli.main import main
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.methods.teach import teach
from napari_particlesize.models.detector import load
from napari_particlesize.simulate.particles import Scene, simulate
from napari_particlesize.workflow.analysis import empty_result, open_image
from napari_particlesize.workflow.store import write_result


def save(folder, name, *, corrected):
    image, truth = simulate(Scene(shape=(160, 160), count=8, size=18))
    tifffile.imwrite(folder / name, image)
    particles = type(truth).from_outlines(truth.outlines)
    result = empty_result(open_image(folder / name, Recipe()), Recipe())
    write_result(replace(result, particles=particles, corrected=corrected), folder / "result/images" / name)


def train(folder, source="result", out="gold.safetensors"):
    with pytest.raises(SystemExit) as stop:
        main(["train", str(folder / source), "--out", str(folder / out)])
    return stop.value.code


def test_teaches_from_the_corrected_images_only(tmp_path, capsys, monkeypatch):
    monkeypatch.setitem(teach.__kwdefaults__, "steps", 2)
    save(tmp_path, "a.tif", corrected=True)
    save(tmp_path, "b.tif", corrected=False)
    assert train(tmp_path) == 0
    assert "the 2 particles kept out" in capsys.readouterr().out
    assert load(tmp_path / "gold.safetensors").weights.keys() == load().weights.keys()


def test_says_what_is_missing(tmp_path, capsys):
    assert train(tmp_path) == 1
    assert "not a result folder" in capsys.readouterr().err
    save(tmp_path, "a.tif", corrected=False)
    save(tmp_path, "b.tif", corrected=False)
    assert train(tmp_path) == 1
    assert "has been corrected" in capsys.readouterr().err
    (tmp_path / "a.tif").unlink()
    assert train(tmp_path, "result/images/a.tif") == 1
    assert "a.tif has moved" in capsys.readouterr().err
    assert not (tmp_path / "gold.safetensors").exists()


def test_does_not_write_over_an_image(tmp_path, capsys):
    save(tmp_path, "a.tif", corrected=True)
    before = (tmp_path / "a.tif").read_bytes()
    assert train(tmp_path, out="a.tif") == 1
    assert ".safetensors" in capsys.readouterr().err
    assert (tmp_path / "a.tif").read_bytes() == before
