"""The Python interface. It calls the same functions as the docks and the command line."""

import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from napari_particlesize.core.calibration import Calibration
from napari_particlesize.core.decisions import Decisions
from napari_particlesize.core.errors import ParticleSizeError, explained
from napari_particlesize.core.method_table import detectors
from napari_particlesize.core.micrograph import Micrograph
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.progress import Progress, silent
from napari_particlesize.core.prompt import Prompt
from napari_particlesize.core.recipe import Recipe, read_recipe
from napari_particlesize.core.result import Result
from napari_particlesize.core.settings.filters import Filters
from napari_particlesize.io.printed import read_printed
from napari_particlesize.measure.measured import measure_image
from napari_particlesize.measure.statistics.population import pool
from napari_particlesize.measure.statistics.summary import Summary, summarise
from napari_particlesize.measure.table import measure
from napari_particlesize.methods.fibers.classify import (
    compare_classifiers,
    load_classifier,
    next_to_label,
    save_classifier,
    train_classifier,
)
from napari_particlesize.methods.fibers.classing import classified
from napari_particlesize.methods.fibers.composition import composition, fiber_statistics
from napari_particlesize.methods.fibers.table import import_table
from napari_particlesize.workflow import analysis, edits
from napari_particlesize.workflow.agglomerates import (
    agglomerate_structure,
    imaging_conditions,
    train_agglomerate_ann,
)
from napari_particlesize.workflow.batch import run_batch
from napari_particlesize.workflow.document import Document
from napari_particlesize.workflow.fibers import analyze_fibers, classify_folder, run_fibers
from napari_particlesize.workflow.folder.corrections import save_into
from napari_particlesize.workflow.shapes import shapes_of
from napari_particlesize.workflow.store import outline_files, read_outlines

__all__ = [
    "Calibration",
    "Filters",
    "Micrograph",
    "ParticleSizeError",
    "Particles",
    "Prompt",
    "Recipe",
    "Result",
    "Summary",
    "agglomerate_structure",
    "analyze",
    "analyze_fibers",
    "classified",
    "classify_folder",
    "compare_classifiers",
    "composition",
    "fiber_statistics",
    "imaging_conditions",
    "import_table",
    "load",
    "load_classifier",
    "measure",
    "next_to_label",
    "open_image",
    "read_recipe",
    "run_batch",
    "run_fibers",
    "save",
    "save_classifier",
    "segment",
    "shapes_of",
    "statistics",
    "train_agglomerate_ann",
    "train_classifier",
]

Source = str | Path | np.ndarray | Micrograph
_DEFAULTS = Recipe()


@explained()
def open_image(source: Source, recipe: Recipe = _DEFAULTS) -> Micrograph:
    """Read a file, or take an array of (y, x), (frame, y, x) or either with 3 or 4 colours last."""
    if isinstance(source, str | Path):
        return analysis.open_image(Path(source), recipe)
    if isinstance(source, np.ndarray):
        source = read_printed(Micrograph(source, rgb=source.ndim > 2 and source.shape[-1] in (3, 4)))
    return analysis.calibrate(source, recipe)


@explained()
def analyze(source: Source, recipe: Recipe = _DEFAULTS, *, progress: Progress = silent) -> Result:
    """Find every particle of an image or stack."""
    return analysis.analyze(open_image(source, recipe), recipe, progress=progress)


@explained()
def segment(
    source: Source, prompts: Iterable[Prompt], recipe: Recipe = _DEFAULTS, *, frame: int = 0
) -> Result:
    """Outline the particles that points and boxes mark, with SAM."""
    from napari_particlesize.workflow.prompted import Prompted

    micrograph = open_image(source, recipe)
    document = Document(analysis.identified(analysis.empty_result(micrograph, recipe), micrograph))
    view = edits.Frame(document.result, frame, analysis.picture(micrograph, frame))
    model = None if recipe.edge_model == "auto" else recipe.edge_model
    document.apply(edits.accept(view, *Prompted().outline(view, recipe.sam, list(prompts), model=model)))
    return document.result


@explained()
def statistics(results: Result | Iterable[Result], recipe: Recipe = _DEFAULTS) -> Summary:
    """Pool images as one sample, and summarise the particles that count."""
    images = [
        measure_image(result, recipe.filters)
        for result in ([results] if isinstance(results, Result) else results)
    ]
    return summarise(pool(images, recipe.statistics), recipe.statistics)


@explained()
def save(result: Result, folder: str | Path, recipe: Recipe = _DEFAULTS, *, overwrite: bool = False) -> Path:
    """Write a result into a result folder and return the image's own folder there.

    Corrections of the same image that the folder already holds are replaced only with `overwrite`.
    """
    recipe = Decisions.of(result).into(recipe)
    if result.method in detectors():
        recipe = recipe.model_copy(update={"method": result.method})
    saved = save_into(Path(folder), result, None, recipe, replacing=overwrite)
    if saved is None:
        raise ParticleSizeError(
            f"{folder} holds corrections of {result.name}: pass overwrite=True to replace them."
        )
    if not saved.whole:
        raise ParticleSizeError(saved.problems[-1])
    for problem in saved.problems:
        warnings.warn(f"Missing from the table: {problem}", stacklevel=3)
    return saved.image_folder


@explained()
def load(folder: str | Path) -> list[Result]:
    """Read every image's result from a result folder."""
    return [read_outlines(file) for file in outline_files(Path(folder))]
