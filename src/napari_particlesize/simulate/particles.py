"""Micrographs of particles whose outlines are known exactly."""

import math

import numpy as np
import shapely
from scipy import ndimage

from napari_particlesize.core.arrays import Floats, Image, Outlines
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.result import pixel_box
from napari_particlesize.simulate.binning import binned
from napari_particlesize.simulate.layout import Body, place
from napari_particlesize.simulate.scene import Scene

__all__ = ["Scene", "simulate"]


def simulate(scene: Scene, *, seed: int = 0) -> tuple[Image, Particles]:
    """Return an image and its truth.

    Outlines are whole, except where the frame cuts them (`border`). Higher ids lie in front, the column
    `visible` holds what they leave of each outline, and `kind` names the shape.
    """
    rng = np.random.default_rng(seed)
    bodies = place(scene, rng)
    signal = np.zeros(scene.shape, np.float32)
    stain = np.zeros(scene.shape, np.float32)
    light = rng.uniform(0, 2 * math.pi)
    for body in bodies:
        _draw(body, scene, light, signal, stain, rng)
    return _expose(signal + stain, scene, rng), _truth(bodies, scene)


def _draw(
    body: Body, scene: Scene, light: float, signal: Image, stain: Image, rng: np.random.Generator
) -> None:
    """Add a body to `signal`, in which a median particle is 1, and its halo to `stain`."""
    size = 4 * body.outline.area / body.outline.length
    halo_width = 2 + 0.1 * size
    margin = 2 + (4 * halo_width if scene.halo else 0)
    bounds = np.add(body.outline.bounds, [-margin, -margin, margin, margin])
    x0, y0, x1, y1 = np.clip(bounds, 0, scene.shape[::-1] * 2).astype(int)
    fine = 3 if size < 20 else 2 if size < 60 else 1
    x = ((np.arange(x0 * fine, x1 * fine) + 0.5) / fine - 0.5)[None]
    y = ((np.arange(y0 * fine, y1 * fine) + 0.5) / fine - 0.5)[:, None]
    depth = body.depth(x, y)
    cover = (depth * fine + 0.5).clip(0, 1)
    x, y = x - body.centre[0], y - body.centre[1]

    level = _interior(body, scene, depth, x, y, fine, rng)
    level = level + scene.rim * np.exp(-depth.clip(0) / (1 + 0.06 * size))
    if scene.shading:
        facing = (x * math.cos(light) + y * math.sin(light)) / np.hypot(x, y).clip(1e-9)
        level = level + scene.shading * facing * (1 - 2 * depth / size).clip(0, 1)

    window = np.s_[y0:y1, x0:x1]
    if scene.mode == "sem":
        signal[window] *= 1 - binned(cover, fine)
    if scene.mode == "bright-field":
        # A pixel averages the electrons that pass, not the thickness.
        absorption = math.log(1 - scene.contrast)
        signal[window] += np.log(binned(1 - cover + cover * np.exp(absorption * level), fine)) / absorption
    else:
        signal[window] += binned(level * cover, fine)
    if scene.halo:
        stain[window] += scene.halo * binned((1 - cover) * np.exp(depth.clip(None, 0) / halo_width), fine)


