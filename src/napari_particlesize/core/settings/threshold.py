"""Settings of the classical method."""

from typing import Literal

from napari_particlesize.core.settings.base import Settings


class ThresholdSettings(Settings):
    """Find particles by their brightness."""

    polarity: Literal["auto", "dark", "bright"] = "auto"
    """Whether the particles are darker or brighter than the background."""
