"""The Python interface. It calls the same functions as the docks and the command line."""

import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from napari_particlesize.core.calibration import Calibration
from napari_particlesize.core.decisions import Decisions
from napari_particlesize.core.errors import ParticleSizeError, explained
from napari_particlesize.core.method_table import classifier, detectors
from napari_particlesize.core.micrograph import Micrograph
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.progress import Progress, silent
from napari_particlesize.core.prompt import Prompt
from napari_particlesize.core.recipe import Recipe, read_recipe
from napari_particlesize.core.result import Result
from napari_particlesize.core.settings.figure import FigureSettings
from napari_particlesize.core.settings.filters import Filters
from napari_particlesize.io.exports.rois import read_rois, write_rois
from napari_particlesize.io.printed import read_printed
from napari_particlesize.io.tables import TableOptions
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
from napari_particlesize.report.overlay import overlay_figure
from napari_particlesize.report.saving import save_figure
from napari_particlesize.workflow import analysis, edits
from napari_particlesize.workflow.agglomerates import (
    agglomerate_structure,
    imaging_conditions,
    train_agglomerate_ann,
)
from napari_particlesize.workflow.batch import run_batch
from napari_particlesize.workflow.changes import marked, watched
from napari_particlesize.workflow.compare import compare, write_comparison
from napari_particlesize.workflow.document import Document
from napari_particlesize.workflow.exports import export_figures, export_xlsx, export_zip
from napari_particlesize.workflow.fibers import analyze_fibers, classify_folder, run_fibers
from napari_particlesize.workflow.folder import folder_recipe, read_samples, saved_recipe
from napari_particlesize.workflow.folder.corrections import save_into
from napari_particlesize.workflow.folder.figure import write_figure
from napari_particlesize.workflow.folder.ownership import claim
from napari_particlesize.workflow.shapes import shapes_of
from napari_particlesize.workflow.store import outline_files, read_outlines

__all__ = [
    "Calibration",
    "FigureSettings",
    "Filters",
    "Micrograph",
    "ParticleSizeError",
    "Particles",
    "Prompt",
    "Recipe",
    "Result",
    "Summary",
    "TableOptions",
    "agglomerate_structure",
    "analyze",
    "analyze_fibers",
    "classified",
    "classify_folder",
    "compare",
    "compare_classifiers",
    "composition",
    "export_figures",
    "export_xlsx",
    "export_zip",
    "fiber_statistics",
    "folder_recipe",
    "imaging_conditions",
    "import_table",
    "load",
    "load_classifier",
    "measure",
    "next_to_label",
    "open_image",
    "overlay_figure",
    "read_recipe",
    "read_rois",
    "read_samples",
    "run_batch",
    "run_fibers",
    "save",
    "save_classifier",
    "save_figure",
    "segment",
    "shapes_of",
    "statistics",
    "train_agglomerate_ann",
    "train_classifier",
    "write_comparison",
    "write_figure",
    "write_rois",
]

type Source = str | Path | np.ndarray | Micrograph
_DEFAULTS = Recipe()


@explained()
def open_image(source: Source, recipe: Recipe = _DEFAULTS) -> Micrograph:
    """Read an image or stack, with its pixel size and what is printed on it.

    Parameters
    ----------
    source : path, ndarray or Micrograph
        A file, or an array of (y, x) or (frame, y, x). A last axis of 3 or 4 is colour.
    recipe : Recipe, optional
        Its `pixel_size` serves where the metadata has none, and its `channel` chooses the detector.

    Returns
    -------
    Micrograph
        Its `calibration` has the pixel size in nm, and is None if there is none.

    Examples
    --------
    >>> api.open_image("particles.png", api.Recipe(pixel_size="0.5 nm")).calibration.nm
    0.5
    """
    if isinstance(source, str | Path):
        return analysis.open_image(Path(source), recipe)
    if isinstance(source, np.ndarray):
        source = read_printed(Micrograph(source, rgb=source.ndim > 2 and source.shape[-1] in (3, 4)))
    return analysis.calibrate(source, recipe)


