"""The rectangle on which something is printed: a plain panel, or an inset with a scale of its own."""

from itertools import product

import numpy as np
from scipy import ndimage

from napari_particlesize.core.arrays import Image, Mask
from napari_particlesize.io.printed.picture import Rect

_FAINTEST = 0.03
_SEEN = 0.7
"""The share of a side's length along which it must show."""
_APART = 8
"""Rows between an edge and the picture that it is compared with."""
_TRIED = 4


def find_frame(plane: Image, inner: Rect) -> Rect | None:
    """Return the rectangle of straight edges around `inner`. Up to two sides may be the picture's own."""
    x0, y0, x1, y1 = inner.grown(-0.15 * inner.height, -0.15 * inner.height).box(plane.shape)
    if x1 <= x0 or y1 <= y0:
        return None
    (tops, bottoms), (lefts, rights) = _sides(plane, y0, y1, x0, x1), _sides(plane.T, x0, x1, y0, y1)
    best, frame = 0.0, None
    for top, bottom, left, right in product(tops, bottoms, lefts, rights):
        level = [edge[left:right] for edge in (tops[top], bottoms[bottom]) if edge is not None]
        upright = [edge[top:bottom] for edge in (lefts[left], rights[right]) if edge is not None]
        if not (level and upright) or (bottom - top) * (right - left) > 0.5 * plane.size:
            continue
        support = [np.count_nonzero(side) - _SEEN * len(side) for side in level + upright]
        if min(support) > 0 and sum(support) > best:
            best, frame = sum(support), Rect(left, top, right, bottom)
    return frame


def is_inset(plane: Image, frame: Rect, inner: Rect) -> bool:
    """Tell an inset from a panel, which fits what is printed on it, or is of plain black or white."""
    pixels = plane[frame.window(plane.shape)]
    paper = np.median(pixels)
    plain = abs(paper - 0.5) > 0.4 and np.mean(np.abs(pixels - paper) < 0.02) > 0.5
    return bool(
        frame.height > 2 * inner.height and pixels.size > 4 * inner.width * inner.height and not plain
    )


def _sides(plane: Image, y0: int, y1: int, x0: int, x1: int) -> list[dict[int, Mask | None]]:
    """Return the rows above and below a box that may be sides, each with the columns where it shows."""
    seen = _edges(plane[:, x0:x1]).mean(axis=1)
    peaks = np.flatnonzero((seen > _SEEN) & (seen == ndimage.maximum_filter1d(seen, 3)))
    peaks = peaks[np.argsort(-seen[peaks], kind="stable")]
    sides: list[dict[int, Mask | None]] = [{0: None}, {len(plane): None}]
    for side, rows in zip(sides, (peaks[peaks <= y0], peaks[peaks >= y1]), strict=True):
        for y in rows[(rows > 2) & (rows < len(plane) - 2)][:_TRIED]:
            first = max(0, y - 2 * _APART)
            side[int(y)] = _edges(plane[first : y + 2 * _APART])[y - first]
    return sides


def _edges(plane: Image) -> Mask:
    """Mark where a level step is steeper than any a little above it, or than any a little below."""
    padded = np.pad(ndimage.uniform_filter1d(plane, 9, axis=1), ((_APART + 1,) * 2, (0, 0)), mode="reflect")
    steps = np.abs(padded[2:] - padded[:-2])
    steepest = ndimage.maximum_filter1d(steps, _APART + 1, axis=0)
    around = np.minimum(steepest[: -2 * _APART], steepest[2 * _APART :])
    return steps[_APART:-_APART] > np.maximum(_FAINTEST, 1.1 * around)
