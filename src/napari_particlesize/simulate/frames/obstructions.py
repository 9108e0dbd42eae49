"""What covers a part of a frame: borders, grid bars, apertures, painted areas and insets."""

import math

import numpy as np
import shapely
from scipy import ndimage
from shapely import affinity

from napari_particlesize.core.arrays import Image
from napari_particlesize.core.raster import draw_labels
from napari_particlesize.core.result import pixel_box
from napari_particlesize.simulate.binning import binned
from napari_particlesize.simulate.frames.description import Obstruction
from napari_particlesize.simulate.frames.noise import Rng, between


def field_of(kind: Obstruction | None, shape: tuple[int, int], rng: Rng) -> shapely.Geometry:
    """Return the part of the frame that shows the specimen."""
    whole, room = pixel_box((0, 0, shape[1], shape[0])), np.array(shape[::-1])
    match kind:
        case "border":
            margins = rng.uniform(0.01, 0.16, 4) * (rng.random(4) < 0.8) * np.tile(room, 2)
            box = shapely.box(*(margins[:2].round() - 0.5), *((room - margins[2:]).round() - 0.5))
            return whole & affinity.rotate(box, rng.uniform(-25, 25) * (rng.random() < 0.35))
        case "bar":
            start = rng.uniform(0.05, 0.4, 2) * room.min() + [0, 9 * room.max() * (rng.random() < 0.6)]
            rounding = room.min() * rng.uniform(0, 0.3)
            opening = shapely.box(*(-9 * room), *(start - rounding)).buffer(rounding)
            points = shapely.get_coordinates(opening.segmentize(room.min() / 14))
            points += rng.normal(0, rng.choice([0, 0.006]) * room.min(), points.shape)
            opening = affinity.rotate(shapely.Polygon(points[:-1]).buffer(0), rng.uniform(0, 360), (0, 0))
            return whole & affinity.translate(opening, *room / 2)
        case "aperture":
            centre = shapely.Point(room * rng.uniform(0.4, 0.6, 2))
            return whole & centre.buffer(room.min() * rng.uniform(0.36, 0.62), 48)
        case "masked":
            for centre in rng.random((rng.integers(1, 4), 2)) * room:
                half = room * rng.uniform(0.08, 0.25, 2)
                patch = shapely.box(*((centre - half).round() - 0.5), *((centre + half).round() - 0.5))
                if rng.random() < 0.3:
                    patch = shapely.Polygon(centre + half * rng.uniform(-1.6, 1.6, (6, 2))).buffer(0)
                whole -= patch
        case "inset":
            sides = (room * rng.uniform(0.25, 0.45)).round()
            corner = rng.integers(2, size=2) * (room - sides) - 0.5
            whole -= shapely.box(*corner, *(corner + sides))
    return whole


def shown_share(field: shapely.Geometry, shape: tuple[int, int]) -> Image:
    """Return the share of each pixel that lies in the field."""
    doubled = np.array([shapely.transform(field, lambda points: 2 * points + 0.5)])
    return binned(draw_labels(doubled, [1], (2 * shape[0], 2 * shape[1])).astype(np.float32), 2)


def painted(image: Image, kind: Obstruction | None, shown: Image, rng: Rng) -> Image:
    """Return the image with what software puts outside the field."""
    low, high = float(image.min()), float(image.max())
    if kind in ("border", "masked"):
        paint = rng.choice([min(0, low), min(0, low), low, high, high * 1.2, float(np.median(image))])
        return image * shown + np.float32(paint) * (1 - shown)
    if kind != "inset":
        return image
    (box,) = ndimage.find_objects((shown < 0.5).astype(np.int8))
    rows, columns = image[box].shape
    y, x = np.indices((rows, columns))
    if rng.random() < 0.6:
        zoom = between(rng, 2, 5)
        top, left = rng.uniform(0, 0.7, 2) * image.shape
        inset = ndimage.map_coordinates(image, [top + y / zoom, left + x / zoom], order=1, mode="mirror")
    else:
        radius = np.hypot(y - rows / 2, x - columns / 2) / rows
        rings = np.cos(radius * rng.uniform(10, 30) * math.pi).clip(0) ** 8 * np.exp(-6 * radius)
        inset = low + (high - low) * (np.exp(-((radius / 0.08) ** 2)) + rings).clip(0, 1)
    line = int(rng.integers(1, 4))
    image = image.copy()
    image[box] = np.pad(inset[line:-line, line:-line], line, constant_values=rng.choice([low, high, high]))
    return image
