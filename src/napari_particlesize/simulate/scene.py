"""What a simulated micrograph shows."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal[
    "disc", "sphere", "rod", "round-rod", "cube", "hexagon", "triangle", "irregular", "core-shell", "twinned"
]
"""`sphere` and `round-rod` thin towards the rim, like solids in projection; the others are flat."""

Layout = Literal["isolated", "touching", "packed", "overlapping"]
Mode = Literal["bright-field", "dark-field", "sem"]


@dataclass(frozen=True, kw_only=True)
class Scene:
    """A specimen and how it is imaged. Lengths are in pixels, and the strengths of effects in contrasts."""

    shape: tuple[int, int] = (512, 512)
    count: int = 40
    """How many particles to place; fewer if the frame is full."""
    kinds: tuple[Kind, ...] = ("disc",)
    size: float = 30.0
    """The median equivalent diameter; for rods, the width."""
    spread: float = 1.1
    """The geometric standard deviation of the size."""
    aspect: float = 3.0
    """A rod's length over its width."""
    layout: Layout = "isolated"
    gap: float = 0.0
    """The distance between touching or packed neighbours, such as ligands keep."""
    cut_by_border: bool = False
    mode: Mode = "bright-field"
    contrast: float = 0.5
    """A median particle's step in intensity, from 0 to 1; the bright-field background is 1."""
    blur: float = 1.0
    """The standard deviation of the Gaussian point spread."""
    noise: float = 0.08
    """The standard deviation of Gaussian noise."""
    dose: float | None = None
    """Electrons in a pixel of intensity 1, for Poisson noise."""
    uneven: float = 0.0
    """Slow variation of the background."""
    fringes: float = 0.0
    """Fresnel fringes; a negative value is overfocus."""
    diffraction: float = 0.0
    """Differences between particles, and bands across them."""
    halo: float = 0.0
    """Stain that pools around each particle, of the particle's own sign if positive."""
    rim: float = 0.0
    """Brightening of the edge, as in a scanning microscope."""
    shading: float = 0.0
    """Brightening of the side that faces the detector, and darkening of the other."""
    texture: float = 0.0
    """The grain of an amorphous support."""
    lattice: float = 0.0
    """Lattice fringes of a crystalline support."""
