"""Settings of the size distribution."""

from napari_particlesize.core.settings.base import Settings


class StatisticsSettings(Settings):
    """How particles become a size distribution."""

    size: str = "ecd"
    """The column that is the size, without its unit."""
