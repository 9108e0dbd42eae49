"""The cost of statistics, the table and the report as the count grows to a million particles.

The baseline is the cost at a tenth of the count. Times are CPU seconds.
"""

import tempfile
import time
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely

from napari_particlesize.core.calibration import Calibration
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.core.result import Result
from napari_particlesize.io.exports.spreadsheets import write_csv
from napari_particlesize.measure.statistics.population import measure_image
from napari_particlesize.measure.statistics.samples import alone, group, particle_table
from napari_particlesize.report.html import write_report

PER_IMAGE = 2000
RECIPE = Recipe(statistics={"metal": "Pt"})


def images(count):
    """Measure one image's outlines, and give each copy of it sizes of its own."""
    rng = np.random.default_rng(0)
    outlines = shapely.buffer(shapely.points(rng.uniform(40, 2000, (PER_IMAGE, 2))), 8)
    result = Result("", (2048, 2048), particles=Particles.from_outlines(outlines), detection_limit_px=4)
    first = measure_image(replace(result, calibration=Calibration(0.5, 0.5, "typed")), RECIPE.filters)
    for number in range(count // PER_IMAGE):
        name, sizes = f"{number}.tif", rng.lognormal(2, 0.3, PER_IMAGE)
        table = first.table.assign(image=name, ecd_nm=sizes, feret_min_nm=0.9 * sizes)
        yield replace(first, result=replace(first.result, name=name), table=table)


def report(samples, path):
    own = {image.result.name: alone(image, RECIPE.statistics) for image in samples[0].images}
    write_report(path, samples, RECIPE, images=own, overlays={})


def costs(count, folder):
    measured, seconds = list(images(count)), {}
    tracemalloc.start()
    samples = group(measured, RECIPE.statistics)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    for step, work in {
        "statistics s": lambda: group(measured, RECIPE.statistics),
        "report s": lambda: report(samples, folder / "report.html"),
        "particles.csv s": lambda: write_csv(particle_table(samples), folder / "particles.csv"),
    }.items():
        start = time.process_time()
        work()
        seconds[step] = time.process_time() - start
    return seconds | {"statistics MB": peak / 1e6}


def main():
    with tempfile.TemporaryDirectory() as folder:
        costs(PER_IMAGE, Path(folder))  # Imports and fonts.
        before = {}
        for count in (10_000, 100_000, 1_000_000):
            now = costs(count, Path(folder))
            growth = {step: f" (×{now[step] / before[step]:.1f})" for step in before}
            print(
                f"{count:>9,} particles:",
                ", ".join(f"{step} {now[step]:.2f}{growth.get(step, '')}" for step in now),
            )
            before = now
    print("Linear growth is ×10 a line.")


if __name__ == "__main__":
    main()
