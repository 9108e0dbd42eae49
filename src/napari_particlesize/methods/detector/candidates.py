"""From the network's maps of one level to outlines, each with the evidence for it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import contourpy
import numpy as np
import shapely
from scipy import ndimage
from skimage.segmentation import watershed

from napari_particlesize.core.arrays import Floats, Image, Labels, Outlines
from napari_particlesize.methods.detector.levels import Window

EVIDENCE = (
    "inside", "peak", "misfit", "outer_rim", "inner_rim", "around", "touching", "cut",
    "said_size", "size_scatter", "size", "elongation", "raggedness",
)  # fmt: skip
"""Means over a candidate or along its rim; sizes are log2 of the thickness over 16 pixels of its level."""

SEED = 0.55
_FEWEST_PIXELS = 6


@dataclass(frozen=True, eq=False)
class Candidates:
    """Outlines in the image's pixels, which may repeat or hold each other; a row of `EVIDENCE` for each."""

    outlines: Outlines
    evidence: Floats

    @classmethod
    def join(cls, parts: list[Candidates]) -> Candidates:
        return cls(
            np.concatenate([np.empty(0, object), *(part.outlines for part in parts)]),
            np.concatenate([np.empty((0, len(EVIDENCE))), *(part.evidence for part in parts)]),
        )

    def __getitem__(self, name: str) -> Floats:
        return self.evidence[:, EVIDENCE.index(name)]


def rims(labels: np.ndarray) -> np.ndarray:
    """Return the pixels on either side of each change of label."""
    rim = np.zeros(labels.shape, bool)
    for marks, values in ((rim, labels), (rim.T, labels.T)):
        change = values[1:] != values[:-1]
        marks[1:] |= change
        marks[:-1] |= change
    return rim


def depths(labels: np.ndarray) -> tuple[np.ndarray, Floats, Floats]:
    """Return the rims, each pixel's distance from one, and each label's largest distance."""
    rim = rims(labels)
    distance = ndimage.distance_transform_edt(~rim) + 0.5 if rim.any() else np.full(labels.shape, 99.0)
    deepest = np.full(int(labels.max()) + 1, 0.5)
    np.maximum.at(deepest, labels.ravel(), distance.ravel())
    return rim, distance, deepest


def propose(
    maps: Image, own: Window, origin: tuple[int, int], step: tuple[float, float], sizes: tuple[float, float]
) -> Candidates:
    """Return the candidates centred in `own` whose thickness, in the maps' pixels, lies within `sizes`.

    The maps' first pixel is at `origin`, as (x, y), in a level whose pixels span `step` of the image's.
    """
    labels = _flood(maps, sizes)
    if not labels.any():
        return Candidates.join([])
    evidence, area, (y, x) = _evidence(maps, labels)
    said = 16 * 2 ** evidence[:, EVIDENCE.index("said_size")]
    keep = (area >= _FEWEST_PIXELS) & (said >= sizes[0]) & (said <= sizes[1])
    keep &= (y >= own[0].start) & (y < own[0].stop) & (x >= own[1].start) & (x < own[1].stop)
    if not keep.any():
        return Candidates.join([])
    boxes = ndimage.find_objects(labels)
    framed_labels = np.pad(labels, 1, constant_values=-1)
    framed_level = np.pad(maps[0] - 0.5, 1, mode="edge").astype(np.float64)
    rings = [_ring(framed_level, framed_labels, index + 1, boxes[index]) for index in np.flatnonzero(keep)]
    points = (np.concatenate(rings) + origin + 0.5) * step - 0.5
    owner = np.repeat(np.arange(len(rings)), [len(ring) for ring in rings])
    return Candidates(shapely.polygons(shapely.linearrings(points, indices=owner)), evidence[keep])


