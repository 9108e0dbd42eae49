"""Saving one corrected image into a result folder that may hold others."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from napari_particlesize.core.errors import Cancelled, explain
from napari_particlesize.core.method_table import presentation
from napari_particlesize.core.micrograph import Micrograph
from napari_particlesize.core.progress import Progress, silent
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.core.result import Result
from napari_particlesize.workflow import folder as folders
from napari_particlesize.workflow.analysis import identified
from napari_particlesize.workflow.document import Document, Edit
from napari_particlesize.workflow.edits import with_verdicts
from napari_particlesize.workflow.folder.images import write_derived
from napari_particlesize.workflow.folder.locks import writing
from napari_particlesize.workflow.folder.ownership import claim
from napari_particlesize.workflow.folder.summary import is_summarised
from napari_particlesize.workflow.store import OUTLINES, outline_files, read_result, write_outlines


class Saved(NamedTuple):
    """`problems` are sentences that the user must see. The last says why, if the folder is not `whole`."""

    image_folder: Path
    problems: list[str]
    whole: bool = True


def save_into(
    folder: Path,
    result: Result,
    micrograph: Micrograph | None,
    recipe: Recipe,
    *,
    known: Path | None = None,
    replacing: bool = False,
    progress: Progress = silent,
) -> Saved | None:
    """Write a result and renew the folder's table and report.

    The outlines go first; once they are safe, a failure of the rest is returned and not raised. `known` is
    the image folder that the result was read from or last saved to. Unless `replacing`, corrections
    anywhere else are left alone, and None is returned.
    """
    progress(0, "Saving")
    claim(folder)
    with writing(folder, progress):
        result = identified(result, micrograph)
        result = folders.placed(folder, result, recipe)
        target = folders.image_folder(folder, result.name).resolve()
        if not replacing and target != known and _holds_other_corrections(target, result):
            return None
        write_outlines(result, target / OUTLINES)
        try:
            if any(other.parent.resolve() != target for other in outline_files(folder)):
                # The folder's recipe also says how its other images were analysed.
                recipe = presented(folder, recipe)
            write_derived(folder, result, micrograph, recipe.filters)
            return Saved(target, folders.write_summary(folder, recipe, progress=progress).problems)
        except Cancelled:
            raise
        except Exception as error:
            stale = "The particles are saved, but the table and report are out of date until you save again."
            return Saved(target, [f"{explain(error)} {stale}"], whole=False)


def presented(folder: Path, shown: Recipe) -> Recipe:
    """Return the folder's recipe with the filters, statistics and classes of another."""
    return folders.saved_recipe(folder).model_copy(update=presentation(shown))


def renew(folder: Path, shown: Recipe | None = None, *, progress: Progress = silent) -> None:
    """Write the folder's table and report if they are out of date, or if `shown` presents it otherwise."""
    saved = folders.saved_recipe(folder)
    recipe = presented(folder, shown) if shown else saved
    if recipe != saved or not is_summarised(folder):
        folders.write_summary(folder, recipe, progress=progress)


def edits_elsewhere(
    folder: Path, ids: Mapping[str, Iterable[int]], verdict: Callable[[Result, Iterable[int]], Edit]
) -> dict[Path, Edit]:
    """Return `Edit.elsewhere` for a verdict on some particles of saved images, which are given by name."""
    places = {folders.image_folder(folder, name).resolve(): some for name, some in ids.items()}
    return {place: verdict(read_result(place), some) for place, some in places.items()}


def write_elsewhere(edit: Edit) -> None:
    """Make an edit's parts that lie in saved images. Their other files follow at the next summary."""
    for place, part in edit.elsewhere.items():
        folder = next((above for above in place.parents if (above / folders.RECIPE).exists()), place)
        with writing(folder):
            document = Document(read_result(place))
            document.apply(with_verdicts(document.result, part), by_hand=False)
            write_outlines(document.result, place / OUTLINES)


def _holds_other_corrections(place: Path, result: Result) -> bool:
    if not (place / OUTLINES).exists() or not (saved := read_result(place)).corrected:
        return False
    if (saved.calibration, saved.regions, saved.sample) != (
        result.calibration,
        result.regions,
        result.sample,
    ):
        return True
    return not saved.particles.table.equals(result.particles.table)
