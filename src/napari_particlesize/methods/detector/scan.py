"""Running the network over an image, from coarse to fine and tile by tile."""

from collections.abc import Iterator

import numpy as np

from napari_particlesize.core.arrays import Image, Mask
from napari_particlesize.methods.detector.candidates import Candidates, propose
from napari_particlesize.methods.detector.levels import CHEAP_PIXELS, Level, Window, pyramid, tiles, within
from napari_particlesize.models.detector import Model

TILE_PX = 704
_CONTEXT_PX = 32
_REACH_PX = 160
"""A particle may reach this far out of its tile; a longer one is whole at a coarser level."""

_THICKNESS_PX = (4.5, 90.0)
_ROOMY_PIXELS = 1_200_000
ZOOM = 7.0


def scan(image: Image, model: Model, head: int) -> Iterator[tuple[float, Candidates | None]]:
    """Yield the share of the work done after each step, with the candidates that the step found."""
    levels = pyramid(image)
    total, done = sum(level.picture.size for level in levels), 0.0
    wanted = None
    for level in levels:
        shape = level.picture.shape
        maps = np.zeros((4, *shape), np.float16)
        for own, wide in tiles(shape, TILE_PX, _CONTEXT_PX):
            if wanted is None or wanted[_halve(wide)].any():
                seen = model.maps(level.picture[wide], head, twice=level.picture.size <= CHEAP_PIXELS)
                maps[:, *own] = seen[:, *within(own, wide)]
            done += level.picture[own].size
            yield done / total, None
        finest, coarsest = level is levels[-1], level is levels[0]
        sizes = (1.0 if finest else _THICKNESS_PX[0], 1e3 if coarsest else _THICKNESS_PX[1])
        for candidates in _proposals(maps, level, sizes):
            yield done / total, candidates
        if level.step == (2, 2):
            # The full resolution costs three quarters of the time, and only small particles need it.
            wanted = _thin(maps, 20 if image.size <= _ROOMY_PIXELS else 7)


def _proposals(maps: np.ndarray, level: Level, sizes: tuple[float, float]) -> Iterator[Candidates]:
    for own, wide in tiles(maps.shape[1:], 3 * TILE_PX, _REACH_PX):
        origin = wide[1].start, wide[0].start
        yield propose(maps[:, *wide].astype(np.float32), within(own, wide), origin, level.step, sizes)


def _thin(maps: np.ndarray, thickness: float) -> Mask:
    """Return where the maps show the core of something thinner than `thickness` of their pixels."""
    return (maps[1] > 0.2) & (maps[3] < np.log2(thickness / 16))


def _halve(window: Window) -> Window:
    rows, columns = (slice(part.start // 2, (part.stop + 1) // 2) for part in window)
    return rows, columns
