"""A grid of point prompts, then an opening."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import shapely
from scipy import ndimage

from napari_particlesize.core.arrays import Image
from napari_particlesize.core.calibration import Calibration, length_px
from napari_particlesize.core.micrograph import Box
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.progress import Progress, silent, span
from napari_particlesize.core.raster import largest_part
from napari_particlesize.core.settings.sam import SamSettings
from napari_particlesize.measure.descriptors import diameters, solidity
from napari_particlesize.measure.filters import scatter
from napari_particlesize.methods.nested import resolve_nested
from napari_particlesize.methods.sam_grid import SamGrid, SamGridSettings
from napari_particlesize.methods.sam_window import Mask, Window
from napari_particlesize.models.sam import INPUT, load_sam

_OVERLAP = INPUT // 8
_BATCH = 4
_STANDS_OUT = 5  # in standard deviations of the background
_STABLE = 0.7
"""The least share of a mask that stays when its logits are cut at 1 instead of -1."""
_SOLID = 0.9
"""A mask with this solidity is one particle, so its pixels need no further prompt."""


def detect(
    image: Image,
    settings: SamGridSettings,
    sam_settings: SamSettings,
    *,
    calibration: Calibration | None = None,
    progress: Progress = silent,
) -> Particles:
    """Prompt each tile at its own resolution, and the whole frame for particles larger than the overlap."""
    radius = length_px(settings.opening, calibration)
    if image.min() == image.max():
        return Particles.from_outlines()
    sam = load_sam(sam_settings, progress)
    tiles = _tiles(image.shape[0], image.shape[1])
    masks: list[Mask] = []
    for done, tile in enumerate(tiles):
        step = span(progress, done / len(tiles), (done + 1) / len(tiles))
        step(0, "Prompting SAM")
        window = Window(sam, image, tile)
        known = [mask.outline for mask in masks]
        coarse = window.side > INPUT
        found = [m for m in _sweep(window, settings, known, step) if not coarse or m.outline.area > 64**2]
        masks += found
        step(1, found=Particles.from_outlines(mask.outline for mask in found))
    scored = Particles.from_outlines([m.outline for m in masks], confidence=[min(m.score, 1) for m in masks])
    particles = resolve_nested(scored)
    opened = shapely.buffer(shapely.buffer(particles.outlines, -radius), radius, join_style="mitre")
    particles = particles.with_outlines(map(largest_part, opened & particles.outlines))
    return particles.where(diameters(particles.outlines) > SamGrid.detection_limit_px).renumbered()


def _tiles(rows: int, columns: int) -> list[Box]:
    def starts(length: int) -> list[int]:
        count = int(np.ceil((length - _OVERLAP) / (INPUT - _OVERLAP)))
        return np.linspace(0, max(0, length - INPUT), max(1, count)).astype(int).tolist()

    tiles = [
        (x, y, min(x + INPUT, columns), min(y + INPUT, rows))
        for y, x in product(starts(rows), starts(columns))
    ]
    return tiles if len(tiles) == 1 else [*tiles, (0, 0, columns, rows)]


def _sweep(window: Window, settings: SamGridSettings, known: list, progress: Progress) -> Iterator[Mask]:
    """Yield the whole, confident masks of a window.

    A sparse grid finds the background first. Then each cell of the full grid is prompted at the point
    that differs most from it, unless nothing there stands out or a particle covers it already.
    """
    x0, y0 = window.box[:2]
    rows, columns = window.cells
    step = window.side / max(window.cells)
    y, x = (np.mgrid[:rows, :columns] + 0.5) * step - 0.5
    level = ndimage.map_coordinates(
        ndimage.gaussian_filter(window.pixels, max(1.5, step / 2)), [y, x], order=1
    )
    xy = np.stack([x + x0, y + y0], axis=-1)
    covered = shapely.intersects_xy(shapely.union_all(known), x + x0, y + y0)
    background = np.zeros((rows, columns), bool)

    def prompt(cells: np.ndarray, start: float, stop: float) -> Iterator[Mask]:
        total = len(cells)
        while len(cells := cells[~covered[tuple(cells.T)]]):
            progress(stop - (stop - start) * len(cells) / total)
            points, cells = xy[tuple(cells[:_BATCH].T)], cells[_BATCH:]
            logits, scores = window.ask(
                points=points[:, None], labels=np.ones((len(points), 1)), several=True
            )
            for point, answers, qualities in zip(points, logits, scores, strict=True):
                whole = []
                for answer, score in zip(answers, qualities, strict=True):
                    mask = window.mask(answer, score, at=point)
                    if mask.background and (answer > 0).mean() > 0.1:
                        background[answer > 0] = True
                    elif _is_particle(mask, answer, settings):
                        whole.append((mask, answer))
                yield from (mask for mask, _ in whole)
                # Only the smallest solid answer settles its pixels: a larger one may be a group.
                if solid := [pair for pair in whole if solidity(pair[0].outline) > _SOLID]:
                    covered[min(solid, key=lambda pair: pair[0].outline.area)[1] > 0] = True

    sparse = np.unique((np.mgrid[:4, :4].reshape(2, -1).T + 0.5) * (rows / 4, columns / 4) // 1, axis=0)
    yield from prompt(sparse.astype(int), 0, 0.1)
    contrast = _contrast(level, background & ~covered)
    size = max(1, round(max(window.cells) / settings.points_per_side))
    grid = np.arange(rows)[:, None] // size * columns + np.arange(columns) // size
    peaks = np.array(ndimage.maximum_position(np.where(covered, 0, contrast), grid, np.unique(grid)))
    at = tuple(peaks.T)
    wanted = (contrast[at] > _STANDS_OUT) | ~background[at]
    # A shuffled order keeps a batch's points off the same particle.
    yield from prompt(np.random.default_rng(0).permutation(peaks[wanted]), 0.1, 1)


def _is_particle(mask: Mask, logits: np.ndarray, settings: SamGridSettings) -> bool:
    stable = (logits > 1).sum() > _STABLE * (logits > -1).sum()
    whole = not (mask.background or mask.cut or mask.outline.is_empty)
    return bool(stable and whole and mask.share > 0.8 and mask.score >= settings.min_quality)


def _contrast(level: np.ndarray, background: np.ndarray) -> np.ndarray:
    """Return how far each level lies from the background around it, in units of the background's spread.

    SAM's background often takes in particles, so what stands out is left out of it, and again.
    """
    clear = background = background if background.any() else ~background
    for reach in (64, 32, 16, 16):
        departure = level - np.median(level[clear])
        near, weight = (
            ndimage.gaussian_filter(each, reach, truncate=2.5) for each in (departure * clear, clear + 1e-6)
        )
        departure -= near / weight
        contrast = np.abs(departure) / max(scatter(departure[clear]), 1e-3 * np.ptp(level), 1e-30)
        clear = background & (contrast <= max(2.5, np.median(contrast[background])))
    return contrast
