"""Clusters on a grid of sites, drawn without the package's simulator so that it is not its own judge."""

from dataclasses import dataclass

import numpy as np
import shapely
from scipy import ndimage
from shapely import affinity

_CORNERS = {"disc": 128, "sphere": 128, "hexagon": 6, "square": 4, "triangle": 3}


@dataclass(frozen=True)
class Sites:
    """`size` is an equivalent diameter in pixels, and `apart` the range of centre distances in such sizes."""

    kinds: tuple[str, ...]
    size: float = 44
    per_side: int = 7
    clustered: float = 0.5
    apart: tuple[float, float] = (0.5, 0.85)
    aspect: float = 1.76
    opaque: bool = False
    dark_field: bool = False
    blur: float = 1.0
    dose: float = 250
    pitch: float = 3.9


def outline(kind: str, size: float, aspect: float, rng: np.random.Generator) -> shapely.Polygon:
    """Return a centred shape at a random angle. An `ellipse` has any aspect ratio up to `aspect`."""
    if kind == "rod":
        shape = shapely.box(0, 0, aspect * rng.normal(1, 0.03) - 0.6, 0.4).buffer(0.3)
    elif kind == "ellipse":
        shape = affinity.scale(shapely.Point(0, 0).buffer(1, 32), rng.uniform(1, aspect), 1)
    else:
        corners = np.exp(2j * np.pi * np.arange(_CORNERS[kind]) / _CORNERS[kind])
        shape = shapely.Polygon(np.c_[corners.real * rng.normal(1, 0.02 * (kind != "sphere")), corners.imag])
    factor = size / np.sqrt(4 * shape.area / np.pi)
    shape = affinity.rotate(affinity.scale(shape, factor, factor), rng.uniform(0, 360))
    return affinity.translate(shape, -shape.centroid.x, -shape.centroid.y)


def draw(sites: Sites, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return an image with shot noise, its whole outlines, and their kinds."""
    rng, pitch = np.random.default_rng(seed), sites.size * sites.pitch
    mass, outlines, kinds = np.zeros((round(sites.per_side * pitch),) * 2), [], []
    for row, column in np.ndindex(sites.per_side, sites.per_side):
        count, places = rng.integers(2, 5) if rng.random() < sites.clustered else 1, [0j]
        while len(places) < count:
            place = rng.choice(places) + rng.uniform(*sites.apart) * np.exp(2j * np.pi * rng.random())
            places += [place] * bool(np.abs(np.subtract(places, place)).min() >= sites.apart[0])
        middle = complex(column + 0.5, row + 0.5) * pitch + complex(*rng.random(2))
        for centre in middle + sites.size * (places - np.mean(places)):
            kinds.append(kind := rng.choice(sites.kinds))
            size = (
                sites.size * rng.lognormal(0, 0.06) * (0.76 if kind == "rod" and len(sites.kinds) > 1 else 1)
            )
            outlines.append(
                affinity.translate(outline(kind, size, sites.aspect, rng), centre.real, centre.imag)
            )
            x0, y0, x1, y1 = np.add(outlines[-1].bounds, [-1, -1, 2, 2]).clip(0, len(mass)).astype(int)
            y, x = (np.mgrid[3 * y0 : 3 * y1, 3 * x0 : 3 * x1] - 1) / 3
            dome = np.sqrt((size**2 / 4 - np.abs(x + 1j * y - centre) ** 2).clip(0)) * 2 / sites.size
            fine = dome if kind == "sphere" else shapely.contains_xy(outlines[-1], x, y)
            own, window = fine.reshape(y1 - y0, 3, x1 - x0, 3).mean(axis=(1, 3)), mass[y0:y1, x0:x1]
            window[:] = np.maximum(window, own) if sites.opaque else window + own * rng.normal(1, 0.1)
    light = 1 + 0.08 * np.sin(np.linspace(0, 3, len(mass)))
    ideal = ndimage.gaussian_filter(0.1 + 0.4 * mass if sites.dark_field else np.exp(-0.5 * mass), sites.blur)
    return rng.poisson(ideal * light * sites.dose).astype(np.float32), np.array(outlines), np.array(kinds)
