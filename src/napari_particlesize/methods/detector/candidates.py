"""From the network's maps of one level to outlines, each with the evidence for it."""

from dataclasses import dataclass
from typing import Any

import contourpy
import numpy as np
import shapely
from scipy import ndimage, sparse
from skimage.segmentation import watershed

from napari_particlesize.core.arrays import Floats, Image, Ints, Labels, Mask, Outlines
from napari_particlesize.measure.filters import dilated
from napari_particlesize.methods.detector.levels import Level, Window, within

EVIDENCE = (
    "inside", "peak", "misfit", "outer_rim", "inner_rim", "around", "touching", "cut",
    "said_size", "size_scatter", "size", "elongation", "raggedness", "clarity", "contrast",
)  # fmt: skip
"""Means over a candidate or along its rim; sizes are log2 of the thickness over 16 pixels of its level."""

_SEED = 0.55
_LOWEST_RIM = 0.22
_FAINTEST = 0.1
_FEWEST_PIXELS = 6
_SAMPLES = 32


@dataclass(frozen=True, eq=False)
class Candidates:
    """Outlines in the image's pixels, which may repeat or hold each other; a row of `EVIDENCE` for each."""

    outlines: Outlines
    samples: Floats
    """Points spread over each, as (candidate, point, xy)."""
    evidence: Floats

    @classmethod
    def join(cls, parts: list[Candidates]) -> Candidates:
        return cls(
            np.concatenate([np.empty(0, object), *(part.outlines for part in parts)]),
            np.concatenate([np.empty((0, _SAMPLES, 2)), *(part.samples for part in parts)]),
            np.concatenate([np.empty((0, len(EVIDENCE))), *(part.evidence for part in parts)]),
        )

    def where(self, keep: Mask) -> Candidates:
        return Candidates(self.outlines[keep], self.samples[keep], self.evidence[keep])

    def __getitem__(self, name: str) -> Floats:
        return self.evidence[:, EVIDENCE.index(name)]

    @property
    def merit(self) -> Floats:
        """How cleanly the network drew each, from 0 to 1."""
        return self["inside"] * self["peak"] * (1 - 3 * self["misfit"]).clip(0.05)


def rims(labels: np.ndarray) -> np.ndarray:
    """Return the pixels on either side of each change of label."""
    rim = np.zeros(labels.shape, bool)
    for marks, values in ((rim, labels), (rim.T, labels.T)):
        change = values[1:] != values[:-1]
        marks[1:] |= change
        marks[:-1] |= change
    return rim


def depths(labels: np.ndarray) -> tuple[np.ndarray, Floats, Floats]:
    """Return the rims, each labelled pixel's distance from one, and each label's largest distance."""
    rim = rims(labels)
    distance = np.full(labels.shape, 0.5 if rim.any() else 99.0)
    if rim.any():
        # Most of a frame is background, so distances are worked out only inside particles.
        nearest = ndimage.distance_transform_edt(~rim, return_distances=False, return_indices=True)
        y, x = np.nonzero(labels)
        distance[y, x] += np.hypot(nearest[0, y, x] - y, nearest[1, y, x] - x)
    deepest = np.full(int(labels.max()) + 1, 0.5)
    np.maximum.at(deepest, labels.ravel(), distance.ravel())
    return rim, distance, deepest


def propose(maps: Image, level: Level, own: Window, wide: Window, sizes: tuple[float, float]) -> Candidates:
    """Return the candidates in the maps of `wide` that are centred in `own`, with a thickness in `sizes`.

    Windows and sizes are in the level's pixels.
    """
    own, origin = within(own, wide), (wide[1].start, wide[0].start)
    lifted = _lifted(maps)
    labels = _flood(lifted, sizes)
    if not labels.any():
        return Candidates.join([])
    evidence, area, (y, x) = _evidence(maps, level.picture[wide], labels)
    said = 16 * 2 ** evidence[:, EVIDENCE.index("said_size")]
    keep = (area >= _FEWEST_PIXELS) & (said >= sizes[0]) & (said <= sizes[1])
    keep &= (y >= own[0].start) & (y < own[0].stop) & (x >= own[1].start) & (x < own[1].stop)
    if not keep.any():
        return Candidates.join([])
    chosen = np.flatnonzero(keep) + 1
    points, owner = _rings(lifted[0], labels, chosen)
    points, samples = ((at + origin + 0.5) * level.step - 0.5 for at in (points, _samples(labels, chosen)))
    return Candidates(shapely.polygons(shapely.linearrings(points, indices=owner)), samples, evidence[keep])


def _lifted(maps: Image) -> Image:
    """Return the maps with each faint patch raised to full height, so that the judge gets to see it."""
    patches, count = ndimage.label(seen := maps[0] > _FAINTEST)
    owner = patches[seen]
    peak = np.zeros(count + 1, maps.dtype)
    np.maximum.at(peak, owner, maps[0][seen])
    lifted = maps.copy()
    gain = (1 / peak[owner]).clip(None, 0.5 / _FAINTEST)
    for plane in lifted[:2]:
        plane[seen] *= gain
    return lifted


