"""Primaries as the network sees them, at the scale that suits it."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.special import expit

from napari_particlesize.core.arrays import Floats, Image
from napari_particlesize.core.progress import Progress, silent
from napari_particlesize.measure.filters import dilated
from napari_particlesize.methods.agglomerates.primary_network import RADII, STRIDE, predict
from napari_particlesize.methods.agglomerates.silhouettes import Cutout, Silhouette

LIKELY = 0.3
"""Proposals that score this much are primaries unless the fit says otherwise."""
_WORKING_RADIUS = 9.5
"""An agglomerate is resampled until its primaries have this radius, in cells."""
_FINEST_STEP = 0.5
"""The smallest cell, in pixels."""
_LEAST_SCORE = 0.05
"""Weaker peaks of the network are not even offered to the fit."""
_TILE, _TILE_MARGIN = 768, 48


@dataclass(frozen=True, eq=False)
class Proposals:
    """Rows of (x, y, radius) on a cutout's grid, best first, with their elliptical waves and scores."""

    circles: Floats
    waves: np.ndarray
    scores: Floats

    def where(self, keep: np.ndarray) -> Proposals:
        return Proposals(self.circles[keep], self.waves[keep], self.scores[keep])


def propose(silhouette: Silhouette, progress: Progress = silent) -> tuple[Cutout, Proposals]:
    """Look at an agglomerate, and again at another scale if its primaries are too large or too small."""
    outline = silhouette.outline
    step = min(silhouette.inner_radius, 2 * outline.area / outline.length) / _WORKING_RADIUS
    for _ in range(4):
        cutout = silhouette.cutout(step := max(step, _FINEST_STEP))
        found = _in_tiles(cutout, progress)
        if not len(found.scores):
            break
        change = np.sqrt(np.average(found.circles[:, 2] ** 2, weights=found.scores**3)) / _WORKING_RADIUS
        if 0.85 < change < 1.2 or (change < 1 and step == _FINEST_STEP):
            break
        step *= change
    return cutout, found


def _in_tiles(cutout: Cutout, progress: Progress) -> Proposals:
    contrast = cutout.contrast / ndimage.uniform_filter(cutout.contrast, 3).max()
    near = dilated(cutout.mask, 4)
    found = [np.empty((0, 6))]
    for top, left in product(*(range(0, side, _TILE) for side in contrast.shape)):
        progress(0)
        y, x = max(0, top - _TILE_MARGIN), max(0, left - _TILE_MARGIN)
        rows = _peaks(contrast[y : top + _TILE + _TILE_MARGIN, x : left + _TILE + _TILE_MARGIN])
        rows[:, :2] += x, y
        at = np.rint(rows[:, 1::-1]).clip(0, np.subtract(contrast.shape, 1)).astype(int)
        found.append(rows[(at // _TILE * _TILE == (top, left)).all(axis=1) & near[tuple(at.T)]])
    rows = np.concatenate(found)
    rows = rows[np.argsort(-rows[:, 5], kind="stable")]
    rows = rows[_distinct(rows[:, :3])]
    return Proposals(rows[:, :3], (rows[:, 3] + 1j * rows[:, 4])[:, None], rows[:, 5])


def _peaks(contrast: Image) -> Floats:
    """Return rows of (x, y, radius, the wave's two parts, score)."""
    maps = predict(contrast)
    scores = expit(maps[:, 0])
    size, row, column = np.nonzero((scores > _LEAST_SCORE) & (scores == dilated(scores, 1)))
    _, right, down, growth, *wave = maps[size, :, row, column].T
    radius, middle = np.array(RADII)[size], (STRIDE - 1) / 2
    x, y = column * STRIDE + middle + right * radius, row * STRIDE + middle + down * radius
    return np.stack([x, y, radius * np.exp(growth), *wave, scores[size, row, column]], axis=1)


def separation(these: Floats, those: Floats) -> Floats:
    """Return how unlike circles are: the distance of their centres and radii, over the mean radius."""
    difference = (these - those) * [1, 1, 1.5]
    return 2 * np.linalg.norm(difference, axis=-1) / (these[..., 2] + those[..., 2])


def _distinct(circles: Floats) -> np.ndarray:
    """Say which circles repeat no earlier one."""
    keep = np.ones(len(circles), bool)
    pairs = KDTree(circles[:, :2]).query_pairs(RADII[-1], output_type="ndarray")
    same = pairs[separation(circles[pairs[:, 0]], circles[pairs[:, 1]]) < 0.45]
    for first, second in sorted(map(tuple, same)):
        keep[second] &= not keep[first]
    return keep
