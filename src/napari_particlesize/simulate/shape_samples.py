"""The samples for shape classes, overlapping particles and core-shell particles."""

from collections.abc import Callable

from napari_particlesize.core.arrays import Image
from napari_particlesize.core.particles import Particles
from napari_particlesize.simulate.particles import Scene, simulate
from napari_particlesize.simulate.scene import Kind
from napari_particlesize.simulate.shells import ShellScene, simulate_shells


def _hexagons_and_rods() -> tuple[Image, Particles]:
    kinds: tuple[Kind, ...] = ("hexagon", "hexagon", "hexagon", "rod")
    return simulate(Scene(shape=(768, 768), count=70, kinds=kinds, size=36, spread=1.05, aspect=1.76), seed=1)


def _overlapping() -> tuple[Image, Particles]:
    kinds: tuple[Kind, ...] = ("hexagon", "hexagon", "rod")
    scene = Scene(
        shape=(768, 768), count=80, kinds=kinds, size=32, aspect=2, layout="overlapping", contrast=0.4
    )
    return simulate(scene, seed=2)


def _core_shell() -> tuple[Image, Particles]:
    image, truth = simulate_shells(
        ShellScene(per_side=7, core=26, shell=13, offset=0.2, coreless=0.1), seed=1
    )
    return image, truth.where(truth["role"] == "particle")


SHAPE_SAMPLES: dict[str, Callable[[], tuple[Image, Particles]]] = {
    "hexagons-and-rods": _hexagons_and_rods,
    "overlapping": _overlapping,
    "core-shell": _core_shell,
}
