"""What a later run takes from a result folder: its recipe, and the folder itself."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from napari_particlesize.core.decisions import Decisions
from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.workflow.analysis import settled
from napari_particlesize.workflow.folder.entries import RECIPE, read_entries, saved_recipe
from napari_particlesize.workflow.folder.ownership import claim
from napari_particlesize.workflow.store import OUTLINES, read_outlines


def folder_recipe(folder: Path | str) -> Recipe:
    """Return the settings for a later run into a folder. What `auto` or the method decided is `auto` again.

    Parameters
    ----------
    folder : path
        A result folder; any other has the default settings.

    Examples
    --------
    >>> api.run_batch(["more images"], "more results", api.folder_recipe("results"))
    """
    folder = Path(folder)
    claim(folder)
    recipe = saved_recipe(folder)
    results = [entry.result for entry in read_entries(folder, recipe.filters) if entry.result]
    forced = settled(Recipe(method=recipe.method)).made
    decided = [
        name
        for name, value in Decisions.of(recipe).made.items()
        if forced.get(name) == value
        or any(r.provenance.get(name) == "auto" and Decisions.of(r).made.get(name) == value for r in results)
    ]
    return recipe.model_copy(update=dict.fromkeys(decided, "auto"))


def results_for(images: Path, known: Iterable[Path] = ()) -> Path:
    """Return the result folder that holds some of a folder's images, or else a new one beside that folder.

    It is looked for among the `known` ones, and then in and beside the images' folder, the newest first.
    """
    images = images.resolve()
    recipes = [*images.glob(f"*/{RECIPE}"), *images.parent.glob(f"*/{RECIPE}"), *images.parent.glob(RECIPE)]
    recipes.sort(key=lambda recipe: -recipe.stat().st_mtime)
    for folder in (*known, *(recipe.parent for recipe in recipes)):
        with suppress(ParticleSizeError, OSError, StopIteration):
            source = read_outlines(next(folder.glob(f"images/**/{OUTLINES}"))).source
            if source and source.is_relative_to(images):
                return folder
    return images.with_name(f"{images.name} results")
