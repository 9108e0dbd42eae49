import logging
from concurrent.futures import Future
from contextlib import nullcontext

import psutil
import pytest
import tifffile
from distributed import KilledWorker, LocalCluster

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.simulate.fibers_bands import Bands, simulate_bands
from napari_particlesize.workflow.batch import cluster as cluster_module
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


def test_an_image_that_kills_every_worker_fails_alone(tmp_path, inputs, monkeypatch):
    (inputs / "a/0 huge.tif").write_bytes(bytes(10**6))

    class Client:
        """Runs each task at once, and answers as the scheduler does when it gives up on one."""

        status = "running"

        def nthreads(self):
            return {"worker": 1}

        def submit(self, work, pure):
            future = Future()
            if "huge" in str(work.args[0]):
                future.set_exception(KilledWorker("task", None, 3))
            else:
                future.set_result(work())
            return future

    monkeypatch.setattr(cluster_module, "connect", lambda _: nullcontext(cluster_module.Cluster(Client())))
    outcome = run_batch([inputs], tmp_path / "out", RECIPE, scheduler="imitated")
    assert len(outcome.analysed) == 3
    assert outcome.failures == [
        "a/0 huge.tif: Every worker that took the image died: give the workers more memory."
    ]


def test_a_wrong_address_is_one_sentence(tmp_path, inputs):
    with pytest.raises(ParticleSizeError, match="No Dask scheduler answers at nonsense://"):
        run_batch([inputs], tmp_path / "out", RECIPE, scheduler="nonsense://")


def test_fibres_run_on_a_cluster_as_they_do_here(tmp_path):
    (folder := tmp_path / "in").mkdir()
    for index, frame in enumerate(
        simulate_bands(Bands(frames=3, shape=(200, 200), per_frame=2, length=(60, 120)))[0]
    ):
        tifffile.imwrite(folder / f"{index}.tif", frame)
    recipe = Recipe(method="fibers", pixel_size="1 um")
    options = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with LocalCluster(**options, silence_logs=logging.CRITICAL) as cluster:
        spread = run_batch([folder], tmp_path / "dask", recipe, scheduler=cluster.scheduler_address)
    run_batch([folder], tmp_path / "here", recipe)
    assert spread.samples[0].summary.count == 6
    assert (tmp_path / "dask/particles.csv").read_bytes() == (tmp_path / "here/particles.csv").read_bytes()
