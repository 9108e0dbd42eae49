"""Random views of labelled images, and what the network should answer for each."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import ndimage
from torch.nn import functional

from napari_particlesize.core.arrays import Floats, Image, Labels
from napari_particlesize.methods.detector.candidates import depths
from napari_particlesize.methods.detector.levels import halved, standardised

BEST_THICKNESS_PX = 22.0
"""Views are scaled so that particles are most often about this thick."""


@dataclass(frozen=True, eq=False)
class Example:
    """A labelled image, ready for cropping.

    Each of `levels` is half the size of the one before, and holds the picture, the share of each pixel
    that is inside a particle, how far that is to be trusted, and the share that is obstructed. `thickness`
    (the widest inscribed circle, px) and `centres` (row, column) are indexed by label.
    """

    levels: list[np.ndarray]
    labels: np.ndarray
    thickness: Floats
    centres: Floats
    heads: tuple[bool, bool]
    faint: bool = False
    """Whether the particles are so faint that added noise would hide them."""

    @classmethod
    def of(
        cls,
        image: Image,
        labels: Labels,
        *,
        heads: tuple[bool, bool],
        inside: Image | None = None,
        trust: Image | None = None,
        obstructed: Image | None = None,
        faint: bool = False,
        polarity: float = 0,
    ) -> Example:
        """Prepare an image to train the chosen heads: (any particles, particles on a support)."""
        labels = np.searchsorted(np.union1d(labels, [0]), labels).astype(np.int32)
        given = (
            image,
            labels > 0 if inside is None else inside,
            np.ones_like(image) if trust is None else trust,
            np.zeros_like(image) if obstructed is None else obstructed,
        )
        planes = [np.asarray(plane, np.float32) for plane in given]
        levels: list[np.ndarray] = []
        while not levels or min(planes[0].shape) >= 32:
            levels.append(np.stack([standardised(planes[0], polarity), *planes[1:]]).astype(np.float16))
            planes = [halved(plane) for plane in planes]
        flat = labels.ravel()
        counts = np.bincount(flat).clip(1)
        centres = np.stack([np.bincount(flat, at.ravel()) / counts for at in np.indices(labels.shape)], 1)
        compact = labels.astype(np.min_scalar_type(len(counts)))
        return cls(levels, compact, 2 * depths(labels)[2], centres, heads, faint)


def pick_scale(example: Example, rng: np.random.Generator) -> tuple[float, int]:
    """Return a magnification, mostly one that suits a particle picked at random, and that particle."""
    label = int(rng.integers(1, len(example.thickness))) if len(example.thickness) > 1 else 0
    if not label or rng.random() < (0.1 if example.faint else 0.22):
        return 2 ** rng.uniform(-min(3, len(example.levels) - 1), 0.3), 0
    scale = BEST_THICKNESS_PX * 2 ** rng.normal(0, 0.9) / example.thickness[label]
    return (scale if scale < 1.2 else 2 ** rng.uniform(-0.4, min(1.1, np.log2(scale)))), label


def view(
    example: Example, side: int, scale: float, label: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, Floats]:
    """Return the planes, labels and thicknesses in a turned and scaled square that holds a particle."""
    shape = np.array(example.labels.shape)
    angle = rng.integers(4) * np.pi / 2 + (rng.random() < 0.5) * rng.uniform(0, np.pi / 2)
    stretch = 2 ** rng.normal(0, 0.1)
    for turn in (angle, angle // (np.pi / 2) * np.pi / 2):
        rotation = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
        matrix = rotation * [stretch, rng.choice([-1, 1]) / stretch] / scale
        reach = np.abs(matrix).sum(1) * side / 2
        if (2 * reach <= shape).all():
            break
    # A view stays inside the image: magnify it if it would not fit.
    shrink = min(1.0, (shape / (2 * reach)).min())
    matrix, reach, scale = matrix * shrink, reach * shrink, scale / shrink
    wish = example.centres[label] + rng.uniform(-0.8, 0.8, 2) * reach if label else rng.random(2) * shape
    if rng.random() < (0.05 if label else 0.5):
        wish = rng.integers(2, size=2) * shape  # Lettering and scale bars lie in the corners.
    centre = np.minimum(np.maximum(wish, reach), shape - reach)
    steps = np.arange(side, dtype=np.float32) - (side - 1) / 2
    at = [
        np.float32(c) + np.float32(m[0]) * steps[:, None] + np.float32(m[1]) * steps
        for c, m in zip(centre, matrix, strict=True)
    ]
    labels = example.labels[at[0].astype(int).clip(0, shape[0] - 1), at[1].astype(int).clip(0, shape[1] - 1)]

    level = int(np.clip(np.floor(0.35 - np.log2(scale)), 0, len(example.levels) - 1))
    top, left = np.maximum((centre - reach) / 2**level - 1, 0).astype(int)
    bottom, right = ((centre + reach) / 2**level + 2).astype(int)
    source = torch.from_numpy(example.levels[level][None, :, top:bottom, left:right]).float()
    x = (at[1] / 2**level - int(left)) * (2 / source.shape[3]) - 1
    y = (at[0] / 2**level - int(top)) * (2 / source.shape[2]) - 1
    grid = torch.from_numpy(np.stack([x, y], -1))[None]
    planes = functional.grid_sample(source, grid, padding_mode="border", align_corners=False)
    return planes[0].numpy(), labels, example.thickness * scale


def targets(planes: np.ndarray, labels: np.ndarray, thickness: Floats, *, faint: bool) -> Image:
    """Return the five maps that the network should give, and each pixel's weight."""
    rim, distance, deepest = depths(labels)
    thickness = thickness[: len(deepest)]
    per_pixel = np.where(labels > 0, distance / deepest[labels], 0)
    size = np.log2(thickness / 16).clip(-3, 3)
    # Each particle counts once in a score, so small ones weigh more; specks are left to a finer scale.
    weight = np.clip(14 / deepest, 0.4, 3) * np.clip(thickness / 6, 0.3, 1) * (1.5 if faint else 1)
    weight[0] = 0.7
    # Both sides of a rim weigh the same, or outlines would swell.
    weight = np.where(rim, 1.5 * ndimage.maximum_filter(weight[labels], 3), weight[labels])
    return np.stack(
        [planes[1], per_pixel, rim, size[labels], planes[3], planes[2] * weight], dtype=np.float32
    )


