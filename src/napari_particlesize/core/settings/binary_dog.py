"""Settings: Fit whole outlines to overlapping particles."""

from napari_particlesize.core.settings.base import Settings


class BinaryDogSettings(Settings):
    """Fit whole outlines to overlapping particles."""
