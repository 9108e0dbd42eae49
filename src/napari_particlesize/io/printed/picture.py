"""A frame at a working size, so that finding what is printed costs the same on any image."""

import math
from dataclasses import dataclass, replace

import numpy as np

from napari_particlesize.core.arrays import Image
from napari_particlesize.core.micrograph import Box, Micrograph, intensity_range

_WORKING_SIDE = 1024
_FEWEST_INKED = 10


@dataclass(frozen=True)
class Rect:
    """A rectangle in working pixels, measured from the picture's corner: pixel 0 spans 0 to 1."""

    x0: float
    y0: float
    x1: float
    y1: float

    @property
    def width(self) -> float:
        return self.x1 - self.x0

    @property
    def height(self) -> float:
        return self.y1 - self.y0

    def grown(self, x: float, y: float) -> Rect:
        return Rect(self.x0 - x, self.y0 - y, self.x1 + x, self.y1 + y)

    def moved(self, x: float, y: float) -> Rect:
        return Rect(self.x0 + x, self.y0 + y, self.x1 + x, self.y1 + y)

    def meets(self, other: Rect) -> bool:
        return max(self.gaps(other)) < 0

    def __or__(self, other: Rect) -> Rect:
        return Rect(
            min(self.x0, other.x0), min(self.y0, other.y0), max(self.x1, other.x1), max(self.y1, other.y1)
        )

    def __and__(self, other: Rect) -> Rect:
        return Rect(
            max(self.x0, other.x0), max(self.y0, other.y0), min(self.x1, other.x1), min(self.y1, other.y1)
        )

    def gaps(self, other: Rect) -> tuple[float, float]:
        """Return the (x, y) distances between two rectangles, negative where they overlap."""
        return max(self.x0, other.x0) - min(self.x1, other.x1), max(self.y0, other.y0) - min(
            self.y1, other.y1
        )

    def window(self, shape: tuple[int, ...]) -> tuple[slice, slice]:
        """Return the rows and columns that it touches in an array."""
        x0, y0, x1, y1 = self.box(shape)
        return slice(y0, y1), slice(x0, x1)

    def box(self, shape: tuple[int, ...], step: int = 1) -> Box:
        """Return the pixels that it touches in an array `step` times finer."""
        x0, y0 = (max(0, math.floor(side * step)) for side in (self.x0, self.y0))
        return x0, y0, min(shape[1], math.ceil(self.x1 * step)), min(shape[0], math.ceil(self.y1 * step))


class Picture:
    """The first frame, with `planes` binned by `step` and scaled to about 0 to 1.

    The first plane is brightness. A coloured picture has saturation too, as red on grey may differ in
    nothing else.
    """

    def __init__(self, micrograph: Micrograph) -> None:
        pixels = np.asarray(micrograph.data[0] if micrograph.is_stack else micrograph.data)
        self.pixels = pixels[..., :3] if micrograph.rgb else pixels
        side = math.sqrt(math.prod(micrograph.shape))
        self.step = max(1, min(round(side / _WORKING_SIDE), *micrograph.shape))
        self._small = small = _binned(self.pixels, self.step)
        grey = Micrograph(small, micrograph.rgb).grey()
        low, high = intensity_range(grey)
        span = high - low or float(np.ptp(grey)) or 1.0
        self.planes: list[Image] = [(grey - low) / span]
        self.shape = grey.shape
        self.rect = Rect(0, 0, grey.shape[1], grey.shape[0])
        self.side = side / self.step
        if micrograph.rgb:
            red, green, blue = np.moveaxis(np.nan_to_num(small), -1, 0)
            colour = np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue)
            if colour.max() > 0.25 * span:
                self.planes.append(colour / max(span, float(colour.max())))
            else:  # Grey that was saved as colour.
                self.pixels, self._small = self.pixels[..., 1], grey

    @property
    def margins(self) -> tuple[Rect, Rect]:
        """Where a picture's own bar can lie. One nearer the middle may belong to an inset with no frame."""
        return replace(self.rect, y1=0.22 * self.rect.y1), replace(self.rect, y0=0.68 * self.rect.y1)

    def inks(self, y0: int, y1: int) -> list[Image]:
        """Return some rows once for each kind of ink, which is high in its own: bright, dark and coloured."""
        bright, *coloured = (plane[y0:y1] for plane in self.planes)
        return [bright, 1 - bright, *coloured]

    def is_saturated(self) -> bool:
        """Tell whether the very darkest or brightest value comes in strokes, as in ink and not in noise."""
        sample = self.pixels[:: self.step]
        extremes = (sample == level for level in (sample.min(), sample.max()))
        runs = (at[:, :-3] & at[:, 1:-2] & at[:, 2:-1] & at[:, 3:] for at in extremes)
        return any(_FEWEST_INKED < np.count_nonzero(run) < run.size / 2 for run in runs)

    def crop(self, rect: Rect, zoom: float) -> tuple[np.ndarray, Rect]:
        """Return the pixels under a rectangle, fine enough to be enlarged by `zoom`, and where they lie."""
        pixels, step = (self.pixels, self.step) if zoom > 1 else (self._small, 1)
        x0, y0, x1, y1 = box = rect.box(pixels.shape, step)
        return pixels[y0:y1, x0:x1], Rect(*(side / step for side in box))


def _binned(pixels: np.ndarray, step: int) -> np.ndarray:
    if step == 1:
        return pixels.astype(np.float32)
    rows, columns = (side // step * step for side in pixels.shape[:2])
    with np.errstate(invalid="ignore", over="ignore"):
        lines = pixels[:rows].reshape(rows // step, step, *pixels.shape[1:]).sum(axis=1, dtype=np.float32)
        return np.sum([lines[:, start:columns:step] for start in range(step)], axis=0) / step**2