def _flood(maps: Image, sizes: tuple[float, float]) -> Labels:
    """Grow each deep core over the inside; a patch with no such core is one particle."""
    inside, depth, rim, size = maps
    # Flooding is the slow step, so skip what is far too large or too small for this level.
    low, high = np.log2(np.divide(sizes, 16)) + np.array([-0.5, 0.5])
    mask = (inside > 0.5) & (size > low) & (size < high)
    seeds, count = ndimage.label(mask & (depth > SEED))
    patches, patch_count = ndimage.label(mask)
    patch_of_seed = np.zeros(count + 1, np.int32)
    patch_of_seed[seeds[seeds > 0]] = patches[seeds > 0]
    shared = (np.bincount(patch_of_seed[1:], minlength=patch_count + 1) > 1)[patches]
    if shared.any():
        patches[shared] = watershed(0.5 * rim - depth, seeds, mask=shared)[shared] + patch_count
    return patches


def _evidence(maps: Image, labels: Labels) -> tuple[Floats, Floats, Floats]:
    """Return each label's row of `EVIDENCE`, its area, and its centre as (y, x)."""
    on_rim, distance, deepest = depths(labels)
    y, x = np.nonzero(labels)
    owner, count = labels[y, x] - 1, labels.max()
    inside, depth, rim, size = maps[:, y, x]
    edge, distance, deepest = on_rim[y, x], distance[y, x], deepest[1:]
    area = np.bincount(owner, minlength=count).astype(float)

    def mean(values: Any, where: Any = slice(None), total: Any = area) -> Floats:
        return np.bincount(owner[where], values, count) / np.maximum(total, 1)

    length = np.bincount(owner[edge], minlength=count)
    # The four neighbours of each pixel of a rim say what lies beyond it.
    near_y = (y[edge] + np.array([[-1], [1], [0], [0]])).clip(0, labels.shape[0] - 1)
    near_x = (x[edge] + np.array([[0], [0], [-1], [1]])).clip(0, labels.shape[1] - 1)
    beyond = labels[near_y, near_x]
    foreign = beyond != owner[edge] + 1
    at_side = (y == 0) | (x == 0) | (y == labels.shape[0] - 1) | (x == labels.shape[1] - 1)
    peak = np.zeros(count, depth.dtype)
    np.maximum.at(peak, owner, depth)
    said = mean(size)
    columns = {
        "inside": mean(inside),
        "peak": peak,
        "misfit": mean(np.abs(depth - distance / deepest[owner])),
        "outer_rim": mean(rim[edge], edge, length),
        "inner_rim": mean(rim * (distance > 2)),
        "around": mean((maps[1][near_y, near_x] * foreign).max(0), edge, length),
        "touching": mean((foreign & (beyond > 0)).any(0), edge, length),
        "cut": mean(at_side, total=length + np.bincount(owner[at_side], minlength=count)),
        "said_size": said,
        "size_scatter": mean(np.abs(size - said[owner])),
        "size": np.log2(deepest / 8),
        "elongation": np.log2(area.clip(1) / (np.pi * deepest**2)),
        "raggedness": np.log2(length.clip(1) ** 2 / (10 * area.clip(1))),
    }
    return np.stack([columns[name] for name in EVIDENCE], 1), area, np.stack([mean(y), mean(x)])


def _ring(level: Floats, labels: Labels, label: int, box: Window) -> Floats:
    """Return a label's outer contour, where `level` crosses zero or midway to a neighbour.

    Both arrays have a frame of one pixel, which `box` and the contour do not count.
    """
    window = np.s_[box[0].start : box[0].stop + 2, box[1].start : box[1].stop + 2]
    field = np.maximum(np.abs(level[window]), 0.02)
    field[labels[window] != label] *= -1
    lines: Any = contourpy.contour_generator(z=field, line_type=contourpy.LineType.Separate).lines(0.0)
    outer = lines[0] if len(lines) == 1 else max(lines, key=lambda line: np.ptp(line, axis=0).sum())
    return outer + np.array([box[1].start - 1, box[0].start - 1])
