import re
import subprocess
import sys
from pathlib import Path

import pytest

from napari_particlesize.cli.main import main
from napari_particlesize.core.settings.sam import SamSettings
from napari_particlesize.models.sam_weights import locate

ROOT = Path(__file__).parents[2]
HEAVY = "print(sorted({'torch', 'onnxruntime', 'transformers'} & set(sys.modules)))"


def status(*arguments):
    with pytest.raises(SystemExit) as stopped:
        main([str(argument) for argument in arguments])
    return stopped.value.code or 0


def python(code):
    return subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True, cwd=ROOT
    ).stdout


@pytest.mark.parametrize("arguments", [["analyze"], ["analyse", "x"], ["info", "x", "--jsn"]])
def test_a_wrong_call_exits_with_2(arguments):
    assert status(*arguments) == 2


@pytest.mark.parametrize(
    "arguments", [["--help"], ["analyze", "--help"], ["info", "sample_data/spheres.tif"]]
)
def test_help_and_info_load_no_network(arguments):
    code = f"import sys, atexit; atexit.register(lambda: {HEAVY}); import napari_particlesize.cli.main as cli"
    assert python(f"{code}; cli.main({arguments})").endswith("[]\n")


def test_the_docks_load_no_network_and_leave_the_process_alone():
    manifest = (ROOT / "src/napari_particlesize/napari.yaml").read_text("utf-8")
    docks = set(re.findall(r"(napari_particlesize\.widgets\.[\w.]+):", manifest))
    assert len(docks) > 5
    state = "(gc.get_threshold(), sys.getswitchinterval(), 'triton' in sys.modules)"
    code = f"import gc, sys; before = {state}; import {', '.join(docks)}; assert {state} == before; {HEAVY}"
    assert python(code) == "[]\n"


def test_gathered_weights_are_found_in_their_folder(tmp_path):
    assert status("weights", tmp_path) == 0
    found = locate(SamSettings(weights=tmp_path))
    assert found.is_relative_to(tmp_path)
    assert found.stat().st_size == locate(SamSettings()).stat().st_size
    found.unlink()


def test_the_python_example_runs_and_gives_the_command_lines_table(tmp_path, monkeypatch):
    (tmp_path / "sample_data").symlink_to(ROOT / "sample_data")
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text("utf-8"), re.DOTALL)[1], {})
    assert status("analyze", "sample_data/spheres.tif", "--out", "other", "--smallest", "2 nm") == 0
    assert Path("results/particles.csv").read_bytes() == Path("other/particles.csv").read_bytes()
