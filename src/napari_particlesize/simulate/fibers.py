"""Backlit frames of a pulp suspension, with each object's true class, length and width."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import shapely
from scipy import ndimage

from napari_particlesize.core.arrays import Floats
from napari_particlesize.core.calibration import Calibration
from napari_particlesize.core.micrograph import Micrograph
from napari_particlesize.core.particles import Particles

SIMULATED = Calibration(6000.0, 6000.0, "metadata", "simulated pulp")
_PITCH = 0.4


class _Kind(NamedTuple):
    """Medians and geometric SDs of length and width in pixels and of absorbance, and how it is shaped.

    `bend` is the typical turn over its length in radians, `ragged` the relative variation of its width and
    absorbance, and `fibrils` the number of faint hairs on 100 px.
    """

    length: tuple[float, float]
    width: tuple[float, float]
    absorbance: tuple[float, float]
    bend: float
    ragged: float
    fibrils: float


_KINDS = {
    "fiber": _Kind((130, 1.55), (5.5, 1.2), (0.85, 1.25), 0.9, 0.08, 2),
    "fines": _Kind((13, 1.55), (2.8, 1.25), (0.3, 1.3), 0.8, 0.2, 3),
    "ribbon": _Kind((68, 1.45), (3.8, 1.25), (0.33, 1.3), 1.7, 0.22, 4),
    "stump": _Kind((21, 1.35), (5.8, 1.2), (0.85, 1.3), 0.25, 0.1, 2),
    "shive": _Kind((115, 1.45), (12, 1.3), (1.4, 1.25), 0.2, 0.16, 4),
    "other": _Kind((21, 1.45), (12, 1.35), (0.5, 1.6), 0.5, 0.25, 0),
}
CLASSES = tuple(_KINDS)


@dataclass(frozen=True)
class Suspension:
    """`shares` are those of `CLASSES` by number; `size` and `absorbance` scale every object.

    `blur` is in pixels, `noise` in grey levels, and `uneven` is the share of the light lost in the corners.
    Objects keep clear of each other and of the border unless `free`.
    """

    frames: int = 12
    shape: tuple[int, int] = (640, 800)
    per_frame: int = 30
    shares: tuple[float, ...] = (0.13, 0.5, 0.22, 0.1, 0.03, 0.02)
    size: float = 1.0
    absorbance: float = 1.0
    blur: float = 0.8
    noise: float = 2.0
    uneven: float = 0.3
    free: bool = False


def simulate_pulp(scene: Suspension = Suspension(), *, seed: int = 0) -> tuple[np.ndarray, Particles]:
    """Return uint8 frames, and the truth with `kind`, `true_length_px` and `true_width_px`."""
    rng = np.random.default_rng(seed)
    y, x = np.meshgrid(*(np.linspace(-1, 1, side) for side in scene.shape), indexing="ij", sparse=True)
    lamp = 215 * (1 - scene.uneven * ((x - 0.2) ** 2 + (y + 0.1) ** 2) / 2.65)
    for spot in rng.uniform(-1, 1, (3, 2)):  # Dirt on the window.
        lamp = lamp * (1 - 0.3 * np.exp(-((x - spot[0]) ** 2 + (y - spot[1]) ** 2) / 1e-4))
    frames, rows = np.empty((scene.frames, *scene.shape), np.uint8), []
    for index in range(scene.frames):
        absorbance = np.zeros(scene.shape, np.float32)
        placed: list[shapely.Polygon] = []
        for name in rng.choice(CLASSES, scene.per_frame, p=np.divide(scene.shares, sum(scene.shares))):
            if row := _add(absorbance, _KINDS[name], scene, placed, rng):
                rows.append((*row, index, str(name)))
        light = lamp * rng.normal(1, 0.005) * ndimage.gaussian_filter(np.exp(-absorbance), scene.blur)
        frames[index] = (
            (light + scene.noise * rng.standard_normal(scene.shape, np.float32)).round().clip(0, 255)
        )
    outlines, *columns = zip(*rows, strict=True) if rows else [()] * 5
    names = ("true_length_px", "true_width_px", "frame", "kind")
    return frames, Particles.from_outlines(outlines, **dict(zip(names, map(list, columns), strict=True)))


def pulp_sample() -> tuple[Micrograph, Particles]:
    """Return the stack under File > Open Sample, and its truth."""
    frames, truth = simulate_pulp(Suspension(frames=16, free=True, per_frame=24), seed=3)
    return Micrograph(frames, calibration=SIMULATED), truth


def _add(
    image: np.ndarray, kind: _Kind, scene: Suspension, placed: list, rng: np.random.Generator
) -> tuple[shapely.Polygon, float, float] | None:
    """Draw one object where there is room, and return its outline, length and width."""
    length, width, absorbance = (median * spread ** rng.normal() for median, spread in kind[:3])
    width, length = width * scene.size, min(max(length, width) * scene.size, 0.7 * min(image.shape))
    line = _line(length, kind.bend, rng, kinks=rng.poisson(length / 250))
    widths = width * np.exp(kind.ragged * _wave(len(line), 2 * width, rng))
    normal = 1j * np.exp(1j * np.angle(np.gradient(line)))
    ring = np.append(line + normal * widths / 2, (line - normal * widths / 2)[::-1])[::2]
    for _ in range(30):
        at = complex(*rng.uniform(0, image.shape[::-1])) - line.mean()
        outline = shapely.Polygon(np.c_[(ring + at).real, (ring + at).imag]).buffer(0)
        inside = shapely.box(6, 6, image.shape[1] - 7, image.shape[0] - 7).contains(outline)
        if scene.free or (inside and not shapely.dwithin(outline, placed, 12).any()):
            break
    else:
        return None
    placed.append(outline)
    depth = absorbance * scene.absorbance * np.exp(kind.ragged * _wave(len(line), 3 * width, rng))
    _paint(image, line + at, widths, depth)
    for root in rng.choice(line, rng.poisson(kind.fibrils * length / 100)):
        hair = _line(width / 2 + rng.uniform(2, 8), 1.0, rng)
        _paint(image, hair + root + at, np.full(len(hair), 1.5), np.full(len(hair), rng.uniform(0.05, 0.15)))
    return outline, length, float(np.median(widths))


def _line(length: float, bend: float, rng: np.random.Generator, *, kinks: int = 0) -> np.ndarray:
    count = max(round(length / _PITCH), 4)
    heading = np.cumsum(rng.normal() + 1.2 * _wave(count, length / 6, rng)) * bend / count
    for place in rng.uniform(0.15, 0.85, kinks) * count:
        heading += rng.choice([-1, 1]) * rng.uniform(0.4, 1.1) / (1 + np.exp((place - np.arange(count)) / 4))
    return np.cumsum(np.exp(1j * (heading + rng.uniform(0, 2 * np.pi)))) * length / count


def _wave(count: int, scale: float, rng: np.random.Generator) -> Floats:
    """Return smooth noise of unit variance that changes over `scale` pixels."""
    phases = np.outer(np.arange(count) * _PITCH / scale, rng.normal(size=4)) + rng.uniform(0, 2 * np.pi, 4)
    return np.cos(phases).sum(axis=1) / np.sqrt(2)


def _paint(image: np.ndarray, line: np.ndarray, widths: Floats, depth: Floats) -> None:
    """Spread a band's absorbance over the pixels, from a fine grid of points on it."""
    steps, count = np.gradient(line), int(widths.max() / _PITCH) + 2
    across = np.outer(widths, (np.arange(count) + 0.5) / count - 0.5)
    points = line[:, None] + 1j * (steps / abs(steps))[:, None] * across
    amounts = (depth * widths / count)[:, None] * abs(np.gradient(points, axis=0))
    for corner in (0, 1, 1j, 1 + 1j):
        x, y = (
            np.floor(points.real + corner.real).astype(int),
            np.floor(points.imag + corner.imag).astype(int),
        )
        share = (1 - abs(points.real - x)) * (1 - abs(points.imag - y))
        seen = (x >= 0) & (y >= 0) & (x < image.shape[1]) & (y < image.shape[0])
        np.add.at(image, (y[seen], x[seen]), (amounts * share)[seen].astype(np.float32))
