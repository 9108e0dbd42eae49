"""Settings: Size the primary particles of agglomerates."""

from napari_particlesize.core.settings.base import Settings


class AgglomerateSettings(Settings):
    """Size the primary particles of agglomerates."""
