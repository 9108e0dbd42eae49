"""Settings that decide which particles count."""

from typing import Any, Literal

from pydantic import Field, field_validator

from napari_particlesize.core.conditions import Condition, parse_conditions
from napari_particlesize.core.settings.base import ConditionText, Length, Settings


class Filters(Settings):
    """Which particles count. The others keep their rows, with the reason as their status."""

    smallest: Length | None = None
    """Leave out particles with a smaller equivalent diameter, such as 2 nm or 8 px."""
    largest: Length | None = None
    """Leave out particles with a larger equivalent diameter, such as 1 µm or 300 px."""
    min_circularity: float | None = Field(None, ge=0, le=1)
    """Leave out particles that are less round: 4π·area/perimeter², 1 for a circle."""
    min_solidity: float | None = Field(None, ge=0, le=1)
    """Leave out particles that fill less of their convex hull, from 0 to 1."""
    min_aspect_ratio: float | None = Field(None, ge=1)
    """Leave out particles whose length over width is smaller."""
    max_aspect_ratio: float | None = Field(None, ge=1)
    """Leave out particles whose length over width is larger."""
    keep: tuple[ConditionText, ...] = ()
    """Count only particles that meet a condition, such as "mean_intensity < 120" or "class = rod"."""
    isolated_only: bool = False
    """Leave out particles that touch or overlap another."""
    include_border: bool = False
    """Count particles that the border cuts, although their sizes are too small."""
    include_occluded: bool = False
    """Count particles that are partly hidden, although their sizes are estimates."""
    doubtful: Literal["undecided", "count", "dirt"] = "undecided"
    """Whether objects of a second kind, which may be dirt or small particles, count."""

    @field_validator("keep", mode="before")
    @classmethod
    def _one_is_a_list(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    @property
    def conditions(self) -> list[Condition]:
        return [condition for text in self.keep for condition in parse_conditions(text)]
