import json
import subprocess
import sys

import numpy as np
import pytest

from napari_particlesize.cli.info import info
from napari_particlesize.core.calibration import Calibration
from napari_particlesize.io.tiff_out import write_tiff


@pytest.mark.parametrize(
    ("name", "status", "kind", "size", "source"),
    [
        ("formats/dm_nonsquare_px.dm4", 0, "image", [0.2, 1.0], "metadata"),
        ("formats/mrc_no_map_id.mrc", 0, "stack", [0.2, 0.2], "metadata"),
        ("formats/tif_150dpi.tif", 0, "image", None, None),
        ("emps/images/5737e0c2c7.png", 0, "image", [1.51, 1.51], "scale bar"),
        ("formats/tia_lone_diffraction_1.ser", 1, "reciprocal", None, None),
        ("formats/velox_spectrum.emd", 1, "not-an-image", None, None),
        ("formats/missing.tif", 1, "unreadable", None, None),
    ],
)
def test_json_is_one_object_for_any_file(shared_data, capsys, name, status, kind, size, source):
    assert info(shared_data / name, json=True) == status
    output = capsys.readouterr()
    facts = json.loads(output.out)
    assert (facts["kind"], facts["calibration_source"]) == (kind, source)
    assert facts["pixel_size_nm"] == (size and pytest.approx(size, 0.01))
    assert ((shared_data / name).name in output.err) == bool(status)


def test_a_calibrated_file_loads_nothing_heavy(tmp_path):
    write_tiff(tmp_path / "a.tif", np.eye(99), Calibration(0.5, 0.5, "typed"), labels=False)
    script = (
        "import pathlib, sys; from napari_particlesize.cli.info import info; info(pathlib.Path(sys.argv[1]));"
        "print({'torch', 'onnxruntime', 'napari', 'cv2', 'matplotlib', 'dask'} & set(sys.modules))"
    )
    run = subprocess.run(
        [sys.executable, "-X", "utf8", "-c", script, tmp_path / "a.tif"], capture_output=True, check=True
    )
    assert b"0.5 nm/px (metadata" in run.stdout
    assert run.stdout.splitlines()[-1] == b"set()"
