"""Close-ups of candidates: each is centred, turned along its axis and scaled to about the same size."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import contourpy
import numpy as np
import shapely
import torch
from torch.nn import functional

from napari_particlesize.core.arrays import Floats, Image, Mask, Outlines
from napari_particlesize.core.micrograph import intensity_range
from napari_particlesize.core.raster import covered_pixels
from napari_particlesize.methods.detector.levels import halved
from napari_particlesize.models.inspector import PLANES, SIDE

_REACH = 2.4
"""Half the side of a round candidate's close-up, in radii."""
_NARROWEST_PX = 2.0
_STEPS = np.linspace(-1, 1, 2 * SIDE + 1, dtype=np.float32)[1::2]


def octaves(image: Image, sign: float) -> list[Image]:
    """Return the image and ever smaller copies, from 0 to 1 after multiplying by `sign`."""
    low, high = intensity_range(image)
    unit = (image - np.float32(low if sign > 0 else high)) * np.float32(sign / (high - low or 1))
    levels = [unit.clip(-0.1, 1.1, out=unit)]
    while min(levels[-1].shape) >= 16:
        levels.append(halved(levels[-1]))
    return levels


@dataclass(frozen=True, eq=False)
class CloseUps:
    """Parallelograms: a close-up's point (u, v), each from -1 to 1, lies at `centre + axes @ (u, v)`."""

    centres: Floats
    axes: Floats

    @classmethod
    def around(cls, outlines: Outlines) -> CloseUps:
        centres = shapely.get_coordinates(shapely.centroid(outlines))
        points, owner = shapely.get_coordinates(shapely.get_exterior_ring(outlines), return_index=True)
        points -= centres[owner]
        a, b = points[:-1], points[1:]
        weights = (a[:, 0] * b[:, 1] - a[:, 1] * b[:, 0]) * (owner[1:] == owner[:-1])
        moments = sum(side[:, :, None] * side[:, None] for side in (a, b, a + b)) * weights[:, None, None]
        starts = np.searchsorted(owner, np.arange(len(outlines)))
        covariance = np.add.reduceat(moments, starts) / (12 * np.add.reduceat(weights, starts)[:, None, None])
        variances, directions = np.linalg.eigh(covariance)
        short, long = (2 * np.sqrt(variances.clip(0))).clip(_NARROWEST_PX).T
        # A long candidate is squeezed along its axis, so that its width still spans several samples.
        reach = _REACH * np.c_[long * (short / long) ** 0.12, short * (long / short) ** 0.4]
        return cls(centres, directions[:, :, ::-1] * reach[:, None])

    @property
    def step(self) -> Floats:
        """The pixels between samples, as a mean of both directions."""
        return np.sqrt(np.abs(np.linalg.det(self.axes))) * 2 / SIDE

    @cached_property
    def places(self) -> Image:
        """Where the samples lie in the image, as (xy, close-up, row, column)."""
        centres, (across, down) = (
            part.T.astype(np.float32)[..., None, None] for part in (self.centres, self.axes)
        )
        return (centres + down * _STEPS[:, None]) + across * _STEPS

    def masks(self, outlines: Outlines, fine: int = 1) -> Image:
        """Return the share of each sample that its close-up's outline covers, from `fine`² points."""
        side = SIDE * fine
        points, owner = shapely.get_coordinates(outlines, return_index=True)
        local = np.einsum("pij,pj->pi", np.linalg.inv(self.axes)[owner], points - self.centres[owner])
        moved = shapely.set_coordinates(outlines.copy(), (local + 1) * side / 2 - 0.5)
        covered = np.zeros((len(outlines), side * side), np.uint8)
        covered[covered_pixels(moved, (side, side))] = 1
        covered = covered.reshape(-1, side, side)
        return sum(covered[:, y::fine, x::fine] for y in range(fine) for x in range(fine)) / np.float32(
            fine**2
        )

    def planes(self, levels: list[Image], outlines: Outlines) -> Image:
        """Return what the network sees of these candidates, given the image's `octaves`."""
        (x, y), step = self.places, self.step
        planes = np.empty((len(outlines), PLANES, SIDE, SIDE), np.float32)
        picture = planes[:, 0]
        octave = np.floor(np.log2(step) + 0.4).clip(0, len(levels) - 1).astype(int)
        for index in np.unique(octave):
            level, rows = torch.from_numpy(levels[index]).float(), octave == index
            scale = 2 / 2 ** int(index)
            grid = np.stack(
                [(at[rows] + 0.5) * (scale / n) - 1 for at, n in zip((x, y), level.shape[::-1], strict=True)],
                -1,
            )
            picture[rows] = functional.grid_sample(
                level[None, None],
                torch.from_numpy(grid).flatten(0, 1)[None],
                padding_mode="border",
                align_corners=False,
            ).reshape(-1, SIDE, SIDE)
        # The middle sets the grey scale, so that a faint particle beside a dark one stays visible.
        middle = picture[:, SIDE // 5 : -SIDE // 5, SIDE // 5 : -SIDE // 5]
        spread = middle.std((1, 2), keepdims=True) + np.float32(0.002)
        picture[:] = ((picture - middle.mean((1, 2), keepdims=True)) / spread).clip(-4, 4)
        planes[:, 1] = self.masks(outlines)
        height, width = levels[0].shape
        planes[:, 2] = (x < -0.5) | (y < -0.5) | (x > width - 0.5) | (y > height - 0.5)
        planes[:, 3] = np.log(spread / 0.12) / 2
        planes[:, 4] = np.log(step / 0.8).clip(None, 1)[:, None, None] / 2
        return planes

    def outlines(self, logits: Image) -> tuple[Outlines, Mask]:
        """Return the largest patch above zero of each close-up, or None, and whether it reaches the side."""
        strip = np.pad(logits, [(0, 0), (1, 1), (1, 1)], constant_values=-9).reshape(-1, SIDE + 2)
        generator = contourpy.contour_generator(z=strip, line_type=contourpy.LineType.ChunkCombinedOffset)
        lines: Any = generator.lines(0.0)
        (points,), (offsets,) = lines
        outlines, cut = np.full(len(logits), None), np.zeros(len(logits), bool)
        if points is None:
            return outlines, cut
        ring = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
        owner = (points[:, 1] // (SIDE + 2)).astype(int)
        local = (np.c_[points[:, 0], points[:, 1] % (SIDE + 2)] - 0.5) * 2 / SIDE - 1
        placed = self.centres[owner] + np.einsum("pij,pj->pi", self.axes[owner], local)
        patches = shapely.polygons(shapely.linearrings(placed, indices=ring))
        order = np.argsort(shapely.area(patches))
        outlines[owner[offsets[order]]] = patches[order]
        cut[owner[offsets[order]]] = np.maximum.reduceat(np.abs(local).max(1), offsets[:-1])[order] > 0.96
        return outlines, cut
