"""Shape classes, overlapping particles, cores, agglomerates and fibres."""

from functools import partial

import agglomerate_baselines
import baselines
import numpy as np
import sites
from skimage.measure import regionprops_table

from napari_particlesize import api
from napari_particlesize.core.raster import draw_labels
from napari_particlesize.methods.agglomerates.ann_training import PER_CLASS
from napari_particlesize.methods.shapes.classes import classify
from napari_particlesize.simulate.agglomerates.images import Optics, synthesise
from napari_particlesize.simulate.agglomerates.packing import join_spheres, paper_radii
from napari_particlesize.simulate.fibers import SIMULATED, Suspension, simulate_pulp
from napari_particlesize.simulate.particles import Scene, simulate
from napari_particlesize.simulate.shells import ShellScene, simulate_shells
from napari_particlesize.workflow.fibers.simulated import labelled_objects
from timing import Bench, Row, case, command, slow_case, timed
from timing.jobs import SCRIPT, analysis, checked, described, script, stored, whole_command


def _beside_plain(bench: Bench, job: str, image: np.ndarray, *options: str) -> Row:
    """Time the command with and without a feature's options."""
    file = stored(bench, image)
    ours, plain = (whole_command(bench, file, *each)[0] for each in (options, ()))
    return Row(job, "command", ours, "Our `auto` alone", plain)


@case
def shapes(bench: Bench):
    """Shape classes of outlines, and of an image."""
    for side in (256,) if bench.quick else (4096, 1024):
        scene = Scene(shape=(side, side), count=side**2 // 2000, size=12, kinds=("disc", "rod"), aspect=1.76)
        image, truth = simulate(scene)
        outlines = np.array([outline.segmentize(1) for outline in truth.outlines])
        labels = draw_labels(outlines, truth.ids, image.shape)
        theirs = timed(partial(regionprops_table, labels, properties=["moments_hu"]))
        ours = timed(classify, outlines, repeats=3)
        yield Row(
            f"Shape classes, {len(truth):,} outlines", "Python", ours, "`regionprops`' Hu moments", theirs
        )
    yield _beside_plain(bench, f"`--shapes`, {described(image, len(truth))}", image, "--shapes")


@case
def overlapping(bench: Bench):
    """Whole outlines of overlapping hexagons and rods."""
    for per_side in (3,) if bench.quick else (22, 7):
        scene = sites.Sites(("hexagon",) * 3 + ("rod",), size=50, pitch=4, per_side=per_side)
        image, outlines, _ = sites.draw(scene, 7)
        job, truth = f"`binary-dog`, {described(image, len(outlines))}", api.Particles.from_outlines(outlines)
        ours, result = analysis(image, api.Recipe(method="binary-dog"))
        theirs = timed(partial(baselines.particles, image, size=scene.size))
        yield Row(job, "Python", ours, SCRIPT, theirs, checked(result, truth))
    yield _beside_plain(bench, job, image, "--method", "binary-dog")


@case
def core_shell(bench: Bench):
    """Particles and their cores."""
    for per_side in (3,) if bench.quick else (22, 7):
        image, truth = simulate_shells(ShellScene(per_side=per_side))
        job = f"`--core-shell`, {described(image, per_side**2)}"
        ours, result = analysis(image, api.Recipe(core_shell={"enabled": True}))
        theirs = timed(baselines.cores, image)
        yield Row(job, "Python", ours, "Multi-Otsu, `regionprops`", theirs, checked(result, truth))
    yield _beside_plain(bench, job, image, "--core-shell")


def _agglomerates(count: int) -> tuple[np.ndarray, api.Particles]:
    rng = np.random.default_rng(0)
    return synthesise(
        [join_spheres(paper_radii((1, 1 + n % 8), rng), rng)[0] for n in range(count)], Optics(), rng
    )


@case
def agglomerates(bench: Bench):
    """The primaries of agglomerates of one to eight, by both methods."""
    for count in (3,) if bench.quick else (100, 10):
        image, truth = _agglomerates(count)
        theirs = timed(agglomerate_baselines.hough, 0.32, image)
        for method in ("agglomerate-ann", "agglomerate"):
            ours, result = analysis(image, api.Recipe(method=method))
            job = f"`{method}`, {described(image, len(truth), 'primaries')}"
            check = checked(result, truth) if method == "agglomerate" else ""
            yield Row(job, "Python", ours, "Canny, Hough", theirs, check)
    yield _beside_plain(bench, job, image, "--method", "agglomerate")


@slow_case
def train_ann(bench: Bench):
    """Training the agglomerate networks for an image."""
    conditions = api.imaging_conditions([api.Micrograph(_agglomerates(16)[0])])
    count = 30 if bench.quick else PER_CLASS
    ours = timed(
        partial(api.train_agglomerate_ann, conditions, bench.scratch / "ann.safetensors", per_class=count)
    )
    yield Row(f"Training `agglomerate-ann` on {6 * count:,} synthetic agglomerates", "Python", ours)


def _pulp(bench: Bench, repeats: int) -> np.ndarray:
    scene = Suspension(frames=3 if bench.quick else 10, shape=(768, 1024), per_frame=100)
    return np.tile(simulate_pulp(scene, seed=100)[0], (1 if bench.quick else repeats, 1, 1))


def _fiber_rows(bench: Bench, frames: np.ndarray):
    job, baseline = (
        f"Fibres, {len(frames)} frames of {described(frames, 100, 'objects')}",
        "Skeletons, `regionprops`",
    )
    ours = timed(lambda: api.measure(api.analyze_fibers(api.Micrograph(frames, calibration=SIMULATED))))
    yield Row(job, "Python", ours, baseline, timed(baselines.fibers, frames))
    file = stored(bench, frames)
    ours = command("fibers", file, "--out", file.with_suffix(""), "--pixel-size", "6 um")
    yield Row(job, "command", ours, "The same as a script", script(bench, "fibers", file))


@case
def fibers(bench: Bench):
    """Measuring stacks of pulp, and training a classifier."""
    table, kinds = labelled_objects(Suspension(frames=3 if bench.quick else 12, per_frame=60))
    for repeats in (1,) if bench.quick else (1, 6):
        yield from _fiber_rows(bench, _pulp(bench, repeats))
    ours = timed(api.train_classifier, table, kinds, repeats=3)
    yield Row(f"Training the Lasso on {len(table)} fibres", "Python", ours)


@slow_case
def fibers_long(bench: Bench):
    """A stack of 54,000 objects."""
    yield from _fiber_rows(bench, _pulp(bench, 55))


@slow_case
def fiber_classifiers(bench: Bench):
    """Cross-validating every classifier."""
    table, kinds = labelled_objects(Suspension(frames=2 if bench.quick else 20, per_frame=60))
    yield Row(
        f"Comparing all classifiers on {len(table):,} fibres",
        "Python",
        timed(api.compare_classifiers, table, kinds),
    )
