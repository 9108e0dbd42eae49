"""Settings: Measure and classify fibres."""

from napari_particlesize.core.settings.base import Settings


class FiberSettings(Settings):
    """Measure and classify fibres."""
