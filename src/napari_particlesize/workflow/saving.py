"""Saving one corrected image into a result folder that may hold others."""

from pathlib import Path
from typing import NamedTuple

from napari_particlesize.core.micrograph import Micrograph
from napari_particlesize.core.progress import Progress, silent
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.core.result import Result
from napari_particlesize.workflow import folder as folders
from napari_particlesize.workflow.store import OUTLINES, read_result


class Saved(NamedTuple):
    image_folder: Path
    problems: list[str]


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

    `known` is the image folder that the result was read from or last saved to. Unless `replacing`,
    corrections anywhere else are left alone, and None is returned.
    """
    progress(0, "Saving")
    target = folders.image_folder(folder, folders.name_in(folder, result, recipe)).resolve()
    if not replacing and target != known and (target / OUTLINES).exists() and read_result(target).corrected:
        return None
    if any(other.parent.resolve() != target for other in folder.glob(f"images/**/{OUTLINES}")):
        # The folder's recipe also says how its other images were analysed.
        shown = {"filters": recipe.filters, "statistics": recipe.statistics, "shapes": recipe.shapes}
        recipe = folders.saved_recipe(folder).model_copy(update=shown)
    name = folders.save_image(folder, result, micrograph, recipe)
    written = folders.write_summary(folder, recipe, progress=progress)
    return Saved(folders.image_folder(folder, name).resolve(), written.problems)
