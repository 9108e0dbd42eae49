"""Shape classes of open results."""

from collections.abc import Iterable
from pathlib import Path

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.progress import Progress, silent
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.core.result import Result
from napari_particlesize.measure.measured import measure_image
from napari_particlesize.methods.shapes.pooled import PooledShapes, pooled_shapes
from napari_particlesize.workflow.folder.entries import image_folder, read_entries
from napari_particlesize.workflow.store import read_result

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
    images = [measure_image(result, recipe.filters) for result in whole]
    places: list[Path] = []
    for entry in read_entries(folder, recipe.filters, progress=progress) if folder else []:
        assert folder is not None
        if entry.measured is None:
            raise ParticleSizeError(entry.problem)
        if (place := image_folder(folder, entry.name).resolve()) != (saved_in and saved_in.resolve()):
            images.append(entry.measured)
            places.append(place)

    def load(number: int) -> Result:
        return whole[number] if number < len(whole) else read_result(places[number - len(whole)])

    if (shapes := pooled_shapes(images, load, recipe.shapes, progress=progress)) is None:
        raise ParticleSizeError("No well-measured particle has an outline: find the particles first.")
    return shapes
