"""Settings: Find each particle's core."""

from napari_particlesize.core.settings.base import Settings


class CoreShellSettings(Settings):
    """Find each particle's core."""
