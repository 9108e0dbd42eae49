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

    With a `folder`, its images join them, except the one in `saved_in`, which they supersede.
    """
    whole = [results] if isinstance(results, Result) else list(results)
    return cast(PooledShapes, classified_together(Shapes(), whole, recipe, folder, saved_in, progress))
