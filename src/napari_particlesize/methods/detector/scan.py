"""Running the network over an image, from coarse to fine and tile by tile."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely

from napari_particlesize.core.arrays import Image, Mask
from napari_particlesize.core.progress import Progress, silent, span
from napari_particlesize.methods.detector.candidates import Candidates, propose
from napari_particlesize.methods.detector.levels import Level, Window, pyramid, tiles, within
from napari_particlesize.models.detector import Model

MESSAGE = "Finding particles"
TILE_PX = 704

_PATCH_PX = 128
_CONTEXT_PX = 32
_REACH_PX = 160
"""A particle may reach this far out of its tile; a longer one is whole at a coarser level."""

_THICKNESS_PX = (4.5, 90.0)
"""What one level answers for; the finest and the coarsest also take what lies beyond."""

_ROOMY_PIXELS = 1_200_000
_CHEAP_PIXELS = (120_000, 1_200_000)
"""For each head, levels up to this size are looked at twice, and at scales in between."""

_ZOOM = 1.6
_ZOOM_BELOW_PX = (7.5, 13.0)


@dataclass(frozen=True, eq=False)
class Sighting:
    """The network's maps of one level, and the candidates in them. Maps are zero where it did not look."""

    step: tuple[float, float]
    maps: np.ndarray
    candidates: Candidates


def scan(image: Image, model: Model, head: int, progress: Progress = silent) -> Iterator[Sighting]:
    """Yield what one head sees at each level, from coarse to fine."""
    levels = pyramid(image, between_below=2 * _CHEAP_PIXELS[head])
    roomy = image.size <= _ROOMY_PIXELS
    ends = np.cumsum([0, *(level.picture.size for level in levels)]) / sum(
        level.picture.size for level in levels
    )
    wanted = None
    for index, level in enumerate(levels):
        sizes = (1.0 if level is levels[-1] else _THICKNESS_PX[0], _THICKNESS_PX[1] if index else 1e3)
        sighting = _sight(level, model, head, sizes, wanted, span(progress, *ends[index : index + 2]))
        yield sighting
        if level.step == (2, 2):
            # The full resolution costs three quarters of the time, and only small particles need it.
            wanted = _thin(sighting.maps, 20 if roomy else 6)
    sure = sighting.candidates["said_size"][sighting.candidates["inside"] > 0.7]
    if roomy and len(sure) >= 10 and 16 * 2 ** np.median(sure) < _ZOOM_BELOW_PX[head]:
        yield _sight(levels[-1].zoomed(_ZOOM), model, head, _THICKNESS_PX, None, span(progress, 1, 1))


def _sight(
    level: Level, model: Model, head: int, sizes: tuple[float, float], wanted: Mask | None, progress: Progress
) -> Sighting:
    """Look at a level: all of it, or around the pixels of `wanted`, a mask of half its size."""
    picture = level.picture
    maps = np.zeros((4, *picture.shape), np.float16)
    looked = np.zeros(picture.shape, bool)
    windows = list(tiles(picture.shape, TILE_PX, _CONTEXT_PX))
    if wanted is not None and picture.size > _ROOMY_PIXELS:
        few = [pair for pair in tiles(picture.shape, _PATCH_PX, _CONTEXT_PX) if wanted[_halve(pair[0])].any()]
        windows = min(windows, few, key=lambda pairs: sum(picture[wide].size for _, wide in pairs))
    elif wanted is not None and not wanted.any():
        windows = []
    for done, (own, wide) in enumerate(windows):
        progress(0.8 * done / len(windows), MESSAGE)
        seen = model.maps(picture[wide], head, twice=picture.size <= _CHEAP_PIXELS[head])
        maps[:, *own], looked[own] = seen[:, *within(own, wide)], True
    parts = []
    windows = list(tiles(picture.shape, 2 * TILE_PX, _REACH_PX))
    for done, (own, wide) in enumerate(windows):
        progress(0.8 + 0.2 * done / len(windows), MESSAGE)
        if looked[own].any():
            parts.append(propose(maps, level, own, _trimmed(wide, looked), sizes))
    found = Candidates.join(parts)
    if not looked.all():
        # What reaches the end of a patch is cut short; it is a larger particle, whole at a coarser level.
        x0, y0, x1, y1 = (shapely.bounds(found.outlines) + np.array([-1, -1, 2, 2])).astype(int).clip(0).T
        x1, y1 = x1.clip(None, picture.shape[1] - 1), y1.clip(None, picture.shape[0] - 1)
        found = found.where(looked[y0, x0] & looked[y0, x1] & looked[y1, x0] & looked[y1, x1])
    return Sighting(level.step, maps, found)


def _trimmed(window: Window, looked: Mask) -> Window:
    """Return the part of a window that holds all its looked-at pixels, and one more all round."""
    rows, columns = (
        slice(max(part.start, part.start + at[0] - 1), min(part.stop, part.start + at[-1] + 2))
        for part, at in zip(
            window, (np.flatnonzero(looked[window].any(axis)) for axis in (1, 0)), strict=True
        )
    )
    return rows, columns


def _thin(maps: np.ndarray, thickness: float) -> Mask:
    """Return where the maps show the core of something thinner than `thickness` of their pixels."""
    return (maps[1].astype(np.float32) > 0.2) & (maps[3].astype(np.float32) < np.log2(thickness / 16))


def _halve(window: Window) -> Window:
    """Return a window, and the width of a small particle around it, at half the resolution."""
    rows, columns = (slice(max(0, part.start // 2 - 6), part.stop // 2 + 7) for part in window)
    return rows, columns
