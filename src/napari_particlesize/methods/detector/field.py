"""Which part of a frame shows no specimen: black borders, grid bars, apertures and painted areas.

The network recognises an obstruction along its edge. The pixels then say how far it reaches.
"""

import numpy as np
import shapely
from scipy import ndimage

from napari_particlesize.core.arrays import Image, Mask
from napari_particlesize.core.raster import trace_field
from napari_particlesize.core.result import pixel_box
from napari_particlesize.methods.detector.levels import halved, standardised
from napari_particlesize.models.detector import Model

_SEEN_PX = 400
"""The network sees the frame at up to this size, and at half of it."""
_TRACED_PX = 1100
_SMALLEST_SHARE = 0.01
_EDGE_PX = 10
"""How far into an obstruction the network's answer is taken, in its own pixels."""
_SURE = 0.35
"""The mean probability that the network must give along the edge of a featureless area."""
_ALIKE = 0.3
"""An obstruction ends where its grey has gone this share of the way to the specimen's."""


def obstructions(image: Image, model: Model) -> shapely.Geometry:
    """Return the obstructed part of a frame, in pixels; mostly it is empty."""
    traced, step = image, 1
    while max(traced.shape) > _TRACED_PX:
        traced, step = halved(traced), 2 * step
    seen, zoom = traced, 1
    while max(seen.shape) > _SEEN_PX:
        seen, zoom = halved(seen), 2 * zoom
    if min(seen.shape) < 4 * _EDGE_PX:
        return shapely.Polygon()
    fine, coarse = (
        model.maps(standardised(each, model.polarity), 0, twice=True)[4] for each in (seen, halved(seen))
    )
    chance = _enlarged(np.maximum(fine, _enlarged(coarse, 2, seen.shape)), zoom, traced.shape)
    patches = ndimage.label(chance > 0.5)[0]
    field = np.full(traced.shape, -1, np.float32)
    for label in 1 + np.flatnonzero(np.bincount(patches.ravel())[1:] > _SMALLEST_SHARE / 3 * traced.size):
        if (field[patch := patches == label] < 0).mean() > 0.5:
            found = _even_area(traced, chance, patch, _EDGE_PX * zoom)
            field = field if found is None else np.maximum(field, found)
    if not 0 < (field > 0).mean() < 0.95:
        return shapely.Polygon()
    parts = shapely.get_parts(
        trace_field(field, origin=((step - 1) / 2,) * 2, step=step).simplify(0.3 * step)
    )
    return shapely.union_all(shapely.make_valid(parts)) & pixel_box((0, 0, image.shape[1], image.shape[0]))


def _enlarged(values: Image, zoom: int, shape: tuple[int, ...]) -> Image:
    return values.repeat(zoom, 0).repeat(zoom, 1)[: shape[0], : shape[1]]


def _even_area(image: Image, chance: Image, patch: Mask, edge: int) -> Image | None:
    """Return a field that is above zero in the featureless area around a patch, if that is an obstruction."""
    # Noise counts as a difference too, which tells grey paint from a film of the same grey.
    apart = ndimage.gaussian_filter(np.abs(image - np.median(image[patch])), 0.8)
    if not (chance < 0.3).any() or not (usual := np.median(apart[chance < 0.3])):
        return None
    # An obstruction stops the beam or is painted on. Film beside a large dark particle does neither.
    is_dark, is_paint = (
        np.median(image[patch]) < np.median(image[chance < 0.3]),
        np.median(apart[patch]) < 0.01 * usual,
    )
    if not (is_dark or is_paint):
        return None
    field = (1 - apart / (_ALIKE * usual)).clip(-1, 1)
    parts, count = ndimage.label(field > 0)
    rim = parts * ndimage.maximum_filter(parts == 0, 2 * edge + 1)
    area, rim_area = (np.bincount(each.ravel(), minlength=count + 1) for each in (parts, rim))
    covers = (area > _SMALLEST_SHARE * image.size) & (
        np.bincount(rim.ravel(), chance.ravel(), count + 1) > _SURE * rim_area
    )
    # Film that merely fades to white has no edge.
    beside = ndimage.maximum_filter(parts, edge | 1) * (parts == 0)
    unlike = np.bincount(beside.ravel(), (apart > 0.6 * usual).ravel(), count + 1)
    covers &= unlike > 0.5 * np.bincount(beside.ravel(), minlength=count + 1)
    covers[0] = False
    if not (covered := covers[parts]).any():
        return None
    # Hot pixels in an obstruction are no specimen.
    rest = ndimage.label(~covered)[0]
    covered |= (np.bincount(rest.ravel()) < edge**2)[rest]
    return np.where(covered, field.clip(0.01), field.clip(None, -0.01)).astype(np.float32)
