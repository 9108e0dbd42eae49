"""The light that a frame would show without its objects (the paper's Eqs. 4 and 5)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy import ndimage

from napari_particlesize.core.arrays import Image
from napari_particlesize.core.progress import Progress, silent
from napari_particlesize.measure.filters import dilated, median_3x3, resized, scatter
from napari_particlesize.methods.fibers import Fibers
from napari_particlesize.methods.fibers.settings import FiberSettings

MOST_FRAMES = 49
"""The median of this many frames has 18% of one frame's noise; more would only cost memory."""

_MOST_BYTES = 400e6
_CELLS = 112
"""A frame is reduced to so many cells across before its background is fitted."""
_DEGREE = 4
"""Of the polynomial background."""
_THOROUGH, _QUICK = (0, 0, 0, 6, 4, 4, 3, 2, 2, 1.5), (0, 0, 4, 3)
"""For each round of fitting, the reach of a local mean in cells, or 0 for the polynomial."""


@dataclass(frozen=True, eq=False)
class Lighting:
    """What the frames of a stack share.

    `median` is None if each frame has its own background. `sign` is 1 for dark objects and -1 for bright
    ones. `full` is the greatest difference from the background, in grey levels: a density of 1.
    """

    median: Image | None
    sign: int
    full: float = 1.0

    def background(self, frame: Image) -> Image:
        # What is left after the median is a flash that flickers, or a lamp that drifts.
        if self.median is None:
            return smooth_background(frame, self.sign)
        return self.median + smooth_background(frame - self.median, self.sign, reaches=_QUICK)


def survey(
    read: Callable[[int], Image], frames: int, settings: FiberSettings, *, progress: Progress = silent
) -> Lighting:
    """Read every frame once, and some twice, holding only a fixed number of them."""
    shape = read(0).shape
    use_median = frames >= {"auto": Fibers.fewest_frames, "median": 2, "frame": np.inf}[settings.background]
    room = int(np.clip(_MOST_BYTES / (4 * np.prod(shape)), 5, MOST_FRAMES)) if use_median else 5
    chosen = np.linspace(0, frames - 1, min(frames, room)).round().astype(int)
    held = np.empty((len(chosen), *shape), np.float32)
    for place, index in enumerate(chosen):
        progress(0.2 * place / len(chosen), "Finding the background")
        held[place] = read(index)
    sign = {"dark": 1, "bright": -1}.get(settings.contrast) or _polarity(held, use_median)
    lighting = Lighting(_median(held, sign) if use_median else None, sign)
    del held
    full = 0.0
    for index in range(frames):
        progress(0.2 + 0.8 * index / frames, "Finding the greatest density")
        frame = read(index)
        full = max(full, float((sign * (lighting.background(frame) - frame)).max()))
    return replace(lighting, full=full or 1.0)


def smooth_background(image: Image, sign: int, *, reaches: Sequence[float] = _THOROUGH) -> Image:
    """Return a smooth surface through what lies between the objects; with a `sign` of 0, of either kind."""
    step = max(2, round(max(image.shape) / _CELLS))
    cells = resized(image, [max(1, side // step) for side in image.shape], box=True)
    return resized(_surface(cells, sign, reaches), image.shape)


def spread(values: np.ndarray) -> float:
    """Return the standard deviation of noise from its lower tail, which objects do not reach."""
    low, middle = np.quantile(values, [0.03, 0.4])
    return float(middle - low) / 1.63


def _surface(cells: Image, sign: int, reaches: Sequence[float]) -> np.ndarray:
    """A polynomial bridges wide objects, and a local mean of its residual follows the lamp."""
    terms, level = _terms(cells.shape), float(np.median(cells))
    values, clear = cells.astype(np.float64) - level, np.ones(cells.shape, bool)
    grain = 0.6 * np.median(abs(np.diff(np.pad(values.ravel(), 1), 2)))
    padded = np.pad(values, 1, "reflect", reflect_type="odd")
    bend = dilated(abs(padded - ndimage.uniform_filter(padded, 3))[1:-1, 1:-1], 1)
    plane = bend <= max(3 * grain, 0.02 * bend.max())
    for reach in reaches:
        if not reach:
            used = terms[clear.ravel()]
            fit = np.linalg.solve(used.T @ used + 1e-6 * np.eye(terms.shape[1]), used.T @ values[clear])
            surface = (terms @ fit).reshape(cells.shape)
        else:
            both = np.array([(values - surface) * clear, clear])
            near, weight = ndimage.gaussian_filter(both, reach, axes=(1, 2), mode="constant", truncate=2.5)
            surface += near / (weight + 0.01)
        depth = sign * (surface - values) if sign else abs(surface - values)
        noise = scatter(depth[clear], about=0)
        clear = (depth <= 2.5 * noise) & (depth >= -8 * noise)
        # An object has an edge. What the background reaches without a step is the lamp, however dark.
        calm = dilated(surface - values, 1) + dilated(values - surface, 1) <= max(
            5 * grain, 0.025 * depth.max()
        )
        calm |= plane
        parts, count = ndimage.label(calm)
        reached = calm & (np.bincount(parts.ravel(), clear.ravel(), count + 1) > 20)[parts]
        clear = reached if reached.mean() > 0.25 else clear | reached
    return surface + level


@lru_cache(4)
def _terms(shape: tuple[int, ...]) -> np.ndarray:
    y, x = np.meshgrid(*(np.linspace(-1, 1, side) for side in shape), indexing="ij")
    terms = np.polynomial.legendre.legvander2d(y.ravel(), x.ravel(), [_DEGREE, _DEGREE])
    return terms[:, np.add.outer(*[np.arange(_DEGREE + 1)] * 2).ravel() <= _DEGREE]


def _polarity(held: np.ndarray, moving: bool) -> int:
    """Objects lie on the side to which differences from the background are skewed."""
    frames = held[:: max(1, len(held) // 5)]
    fixed = np.median(frames, axis=0) if moving and len(frames) > 2 else 0
    differences = (smooth_background(frame - fixed, 0) - (frame - fixed) for frame in frames)
    skew = sum((np.square(each, dtype=np.float64) * each).sum() for each in map(median_3x3, differences))
    return 1 if skew >= 0 else -1


def _median(held: np.ndarray, sign: int) -> Image:
    """Return the median frame, less any object that by chance covers a pixel in most frames."""
    held -= np.array([np.median((frame - held[0])[::4, ::4]) for frame in held])[:, None, None]
    held.sort(axis=0)
    median = (held[len(held) // 2] + held[(len(held) - 1) // 2]) / 2
    smooth = smooth_background(median, sign)
    depth, least = (sign * (smooth - frame) for frame in (median, held[-1 if sign > 0 else 0]))
    blurred = ndimage.uniform_filter(depth, 3)
    patches, _ = ndimage.label(blurred > 3 * spread(blurred[::3, ::3]))
    # Dirt is as deep in the clearest frame, and stays. A ghost is mostly gone there.
    left = np.bincount(patches.ravel(), (least - np.median(least[::3, ::3])).ravel())
    ghosts = left < 0.6 * np.bincount(patches.ravel(), depth.ravel())
    return np.where(ghosts[patches] & (patches > 0), smooth, median)
