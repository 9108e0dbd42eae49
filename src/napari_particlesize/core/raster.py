"""Between outlines and pixels. A pixel belongs to an outline that holds its centre."""

from typing import Any

import contourpy
import numpy as np
import shapely
from scipy import ndimage

from napari_particlesize.core.arrays import Floats, Image, Ints, Labels, Mask, Outlines
from napari_particlesize.core.limits import check_particles

_PAD = 3


def covered_pixels(
    outlines: Outlines, shape: tuple[int, int], *, origin: tuple[int, int] = (0, 0)
) -> tuple[Ints, Ints]:
    """Return (outline index, flat pixel index) of every covered pixel, ordered by outline.

    The pixels are those of an array of `shape` whose first pixel lies at `origin`, as (row, column).
    """
    parts, part_owner = shapely.get_parts(outlines, return_index=True)
    rings, ring_part = shapely.get_rings(parts, return_index=True)
    points, point_ring = shapely.get_coordinates(rings, return_index=True)
    x, y = (points - origin[::-1]).T
    row = np.ceil(y).clip(0, shape[0]).astype(np.int64)
    crossed = np.where(np.diff(point_ring) == 0, np.abs(np.diff(row)), 0)
    edge = np.repeat(np.arange(len(crossed)), crossed)
    rows = ranges(np.minimum(row[:-1], row[1:]), crossed)
    at = x[edge] + (rows - y[edge]) * (x[edge + 1] - x[edge]) / (y[edge + 1] - y[edge])
    columns = np.ceil(at).clip(0, shape[1]).astype(np.int64)
    # Sorted by outline, row and column, the crossings pair up into runs of covered pixels.
    lines = part_owner[ring_part[point_ring[edge]]] * shape[0] + rows
    lines, columns = np.divmod(np.sort(lines * (shape[1] + 1) + columns), shape[1] + 1)
    owner, rows = np.divmod(lines[::2], shape[0])
    lengths = columns[1::2] - columns[::2]
    return np.repeat(owner, lengths), ranges(rows * shape[1] + columns[::2], lengths)


def draw_labels(
    outlines: Outlines,
    ids: Any,
    shape: tuple[int, int],
    *,
    origin: tuple[int, int] = (0, 0),
    depth: Floats | None = None,
) -> Labels:
    """Draw each outline with its id as the value. The smaller `depth`, by default the area, is on top."""
    labels = np.zeros(shape, np.int32)
    ids = np.asarray(ids)
    order = np.lexsort((ids, -(shapely.area(outlines) if depth is None else depth)))
    for batch in _batches(outlines, order):
        owner, pixels = covered_pixels(outlines[batch], shape, origin=origin)
        labels.reshape(-1)[pixels] = ids[batch][owner]
    return labels


def mean_intensities(image: Image, outlines: Outlines) -> Floats:
    """Return the mean of the pixels inside each outline; NaN where there are none."""
    means = np.full(len(outlines), np.nan)
    flat = image.reshape(-1)
    for batch in _batches(outlines, np.arange(len(outlines))):
        owner, pixels = covered_pixels(outlines[batch], (image.shape[0], image.shape[1]))
        with np.errstate(invalid="ignore"):
            means[batch] = np.bincount(owner, flat[pixels], len(batch)) / np.bincount(owner, None, len(batch))
    return means


def trace_field(field: np.ndarray, *, origin: tuple[float, float] = (0, 0), step: float = 1.0) -> Any:
    """Return the outline of where `field` is above zero, at sub-pixel precision.

    Samples are `step` pixels apart, and the first lies at `origin`, as (row, column). An outline that
    reaches the array's side closes half a step outside the last sample.
    """
    padded = np.pad(field.astype(np.float64), 1, mode="edge")
    for side in (padded[0], padded[-1], padded[:, 0], padded[:, -1]):
        side[:] = -np.abs(side) - 1e-12
    generator = contourpy.contour_generator(z=padded, fill_type=contourpy.FillType.OuterOffset)
    polygons = []
    for points, offsets in zip(*generator.filled(0.0, np.inf), strict=True):
        shell, *holes = np.split((np.asarray(points) - 1) * step + origin[::-1], np.asarray(offsets)[1:-1])
        polygons.append(shapely.Polygon(shell, holes))
    if len(polygons) > 1:
        return shapely.MultiPolygon(polygons)
    return polygons[0] if polygons else shapely.Polygon()


def trace_mask(mask: Mask, *, origin: tuple[int, int] = (0, 0)) -> Any:
    """Return a smooth outline that covers exactly the pixels of `mask`."""
    padded = np.pad(mask, _PAD).astype(np.float32)
    once = ndimage.gaussian_filter(padded, 1.0, radius=_PAD)
    # Smoothing twice and extrapolating back cancels the shrinkage of curved edges.
    level = (2 * once - ndimage.gaussian_filter(once, 1.0, radius=_PAD) - 0.5)[2:-2, 2:-2]
    inside = padded[2:-2, 2:-2] > 0

    def trace(shift: float) -> Any:
        field = np.where(inside, np.maximum(level + shift, 0.04), np.minimum(level + shift, -0.04))
        return trace_field(field, origin=(origin[0] - 1, origin[1] - 1))

    # One Newton step brings the area to the pixel count; the level rises by about 0.5 a pixel.
    first = trace(0.0)
    return trace(0.5 * (mask.sum() - first.area) / first.length) if first.length else first


def trace_labels(labels: np.ndarray, *, origin: tuple[int, int] = (0, 0)) -> tuple[Ints, Outlines]:
    """Return the ids in a label image and their outlines; `draw_labels` gives the image back."""
    covered = labels > 0
    ids = np.unique(values := labels[covered]).astype(np.int64)
    check_particles("The label image", len(ids))
    # find_objects makes a list as long as the largest id, so number them densely first.
    dense = np.zeros(labels.shape, np.int32)
    dense[covered] = np.searchsorted(ids, values) + 1
    outlines = (
        trace_mask(dense[box] == index, origin=(origin[0] + box[0].start, origin[1] + box[1].start))
        for index, box in enumerate(ndimage.find_objects(dense), 1)
    )
    return ids, np.fromiter(outlines, dtype=object)


def largest_part(geometry: Any) -> Any:
    """Return the largest polygon of any geometry, or an empty one."""
    parts = shapely.get_parts(shapely.get_parts(geometry))
    areas = shapely.area(parts)
    return parts[areas.argmax()] if areas.any() else shapely.Polygon()


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """Concatenate `range(start, start + length)` for each pair."""
    return np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())


def _batches(outlines: Outlines, order: Ints) -> list[Ints]:
    """Cut `order` into runs of about a million pixels, which bounds the memory."""
    millions = np.cumsum(shapely.area(outlines[order])) // 1e6
    return np.split(order, np.flatnonzero(np.diff(millions)) + 1)
