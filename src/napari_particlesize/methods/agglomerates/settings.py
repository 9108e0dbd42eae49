"""Settings of the two agglomerate methods."""

from pathlib import Path

from pydantic import Field

from napari_particlesize.core.settings.base import Settings


class AgglomerateSettings(Settings):
    """Size the primary particles of agglomerates."""

    model: Path | None = None
    """For agglomerate-ann: networks made by Train for my images; the shipped ones if empty."""
    area_prefactor: float = Field(1.1, gt=0, le=10)
    """k in N = k·(agglomerate's area / primary's area)^α, the count behind the fractal dimension."""
    area_exponent: float = Field(1.08, ge=1, le=1.5)
    """α in N = k·(agglomerate's area / primary's area)^α, the count behind the fractal dimension."""
