"""Deformed spheres as the beam sees them.

A primary's outline is a circle with waves on it: complex amplitudes of 2, 3, ... periods a turn, as
shares of the radius. The outline is scaled to keep the circle's area.
"""

import numpy as np
import shapely

from napari_particlesize.core.arrays import Floats, Image, Outlines

_CORNERS = 64
_TURN = np.exp(2j * np.pi * np.arange(_CORNERS) / _CORNERS)
# A polygon with its corners on a circle is smaller than the circle.
_KEEP_AREA = np.sqrt(2 * np.pi / _CORNERS / np.sin(2 * np.pi / _CORNERS))


def random_waves(count: int, deformation: float, rng: np.random.Generator) -> np.ndarray:
    """Draw waves of 2 to 5 periods that change the radius by `deformation` (RMS share) on average."""
    weights = np.arange(2.0, 6.0) ** -rng.uniform(0.5, 3)
    parts = rng.normal(size=(2, count, 4)).clip(-2, 2) * weights * deformation / np.linalg.norm(weights)
    return parts[0] + 1j * parts[1]


def relative_radius(waves: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """Return each outline's radius over its circle's, along unit complex `direction`s (primary, ...)."""
    periods = waves.shape[1]
    waves = waves.astype(direction.dtype).reshape(waves.shape + (1,) * (direction.ndim - 1))
    total = np.zeros_like(direction)
    for period in reversed(range(periods)):
        total = (total + waves[:, period]) * direction
    return (1 + (total * direction).real).clip(0.3) / np.sqrt(1 + (np.abs(waves) ** 2).sum(axis=1) / 2)


def outlines(circles: Floats, waves: np.ndarray) -> Outlines:
    """Return the polygons of rows of (x, y, radius) with their waves."""
    rim = relative_radius(waves, _TURN[None]) * _TURN * circles[:, 2:] * _KEEP_AREA
    return np.asarray(shapely.polygons(np.stack([rim.real, rim.imag], axis=-1) + circles[:, None, :2]))


def thickness(
    spheres: Floats,
    waves: np.ndarray,
    shape: tuple[int, int],
    *,
    fused: bool = False,
    density: Floats | None = None,
    roundness: float = 0.5,
) -> Image:
    """Return the path in pixels through rows of (x, y, z, radius), for every pixel.

    If `fused`, space that spheres share counts once. `density` weights each sphere's path. A `roundness`
    below 0.5 flattens the spheres towards discs.
    """
    x, y, z, radius = spheres.T.astype(np.float32)[..., None, None]
    half = int((radius.ravel() * (1 + np.abs(waves).sum(axis=1))).max()) + 1
    steps = np.arange(-half, half + 1, dtype=np.float32)
    columns, rows = np.rint(x) + steps, np.rint(y) + steps[:, None]
    offset = (columns - x + 1e-4) + 1j * (rows - y)
    distance = np.abs(offset)
    depth = 1 - (distance / (radius * relative_radius(waves, offset / distance))) ** 2
    inside = (depth > 0) & ((columns >= 0) & (columns < shape[1])) & ((rows >= 0) & (rows < shape[0]))
    owner = np.repeat(np.arange(len(spheres)), inside.sum(axis=(1, 2)))
    pixel = (rows.astype(np.int64) * shape[1] + columns.astype(np.int64))[inside]
    path = 2 * radius.ravel()[owner] * depth[inside] ** roundness
    if fused and len(path):
        # All pixels' chords on one line, far apart, so that one running maximum merges them.
        start = pixel * (np.ptp(z) + 4.0 * half).item() + z.ravel()[owner] - path / 2
        order = start.argsort()
        owner, pixel, start, end = owner[order], pixel[order], start[order], (start + path)[order]
        path = (end - np.maximum(start, np.r_[-np.inf, np.maximum.accumulate(end)[:-1]])).clip(0)
    if density is not None:
        path = path * density[owner]
    return np.bincount(pixel, path, shape[0] * shape[1]).reshape(shape).astype(np.float32)
