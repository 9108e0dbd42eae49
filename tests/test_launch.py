"""The set-up behind `scripts/run` and `scripts/test`, with a uv that only records what it is asked."""

import importlib.util
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest


@pytest.fixture
def launch(tmp_path, monkeypatch):
    spec = importlib.util.spec_from_file_location("launch", Path(__file__).parents[1] / "scripts/launch.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    module.ROOT, module.VENV, module.ran = tmp_path, tmp_path / ".venv", []
    module.answers = {"python": "3.14", "uv": "", "nvidia-smi": None}
    module.VENV.mkdir()
    (tmp_path / ".python-version").write_text("3.14\n")
    (tmp_path / "pyproject.toml").write_text("one")
    module.fetch_uv = lambda: "uv"
    module.output = lambda program, *_: module.answers[Path(program).stem]
    module.subprocess = SimpleNamespace(
        run=lambda command, **_: module.ran.append(" ".join(map(str, command)))
    )
    module.sys = SimpleNamespace(platform="win32", stderr=sys.stderr)
    monkeypatch.delenv("PARTICLESIZE_TORCH", raising=False)
    return module


@pytest.mark.parametrize(
    ("cards", "build"),
    [
        (None, "cpu"),
        ("[N/A]", "cpu"),
        ("3.5", "cpu"),
        ("6.1", "cu126"),
        ("7.5", "auto"),
        ("6.1\n12.0", "auto"),
    ],
)
def test_torch_suits_the_card(launch, cards, build):
    launch.answers["nvidia-smi"] = cards
    launch.set_up("qt")
    assert f"--torch-backend {build} " in launch.ran[-1]


def test_torch_comes_from_pypi_if_its_own_site_is_out_of_reach(launch):
    launch.say = (said := []).append
    launch.answers["uv"] = None
    launch.set_up("qt")
    assert launch.ran[-1].endswith(".[qt]")
    assert "--torch-backend" not in launch.ran[-1]
    assert "PyPI" in said[-1]


def test_only_what_is_out_of_date_is_done_again(launch):
    def steps():
        launch.ran.clear()
        launch.set_up("qt")
        return [command.split()[2] for command in launch.ran]

    assert (steps(), steps()) == (["pip"], [])
    (launch.ROOT / "pyproject.toml").write_text("two")
    assert steps() == ["pip"]
    (launch.VENV / "made-in").write_text("another folder")
    assert (steps(), steps()) == (["venv", "pip"], [])
    launch.answers["python"] = "3.15"
    assert steps() == ["venv", "pip"]
