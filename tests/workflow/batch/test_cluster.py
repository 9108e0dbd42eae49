import logging

import psutil
import pytest
from distributed import LocalCluster

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.workflow.batch import run_batch

RECIPE = Recipe(method="threshold", pixel_size="0.5 nm")


def test_a_cluster_that_loses_a_worker_agrees_with_a_serial_run(tmp_path, inputs, write):
    for seed in range(3, 12):
        write(f"c/{seed}.tif", seed)
    (inputs / "broken.tif").write_text("not an image")
    killed = []
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with LocalCluster(**options, silence_logs=logging.CRITICAL) as cluster:

        def kill_a_busy_worker(_, message="", found=None):
            if not killed and message[:1].isdigit() and not message.startswith("0 "):
                busiest = max(list(cluster.scheduler.workers.values()), key=lambda w: len(w.processing))
                killed.append(len(busiest.processing))
                psutil.Process(busiest.pid).kill()

        spread = run_batch(
            [inputs],
            tmp_path / "dask",
            RECIPE,
            scheduler=cluster.scheduler_address,
            progress=kill_a_busy_worker,
        )
    serial = run_batch([inputs], tmp_path / "here", RECIPE)
    assert killed[0] > 0
    assert (spread.analysed, spread.failures) == (serial.analysed, serial.failures)
    assert (len(spread.analysed), len(spread.failures)) == (12, 1)
    for name in ("particles.csv", "summary.json", "report.html"):
        assert (tmp_path / "dask" / name).read_bytes() == (tmp_path / "here" / name).read_bytes()


def test_a_wrong_address_is_one_sentence(tmp_path, inputs):
    with pytest.raises(ParticleSizeError, match="No Dask scheduler answers at nonsense://"):
        run_batch([inputs], tmp_path / "out", RECIPE, scheduler="nonsense://")
