"""A batch of 200 images against the same images run singly in one process, and its memory against 20.

    python benchmarks/batch.py [METHOD]

Each measurement has a process of its own, and starts after one image has warmed it up. Singly, an image is
opened, analysed and saved; the second baseline also writes its table and report, as a batch does once.
"""

import multiprocessing
import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import psutil

from napari_particlesize.core.calibration import Calibration
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.io.tiff_out import write_tiff
from napari_particlesize.simulate.particles import simulate
from napari_particlesize.simulate.scene import Scene
from napari_particlesize.workflow.analysis import analyze, open_image
from napari_particlesize.workflow.batch import run_batch
from napari_particlesize.workflow.folder import save_image, write_summary


def singly(files, out, recipe):
    for file in files:
        micrograph = open_image(file, recipe)
        save_image(out / file.stem, analyze(micrograph, recipe), micrograph, recipe)


def singly_with_reports(files, out, recipe):
    for file in files:
        singly([file], out, recipe)
        write_summary(out / file.stem, recipe)


def measure(work, files, out, recipe):
    """Return wall seconds, CPU seconds and the peak resident megabytes."""
    run_batch(files[:1], out / "warm", recipe)
    memory, done = [], threading.Event()

    def watch():
        while not done.wait(0.02):
            memory.append(psutil.Process().memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    wall, cpu = time.perf_counter(), time.process_time()
    work(files, out / "timed", recipe)
    done.set()
    return time.perf_counter() - wall, time.process_time() - cpu, max(memory) / 1e6


def main(method="threshold"):
    recipe, found = Recipe(method=method), {}
    with tempfile.TemporaryDirectory() as temporary:
        files = [Path(temporary, "in", f"{seed}.tif") for seed in range(200)]
        for seed, file in enumerate(files):
            write_tiff(file, simulate(Scene(), seed=seed)[0], Calibration(0.5, 0.5, "typed"), labels=False)
        for name, work, count in (
            ("batch of 20", run_batch, 20),
            ("batch of 200", run_batch, 200),
            ("200 singly", singly, 200),
            ("20 singly, with reports", singly_with_reports, 20),
        ):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                found[name] = process.submit(
                    measure, work, files[:count], Path(temporary, name), recipe
                ).result()
            print("{:24} {:6.1f} s wall {:6.1f} s CPU {:5.0f} MB".format(name, *found[name]), flush=True)
    small, batch, alone, reported = found.values()
    print(f"Batch over singly: wall {batch[0] / alone[0]:.2f}, CPU {batch[1] / alone[1]:.2f}")
    wall, cpu = (batch[index] / reported[index] / 10 for index in (0, 1))
    print(f"Batch over singly with reports, per image: wall {wall:.2f}, CPU {cpu:.2f}")
    print(f"Peak memory of 200 over 20: {batch[2] / small[2]:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
