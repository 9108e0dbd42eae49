import os
import subprocess
import sys
from pathlib import Path

import pytest

SAMPLE = Path(__file__).parents[2] / "sample_data/spheres.tif"


@pytest.mark.parametrize(
    ("flags", "arguments"), [([], ["--help"]), ([], ["info", SAMPLE]), (["-u"], ["info", SAMPLE, "--json"])]
)
def test_a_command_ends_quietly_when_its_reader_has_gone(flags, arguments):
    reading, writing = os.pipe()
    os.close(reading)
    code = "from napari_particlesize.cli.main import main; main()"
    with os.fdopen(writing, "wb") as pipe:
        ended = subprocess.run(
            [sys.executable, *flags, "-c", code, *arguments], stdout=pipe, stderr=subprocess.PIPE
        )
    assert ended.stderr == b""
