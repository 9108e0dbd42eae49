"""What a simulated camera frame shows, and how it was taken."""

from dataclasses import dataclass
from typing import Literal

Solid = Literal["sphere", "faceted", "grain", "shard", "rod", "cube", "plate", "disc", "tetrahedron"]
"""`faceted` is a nearly round crystal, `grain` an oblong one, and `shard` a rough piece of a powder."""

Obstruction = Literal["border", "bar", "aperture", "masked", "inset"]

FINE = 2
"""Samples along a pixel's side while a frame is rendered."""


@dataclass(frozen=True, kw_only=True)
class Population:
    """Particles of one kind, with a lognormal size."""

    solid: Solid = "sphere"
    count: int = 40
    size: float = 30.0
    """The median equivalent diameter in pixels; for rods, the width."""
    spread: float = 1.1
    """The geometric standard deviation of the size."""
    aspect: float = 3.5
    """The median length over width of rods."""


@dataclass(frozen=True, kw_only=True)
class Frame:
    """A specimen and its imaging. Lengths are in pixels.

    Strengths are relative to the contrast of a median particle of the first population.
    """

    shape: tuple[int, int] = (512, 512)
    mode: Literal["tem", "stain", "stem", "sem"] = "tem"
    """Bright field, bright particles in negative stain, annular dark field, or secondary electrons."""
    populations: tuple[Population, ...] = (Population(),)
    clustering: float = 0.0
    """The chance that a particle lies against an earlier one."""
    alignment: float = 0.0
    """The chance that such a particle turns a face to its neighbour's."""
    overlap: float = 0.0
    """How far neighbours may reach over each other, as a share of the narrower's width. Below 0, a gap."""
    cover: float = 0.7
    """The largest share of a particle's area that may lie on others, summed over them."""
    density: float = 1.0
    """The attenuation through a median particle: it passes exp(-density) of the beam."""
    diffraction: float = 0.0
    """Differences between crystals, and twins and bands within them."""
    lattice: float = 0.0
    """Lattice fringes in the crystals."""
    defocus: float = 0.0
    """The width of the Fresnel fringe, √(λ·Δf). It is negative for overfocus."""
    phase: float = 1.0
    """The phase shift in radians for each unit of attenuation."""
    blur: float = 0.8
    """The standard deviation of the Gaussian point spread."""
    noise: float = 0.08
    """The shot noise of the background. A low dose is a high value."""
    film: Literal["plain", "holey", "lacey"] = "plain"
    film_density: float = 0.4
    """The attenuation of a holey or lacey film."""
    grain: float = 0.02
    """The texture of the film or substrate."""
    marks: float = 0.0
    """Drying marks, bubbles and scratches."""
    residue: float = 0.0
    """Ragged patches of organic matter."""
    uneven: float = 0.0
    """Slow variation of the illumination."""
    rim: float = 0.6
    """In SEM, how much brighter edges are."""
    shadow: float = 0.4
    """In SEM, how much darker it is between and beneath particles."""
    charging: float = 0.0
    """In SEM, glowing particles and streaks along the scan."""
    roughness: float = 0.0
    """In SEM, the texture of the particles' surfaces."""
    obstruction: Obstruction | None = None
    """What covers a part of the frame."""
