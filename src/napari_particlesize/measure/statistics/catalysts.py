"""Dispersion and specific surface area of metal spheres, from their Sauter diameter."""

import math
from typing import NamedTuple

_AVOGADRO = 6.02214076e23

SMALLEST_D32_NM = 1.0
"""Below this a particle is a cluster of a few dozen atoms, and its dispersion depends on its structure."""


class Metal(NamedTuple):
    """Molar mass in g/mol, volume of an atom in nm³, and area of a surface atom in nm²."""

    molar_mass: float
    atom_volume: float
    atom_area: float

    @property
    def density(self) -> float:
        """In g/cm³."""
        return self.molar_mass / (_AVOGADRO * self.atom_volume * 1e-21)


def _fcc(molar_mass: float, a: float) -> Metal:
    """The surface has equal areas of (111), (100) and (110)."""
    return Metal(molar_mass, a**3 / 4, 3 * a**2 / (4 / math.sqrt(3) + 2 + math.sqrt(2)))


def _hcp(molar_mass: float, a: float, c: float) -> Metal:
    """The surface is the close-packed (001)."""
    area = math.sqrt(3) / 2 * a**2
    return Metal(molar_mass, area * c / 2, area)


def _bcc(molar_mass: float, a: float) -> Metal:
    """The surface is the densest plane, (110)."""
    return Metal(molar_mass, a**3 / 2, a**2 / math.sqrt(2))


METALS = {
    "Ag": _fcc(107.868, 0.40853),
    "Au": _fcc(196.967, 0.40782),
    "Co": _fcc(58.933, 0.35447),  # Nanoparticles are mostly fcc, although the bulk metal is hcp.
    "Cu": _fcc(63.546, 0.36149),
    "Fe": _bcc(55.845, 0.28665),
    "Ir": _fcc(192.217, 0.38390),
    "Ni": _fcc(58.693, 0.35240),
    "Os": _hcp(190.23, 0.27344, 0.43173),
    "Pd": _fcc(106.42, 0.38907),
    "Pt": _fcc(195.084, 0.39242),
    "Re": _hcp(186.207, 0.27610, 0.44560),
    "Rh": _fcc(102.906, 0.38034),
    "Ru": _hcp(101.07, 0.27059, 0.42815),
}


def dispersion(d32_nm: float, metal: Metal) -> float:
    """Return the share of atoms that lie on the surface.

    The usual x = 6·(v/a)/d32 passes 1 near 1 nm. x/(1 + x⁴)^¼ is within 1% of it up to x = 0.45, and
    then bends as the counted surface atoms of cuboctahedra do.
    """
    x = 6 * metal.atom_volume / metal.atom_area / d32_nm
    return x / (1 + x**4) ** 0.25


def specific_surface_area(d32_nm: float, metal: Metal) -> float:
    """Return 6/(ρ·d32) in m² per gram of metal."""
    return 6000 / (metal.density * d32_nm)
