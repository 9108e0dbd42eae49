"""Settings of the Segment Anything models and of their grid of prompts."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from napari_particlesize.core.settings.base import Length, Settings

SamName = Literal[
    "sam2.1-tiny", "sam2.1-small", "sam2.1-base-plus", "sam2.1-large", "vit-b", "vit-l", "vit-h"
]


class SamSettings(Settings):
    """Which Segment Anything model answers the prompts."""

    model: SamName = "sam2.1-tiny"
    """The model. Larger ones are slower; each is downloaded once."""
    weights: Path | None = None
    """A folder of weights, or a ViT .pth file. With one, nothing is downloaded."""
    device: Literal["auto", "cuda", "mps", "cpu"] = "auto"
    """Where the model runs; auto takes a GPU if there is one."""


class SamGridSettings(Settings):
    """Prompt SAM with a grid of points."""

    points_per_side: int = Field(32, ge=2, le=128)
    """Grid points along each side of a tile."""
    min_quality: float = Field(0.7, ge=0, le=1)
    """Drop masks that SAM itself scores below this, from 0 to 1."""
    opening: Length = "1 px"
    """Radius of the opening that removes spurs and thin necks, such as 0.2 nm or 1 px."""
