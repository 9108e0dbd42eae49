"""From outlines onwards: descriptors, statistics, the report, result folders and batches."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import baselines
import numpy as np
import shapely
from scipy import stats
from skimage.measure import regionprops_table

from napari_particlesize import api
from napari_particlesize.core.raster import draw_labels, mean_intensities
from napari_particlesize.io.exports.spreadsheets import write_csv
from napari_particlesize.io.tiff_out import write_tiff
from napari_particlesize.measure.descriptors import describe
from napari_particlesize.measure.measured import measure_image
from napari_particlesize.measure.statistics.samples import alone, group, particle_table
from napari_particlesize.report.html import write_report
from napari_particlesize.simulate.particles import Scene, simulate
from napari_particlesize.workflow.analysis import analyze, open_image
from napari_particlesize.workflow.exports import export_zip
from napari_particlesize.workflow.folder import save_image
from timing import Bench, Row, case, command, slow_case, timed

_SCALE = api.Calibration(0.5, 0.5, "typed")
_PER_IMAGE = 2000


def _describe(image: np.ndarray, outlines: np.ndarray) -> None:
    describe(api.Particles.from_outlines(outlines, mean_intensity=mean_intensities(image, outlines)), None)


@case
def descriptors(bench: Bench):
    """Every descriptor of each outline."""
    for count, side in ((50, 300),) if bench.quick else ((1_000, 1296), (10_000, 4096)):
        image, truth = simulate(
            Scene(shape=(side, side), count=count, size=18, kinds=("disc", "irregular", "cube"))
        )
        labels = draw_labels(truth.outlines, truth.ids, image.shape)
        ours, theirs = (
            timed(_describe, image, truth.outlines),
            timed(regionprops_table, labels, image, baselines.PROPERTIES),
        )
        yield Row(f"Descriptors, {len(truth):,} outlines", "Python", ours, "`regionprops`", theirs)


def _measured(count: int, recipe: api.Recipe):
    """Measure one image's outlines, and give each copy of it sizes of its own."""
    rng = np.random.default_rng(0)
    particles = api.Particles.from_outlines(
        shapely.buffer(shapely.points(rng.uniform(40, 2000, (_PER_IMAGE, 2))), 8)
    )
    result = api.Result("", (2048, 2048), particles=particles, calibration=_SCALE, detection_limit_px=4)
    first = measure_image(result, recipe.filters)
    for number in range(count // _PER_IMAGE):
        name, sizes = f"{number}.tif", rng.lognormal(2, 0.3, _PER_IMAGE)
        table = first.table.assign(image=name, ecd_nm=sizes, feret_min_nm=0.9 * sizes)
        yield replace(first, result=replace(first.result, name=name), table=table)


def _summary_rows(bench: Bench, count: int):
    recipe = api.Recipe(statistics={"metal": "Pt"})
    images = list(_measured(_PER_IMAGE if bench.quick else count, recipe))
    samples = group(images, recipe.statistics)
    table = particle_table(samples)

    def report() -> None:
        own = {image.result.name: alone(image, recipe.statistics) for image in images}
        write_report(bench.scratch / "report.html", samples, recipe, images=own, overlays={})

    bootstrap = partial(
        stats.bootstrap, [table["ecd_nm"]], np.mean, n_resamples=1000, batch=20, method="percentile"
    )
    ours, particles = timed(group, images, recipe.statistics), f"{len(table):,} particles"
    yield Row(
        f"Statistics with intervals, {particles}",
        "Python",
        ours,
        "SciPy's bootstrap of the mean",
        timed(bootstrap),
    )
    ours, theirs = (
        timed(write_csv, table, bench.scratch / "ours.csv"),
        timed(table.to_csv, bench.scratch / "theirs.csv"),
    )
    yield Row(f"`particles.csv`, {particles}", "Python", ours, "pandas", theirs)
    report()
    yield Row(f"`report.html`, {particles}", "Python", timed(report))


@case
def summary(bench: Bench):
    """Statistics, the table and the report of 100,000 particles."""
    yield from _summary_rows(bench, 100_000)


@slow_case
def million(bench: Bench):
    """The same for a million particles."""
    yield from _summary_rows(bench, 1_000_000)


def _singly(files: list[Path], out: Path, recipe: api.Recipe) -> None:
    for file in files:
        micrograph = open_image(file, recipe)
        save_image(out / file.stem, analyze(micrograph, recipe), micrograph, recipe)


@case
def batch(bench: Bench):
    """Folders of 5 and 50 images; resuming, reopening, exporting and comparing them."""
    recipe, small, out = api.Recipe(), bench.scratch / "small", bench.scratch / "large"
    files = [bench.scratch / "images" / f"{seed}.tif" for seed in range(3 if bench.quick else 50)]
    for seed, file in enumerate(files):
        write_tiff(file, simulate(Scene(), seed=seed)[0], _SCALE, labels=False)
    few, job = files[: 2 if bench.quick else 5], "Batch of {} images of 512 × 512 px"
    one, ours = (
        command("analyze", few[0], "--out", bench.scratch / "one"),
        command("analyze", *few, "--out", small),
    )
    yield Row(job.format(len(few)), "command", ours, "One command an image", one.times(len(few)))
    _singly(few[:1], bench.scratch / "warm", recipe)
    theirs = timed(_singly, few, bench.scratch / "singly", recipe).times(len(files) / len(few))
    yield Row(
        job.format(len(files)),
        "Python",
        timed(api.run_batch, files, out, recipe),
        "Singly, no report",
        theirs,
    )
    yield Row("Resuming it when finished", "command", command("analyze", *files, "--out", out))
    yield Row("Reopening its results", "Python", timed(api.load, out))
    yield Row("Exporting it as a zip", "Python", timed(export_zip, out, bench.scratch / "all.zip"))
    yield Row(
        "Comparing the two batches",
        "command",
        command("compare", small, out, "--out", bench.scratch / "both"),
    )