def degraded(
    picture: Image,
    rng: np.random.Generator,
    *,
    strength: float = 1.0,
    faint: bool = False,
    invert: bool = True,
) -> Image:
    """Return the picture as another microscope, or another operator, might have taken it."""

    def sometimes(share: float) -> bool:
        return bool(rng.random() < share * strength)

    if sometimes(0.5):
        bend = np.float32(rng.uniform(-0.35, 0.35) or 0.01)
        picture = np.expm1(bend * picture.clip(-4, 4)) / bend
    if sometimes(0.2):
        picture = ndimage.gaussian_filter(picture, rng.uniform(0.4, 1.3))
    elif sometimes(0.1):
        picture = picture + (picture - ndimage.gaussian_filter(picture, 2)) * np.float32(rng.uniform(0, 1.5))
    if sometimes(0.35):
        noise = rng.standard_normal(picture.shape, np.float32)
        if sometimes(0.4):
            noise = 2.5 * ndimage.gaussian_filter(noise, rng.uniform(0.6, 1.5))
        picture = picture + noise * np.float32(rng.uniform(0, 0.06 if faint else 0.5) * picture.std())
    if sometimes(0.3):
        y, x = np.ix_(*(np.linspace(-1, 1, side, dtype=np.float32) for side in picture.shape))
        tilt = rng.normal(0, 0.4, 3).astype(np.float32) * picture.std()
        picture = picture + tilt[0] * x + tilt[1] * y + tilt[2] * (x**2 + y**2)
    gain = 2 ** rng.normal(-0.1, 0.45 * strength) * (-1 if sometimes(0.3) and invert else 1)
    return (picture * gain + rng.normal(0, 0.3 * strength)).astype(np.float32)
