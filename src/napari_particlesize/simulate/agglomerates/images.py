"""The six steps of the synthesis: transmission, deformation, blur, illumination, noise, agglomeration."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from napari_particlesize.core.arrays import Floats, Image
from napari_particlesize.core.calibration import Calibration
from napari_particlesize.core.micrograph import Micrograph
from napari_particlesize.core.particles import Particles
from napari_particlesize.simulate.agglomerates.packing import join_spheres
from napari_particlesize.simulate.agglomerates.projection import outlines, random_waves, thickness


@dataclass(frozen=True)
class Optics:
    """How agglomerates are imaged, on a background of 1."""

    absorption: float = 0.012
    """The transmission coefficient, per pixel of path."""
    deformation: float = 0.03
    """How far outlines stray from circles, as an RMS share of the radius."""
    blur: float = 1.2
    """The standard deviation of the Gaussian blur, in pixels."""
    noise: float = 0.03
    """The standard deviation of the Gaussian noise."""
    slope: tuple[float, float] = (0.0, 0.0)
    """The change in illumination from one side of the picture to the other, along x and y."""


def illumination(shape: tuple[int, ...], slope: tuple[float, float]) -> Image:
    down, across = ((np.arange(side, dtype=np.float32) + 0.5) / side - 0.5 for side in shape)
    return np.asarray(1 + float(slope[0]) * across + float(slope[1]) * down[:, None], np.float32)


def photograph(path: Image, optics: Optics, rng: np.random.Generator) -> Image:
    """Turn a map of path lengths into a bright-field image."""
    image = ndimage.gaussian_filter(np.exp(path * np.float32(-optics.absorption)), optics.blur)
    image *= illumination(path.shape, optics.slope)
    return image + np.float32(optics.noise) * rng.standard_normal(path.shape, np.float32)


def lay_out(agglomerates: Sequence[Floats], *, margin: float) -> tuple[Floats, tuple[int, int]]:
    """Put agglomerates side by side in a roughly square picture; return all spheres, and its shape."""
    lows = [(spheres[:, :2] - spheres[:, 3:]).min(axis=0) for spheres in agglomerates]
    sizes = np.array([(spheres[:, :2] + spheres[:, 3:]).max(axis=0) for spheres in agglomerates]) - lows
    width = np.sqrt((sizes + margin).prod(axis=1).sum())
    placed, x, y, right, bottom = [], margin, margin, 0.0, 0.0
    for spheres, low, size in zip(agglomerates, lows, sizes, strict=True):
        if x > margin and x + size[0] / 2 > width:
            x, y = margin, bottom
        placed.append(spheres + np.array([x - low[0], y - low[1], 0, 0]))
        x += size[0] + margin
        right, bottom = max(right, x), max(bottom, y + size[1] + margin)
    return np.concatenate(placed), (int(bottom) + 1, int(right) + 1)


def synthesise(
    agglomerates: Sequence[Floats], optics: Optics, rng: np.random.Generator, *, margin: float = 24.0
) -> tuple[Image, Particles]:
    """Return an image of rows of (x, y, z, radius), and the primaries, numbered by `agglomerate`."""
    spheres, shape = lay_out(agglomerates, margin=margin)
    waves = random_waves(len(spheres), optics.deformation, rng)
    owners = np.repeat(np.arange(len(agglomerates)) + 1, [len(rows) for rows in agglomerates])
    truth = Particles.from_outlines(outlines(spheres[:, [0, 1, 3]], waves), agglomerate=owners)
    return photograph(thickness(spheres, waves, shape), optics, rng), truth


def sample() -> tuple[Micrograph, Particles]:
    """Return the sample image, with agglomerates of 1 to 30 primaries, and its exact outlines."""
    rng = np.random.default_rng(4)
    counts = [30, 14, 21, 5, 9, 3, 7, 4, 12, 2, 5, 1, 3, 6, 2, 4, 1, 3, 2, 4]
    agglomerates = [
        join_spheres(rng.lognormal(np.log(16), 0.2, (1, n)), rng, chaining=0.6)[0] for n in counts
    ]
    image, truth = synthesise(agglomerates, Optics(absorption=0.016, slope=(0.08, -0.05)), rng)
    pixels = (image * 200).round().clip(0, 255).astype(np.uint8)
    calibration = Calibration(0.8, 0.8, "metadata", "simulated")
    return Micrograph(pixels, calibration=calibration), truth.with_columns(kind="sphere")
