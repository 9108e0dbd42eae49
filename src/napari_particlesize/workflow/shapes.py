"""Shape classes of open results."""

from collections.abc import Iterable
from pathlib import Path
from typing import cast

from napari_particlesize.core.progress import Progress, silent
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.core.result import Result
from napari_particlesize.methods.shapes import Shapes
from napari_particlesize.methods.shapes.pooled import PooledShapes
from napari_particlesize.workflow.overview import classified_together

_DEFAULTS = Recipe()


def shapes_of(
    results: Result | Iterable[Result],
    recipe: Recipe = _DEFAULTS,
    *,
    folder: Path | None = None,
    saved_in: Path | None = None,
    progress: Progress = silent,
) -> PooledShapes:
    """Sort the well-measured particles of some results into shape classes, together.

    Parameters
    ----------
    results : Result or iterable of Result
        The sample's images.
    recipe : Recipe, optional
        Its `shapes` section chooses the descriptors and the number of classes.
    folder : path, optional
        A result folder whose images join them.
    saved_in : path, optional
        The image's own folder there, if one of `results` supersedes it.
    progress : callable, optional
        As for `analyze`.

    Returns
    -------
    PooledShapes
        `table()` has a row for each class, with sizes in its `unit`, and `particles()` one for each particle.

    Examples
    --------
    >>> api.shapes_of(api.analyze("sample_data/rods-and-cubes.tif")).table()
    """
    whole = [results] if isinstance(results, Result) else list(results)
    return cast(PooledShapes, classified_together(Shapes(), whole, recipe, folder, saved_in, progress))
