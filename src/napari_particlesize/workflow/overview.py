"""What the Results dock shows of one image, or of its sample with the image's latest edits."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from napari_particlesize.core.arrays import Mask
from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.method import Classes, Classifier
from napari_particlesize.core.progress import Progress, silent
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.core.result import Result
from napari_particlesize.measure.measured import MeasuredImage, measure_image
from napari_particlesize.measure.statistics.population import Population, pool
from napari_particlesize.measure.statistics.samples import sample_name
from napari_particlesize.measure.statistics.summary import Summary, summarise
from napari_particlesize.workflow.folder.entries import image_folder, read_entries
from napari_particlesize.workflow.store import read_result


@dataclass(frozen=True, eq=False)
class Overview:
    """`table` holds the image's own rows, indexed by id; `own` marks them among the population's."""

    table: pd.DataFrame
    population: Population
    own: Mask
    summary: Summary


def overview(images: Sequence[MeasuredImage], recipe: Recipe) -> Overview:
    """Pool the image in view, which comes first, with any others. There are no intervals yet."""
    image, population = images[0], pool(images, recipe.statistics)
    own = np.arange(len(population.table)) < (len(image.table) if image in population.images else 0)
    summary = summarise(population, recipe.statistics, intervals=False)
    return Overview(image.table.set_index(image.table["id"].to_numpy()), population, own, summary)


def with_its_sample(
    result: Result, recipe: Recipe, folder: Path | None, saved_in: Path | None, progress: Progress = silent
) -> list[MeasuredImage]:
    """Return an image as measured; with a `folder`, followed by the rest of its sample there."""
    image = measure_image(result, recipe.filters)
    progress(0.5)
    if folder is None:
        return [image]
    saved = {}
    for entry in read_entries(folder, recipe.filters, progress=progress):
        if entry.measured is None:
            raise ParticleSizeError(entry.problem)
        saved[image_folder(folder, entry.name).resolve()] = entry.measured
    if saved_in is None or (own := saved.pop(saved_in, None)) is None:
        return [image]
    sample = partial(sample_name, group_by=recipe.statistics.group_by)
    others = [other for other in saved.values() if sample(other.result) == sample(own.result)]
    return [image.aside() if own.set_aside else image, *others]


def classified_together(
    method: Classifier,
    whole: Sequence[Result],
    recipe: Recipe,
    folder: Path | None,
    saved_in: Path | None,
    progress: Progress = silent,
) -> Classes:
    """Classify some results, and with them a folder's images but for the one in `saved_in`."""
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

    if (classes := method.classify(images, load, recipe, progress)) is None:
        raise ParticleSizeError("No well-measured particle has an outline: find the particles first.")
    return classes
