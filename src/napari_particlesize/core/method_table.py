"""The one list of methods. Each entry names a declaration, as `core/method.py` describes them."""

from collections.abc import Collection
from functools import cache
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from napari_particlesize.core.method import Addition, Classifier, Detector, Method, StackDetector
from napari_particlesize.core.settings.base import Settings

if TYPE_CHECKING:
    from napari_particlesize.core.recipe import Recipe
    from napari_particlesize.measure.measured import MeasuredImage

TABLE = [
    "napari_particlesize.methods.detector:Auto",
    "napari_particlesize.methods.detector:Supported",
    "napari_particlesize.methods.threshold:Threshold",
    "napari_particlesize.methods.agglomerates:Agglomerate",
    "napari_particlesize.methods.agglomerates:AgglomerateAnn",
    "napari_particlesize.methods.binary_dog:Overlapping",
    "napari_particlesize.methods.sam_grid:SamGrid",
    "napari_particlesize.methods.fibers:Fibers",
    "napari_particlesize.methods.fibers:FiberTable",
    "napari_particlesize.methods.fibers:Classes",
    "napari_particlesize.methods.shapes:Shapes",
    "napari_particlesize.methods.core_shell:CoreShell",
    "napari_particlesize.methods.films:Films",
]
"""In the order of the window's lists and of the report's sections."""


@cache
def methods() -> dict[str, Method]:
    """Return every method by its name."""
    return {method.name: method for method in (resolve_name(entry)() for entry in TABLE)}


def detectors() -> dict[str, Detector | StackDetector]:
    """Return the methods that a recipe's `method` can name."""
    return {name: each for name, each in methods().items() if isinstance(each, Detector | StackDetector)}


def additions(recipe: Recipe) -> list[Addition]:
    """Return the additions that a recipe enables."""
    return [each for each in methods().values() if isinstance(each, Addition) and each.is_enabled(recipe)]


def classifier(recipe: Recipe) -> Classifier | None:
    """Return the classifier that a recipe enables."""
    return next((each for each in additions(recipe) if isinstance(each, Classifier)), None)


def presentation(recipe: Recipe) -> dict[str, Settings]:
    """Return the sections that say how stored particles are counted and classed, by name."""
    pooled = [name for each in methods().values() if isinstance(each, Classifier) for name in each.settings]
    return {name: recipe.section(name) for name in ("filters", "statistics", *pooled)}


def declared(name: str) -> Method:
    """Return the method of a stored result; for one that was only drawn, a method that does nothing."""
    return methods().get(name) or Method()


def used_for(images: Collection[MeasuredImage], recipe: Recipe) -> list[Method]:
    """Return the methods that made any of the images' rows, or added to them."""
    return [each for each in methods().values() if any(each.was_used(recipe, image) for image in images)]
