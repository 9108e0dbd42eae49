"""What the Results dock shows of one image, or of its sample with the image's latest edits."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from napari_particlesize.core.arrays import Mask
from napari_particlesize.core.progress import Progress, silent
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.core.result import Result
from napari_particlesize.measure.measured import MeasuredImage, measure_image
from napari_particlesize.measure.statistics.population import Population, pool
from napari_particlesize.measure.statistics.summary import Summary, summarise
from napari_particlesize.report.colours import Colouring, colour_by


@dataclass(frozen=True, eq=False)
class Overview:
    """`table` holds the image's own rows, indexed by id; `own` marks them among the population's."""

    table: pd.DataFrame
    population: Population
    own: Mask
    summary: Summary
    colouring: Colouring

    def with_intervals(self, recipe: Recipe) -> Overview:
        return replace(self, summary=summarise(self.population, recipe.statistics))


def overview(
    result: Result,
    recipe: Recipe,
    *,
    colour: str = "status",
    folder: Path | None = None,
    saved_in: Path | None = None,
    progress: Progress = silent,
) -> Overview:
    """Measure an image, without intervals. With a `folder`, pool it with the rest of its sample there."""
    image, population = pooled(result, recipe, folder, saved_in, progress)
    own = np.arange(len(population.table)) < (len(image.table) if population.images[0] is image else 0)
    return Overview(
        image.table.set_index(image.table["id"].to_numpy()),
        population,
        own,
        summarise(population, recipe.statistics, intervals=False),
        colour_by(image.table, colour if colour in image.table else "status"),
    )


def pooled(
    result: Result, recipe: Recipe, folder: Path | None, saved_in: Path | None, progress: Progress = silent
) -> tuple[MeasuredImage, Population]:
    """Return an image as measured, and its population: itself, or with a `folder` its sample there."""
    image = measure_image(result, recipe.filters)
    progress(0.5)
    images = [image, *(_rest_of_sample(folder, saved_in, recipe, progress) if folder else [])]
    return image, pool(images, recipe.statistics)


def _rest_of_sample(
    folder: Path, saved_in: Path | None, recipe: Recipe, progress: Progress
) -> list[MeasuredImage]:
    from napari_particlesize.workflow.folder import image_folder, read_samples

    for sample in read_samples(folder, recipe, intervals=False, progress=progress):
        images = [*sample.population.images, *sample.population.left_out]
        others = [image for image in images if image_folder(folder, image.result.name).resolve() != saved_in]
        if len(others) < len(images):
            return others
    return []
