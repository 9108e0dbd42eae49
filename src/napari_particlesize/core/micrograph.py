"""An image with all that is known about how it was taken."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage

from napari_particlesize.core.arrays import Image
from napari_particlesize.core.calibration import Calibration
from napari_particlesize.core.errors import ParticleSizeError

Box = tuple[int, int, int, int]
"""Pixels `[y0:y1, x0:x1]`, as (x0, y0, x1, y1)."""

_LUMA = np.array([0.2125, 0.7154, 0.0721], np.float32)


@dataclass(frozen=True)
class ScaleBar:
    """A scale bar read from the pixels: its two ends as (x, y), and its label."""

    start: tuple[float, float]
    end: tuple[float, float]
    text: str
    length_nm: float


@dataclass(frozen=True, eq=False)
class Micrograph:
    """One detector's image or stack.

    `data` is any array that slices, lazy ones too: (y, x) or (frame, y, x), with a last axis of three
    or four colours if `rgb`. `imaged_rows` is the first row of a data bar. `annotations` cover scale
    bars and lettering printed over the picture. `acquisition` holds facts for display, such as the
    voltage, and `notes` holds sentences that the user should see.
    """

    data: Any
    rgb: bool = False
    calibration: Calibration | None = None
    path: Path | None = None
    channel: str = ""
    imaged_rows: int | None = None
    annotations: tuple[Box, ...] = ()
    scale_bar: ScaleBar | None = None
    acquisition: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if len(self.data.shape) - self.rgb not in (2, 3) or np.dtype(self.data.dtype).kind not in "buif":
            raise ParticleSizeError(
                f"An array of shape {self.data.shape} and type {self.data.dtype} is not an image: "
                "use one picture or one stack of pictures."
            )

    @property
    def is_stack(self) -> bool:
        return len(self.data.shape) - self.rgb == 3

    @property
    def frames(self) -> int:
        return int(self.data.shape[0]) if self.is_stack else 1

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns of a frame, data bar included."""
        rows, columns = self.data.shape[self.is_stack :][:2]
        return int(rows), int(columns)

    def grey(self, frame: int = 0) -> Image:
        """Return a whole frame as a new grey array; pixels with no value take their nearest neighbour's."""
        pixels = np.asarray(self.data[frame] if self.is_stack else self.data)
        grey = pixels[..., :3].astype(np.float32) @ _LUMA if self.rgb else pixels.astype(np.float32)
        if pixels.dtype.kind == "f" and (missing := ~np.isfinite(grey)).any():
            if missing.all():
                return np.zeros_like(grey)
            nearest = ndimage.distance_transform_edt(missing, return_distances=False, return_indices=True)
            grey = grey[tuple(nearest)]
        return grey


def intensity_range(image: Image) -> tuple[float, float]:
    """Return the darkest and brightest levels that matter: lone hot and dead pixels do not count."""
    rows, columns = (side // 2 * 2 for side in image.shape)
    if not rows or not columns:
        return float(image.min()), float(image.max())
    # A level counts if a whole 2 × 2 block reaches it, so that one small particle in a large frame does.
    a, b, c, d = (image[y:rows:2, x:columns:2] for y in (0, 1) for x in (0, 1))
    low = float(np.maximum(np.maximum(a, b), np.maximum(c, d)).min())
    high = float(np.minimum(np.minimum(a, b), np.minimum(c, d)).max())
    return min(low, high), max(low, high)
