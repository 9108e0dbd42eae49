"""What the particles lie on, and the dirt on it. All arrays are on the fine grid."""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from napari_particlesize.core.arrays import Image
from napari_particlesize.simulate.frames.description import FINE, Frame
from napari_particlesize.simulate.frames.noise import Rng, between, texture


def film(frame: Frame, rng: Rng) -> Image:
    """Return 1 on the film and 0 in its holes."""
    shape = frame.shape[0] * FINE, frame.shape[1] * FINE
    if frame.film == "plain":
        return np.ones(shape, np.float32)
    y, x = np.indices(frame.shape, np.float32, sparse=True)
    pitch = min(frame.shape) * between(rng, 0.16, 0.5)
    if frame.film == "holey":
        inside = np.full(frame.shape, -9, np.float32)
        holes, spread = np.zeros((0, 3)), between(rng, 1.01, 1.7)
        for _ in range(int(3 * np.prod(frame.shape) / pitch**2)):
            *centre, radius = hole = [*rng.random(2) * frame.shape, 0.35 * pitch * spread ** rng.normal()]
            if (np.hypot(*(holes[:, :2] - centre).T) > holes[:, 2] + radius + 0.05 * pitch).all():
                holes = np.r_[holes, [hole]]
                inside = np.maximum(inside, radius - np.hypot(y - centre[0], x - centre[1]))
        inside += rng.choice([0, 0.03]) * pitch * texture(rng, frame.shape, pitch / 4)
    else:
        # The holes are the cells of a foam, shrunk and with rounded corners.
        sites = rng.uniform(-0.3, 1.3, (int(2.6 * np.prod(frame.shape) / pitch**2) + 4, 2)) * frame.shape
        warp = rng.uniform(0, 0.06) * pitch
        at = np.stack([(a + warp * texture(rng, frame.shape, pitch / 3))[::2, ::2] for a in (y, x)], -1)
        distances, nearest = KDTree(sites).query(at, 4)
        apart = np.linalg.norm(sites[nearest[..., 1:]] - sites[nearest[..., :1]], axis=-1)
        to_walls = (distances[..., 1:] ** 2 - distances[..., :1] ** 2) / (2 * apart)
        rounding = pitch * rng.uniform(0.03, 0.1)
        inside = -rounding * np.log(np.exp(-to_walls / rounding).sum(-1)) - pitch * between(rng, 0.015, 0.17)
        inside = ndimage.zoom(inside, np.divide(frame.shape, inside.shape), order=1)
    return (0.5 - FINE * ndimage.zoom(inside, FINE, order=1)).clip(0, 1).astype(np.float32)


def dirt(frame: Frame, size: float, rng: Rng) -> Image:
    """Return the thickness of the marks and residue near particles of `size`; a particle's is 1."""
    shape = frame.shape[0] * FINE, frame.shape[1] * FINE
    thickness = np.zeros(shape, np.float32)
    if frame.marks:
        for mark in (_rings, _bubbles, _puddle, _scratches):
            if rng.random() < 0.5:
                thickness += frame.marks * rng.uniform(0.4, 1) * mark(shape, FINE * size, rng)
    if frame.residue:
        thickness += frame.residue * _residue(shape, FINE * size, rng)
    return thickness


def _rings(shape: tuple[int, int], size: float, rng: Rng) -> Image:
    """Round, thin spots that droplets leave, with a ridge on one side."""
    marks = np.zeros(shape, np.float32)
    typical, soft = min(size * between(rng, 0.25, 3), shape[0] / 6), between(rng, 0.03, 0.4)
    ridge = rng.random()
    for centre in rng.random((int(between(rng, 2, 16)), 2)) * shape:
        radius = typical * between(rng, 0.5, 1.5)
        top, left = (centre - 2 * radius).clip(0).astype(int)
        bottom, right = np.minimum(centre + 2 * radius + 1, shape).astype(int)
        y, x = np.ogrid[top:bottom, left:right]
        out = (np.hypot(y - centre[0], x - centre[1]) / radius - 1) / soft
        side = 1 + (x - centre[1]) / radius * rng.uniform(-1, 1)
        spot = ridge * side * np.exp(-((out - 1) ** 2)) - (1 - np.tanh(out)) / 2
        marks[top:bottom, left:right] += spot * rng.uniform(0.3, 1)
    return marks


def _bubbles(shape: tuple[int, int], size: float, rng: Rng) -> Image:
    """Pale, frothy patches where salt has burnt away."""
    patches = texture(rng, shape, size * between(rng, 0.3, 1.2)) - rng.uniform(1.2, 2.3)
    froth = texture(rng, shape, max(1.5, size * between(rng, 0.04, 0.15)))
    return -1.5 * ((patches + 0.12 * froth) * 6).clip(0, 1) * (0.6 + np.abs(froth)).clip(0, 1.3)


def _puddle(shape: tuple[int, int], size: float, rng: Rng) -> Image:
    """Large dried drops, with a darker shore."""
    grain = shape[0] * between(rng, 0.05, 0.18)
    level = texture(rng, shape, grain) + 0.04 * texture(rng, shape, grain / 7) - rng.uniform(0.3, 1.5)
    shore = np.exp(-level.clip(0) * between(rng, 2, 12))
    return (level * between(rng, 10, 80)).clip(0, 1) * (rng.uniform(0, 0.5) + rng.uniform(0.1, 0.6) * shore)


def _scratches(shape: tuple[int, int], size: float, rng: Rng) -> Image:
    """Short, winding ridges and folds."""
    grain = max(5, size * between(rng, 0.15, 1))
    lines = np.exp(-((texture(rng, shape, grain, slope=0.5) * between(rng, 3, 12)) ** 2))
    return (
        lines * (texture(rng, shape, 1.3 * grain) - rng.uniform(0, 1.2)).clip(0, 1) * rng.choice([-1, 1, 1])
    )


def _residue(shape: tuple[int, int], size: float, rng: Rng) -> Image:
    """Ragged, grainy islands and networks."""
    grain = max(2.5, size * between(rng, 0.07, 0.6))
    specks = texture(rng, shape, max(1.2, grain * between(rng, 0.1, 0.3)))
    level = texture(rng, shape, grain, slope=rng.uniform(0.3, 1))
    level = 0.5 - np.abs(level) if rng.random() < 0.35 else level - rng.uniform(-0.3, 1.5)
    patches = ((level + rng.uniform(0.2, 0.5) * specks) * 3).clip(0, 1)
    return patches * (0.6 + rng.uniform(0.25, 0.6) * specks).clip(0)
