"""What both methods share: going through an image's agglomerates, and the rows that they become."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import shapely

from napari_particlesize.core.arrays import Image, Outlines
from napari_particlesize.core.calibration import Calibration
from napari_particlesize.core.particles import GROUP, Particles
from napari_particlesize.core.progress import Progress, span
from napari_particlesize.measure.filters import resized
from napari_particlesize.methods.agglomerates.silhouettes import Silhouette, find_silhouettes


class Primaries(NamedTuple):
    """One agglomerate's primaries, with a value or an array for each further column."""

    outlines: Outlines
    columns: dict[str, Any]


def each_agglomerate(
    image: Image,
    calibration: Calibration | None,
    progress: Progress,
    resolve: Callable[[Silhouette, Progress], Primaries],
) -> Particles:
    """Return the primaries that `resolve` finds, and after them the agglomerates that are their parents."""
    progress(0, "Finding agglomerates")
    square = square_pixels(image, calibration)
    silhouettes = find_silhouettes(square)
    parts, wholes = [], []
    for done, silhouette in enumerate(silhouettes):
        step = span(progress, done / len(silhouettes), (done + 1) / len(silhouettes))
        step(0, f"Agglomerate {done + 1:,} of {len(silhouettes):,}")
        if len((primaries := resolve(silhouette, step)).outlines):
            parts.append(primaries)
            wholes.append(silhouette)
    if not parts:
        return Particles.from_outlines()
    counts = [len(part.outlines) for part in parts]
    own = {
        name: np.concatenate([np.broadcast_to(part.columns[name], len(part.outlines)) for part in parts])
        for name in parts[0].columns
    }
    own["parent"] = np.repeat(np.arange(len(parts)) + sum(counts) + 1, counts)
    shrink = np.divide(image.shape, square.shape)[::-1]
    if "ecd_px" in own:
        own["ecd_px"] = own["ecd_px"] * np.sqrt(shrink.prod())
    columns = {name: np.r_[values, _blank(values, len(parts))] for name, values in own.items()}
    columns["border"][sum(counts) :] = [whole.border for whole in wholes]
    shapes = np.concatenate([*(part.outlines for part in parts), [whole.outline for whole in wholes]])
    shapes = shapely.transform(shapes, lambda points: (points + 0.5) * shrink - 0.5)
    # A primary with no outline has its agglomerate's position.
    placed = np.where(shapely.is_empty(shapes), shapes[columns["parent"] - 1], shapes)
    x, y = shapely.get_coordinates(shapely.centroid(placed)).T
    roles = np.repeat(["particle", GROUP], [sum(counts), len(parts)])
    return Particles.from_outlines(shapes, x_px=x, y_px=y, role=roles, **columns)


def square_pixels(image: Image, calibration: Calibration | None) -> Image:
    """Resample an image whose pixels are not square, so that spheres look round."""
    if calibration is None or abs(calibration.x_nm / calibration.y_nm - 1) < 0.01:
        return image
    sides = np.multiply(image.shape, [calibration.y_nm, calibration.x_nm]) / calibration.nm
    rows, columns = (max(1, round(side)) for side in sides)
    return resized(image, (rows, columns))


def _blank(like: np.ndarray, count: int) -> np.ndarray:
    return np.full(count, np.nan if like.dtype.kind == "f" else 0, like.dtype)
