"""Every setting of an analysis, and the file that holds them."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

import tomli_w
from pydantic import Field, ValidationError

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.files import replacing
from napari_particlesize.core.settings.agglomerates import AgglomerateSettings
from napari_particlesize.core.settings.base import PhysicalLength, Settings
from napari_particlesize.core.settings.binary_dog import BinaryDogSettings
from napari_particlesize.core.settings.core_shell import CoreShellSettings
from napari_particlesize.core.settings.detector import DetectorSettings
from napari_particlesize.core.settings.fibers import FiberSettings
from napari_particlesize.core.settings.filters import Filters
from napari_particlesize.core.settings.sam import SamGridSettings, SamSettings
from napari_particlesize.core.settings.shapes import ShapeSettings
from napari_particlesize.core.settings.statistics import StatisticsSettings
from napari_particlesize.core.settings.threshold import ThresholdSettings

Method = Literal["auto", "supported", "sam-grid", "threshold", "binary-dog", "agglomerate", "agglomerate-ann"]
S = TypeVar("S", bound=Settings)


class Recipe(Settings):
    """All that decides a result, besides the images."""

    method: Method = "auto"
    """How particles are found: auto for most images, supported for particles on a support."""
    pixel_size: PhysicalLength | None = None
    """Pixel size for images whose metadata has none, such as 0.5 nm."""
    override_metadata: bool = False
    """Use the typed pixel size even where the metadata has one."""
    correction_factor: float = Field(1.0, ge=0.5, le=2)
    """Multiplies every pixel size: the true size of your reference standard over its measured size."""
    channel: str | None = None
    """The detector to analyse in files that hold several, such as HAADF."""
    edge_model: Literal["auto", "flat", "sphere", "none"] = "auto"
    """Where the edge lies: at half contrast (flat), where a sphere's thickness ends, or as detected."""
    filters: Filters = Filters()
    statistics: StatisticsSettings = StatisticsSettings()
    detector: DetectorSettings = DetectorSettings()
    threshold: ThresholdSettings = ThresholdSettings()
    sam: SamSettings = SamSettings()
    sam_grid: SamGridSettings = SamGridSettings()
    binary_dog: BinaryDogSettings = BinaryDogSettings()
    shapes: ShapeSettings = ShapeSettings()
    core_shell: CoreShellSettings = CoreShellSettings()
    agglomerates: AgglomerateSettings = AgglomerateSettings()
    fibers: FiberSettings = FiberSettings()


def validated(model: type[S], values: Mapping[str, Any]) -> S:
    """Build settings from plain values, naming each one that is wrong."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            name = ".".join(map(str, fault["loc"]))
            unknown = fault["type"] == "extra_forbidden"
            cause = "there is no such setting" if unknown else fault["msg"].removeprefix("Value error, ")
            faults.append(f"{name}: {cause.rstrip('.')}" if name else cause.rstrip("."))
        raise ParticleSizeError("; ".join(faults) + ".") from error


def read_recipe(path: Path) -> Recipe:
    """Read a recipe. A taught model that it names is looked for beside it."""
    try:
        recipe = validated(Recipe, tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except UnicodeDecodeError as error:
        raise ParticleSizeError(f"{path} is not UTF-8 text: save it again with that encoding.") from error
    except (tomllib.TOMLDecodeError, ParticleSizeError) as error:
        raise ParticleSizeError(f"{path}: {error}") from error
    for section, model in models_of(recipe).items():
        recipe = _with_model(recipe, section, path.parent.resolve() / model)
    return recipe


def write_recipe(recipe: Recipe, path: Path) -> None:
    """Write a recipe, and a copy of each taught model beside it."""
    for section, model in models_of(recipe).items():
        with replacing(path.with_name(model.name)) as scratch:
            scratch.write_bytes(model.read_bytes())
        recipe = _with_model(recipe, section, Path(model.name))
    with replacing(path) as scratch:
        scratch.write_text(tomli_w.dumps(recipe.model_dump(mode="json", exclude_none=True)), encoding="utf-8")


def models_of(recipe: Recipe) -> dict[str, Path]:
    """Return the model files that a recipe names, by section."""
    sections = ("detector", "agglomerates", "fibers")
    return {name: model for name in sections if (model := getattr(recipe, name).model)}


def _with_model(recipe: Recipe, section: str, model: Path) -> Recipe:
    return recipe.model_copy(update={section: getattr(recipe, section).model_copy(update={"model": model})})
