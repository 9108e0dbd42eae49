"""Bands of exactly known length and width, drawn from polygons and so unlike those of `simulate.fibers`."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import shapely
from scipy import ndimage

from napari_particlesize.core.particles import Particles
from napari_particlesize.core.raster import covered_pixels

_FINE = 4


@dataclass(frozen=True)
class Bands:
    """Ranges of length and width in pixels, of the turn in degrees, and of the share of light stopped.

    A band with `round` ends is as long from tip to tip as one with `flat` ends. With `crossing`, bands lie
    in pairs that cross. `uneven` is the share of the light that the lamp loses across the frame.
    """

    frames: int = 10
    shape: tuple[int, int] = (512, 640)
    per_frame: int = 8
    length: tuple[float, float] = (60, 260)
    width: tuple[float, float] = (4, 8)
    turn: tuple[float, float] = (0, 270)
    contrast: tuple[float, float] = (0.25, 0.7)
    ends: Literal["flat", "round"] = "flat"
    crossing: bool = False
    blur: float = 0.8
    noise: float = 3.0
    uneven: float = 0.4


def arc(length: float, degrees: float, *, heading: float = 0.0) -> np.ndarray:
    """Return points (x, y) on an arc whose middle is the origin, where it points along `heading` radians."""
    along, bend = np.linspace(-length / 2, length / 2, 201), np.radians(degrees) / length
    points = along * np.sinc(bend * along / (2 * np.pi)) * np.exp(1j * (heading + bend * along / 2))
    return np.c_[points.real, points.imag]


def coverage(outline: Any, shape: tuple[int, int]) -> np.ndarray:
    """Return the share of each pixel that an outline covers."""
    fine = shapely.transform(outline, lambda xy: (xy + 0.5) * _FINE - 0.5)
    _, at = covered_pixels(np.array([fine]), (shape[0] * _FINE, shape[1] * _FINE))
    y, x = np.divmod(at, shape[1] * _FINE)
    return np.bincount(y // _FINE * shape[1] + x // _FINE, minlength=np.prod(shape)).reshape(shape) / _FINE**2


def simulate_bands(scene: Bands = Bands(), *, seed: int = 0) -> tuple[np.ndarray, Particles]:
    """Return uint8 frames, and the truth with `true_length_px` and `true_width_px`."""
    rng = np.random.default_rng(seed)
    y, x = np.meshgrid(*(np.linspace(0, 1, side) for side in scene.shape), indexing="ij", sparse=True)
    spot = np.exp(-((x - rng.uniform()) ** 2 + (y - rng.uniform()) ** 2) / 0.25)
    lamp = 225 * (1 - scene.uneven * (1 - spot))
    room = shapely.box(4, 4, scene.shape[1] - 5, scene.shape[0] - 5)
    frames, rows = np.empty((scene.frames, *scene.shape), np.uint8), []
    for index in range(scene.frames):
        placed: list[Any] = []
        light = np.ones(scene.shape)
        for _ in range(30 * scene.per_frame):
            at, heading = rng.uniform(0, scene.shape[::-1]), rng.uniform(0, 2 * np.pi)
            headings = [heading, heading + np.radians(rng.uniform(30, 150))][: 1 + scene.crossing]
            group = [_band(scene, at, each, rng) for each in headings]
            if all(room.contains(o) and not shapely.dwithin(o, placed, 5).any() for o, _, _ in group):
                for band in group:
                    placed.append(band[0])
                    rows.append((*band, index))
                    light *= 1 - rng.uniform(*scene.contrast) * coverage(band[0], scene.shape)
            if len(placed) >= scene.per_frame:
                break
        light = lamp * ndimage.gaussian_filter(light, scene.blur) + rng.normal(0, scene.noise, scene.shape)
        frames[index] = light.round().clip(0, 255)
    outlines, length, width, frame = map(list, zip(*rows, strict=True))
    return frames, Particles.from_outlines(outlines, true_length_px=length, true_width_px=width, frame=frame)


def _band(scene: Bands, at: np.ndarray, heading: float, rng: np.random.Generator) -> tuple[Any, float, float]:
    length, width = rng.uniform(*scene.length), rng.uniform(*scene.width)
    degrees = rng.choice([-1, 1]) * rng.uniform(*scene.turn)
    core = length - width * (scene.ends == "round")
    line = shapely.LineString(arc(core, degrees * core / length, heading=heading) + at)
    return line.buffer(width / 2, cap_style=scene.ends), length, width
