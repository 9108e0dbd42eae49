"""Fibres from their frames to a result folder, and classes for any particles."""

from collections.abc import Iterable
from pathlib import Path

from napari_particlesize.core.micrograph import Micrograph
from napari_particlesize.core.progress import Progress, silent, span
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.core.result import Result
from napari_particlesize.io.tables import TableOptions
from napari_particlesize.methods.fibers import Fibers
from napari_particlesize.methods.fibers.classing import classifier_of, classing
from napari_particlesize.workflow.analysis import analyze
from napari_particlesize.workflow.batch import Outcome, run_batch
from napari_particlesize.workflow.changes import watched
from napari_particlesize.workflow.folder import (
    Written,
    folder_recipe,
    image_folder,
    read_entries,
    write_summary,
)
from napari_particlesize.workflow.folder.locks import writing
from napari_particlesize.workflow.store import OUTLINES, outline_files, read_result, write_outlines

_DEFAULTS = Recipe()


def analyze_fibers(
    micrograph: Micrograph, recipe: Recipe = _DEFAULTS, *, progress: Progress = silent
) -> Result:
    """Find, measure and classify the fibres of every frame.

    Parameters
    ----------
    micrograph : Micrograph
        An image or stack, from `open_image`. With a pixel size, `measure` gives lengths in µm.
    recipe : Recipe, optional
        Its `fibers` section holds the thresholds and the classifier.
    progress : callable, optional
        As for `analyze`.

    Examples
    --------
    >>> result = api.analyze_fibers(api.open_image("stack.tif", api.Recipe(pixel_size="6.6 um")))
    >>> api.measure(result)["length_um"].median()
    """
    return watched(analyze(micrograph, recipe.model_copy(update={"method": Fibers.name}), progress=progress))


def run_fibers(
    inputs: Iterable[Path | str],
    out: Path | str,
    recipe: Recipe | None = None,
    *,
    options: TableOptions | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Outcome:
    """Measure the fibres in images, folders of frames and analysers' tables into a result folder.

    A folder's frames of the same size and scale share one background. The parameters and the outcome are
    those of `run_batch`.

    Examples
    --------
    >>> outcome = api.run_fibers(["frames"], "results", api.Recipe(pixel_size="6.6 um"))
    """
    recipe = (recipe or folder_recipe(Path(out))).model_copy(update={"method": Fibers.name})
    return run_batch(inputs, out, recipe, options=options, scheduler=scheduler, progress=progress)


def classify_folder(folder: Path | str, recipe: Recipe, *, progress: Progress = silent) -> Written:
    """Apply a classifier, and the folder's own labels, to the particles of a result folder of any method.

    Parameters
    ----------
    folder : path
        The result folder. Its outlines, tables and report are rewritten.
    recipe : Recipe
        `recipe.fibers.model` names the classifier. It becomes the folder's recipe.
    progress : callable, optional
        As for `analyze`.

    Examples
    --------
    >>> api.classify_folder("results", api.Recipe(fibers={"model": "classifier.safetensors"}))
    """
    folder = Path(folder)
    outline_files(folder)
    classifier, classified = classifier_of(recipe.fibers), classing(recipe.fibers, folder)
    entries = read_entries(folder, recipe.filters, progress=span(progress, 0, 0.2))
    tables = [entry.measured.table for entry in entries if entry.measured and len(entry.measured.table)]
    for table in tables if classifier else ():  # It must suit every image before any is changed.
        classifier.predict(table[:1])  # type: ignore[union-attr]
    for done, entry in enumerate(entry for entry in entries if entry.measured):
        progress(0.2 + 0.4 * done / len(entries), f"Classifying {entry.name}")
        place = image_folder(folder, entry.name)
        with writing(folder):
            write_outlines(classified(read_result(place)), place / OUTLINES)
    return write_summary(folder, recipe, progress=span(progress, 0.6, 1))
