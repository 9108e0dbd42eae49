"""Settings of the classical method."""

from typing import Literal

from napari_particlesize.core.settings.base import Length, Settings


class ThresholdSettings(Settings):
    """Find particles by their brightness."""

    polarity: Literal["auto", "dark", "bright"] = "auto"
    """Whether the particles are darker or brighter than the background."""
    split_touching: bool = True
    """Cut groups of particles apart at their necks and at the gaps between them."""
    fourier_filter: Length | None = None
    """Remove lattice fringes and other detail with a shorter period than this, such as 0.5 nm or 8 px."""
