"""Running the network over an image, from coarse to fine and tile by tile."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely

from napari_particlesize.core.arrays import Image, Mask
from napari_particlesize.core.progress import Progress, silent, span
from napari_particlesize.methods.detector.candidates import Candidates, propose
from napari_particlesize.methods.detector.levels import Level, Window, pyramid, tiles, within
from napari_particlesize.methods.detector.maps import Maps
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

_ZOOM = 2.0
_ZOOM_BELOW_PX = (7.5, 13.0)


@dataclass(frozen=True, eq=False)
class Sighting:
    """The network's maps of one level, and the candidates in them."""

    step: tuple[float, float]
    maps: Maps
    candidates: Candidates


def scan(image: Image, model: Model, head: int, progress: Progress = silent) -> Iterator[Sighting]:
    """Yield what one head sees at each level, from coarse to fine."""
    levels = pyramid(image, between_below=2 * _CHEAP_PIXELS[head], polarity=model.polarity)
    roomy = image.size <= _ROOMY_PIXELS
    ends = np.cumsum([0, *(level.picture.size for level in levels)]) / sum(
        level.picture.size for level in levels
    )
    wanted = None
    for index in range(len(levels)):
        level = levels.pop(0)
        sizes = (1.0 if not levels else _THICKNESS_PX[0], _THICKNESS_PX[1] if index else 1e3)
        sighting = _sight(level, model, head, sizes, wanted, span(progress, *ends[index : index + 2]))
        yield sighting
        if level.step == (2, 2):
            # The full resolution costs three quarters of the time, and only small particles need it.
            wanted = sighting.maps.thin(20 if roomy else 6)
    sure = sighting.candidates["said_size"][sighting.candidates["inside"] > 0.7]
    if roomy and len(sure) >= 10 and 16 * 2 ** np.median(sure) < _ZOOM_BELOW_PX[head]:
        yield _sight(level.zoomed(_ZOOM), model, head, _THICKNESS_PX, None, span(progress, 1, 1))


def _sight(
    level: Level, model: Model, head: int, sizes: tuple[float, float], wanted: Mask | None, progress: Progress
) -> Sighting:
    """Look at a level: all of it, or around the pixels of `wanted`, a mask of half its size."""
    picture = level.picture
    maps = Maps(picture.shape)
    windows = list(tiles(picture.shape, TILE_PX, _CONTEXT_PX))
    if wanted is not None and picture.size > _ROOMY_PIXELS:
        few = [pair for pair in tiles(picture.shape, _PATCH_PX, _CONTEXT_PX) if wanted[_halve(pair[0])].any()]
        windows = min(windows, few, key=lambda pairs: sum(picture[wide].size for _, wide in pairs))
    elif wanted is not None and not wanted.any():
        windows = []
    for done, (own, wide) in enumerate(windows):
        progress(0.8 * done / len(windows), MESSAGE)
        seen = model.maps(picture[wide], head, twice=picture.size <= _CHEAP_PIXELS[head])
        maps[own] = seen[:4, *within(own, wide)]
    parts = []
    windows = list(tiles(picture.shape, 2 * TILE_PX, _REACH_PX))
    for done, (own, wide) in enumerate(windows):
        progress(0.8 + 0.2 * done / len(windows), MESSAGE)
        if maps.looked(own).any():
            wide = _trimmed(wide, maps.looked(wide))
            parts.append(propose(maps[wide], level, own, wide, sizes))
    found = Candidates.join(parts)
    if wanted is not None:
        # What reaches the end of a patch is cut short; it is a larger particle, whole at a coarser level.
        boxes = (shapely.bounds(found.outlines) + np.array([-1, -1, 2, 2])).astype(int)
        x0, y0, x1, y1 = boxes.clip(0, np.array(picture.shape[::-1] * 2) - 1).T
        corners = maps.looked(([y0, y0, y1, y1], [x0, x1, x0, x1]))
        found = found.where(np.logical_and.reduce(corners))
    return Sighting(level.step, maps, found)


def _trimmed(window: Window, looked: Mask) -> Window:
    """Return the part of a window that holds all its looked-at pixels, and one more all round."""
    rows, columns = (
        slice(max(part.start, part.start + at[0] - 1), min(part.stop, part.start + at[-1] + 2))
        for part, at in zip(window, (np.flatnonzero(looked.any(axis)) for axis in (1, 0)), strict=True)
    )
    return rows, columns


def _halve(window: Window) -> Window:
    """Return a window, and the width of a small particle around it, at half the resolution."""
    rows, columns = (slice(max(0, part.start // 2 - 6), part.stop // 2 + 7) for part in window)
    return rows, columns
