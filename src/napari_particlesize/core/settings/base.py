"""What all settings share."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo, field_validator
from pydantic.fields import FieldInfo

from napari_particlesize.core.calibration import AMBIGUOUS_COMMA, length_nm, parse_length
from napari_particlesize.core.conditions import parse_conditions
from napari_particlesize.core.errors import ParticleSizeError


class Settings(BaseModel):
    """Frozen, and strict about names. A field's docstring is its tooltip and its command-line help."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _as_typed(cls, value: Any, info: ValidationInfo) -> Any:
        """Take a choice in any letter case, a decimal comma, and an empty text for no value."""
        if not isinstance(value, str):
            return value
        field, text = cls.model_fields[str(info.field_name)], value.strip()
        if not text and field.default is None:
            return None
        if "float" in str(field.annotation) and not AMBIGUOUS_COMMA.fullmatch(text):
            return text.replace(",", ".")
        return next((choice for choice in choices_of(field) if choice.casefold() == text.casefold()), text)


def choices_of(field: FieldInfo) -> list[str]:
    """Return the texts that a field allows, if it lists them."""
    kinds = (field.annotation, *get_args(field.annotation))
    return [choice for kind in kinds if get_origin(kind) is Literal for choice in get_args(kind)]


def typed_fields(model: type[Settings]) -> dict[str, FieldInfo]:
    """Return the fields that a user can type. What a dock has learnt or drawn is only kept in a recipe."""

    def is_nested(kind: Any) -> bool:
        return (isinstance(kind, type) and issubclass(kind, Settings)) or any(map(is_nested, get_args(kind)))

    return {name: field for name, field in model.model_fields.items() if not is_nested(field.annotation)}


def _checked_by(parse: Callable[[str], Any]) -> AfterValidator:
    def check(text: str) -> str:
        try:
            parse(text)
        except ParticleSizeError as error:
            raise ValueError(str(error)) from error
        return text.strip()

    return AfterValidator(check)


Length = Annotated[str, _checked_by(parse_length)]
"""A length as typed, physical or in pixels: `5 nm`, `12 px`."""

ConditionText = Annotated[str, _checked_by(parse_conditions)]
"""A condition on a column, as typed: `mean_intensity < 120`."""
PhysicalLength = Annotated[str, _checked_by(length_nm)]
"""A length as typed, above zero and not in pixels."""
