"""Settings of the figure for a paper."""

from typing import Literal

from pydantic import Field

from napari_particlesize.core.settings.base import Settings


class FigureSettings(Settings):
    """The micrograph with its histogram."""

    layout: Literal["beside", "inset"] = "beside"
    """Where the histogram goes."""
    outlines: bool = True
    """Outline the counted particles, in their classes' colours."""
    width_mm: float | None = Field(None, ge=50, le=400, title="Width (mm)")
    """The figure's width; if empty, two journal columns (170) or with an inset one (85)."""
    height_mm: float | None = Field(None, ge=30, le=400, title="Height (mm)")
    """The figure's height; it follows from the micrograph's shape if empty."""
    font_size: float = Field(8, ge=4, le=24)
    """In points."""
    title: str | None = None
    """Text in the micrograph's upper left corner, such as a letter or the sample's name."""
    x_label: str | None = None
    """The title of the histogram's horizontal axis, if not the size and its unit."""
    y_label: str | None = None
    """The title of the histogram's vertical axis, if not the count."""
