"""Methods that add columns to a result folder's table, or a section to its report.

A module of `_EXTENSIONS` defines `section(samples, load, recipe) -> Section | None`. A pooled classifier
also defines `add_columns(images, load, recipe, progress) -> list[MeasuredImage]`.
"""

from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from types import ModuleType

from napari_particlesize.core.progress import Progress, silent
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.core.result import Result
from napari_particlesize.measure.statistics.population import MeasuredImage
from napari_particlesize.measure.statistics.samples import Sample
from napari_particlesize.report.sections import Section

Load = Callable[[str], Result]
"""Reads an image's whole result by its name; a `MeasuredImage` holds no outlines."""

_EXTENSIONS: dict[str, Callable[[Recipe, MeasuredImage], bool]] = {
    "shapes": lambda recipe, _: recipe.shapes.enabled,
    "fibers.section": lambda _, image: "particle_class" in image.table,
    "overlaps": lambda _, image: "fit_score" in image.table,
    "agglomerates": lambda _, image: image.result.method.startswith("agglomerate"),
    "cores": lambda _, image: "cores" in image.table,
}
"""Modules of this package, each imported only if its test holds for some image."""


def add_columns(
    images: list[MeasuredImage], load: Load, recipe: Recipe, progress: Progress = silent
) -> list[MeasuredImage]:
    """Return the images of a whole run with the columns of the pooled classifiers."""
    for module in _applying(images, recipe):
        if hasattr(module, "add_columns"):
            images = module.add_columns(images, load, recipe, progress)
    return images


def sections(samples: Sequence[Sample], load: Load, recipe: Recipe) -> list[Section]:
    images = [image for sample in samples for image in sample.images]
    return [made for module in _applying(images, recipe) if (made := module.section(samples, load, recipe))]


def _applying(images: Sequence[MeasuredImage], recipe: Recipe) -> Iterator[ModuleType]:
    for name, applies in _EXTENSIONS.items():
        if any(applies(recipe, image) for image in images):
            yield import_module(f"{__package__}.{name}")
