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
from napari_particlesize.workflow.folder import Written, image_folder, read_entries, write_summary
from napari_particlesize.workflow.store import OUTLINES, outline_files, read_result, write_outlines

_DEFAULTS = Recipe()


def for_fibers(recipe: Recipe) -> Recipe:
    return recipe.model_copy(update={"method": Fibers.name})


def analyze_fibers(
    micrograph: Micrograph, recipe: Recipe = _DEFAULTS, *, progress: Progress = silent
) -> Result:
    """Find, measure and classify the objects of every frame."""
    return analyze(micrograph, for_fibers(recipe), progress=progress)


def run_fibers(
    inputs: Iterable[Path | str],
    out: Path | str,
    recipe: Recipe = _DEFAULTS,
    *,
    options: TableOptions | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Outcome:
    """Measure images, folders of frames and analysers' tables into the result folder `out`.

    A folder's frames of the same size and scale share one background. Otherwise it is `run_batch`.
    """
    return run_batch(inputs, out, for_fibers(recipe), options=options, scheduler=scheduler, progress=progress)


def classify_folder(folder: Path | str, recipe: Recipe, *, progress: Progress = silent) -> Written:
    """Apply the recipe's classifier and the folder's labels to a result folder of any method."""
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
        write_outlines(classified(read_result(place)), place / OUTLINES)
    return write_summary(folder, recipe, progress=span(progress, 0.6, 1))
