"""SEM: each place shows the topmost surface."""

import math

import numpy as np
from scipy import ndimage, signal

from napari_particlesize.core.arrays import Image, Labels
from napari_particlesize.simulate.frames.description import FINE, Frame
from napari_particlesize.simulate.frames.grains import Grain
from napari_particlesize.simulate.frames.noise import Rng, between, texture


def scan(frame: Frame, grains: list[Grain], dirt: Image, rng: Rng) -> tuple[Image, Labels]:
    """Return the intensity on the fine grid, and which particle, from 1, is on top at each place."""
    size = frame.populations[0].size
    height, shade = np.zeros((2, *dirt.shape), np.float32)
    labels = np.zeros(dirt.shape, np.int32)
    light, lit = rng.uniform(0, 2 * math.pi), rng.uniform(0, 0.6) * rng.random()
    escape, steepness = max(0.6, size * between(rng, 0.015, 0.12)), rng.uniform(-0.4, 0.6)
    sunk, variety = rng.uniform(0, 1), between(rng, 0.03, 0.22)
    bumps = frame.roughness * texture(rng, dirt.shape, FINE * max(0.6, size * between(rng, 0.015, 0.08)))
    for label, grain in enumerate(grains, 1):
        inside, below = grain.depth > 0, height[grain.window]
        top = _surface(grain, rng)
        # A particle rests on what lies beneath it, or has grown into it.
        top += np.quantile(below[inside], 0.9) * (1 - sunk * rng.random()) + 0.3 * grain.width
        dy, dx = np.gradient(ndimage.uniform_filter(top, 3), 1 / FINE)
        upright = 1 / np.sqrt(1 + dx**2 + dy**2)
        facing = (dx * math.cos(light) + dy * math.sin(light)) * upright
        edge = frame.rim * np.exp(-grain.depth.clip(0) / escape) * (1 + lit * facing)
        level = (1 + steepness * (1 - upright) + lit * facing + edge) * math.exp(variety * rng.normal())
        level *= 1 + frame.charging * rng.uniform(0.5, 1.5) * (rng.random() < 0.15)
        front = inside & (top > below)
        below[front], shade[grain.window][front], labels[grain.window][front] = (
            top[front],
            level[front],
            label,
        )
    ground = rng.uniform(0.05, 0.6) ** 1.3
    substrate = frame.grain * texture(rng, dirt.shape, FINE * between(rng, 0.5, 4), slope=rng.random())
    intensity = np.where(labels > 0, shade * (1 + bumps), ground + (1 - ground) * (dirt + substrate))
    # Fewer electrons get out of a hollow, and more from a summit.
    for reach, weight in ((0.06, rng.uniform(0.5, 3)), (0.5, rng.uniform(0.3, 1.5))):
        side = 2 * int(reach * size * FINE) + 3
        around = ndimage.uniform_filter(ndimage.uniform_filter(height, side), side)
        intensity *= np.exp(-frame.shadow * weight * ((around - height) / size).clip(0, 0.7))
    intensity *= 1 + (labels > 0) * rng.uniform(0, 0.5) * np.tanh(height / size - 1)
    if frame.charging:
        streaks = signal.lfilter([0.02], [1, -0.98], (intensity - 1.2).clip(0), axis=1)
        lines = np.repeat(rng.normal(size=len(intensity) // FINE), FINE)[:, None]
        intensity += frame.charging * (streaks * rng.uniform(-0.5, 0.5) + 0.06 * lines * (labels > 0))
    return intensity.clip(0).astype(np.float32), labels


def _surface(grain: Grain, rng: Rng) -> Image:
    """Return the height of the upper surface over the particle's middle, with its facets."""
    top = grain.thickness / 2
    if grain.solid not in ("sphere", "disc", "rod"):
        for _ in range(rng.integers(4) + 3 * (grain.solid == "shard")):
            along, across = rng.normal(0, 0.6, 2)
            plane = grain.width * rng.uniform(0.3, 0.6) + along * grain.along + across * grain.across
            top = np.minimum(top, np.maximum(plane, 0.3 * top))
    return top.astype(np.float32)
