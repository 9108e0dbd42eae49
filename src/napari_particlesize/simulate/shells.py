"""Micrographs of core-shell and hollow particles whose outlines are known exactly."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import shapely
from scipy import ndimage

from napari_particlesize.core.arrays import Image
from napari_particlesize.core.particles import Particles

_FINE = 3


@dataclass(frozen=True, kw_only=True)
class ShellScene:
    """Particles on a jittered grid. Lengths are in pixels."""

    per_side: int = 5
    core: float = 30.0
    """The median diameter of the core."""
    shell: float = 10.0
    """The median thickness of the shell."""
    density: float = 2.5
    """The core's over the shell's; 0 makes the particles hollow."""
    offset: float = 0.0
    """The core's distance from the centre, over the shell's thickness."""
    coreless: float = 0.0
    """The share of particles that have no core."""
    solid: Literal["flat", "sphere"] = "sphere"
    mode: Literal["bright-field", "dark-field"] = "bright-field"
    blur: float = 1.0
    noise: float = 0.02


def simulate_shells(scene: ShellScene, *, seed: int = 0) -> tuple[Image, Particles]:
    """Return an image and its truth, in which the cores are children of their particles."""
    rng = np.random.default_rng(seed)
    cell = int(1.35 * (scene.core + 2 * scene.shell)) + 16
    mass = np.zeros((scene.per_side * cell,) * 2, np.float32)
    y, x = (np.indices((cell * _FINE,) * 2) + 0.5) / _FINE - 0.5

    def thickness(centre: complex, radius: float) -> np.ndarray:
        height = np.sqrt((radius**2 - np.abs(x + 1j * y - centre) ** 2).clip(0)) / (
            scene.core / 2 + scene.shell
        )
        return (
            (height > 0 if scene.solid == "flat" else height)
            .reshape(cell, _FINE, cell, _FINE)
            .mean(axis=(1, 3))
        )

    def circle(centre: complex, radius: float) -> shapely.Polygon:
        return shapely.Point(centre.real, centre.imag).buffer(radius, quad_segs=48)

    shells, cores, parents = [], [], []
    for row, column in np.ndindex(scene.per_side, scene.per_side):
        inner, wall = np.array([scene.core / 2, scene.shell]) * np.exp(
            0.07 * rng.normal(size=2).clip(-2.5, 2.5)
        )
        centre, corner = complex(*(cell / 2 + rng.uniform(-4, 4, 2))), complex(column, row) * cell
        window = mass[row * cell : (row + 1) * cell, column * cell : (column + 1) * cell]
        window += thickness(centre, inner + wall)
        shells.append(circle(corner + centre, inner + wall))
        if rng.random() >= scene.coreless:
            centre += scene.offset * wall * np.exp(2j * np.pi * rng.random())
            window += (scene.density - 1) * thickness(centre, inner)
            cores.append(circle(corner + centre, inner))
            parents.append(len(shells))
    ideal = np.exp(-0.55 * mass) if scene.mode == "bright-field" else 0.1 + 0.35 * mass
    image = ndimage.gaussian_filter(ideal, scene.blur) + scene.noise * rng.standard_normal(
        mass.shape, np.float32
    )
    return image, Particles.from_outlines(
        shells + cores,
        role=["particle"] * len(shells) + ["core"] * len(cores),
        parent=[0] * len(shells) + parents,
        interior=[
            ("core" if scene.density > 1 else "hollow") if n in parents else "solid"
            for n in range(1, len(shells) + 1)
        ]
        + [""] * len(cores),
    )