@explained()
def analyze(source: Source, recipe: Recipe = _DEFAULTS, *, progress: Progress = silent) -> Result:
    """Find every particle of an image or stack.

    Parameters
    ----------
    source : path, ndarray or Micrograph
        As for `open_image`.
    recipe : Recipe, optional
        The method and its settings.
    progress : callable, optional
        Called with the fraction done, from 0 to 1, a message, and any particles just found.

    Returns
    -------
    Result
        `result.particles.outlines` holds shapely polygons, as (x, y) in pixels.

    Examples
    --------
    >>> result = api.analyze("sample_data/spheres.tif")
    >>> api.measure(result)["ecd_nm"].median()
    """
    return watched(analysis.analyze(open_image(source, recipe), recipe, progress=progress))


@explained()
def segment(
    source: Source, prompts: Iterable[Prompt], recipe: Recipe = _DEFAULTS, *, frame: int = 0
) -> Result:
    """Outline the particles that points and boxes mark, with SAM.

    Parameters
    ----------
    source : path, ndarray or Micrograph
        As for `open_image`.
    prompts : iterable of Prompt
        One for each particle: points as (x, y), or a box as (x0, y0, x1, y1), in pixels.
    recipe : Recipe, optional
        Its `sam` section chooses the model.
    frame : int, optional
        The frame of a stack, from 0.

    Examples
    --------
    >>> result = api.segment("sample_data/spheres.tif", [api.Prompt(inside=((120, 85),))])
    """
    from napari_particlesize.workflow.prompted import Prompted

    micrograph = open_image(source, recipe)
    document = Document(analysis.identified(analysis.empty_result(micrograph, recipe), micrograph))
    view = edits.Frame(document.result, frame, analysis.picture(micrograph, frame))
    model = None if recipe.edge_model == "auto" else recipe.edge_model
    document.apply(edits.accept(view, *Prompted().outline(view, recipe.sam, list(prompts), model=model)))
    return document.result


@explained()
def statistics(results: Result | Iterable[Result], recipe: Recipe = _DEFAULTS) -> Summary:
    """Pool images as one sample, and summarise the particles that count, each once.

    Parameters
    ----------
    results : Result or iterable of Result
        The sample's images.
    recipe : Recipe, optional
        Its `filters` decide which particles count, and its `statistics` what the size is.

    Returns
    -------
    Summary
        `estimates` holds each statistic as (value, low, high), with a 95% interval. Sizes are in nm, or in
        pixels if no image has a pixel size. `classes` holds each class's count, share and sizes.

    Examples
    --------
    >>> summary = api.statistics(api.load("results"))
    >>> summary.count, summary.estimates["d50"]
    """
    whole = [results] if isinstance(results, Result) else list(results)
    images = [measure_image(result, recipe.filters) for result in whole]
    if (method := classifier(recipe)) and (
        classes := method.classify(images, whole.__getitem__, recipe, silent)
    ):
        images = [classes.added_to(image, position, recipe.filters) for position, image in enumerate(images)]
    return summarise(pool(images, recipe.statistics), recipe.statistics)


@explained()
def save(
    result: Result, folder: str | Path, recipe: Recipe | None = None, *, overwrite: bool = False
) -> Path:
    """Write a result into a result folder, and renew the folder's table and report.

    A result that you have changed is saved as corrected, so that no batch replaces it.

    Parameters
    ----------
    result : Result
        One image's particles.
    folder : path
        The result folder, which may hold other images.
    recipe : Recipe, optional
        The filters and statistics for the table and report; by default, the folder's own.
    overwrite : bool, optional
        Whether to replace other corrections of the same image.

    Returns
    -------
    Path
        The image's own folder within the result folder.

    Examples
    --------
    >>> api.save(api.analyze("sample_data/spheres.tif"), "results")
    """
    folder = Path(folder)
    if recipe is None:
        claim(folder)
        recipe, scale = saved_recipe(folder), result.calibration
        if not recipe.pixel_size and scale and scale.source == "typed" and result.has_picture:
            recipe = recipe.model_copy(update={"pixel_size": f"{scale.nm / result.correction_factor!r} nm"})
    recipe = Decisions.of(result).into(recipe)
    if result.method in detectors():
        recipe = recipe.model_copy(update={"method": result.method})
    saved = save_into(folder, marked(result), None, recipe, replacing=overwrite)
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
    """Read every image's result from a result folder.

    Parameters
    ----------
    folder : path
        A folder made by Save, `save` or a batch. The images themselves are not needed.

    Examples
    --------
    >>> [result.name for result in api.load("results")]
    ['spheres.tif']
    """
    return [watched(read_outlines(file)) for file in outline_files(Path(folder))]
