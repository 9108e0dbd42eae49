"""How many particles each row stands for, given the border, the magnifications and the overlaps."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely

from napari_particlesize.core.arrays import Floats, Ints, Mask, Outlines
from napari_particlesize.measure.measured import MeasuredImage
from napari_particlesize.measure.repeats.tracks import Tracks
from napari_particlesize.measure.statistics.moments import Views

_TRUSTED = 1.5
"""Beside closer views, an image is relied on only for sizes this many times its detection limit."""
_ALIKE = 1.25
"""Detection limits within this factor are one magnification."""


class Weights(NamedTuple):
    """For each row: what its particle stands for, and the coarsest of the `views` that can detect it.

    `able` is false where a row's own image is too coarse for it. `carrier_areas` has one for each field:
    the whole site's for the site's first, and none for its others.
    """

    of_particle: Floats
    levels: Ints
    able: Mask
    views: Views
    carrier_areas: Floats


def weigh(
    images: Sequence[MeasuredImage], tracks: Tracks, fields: Ints, diameters: Floats, *, border: bool
) -> Weights:
    """Pool each size over the area that could detect it, counting shared area once. `fields` is by row."""
    owners = [image for image in images for _ in image.frames]
    limits, ranks = _magnifications(images)
    # The particle's size decides, not each sighting's, so that all its rows have one level.
    track, finest = tracks.numbers - 1, np.full(len(fields), len(limits))
    np.minimum.at(finest, track, ranks[fields])
    best = ranks[fields] == finest[track]
    size = (
        np.bincount(track, np.nan_to_num(diameters, nan=np.inf).clip(max=1e30) * best)[track]
        / np.bincount(track, best)[track]
    )
    levels = np.searchsorted(_TRUSTED * limits[1:], size, "right")
    scales = np.array([image.scale for image in owners])
    searched, carriers = (
        np.concatenate([np.empty(0, object), *shapes])
        for shapes in ([image.searched for image in images], [image.carriers for image in images])
    )
    areas, carrier_areas = shapely.area(searched) * scales**2, shapely.area(carriers) * scales**2
    weights = np.concatenate([image.border_weights for image in images]) if border else np.ones(len(fields))
    shared = np.flatnonzero(np.bincount(tracks.sites, minlength=1) > 1)
    frames_of, rows_of = (_members(labels, shared) for labels in (tracks.sites, tracks.sites[fields]))
    for site, frames, rows in zip(shared, frames_of, rows_of, strict=True):

        def placed(shapes: Outlines, places: Ints) -> list[Any]:
            return [_placed(shape, owners[at], tracks, at) for shape, at in zip(shapes, places, strict=True)]

        scale, covered = scales[site], 0.0
        areas[frames] = carrier_areas[frames] = 0
        carrier_areas[site] = shapely.union_all(placed(carriers[frames], frames)).area * scale**2
        for rank in np.unique(ranks[frames]):
            able = frames[ranks[frames] <= rank]
            area = shapely.union_all(placed(searched[able], able)).area * scale**2
            areas[frames[ranks[frames] == rank][0]], covered = area - covered, area
            # A particle that one frame's border cuts may be whole in another.
            here = (
                rows[(levels[rows] >= rank) & (weights[rows] > 1)]
                if rank == ranks[frames].max()
                else rows[(levels[rows] == rank) & (weights[rows] > 1)]
            )
            if len(here):
                boxes = placed(shapely.envelope(searched[able]), able)
                own = shapely.bounds(searched[fields[here]])
                sides = (own[:, 2:] - own[:, :2]) * scales[fields[here], None]
                alone = (1 - diameters[here, None] / sides).clip(0.01).prod(axis=1)
                together = _clear_share(boxes, diameters[here] / 2 / scale)
                weights[here] = (weights[here] * alone / np.maximum(together, alone)).clip(1)
    views = Views(areas, ranks, tracks.sites) if len(owners) else Views(np.ones(1), np.zeros(1, np.int64))
    return Weights(weights * views.weights(levels), levels, ranks[fields] <= levels, views, carrier_areas)


def _magnifications(images: Sequence[MeasuredImage]) -> tuple[Floats, Ints]:
    """Return the distinct detection limits in ascending order, and each field's place among them."""
    # An image with only drawn particles has no limit; the method's is the best guess at what the eye sees.
    floor_px = max(image.result.detection_limit_px for image in images)
    limits = np.array(
        [image.detection_limit or floor_px * image.scale for image in images for _ in image.frames]
    )
    firsts: list[float] = []
    for limit in np.unique(limits):
        if not firsts or limit > _ALIKE * firsts[-1]:
            firsts.append(limit)
    return np.array(firsts), np.searchsorted(firsts, limits, "right") - 1


def _members(labels: Ints, wanted: Ints) -> list[Ints]:
    order = np.argsort(labels, kind="stable")
    starts, stops = (np.searchsorted(labels[order], wanted, side) for side in ("left", "right"))
    return [order[start:stop] for start, stop in zip(starts, stops, strict=True)]


def _placed(shape: Any, image: MeasuredImage, tracks: Tracks, field: int) -> Any:
    def move(xy: Floats) -> Floats:
        points = tracks.placements[field](
            (xy[:, 0] + 0.5) * image.stretch + 1j * (xy[:, 1] + 0.5) / image.stretch
        )
        return np.c_[points.real, points.imag]

    return shapely.make_valid(shapely.transform(shape, move))


def _clear_share(frames: Sequence[Any], radii: Floats) -> Floats:
    """Return the share of the frames' union in which a disc lies wholly inside at least one of them."""
    steps = np.linspace(0, radii.max(), 9)
    areas = np.array([shapely.union_all(shapely.buffer(frames, -step)).area for step in steps])
    return np.interp(radii, steps, areas / (areas[0] or 1))
