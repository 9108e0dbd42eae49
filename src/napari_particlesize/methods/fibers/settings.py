"""Settings for measuring and classifying fibres."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from napari_particlesize.core.settings.base import PhysicalLength, Settings


class FiberSettings(Settings):
    """Measure and classify fibres."""

    background: Literal["auto", "median", "frame"] = "auto"
    """The median of the frames, which removes fixed dirt, or each frame's own, for a still specimen."""
    contrast: Literal["auto", "dark", "bright"] = "auto"
    """Whether the fibres are darker or brighter than the background."""
    high_threshold: float = Field(0.1, gt=0, lt=1)
    """An object must reach this share of the stack's greatest density somewhere."""
    low_threshold: float = Field(0.025, gt=0, lt=1)
    """An object extends as far as the density stays above this share."""
    cross_section: Literal["auto", "flat", "round"] = "auto"
    """A flat band's width ends at half contrast; a round wire's where its thickness does."""
    fines_length: PhysicalLength = "200 µm"
    """Objects shorter than this are fines."""
    model: Path | None = None
    """A classifier that was trained on your labels. Without one, only fines get a class."""
    unsure_below: float = Field(0.6, ge=0, le=1)
    """Mark objects as unsure if the classifier gives their class less than this probability."""

    @model_validator(mode="after")
    def _thresholds_are_in_order(self) -> Self:
        if self.low_threshold > self.high_threshold:
            raise ValueError("low_threshold must not be above high_threshold")
        return self
