"""Test images for benchmarks/agglomerates.py: the plugin's own synthesis, and a second, unrelated one."""

import numpy as np
from scipy import ndimage, signal

from napari_particlesize.simulate.agglomerates.images import Optics, synthesise
from napari_particlesize.simulate.agglomerates.packing import join_spheres


def own(radii, rng):
    """Return an image of one agglomerate from the synthesis that the networks were trained on."""
    optics = Optics(
        absorption=np.exp(rng.uniform(np.log(0.005), np.log(0.04))),
        deformation=rng.uniform(0, 0.06),
        blur=rng.uniform(0.5, 2.5),
        noise=rng.uniform(0.01, 0.06),
        slope=tuple(rng.uniform(-0.1, 0.1, 2)),
    )
    return synthesise(join_spheres(radii[None], rng), optics, rng)[0]


def second(radii, rng):
    """Return an image that shares no code with the plugin's synthesis.

    The primaries are sheared and bent, the blur is a disc, the noise is shot noise that the detector
    smears, the corners are darker, and the levels have any gain, offset and polarity.
    """
    centres = [np.zeros(3)]
    while len(centres) < len(radii):
        host, way = rng.integers(len(centres)), rng.normal(size=3)
        spot = centres[host] + way / np.linalg.norm(way) * (radii[host] + radii[len(centres)])
        if (
            np.linalg.norm(centres - spot, axis=1) > radii[: len(centres)] + radii[len(centres)] - 1e-6
        ).all():
            centres.append(spot)
    xy = np.array(centres)[:, :2]
    xy += rng.uniform(15, 40, 2) - (xy - radii[:, None]).min(axis=0)
    width, height = ((xy + radii[:, None]).max(axis=0) + rng.uniform(15, 40, 2)).astype(int)
    y, x = np.mgrid[:height, :width].astype(np.float32)
    path, warp = np.zeros((height, width)), rng.uniform(0, 0.12)
    for (x0, y0), radius in zip(xy, radii, strict=True):
        at = (x - x0 + 1j * (y - y0)) * np.exp(2j * np.pi * rng.random()) / radius
        stretch = 1 + warp * rng.random()
        u = at.real * stretch + warp * rng.uniform(-0.5, 0.5) * np.sin(3 * at.imag + rng.uniform(0, 6))
        v = at.imag / stretch + warp * rng.uniform(-0.5, 0.5) * np.sin(4 * u + rng.uniform(0, 6))
        path += 2 * radius * np.sqrt((1 - u**2 - v**2).clip(0))
    image = np.exp(-path * np.exp(rng.uniform(np.log(0.003), np.log(0.05))))
    disc = (rng.uniform(1, 5) + 0.5 - np.hypot(*np.mgrid[-6:7, -6:7])).clip(0, 1)
    image = signal.fftconvolve(np.pad(image, 6, mode="edge"), disc / disc.sum(), "valid")
    image *= 1 - rng.uniform(0, 0.15) * ((x / width - rng.random()) ** 2 + (y / height - rng.random()) ** 2)
    dose = np.exp(rng.uniform(np.log(80), np.log(3000)))
    image = ndimage.gaussian_filter(rng.poisson(image.clip(0) * dose) / dose, rng.uniform(0, 0.7))
    gain = np.exp(rng.uniform(-3, 8)) * rng.choice([-1, 1])
    return (gain * (image + rng.uniform(-1, 3))).astype(np.float32)
