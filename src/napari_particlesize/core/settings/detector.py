"""Settings of the learned detector."""

from pathlib import Path

from napari_particlesize.core.settings.base import Settings


class DetectorSettings(Settings):
    """Find particles with the network that ships with the plugin."""

    model: Path | None = None
    """A model file made by Teach; the shipped model if empty."""
