"""What all settings share."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict

from napari_particlesize.core.calibration import length_nm, parse_length
from napari_particlesize.core.errors import ParticleSizeError


class Settings(BaseModel):
    """Frozen, and strict about names. A field's docstring is its tooltip and its command-line help."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)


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

PhysicalLength = Annotated[str, _checked_by(length_nm)]
"""A length as typed, above zero and not in pixels."""