def _interior(
    body: Body, scene: Scene, depth: Floats, x: Floats, y: Floats, fine: int, rng: np.random.Generator
) -> Floats:
    level = np.ones_like(depth)
    if body.kind in ("sphere", "round-rod") and scene.mode != "sem":
        # Across the rim, the mean of the square root over a sample, which a point value would miss.
        inner, outer = (depth + 0.5 / fine).clip(1e-9), (depth - 0.5 / fine).clip(0)
        root = (inner**1.5 - outer**1.5) / (1.5 * (inner - outer))
        level = root * np.sqrt(2 * body.radius - depth.clip(0)) * 2 / scene.size
    elif body.kind == "core-shell":
        core = ((depth - rng.uniform(0.25, 0.5) * body.radius) * fine + 0.5).clip(0, 1)
        level = core + rng.uniform(0.4, 0.65) * (1 - core)
    elif body.kind == "twinned":
        sector = ((np.arctan2(y, x) / (2 * math.pi) + rng.random()) % 1 * 5).astype(int) % 5
        level = rng.uniform(0.6, 1.3, 5)[sector]
    if scene.diffraction:
        angle, phase = rng.uniform(0, 2 * math.pi, 2)
        across = (x * math.cos(angle) + y * math.sin(angle)) / (scene.size * rng.uniform(0.3, 1.5))
        level = level * np.exp(
            scene.diffraction * (0.7 * rng.normal() + 0.5 * np.sin(2 * math.pi * across + phase))
        )
    return level


def _expose(signal: Image, scene: Scene, rng: np.random.Generator) -> Image:
    """Turn the projected specimen into an image: support, contrast, optics and noise."""
    if scene.texture:
        grain = ndimage.gaussian_filter(rng.standard_normal(scene.shape, np.float32), rng.uniform(1, 3))
        signal += scene.texture / grain.std() * grain
    if scene.lattice:
        y, x = np.indices(scene.shape, np.float32, sparse=True)
        angle, period = rng.uniform(0, math.pi), rng.uniform(4, 8)
        waves = np.sin((x * math.cos(angle) + y * math.sin(angle)) * (2 * math.pi / period))
        # The blur damps fine fringes; undo that, so that `lattice` is their amplitude in the image.
        gain = min(math.exp(2 * (math.pi * scene.blur / period) ** 2), 10)
        signal += scene.lattice * gain * waves * (1 + _swell(scene.shape, 6, rng)).clip(0, 1)
    if scene.mode == "bright-field":
        ideal = np.exp(math.log(1 - scene.contrast) * signal)
    else:
        ideal = 0.15 + scene.contrast * signal
    image = ndimage.gaussian_filter(ideal, scene.blur)
    if scene.fringes:
        # To first order, defocus adds the Laplacian: a light fringe on one side and a dark one on the other.
        width = 1.5 * max(scene.blur, 1)
        image -= scene.fringes * width**2 / 0.242 * ndimage.gaussian_laplace(ideal, width)
    if scene.uneven:
        swell = scene.uneven * scene.contrast * _swell(scene.shape, 3, rng)
        image += swell * (image if scene.mode == "bright-field" else 1)
    if scene.dose:
        image = (rng.poisson(image.clip(0) * scene.dose) / scene.dose).astype(np.float32)
    return image + np.float32(scene.noise * scene.contrast) * rng.standard_normal(scene.shape, np.float32)


def _swell(shape: tuple[int, int], waves: int, rng: np.random.Generator) -> Image:
    """Return a smooth random field from -1 to 1, with up to `waves` half waves across the frame."""
    rows, columns = (np.cos(np.outer(np.linspace(0, math.pi, side), range(waves))) for side in shape)
    field = (rows @ rng.normal(size=(waves, waves))).astype(np.float32) @ columns.T.astype(np.float32)
    return 2 * (field - field.min()) / max(np.ptp(field), 1e-9) - 1


def _truth(bodies: list[Body], scene: Scene) -> Particles:
    outlines: Outlines = np.fromiter((body.outline for body in bodies), dtype=object)
    frame = pixel_box((0, 0, scene.shape[1], scene.shape[0]))
    border = ~shapely.contains(frame, outlines)
    outlines[border] = shapely.intersection(outlines[border], frame)
    visible = outlines.copy()
    if scene.layout == "overlapping":
        for back, front in shapely.STRtree(outlines).query(outlines, predicate="intersects").T:
            if front > back:
                visible[back] -= outlines[front]
    return Particles.from_outlines(outlines, border=border, visible=visible, kind=[b.kind for b in bodies])