def _flood(maps: Image, sizes: tuple[float, float]) -> Labels:
    """Grow each deep core over the inside; a patch with no such core is one particle."""
    inside, depth, rim, size = maps
    # Flooding is the slow step, so skip what is far too large or too small for this level.
    low, high = np.log2(np.divide(sizes, 16)) + np.array([-0.5, 0.5])
    mask = (inside > 0.5) & (size > low) & (size < high)
    seeds, count = ndimage.label(mask & (depth > _SEED))
    patches, patch_count = ndimage.label(mask)
    patch_of_seed = np.zeros(count + 1, np.int32)
    patch_of_seed[seeds[seeds > 0]] = patches[seeds > 0]
    shared = (np.bincount(patch_of_seed[1:], minlength=patch_count + 1) > 1)[patches]
    if shared.any():
        basins = _joined(watershed(1.5 * rim - depth, seeds, mask=shared), rim)
        patches[shared] = basins[shared] + patch_count
    return patches


def _joined(basins: Labels, rim: Image) -> Labels:
    """Join basins that meet without a rim: a corner, or a rod's end, can have a core of its own."""
    count, pairs, heights = int(basins.max()) + 1, [], []
    for labels, values in ((basins, rim), (basins.T, rim.T)):
        meet = np.nonzero((labels[1:] != labels[:-1]) & (labels[1:] > 0) & (labels[:-1] > 0))
        pairs.append(np.sort([labels[1:][meet], labels[:-1][meet]], axis=0))
        heights.append((values[1:][meet] + values[:-1][meet]) / 2 - _LOWEST_RIM)
    # The matrix sums the entries of each pair.
    surplus = sparse.csr_array((np.concatenate(heights), np.concatenate(pairs, axis=1)), (count, count))
    return sparse.csgraph.connected_components(surplus < 0, directed=False)[1][basins]


def _evidence(maps: Image, picture: Image, labels: Labels) -> tuple[Floats, Floats, Floats]:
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
    grey = picture[y, x]
    outside = (picture[near_y, near_x] * foreign).sum(0) / foreign.sum(0).clip(1)
    level, ground = mean(grey), mean(outside, edge, length)
    scatter = mean(np.abs(outside - ground[owner[edge]]), edge, length)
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
        "contrast": level - ground,
        "clarity": np.log1p(np.abs(level - ground) / (scatter + 0.01)),
        "raggedness": np.log2(length.clip(1) ** 2 / (10 * area.clip(1))),
    }
    return np.stack([columns[name] for name in EVIDENCE], 1), area, np.stack([mean(y), mean(x)])


def _rings(inside: Image, labels: Labels, chosen: Ints) -> tuple[Floats, Ints]:
    """Return the points of the chosen labels' outer contours, and the place in `chosen` that each belongs to.

    A contour lies where `inside` crosses a half, or midway to a neighbour. Tracing has a high fixed cost, so
    the labels' boxes are laid side by side, in one strip for each class of height, and traced together.
    """
    windows = ndimage.find_objects(labels)
    top, bottom, left, right = np.array(
        [(y.start, y.stop, x.start, x.stop) for y, x in (windows[n - 1] for n in chosen)]
    ).T
    labels, steepness = np.pad(labels, 1), np.pad(np.abs(inside - 0.5).clip(0.02), 1, mode="edge")
    classes = np.ceil(2 * np.log2(bottom - top + 8))
    rings: dict[int, Floats] = {}
    for members in (np.flatnonzero(classes == value) for value in np.unique(classes)):
        widths = (right - left + 2)[members]
        owner = np.repeat(members, widths)
        shift = left[owner] - np.repeat(np.cumsum(widths) - widths, widths)
        y = (top[owner] + np.arange((bottom - top)[members].max() + 2)[:, None]).clip(None, len(labels) - 1)
        x = np.arange(len(owner)) + shift
        around = labels[y, x]
        side = np.where(around == chosen[owner], 1, -1).astype(np.float32)
        strip = side * steepness[y, x]
        if (foreign := (side < 0) & (around > 0)).any():
            # Between neighbours `inside` says nothing, and the pixels' steps would lengthen the outline.
            between = dilated(foreign, 1) & dilated(side > 0, 1) & (around > 0)
            strip[between] = (side * (side * ndimage.gaussian_filter(side, 1.0)).clip(0.02))[between]
        lines: Any = contourpy.contour_generator(z=strip, line_type=contourpy.LineType.Separate).lines(0.0)
        # The widest contour of each label comes last, and is the outer one.
        for line in sorted(lines, key=lambda line: np.ptp(line[:, 0])):
            column = int(line[0, 0])
            rings[owner[column]] = line + np.array([shift[column] - 1, top[owner[column]] - 1])
    ordered = [rings[index] for index in range(len(chosen))]
    return np.concatenate(ordered), np.repeat(np.arange(len(chosen)), [len(ring) for ring in ordered])


def _samples(labels: Labels, chosen: Ints) -> Floats:
    """Return `_SAMPLES` points spread over each chosen label, as (label, point, xy)."""
    pixels = np.flatnonzero(labels)
    owner = labels.ravel()[pixels]
    counts = np.bincount(owner)
    # Uneven steps keep the points from lining up with the rows.
    shares = (np.arange(_SAMPLES) + np.arange(_SAMPLES) ** 2 * 0.618 % 1) / _SAMPLES
    picks = (np.cumsum(counts) - counts)[chosen, None] + (shares * counts[chosen, None]).astype(int)
    return np.stack(np.divmod(pixels[np.argsort(owner, kind="stable")[picks]], labels.shape[1])[::-1], -1)
