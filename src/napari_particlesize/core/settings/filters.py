"""Settings that decide which particles count."""

from pydantic import Field

from napari_particlesize.core.settings.base import Length, Settings


class Filters(Settings):
    """Which particles count. The others keep their rows, with the reason as their status."""

    smallest: Length | None = None
    """Leave out particles with a smaller equivalent diameter, such as 2 nm or 8 px."""
    largest: Length | None = None
    """Leave out particles with a larger equivalent diameter, such as 1 µm or 300 px."""
    min_circularity: float | None = Field(None, ge=0, le=1)
    """Leave out particles that are less round: 4π·area/perimeter², 1 for a circle."""
    min_solidity: float | None = Field(None, ge=0, le=1)
    """Leave out particles that fill less of their convex hull, from 0 to 1."""
    min_aspect_ratio: float | None = Field(None, ge=1)
    """Leave out particles whose length over width is smaller."""
    max_aspect_ratio: float | None = Field(None, ge=1)
    """Leave out particles whose length over width is larger."""
    include_border: bool = False
    """Count particles that the border cuts, although their sizes are too small."""
    include_occluded: bool = False
    """Count particles that are partly hidden, although their sizes are estimates."""
