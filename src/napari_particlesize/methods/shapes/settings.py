"""Settings of the shape classes."""

import re
from typing import Literal

from pydantic import Field, field_validator

from napari_particlesize.core.settings.base import Settings

MOST_CLASSES = 8


class ShapeSettings(Settings):
    """Sort particles into soft shape classes."""

    enabled: bool = Field(False, title="Include in results")
    """Sort the counted particles of all images into shape classes, and add shape_class to the table."""
    descriptors: Literal["hu", "fourier"] = "hu"
    """Hu moments tell rods from round particles; Fourier descriptors also tell discs from polygons."""
    moments: int = Field(2, ge=1, le=7, title="Hu moments")
    """How many Hu moments describe a shape."""
    classes: int | None = Field(None, ge=1, le=MOST_CLASSES)
    """The number of classes; found from the particles if empty."""
    names: str | None = None
    """Your names for the suggested ones, such as: hexagon=plate; rod 2=wire."""

    @field_validator("names")
    @classmethod
    def _names_are_pairs(cls, text: str | None) -> str | None:
        _pairs(text)
        return text

    @property
    def renamed(self) -> dict[str, str]:
        """The user's name for each suggested one."""
        return _pairs(self.names)


def _pairs(text: str | None) -> dict[str, str]:
    # A comma separates pairs only where another pair follows, so that a name may hold one.
    entries = [entry.split("=") for entry in re.split(r";|,(?=[^,;]*=)", text or "") if entry.strip()]
    if any(len(entry) != 2 or not all(map(str.strip, entry)) for entry in entries):
        raise ValueError("write each as the suggested name, = and your name, such as hexagon=plate; rod=wire")
    return {" ".join(old.casefold().split()): new.strip() for old, new in entries}
