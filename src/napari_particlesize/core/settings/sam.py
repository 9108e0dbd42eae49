"""Settings of the Segment Anything models."""

from pathlib import Path
from typing import Literal

from napari_particlesize.core.settings.base import Settings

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
