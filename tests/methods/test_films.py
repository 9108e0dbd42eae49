import json

import numpy as np
import pandas as pd
import pytest
import tifffile

from napari_particlesize import api

CIRCLES = [(30, 35, 9), (85, 28, 12), (130, 50, 8), (45, 90, 11), (100, 85, 10), (70, 135, 13), (135, 125, 9)]


def test_a_film_gets_a_table_by_frame(tmp_path, discs):
    frames = [discs([(x + 2 * n, y, r + n / 2) for x, y, r in CIRCLES], (160, 170), n) for n in range(5)]
    tifffile.imwrite(tmp_path / "film.tif", np.array(frames), photometric="minisblack")
    recipe = api.Recipe(method="threshold", pixel_size="1 nm", statistics={"seconds_per_frame": 0.5})
    api.run_batch([tmp_path / "film.tif"], out := tmp_path / "out", recipe)
    table = pd.read_csv(out / "frames.csv")
    assert (table["time_s"].tolist(), table["count"].tolist()) == ([0, 0.5, 1, 1.5, 2], [7] * 5)
    assert np.diff(table["mean_ecd_nm"]) == pytest.approx(1, abs=0.1)
    assert table["drift_x_px"].tolist() == pytest.approx([0, 2, 4, 6, 8], abs=0.1)
    (sample,) = json.loads((out / "summary.json").read_text("utf-8"))["samples"].values()
    assert (sample["count"], len(pd.read_csv(out / "particles.csv").query("status == 'ok'"))) == (7, 35)
    assert "film.tif: size in time" in (out / "report.html").read_text("utf-8")
