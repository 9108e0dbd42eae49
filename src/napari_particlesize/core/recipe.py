"""Every setting of an analysis, and the file that holds them."""

import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import tomli_w
from pydantic import Field, ValidationError, create_model

from napari_particlesize.core.errors import ParticleSizeError, explained
from napari_particlesize.core.files import checksum, decoded, replacing
from napari_particlesize.core.method_table import detectors, methods
from napari_particlesize.core.settings.base import PhysicalLength, Settings
from napari_particlesize.core.settings.filters import Filters
from napari_particlesize.core.settings.statistics import StatisticsSettings

if TYPE_CHECKING:
    MethodName = str
else:
    MethodName = Literal[*detectors()]

_LARGEST_BYTES = 10_000_000
_TOML_ADVICE = 'write it like pixel_size = "0.5 nm", max_cv = 2.5 or log_axis = true, and paths with /.'


class _Shared(Settings):
    """The settings that belong to no one method."""

    method: MethodName = "auto"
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
    polarity: Literal["auto", "dark", "bright", "both", "each"] = "auto"
    """Whether the detector's particles are darker or brighter than the film; each lets each image decide."""
    filters: Filters = Filters()
    statistics: StatisticsSettings = StatisticsSettings()

    def section(self, name: str) -> Settings:
        return getattr(self, name)


if TYPE_CHECKING:

    class Recipe(_Shared):
        def __getattr__(self, section: str) -> Any: ...

else:
    Recipe = create_model(
        "Recipe",
        __base__=_Shared,
        __module__=__name__,
        __doc__="All that decides a result, besides the images. Each method adds its own sections.",
        **{name: (kind, kind()) for each in methods().values() for name, kind in each.settings.items()},
    )


def validated[S: Settings](model: type[S], values: Mapping[str, Any]) -> S:
    """Build settings from plain values, naming each one that is wrong."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            name = ".".join(map(str, fault["loc"]))
            unknown = fault["type"] == "extra_forbidden"
            cause = _no_such(model, name) if unknown else fault["msg"].removeprefix("Value error, ")
            faults.append(f"{name}: {cause.rstrip('.')}" if name else cause.rstrip("."))
        raise ParticleSizeError("; ".join(faults) + ".") from error


def read_recipe(path: Path | str) -> Recipe:
    """Read a recipe.

    Parameters
    ----------
    path : path
        A recipe.toml. A taught model that it names is looked for beside it.

    Examples
    --------
    >>> api.analyze("a.tif", api.read_recipe("results/recipe.toml"))
    """
    path = Path(path)
    with explained(), path.open("rb") as file:
        text = decoded(file.read(_LARGEST_BYTES))
        if text is None or file.read(1):
            raise ParticleSizeError(f"{path} is not a recipe: choose a recipe.toml.")
    try:
        recipe = validated(Recipe, tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise ParticleSizeError(f"{path}: {error}; {_TOML_ADVICE}") from error
    except ParticleSizeError as error:
        raise ParticleSizeError(f"{path}: {error}") from error
    for section, model in models_of(recipe).items():
        recipe = _with_model(recipe, section, path.parent.resolve() / model)
    return recipe


def laid_over(recipe: Recipe, base: Recipe) -> Recipe:
    """Return `base` with the settings that a recipe names. One that we wrote names them all."""
    if {"override_metadata", "filters", "statistics"} <= recipe.model_fields_set:
        return recipe
    values = base.model_dump()
    for name, value in recipe.model_dump(exclude_unset=True).items():
        values[name] = values[name] | value if isinstance(value, dict) else value
    return validated(Recipe, values)


def write_recipe(recipe: Recipe, path: Path) -> None:
    """Write a recipe, and a copy of each taught model beside it."""
    for section, model in models_of(recipe).items():
        copy = path.with_name(model.name)
        if copy.exists() and checksum(copy) != (digest := checksum(model)):  # It may be the user's own.
            copy = copy.with_stem(f"{model.stem}-{digest[:8]}")
        if not copy.exists():
            with replacing(copy) as scratch:
                scratch.write_bytes(model.read_bytes())
        recipe = _with_model(recipe, section, Path(copy.name))
    with replacing(path) as scratch:
        scratch.write_text(tomli_w.dumps(recipe.model_dump(mode="json", exclude_none=True)), encoding="utf-8")


def models_of(recipe: Recipe) -> dict[str, Path]:
    """Return the model files that a recipe names, by section."""
    models = {name: dict(value).get("model") for name, value in recipe if isinstance(value, Settings)}
    return {name: model for name, model in models.items() if isinstance(model, Path)}


def _no_such(model: type[Settings], name: str) -> str:
    """Say that a setting is unknown, and offer the nearest: it may be misspelt or in the wrong section."""
    dotted: dict[str, str] = {}
    for section, field in model.model_fields.items():
        inner = type(field.default).model_fields if isinstance(field.default, Settings) else ()
        dotted |= {section: section} | {f"{section}.{key}": key for key in inner}
    last = name.casefold().rpartition(".")[2]
    keys = get_close_matches(last, set(dotted.values()), 1, 0.7)
    near = get_close_matches(name, [whole for whole, key in dotted.items() if key in keys], 1, 0)
    return "there is no such setting" + (f" (is it {near[0]}?)" if near else "")


def _with_model(recipe: Recipe, section: str, model: Path) -> Recipe:
    return recipe.model_copy(update={section: recipe.section(section).model_copy(update={"model": model})})
