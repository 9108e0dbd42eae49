"""Settings: Sort particles into shape classes."""

from napari_particlesize.core.settings.base import Settings


class ShapeSettings(Settings):
    """Sort particles into shape classes."""
