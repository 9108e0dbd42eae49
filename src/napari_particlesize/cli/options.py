"""Every setting of a recipe as a command-line option, derived from the settings' own models."""

import glob
import inspect
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, get_args, get_origin

from cyclopts import Group, Parameter
from pydantic.fields import FieldInfo

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.recipe import Recipe, laid_over, read_recipe, validated
from napari_particlesize.core.settings.base import Settings, choices_of, typed_fields

F = TypeVar("F", bound=Callable[..., int])
_UNPREFIXED = ("", "filters", "statistics")


class _Setting(NamedTuple):
    section: str
    name: str
    field: FieldInfo

    @property
    def keyword(self) -> str:
        if self.name == "enabled":  # As in --shapes.
            return self.section
        return self.name if self.section in _UNPREFIXED else f"{self.section}_{self.name}"


def with_settings(only: Collection[str] | None = None) -> Callable[[F], F]:
    """Give a command that takes `**settings` an option for each setting, or for `only` those."""
    return _with_options(
        [setting for setting in _settings() if only is None or setting.keyword in only], "recipe"
    )


def with_fields(model: type[Settings]) -> Callable[[F], F]:
    """The same for settings that are no part of the recipe."""
    return _with_options([_Setting("", *item) for item in typed_fields(model).items()], "settings")


def _with_options(settings: list[_Setting], heading: str) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        signature = inspect.signature(command)
        own = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
        titles = dict.fromkeys(setting.section for setting in settings)
        groups = {
            title: Group.create_ordered((title or heading).replace("_", " ").capitalize()) for title in titles
        }
        added = [_parameter(setting, groups[setting.section]) for setting in settings]
        command.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
        command.__annotations__ |= {each.name: each.annotation for each in added}
        return command

    return decorate


def overridden(recipe: Recipe, options: Mapping[str, Any]) -> Recipe:
    """Return the recipe with the options that the user gave."""
    values = recipe.model_dump()
    for setting in _settings():
        if (value := options.get(setting.keyword)) is not None:
            (values[setting.section] if setting.section else values)[setting.name] = _typed(setting, value)
    return validated(Recipe, values)


def recipe_for(out: Path, file: Path | None, options: Mapping[str, Any]) -> Recipe:
    """Return the result folder's recipe, changed by what a recipe file and then the options name."""
    from napari_particlesize.workflow.folder import folder_recipe

    given = read_recipe(file) if file else Recipe()
    asked = overridden(given, options)
    chosen = overridden(laid_over(given, folder_recipe(out)), options)
    old, new = (recipe.model_dump(mode="json") for recipe in (asked, chosen))
    kept = [
        f"{setting.keyword.replace('_', '-')} {value}"
        for setting in _settings()
        if (value := new.get(setting.section, new)[setting.name])
        != old.get(setting.section, old)[setting.name]
    ]
    if kept:
        print(f"As saved in {out}: {', '.join(kept)}.")
    return chosen


def expanded(paths: Iterable[Path]) -> list[Path]:
    """Expand patterns such as `*.tif`, which the shells of Windows hand over as they are."""

    def matches(path: Path) -> list[Path]:
        if not set("*?") & set(str(path)) or os.path.lexists(path):
            return []
        return sorted(map(Path, glob.glob(str(path).replace("[", "[[]"))))  # noqa: PTH207

    return [match for path in paths for match in matches(path) or [path]]


def _settings() -> Iterator[_Setting]:
    for name, field in Recipe.model_fields.items():
        if isinstance(field.default, Settings):
            yield from (_Setting(name, *item) for item in typed_fields(type(field.default)).items())
        else:
            yield _Setting("", name, field)


def _kinds(field: FieldInfo) -> tuple[Any, ...]:
    """Return the types that a field allows; a `Literal` stays whole."""
    whole = get_origin(field.annotation) is Literal
    return (field.annotation,) if whole else get_args(field.annotation) or (field.annotation,)


def _parameter(setting: _Setting, group: Group) -> inspect.Parameter:
    """Values arrive as text, and the recipe's model checks them, so each mistake has one wording."""
    field, choices = setting.field, choices_of(setting.field)
    text = field.description or ""
    text += f" One of {', '.join(choices)}." if choices else ""
    repeatable = get_origin(field.annotation) is tuple
    if repeatable:
        text += " It can be given several times."
    elif field.default is not None:
        text += (
            f" Default: {('on' if field.default else 'off') if field.annotation is bool else field.default}."
        )
    kinds = set(_kinds(field))
    metavar = "PATH" if Path in kinds else "NUMBER" if kinds & {int, float} else "TEXT"
    kind: Any = bool if field.annotation is bool else list[str] if repeatable else str
    shown = Parameter(help=text, group=group, show_default=False, metavar=None if kind is bool else metavar)
    shown = Parameter.combine(shown, Parameter(negative="")) if repeatable else shown
    annotation = Annotated[kind | None, shown]
    return inspect.Parameter(
        setting.keyword, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def _typed(setting: _Setting, value: Any) -> Any:
    if Path not in _kinds(setting.field) or value == "":
        return value
    if not Path(value).exists():
        raise ParticleSizeError(f"--{setting.keyword.replace('_', '-')}: there is no {value}.")
    return Path(value).resolve()
