"""A particle's shape: the line near its outline along which the intensity changes fastest."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from napari_particlesize.core.arrays import Floats, Image, Mask, Points
from napari_particlesize.measure.edges.rings import Rings, normals, outward, sample, smooth

_STEP = 0.75
_DISTANCES = _STEP * np.arange(-10, 11)
_SLOPES = ndimage.gaussian_filter1d(np.eye(len(_DISTANCES), dtype=np.float32), 1.3, order=1, mode="nearest")
_CLEARANCE = 3.0
_SCALES = (1.0, 2.0, 4.0, 8.0)
_WIGGLE = 0.12


@dataclass(frozen=True)
class Ridge:
    """The steepest line, the stations at which it was seen, and the sign of the particle's contrast."""

    points: Points
    seen: Mask
    sign: Floats


def find_ridge(image: Image, rings: Rings) -> Ridge:
    """Move each station along its ray to the steepest slope, as far as the noise lets that be told."""
    directions = normals(rings.points)
    rays = sample(image, rings.points, directions, rings.unit * _DISTANCES)
    rays -= rays[:, :1, :1].copy()
    clear = rings.gap > _CLEARANCE * rings.unit
    mean = _mean_of(rays, clear)
    inside, outside = (_DISTANCES > -4) & (_DISTANCES < 0.5), _DISTANCES > 3
    sign = np.where(mean[:, inside].mean(axis=1) > mean[:, outside].mean(axis=1), 1.0, -1.0)[:, None]
    slopes = smooth(rays @ _SLOPES, 0.8) * -sign[..., None].astype(np.float32)

    # The whole ring votes first, so that a stronger edge nearby, such as a core's, takes no station.
    common, _, breadth = _peaks(_mean_of(slopes, clear), np.zeros(len(slopes)), 3.0)
    offsets, strength, _ = _peaks(slopes, common[:, None], 2.5)
    typical = _quantile(strength, clear, 0.7)
    seen = clear & (strength > 0.35 * typical) & (typical > 0) & (np.abs(offsets - common[:, None]) < 3.5)

    weights = seen * (strength / typical.clip(1e-30)).clip(0, 1) ** 2
    offsets = _denoised(
        offsets, weights, _jitter(strength, seen, typical) * (breadth[:, None] / 2).clip(1, 3.5)
    )
    return Ridge(_unwiggled(rings.points + directions * offsets * rings.unit, rings.unit), seen, sign)


def _mean_of(rays: np.ndarray, chosen: Mask) -> np.ndarray:
    weights = (chosen / chosen.sum(axis=1, keepdims=True).clip(1)).astype(rays.dtype)
    return (weights[:, None] @ rays)[:, 0]


def _quantile(values: np.ndarray, chosen: Mask, share: float) -> Floats:
    """Return each ring's quantile over its chosen stations, as a column; 0 if it has none."""
    ordered = np.sort(np.where(chosen, values, np.inf), axis=1)
    count = chosen.sum(axis=1, keepdims=True)
    return np.where(count, np.take_along_axis(ordered, (share * count).astype(int), axis=1), 0).astype(float)


def _peaks(slopes: np.ndarray, expected: Floats, tolerance: float) -> tuple[Floats, Floats, Floats]:
    """Return the place, height and squared width of the highest summit near `expected`."""
    before, middle, after = slopes[..., 1:-3], slopes[..., 2:-2], slopes[..., 3:-1]
    prior = np.exp(-0.5 * ((_DISTANCES[2:-2] - expected[..., None]) / tolerance) ** 2).astype(np.float32)
    score = middle * prior * ((middle >= before) & (middle > after))
    best = score.argmax(axis=-1)
    flat = best + 2 + np.arange(best.size).reshape(best.shape) * len(_DISTANCES)
    low, top, high = (slopes.take(flat + step).astype(float) for step in (-1, 0, 1))
    summit = (top >= low) & (top > high)
    bend = np.where(summit, 2 * top - low - high, np.inf)
    return _DISTANCES[2:-2][best] + _STEP * (high - low) / (2 * bend), top * summit, _STEP**2 * top / bend


def _jitter(strength: Floats, seen: Mask, typical: Floats) -> Floats:
    """Estimate the noise of the stations' places from that of the slope, which the shape does not affect."""
    roughness = np.abs(strength - smooth(strength, 3.0))
    return 4.0 * _quantile(roughness, seen, 0.5) / typical.clip(1e-30)


def _gain(detail: Floats, noise: Floats, scale: float) -> Floats:
    """Return the share of a detail to keep: none where it is no larger than the noise."""
    return (1 - noise**2 / smooth(detail**2, scale).clip(1e-12)).clip(0)


def _denoised(offsets: Floats, weights: Floats, noise: Floats) -> Floats:
    """Keep what stands out from the noise at each scale, and bridge the stations that have no weight."""
    result = (offsets * weights).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True).clip(1e-9)
    for scale in _SCALES[::-1]:
        detail = smooth(weights * (offsets - result), scale) / (smooth(weights, scale) + 0.05)
        result = result + detail * _gain(detail, noise / np.sqrt(scale), scale)
    return result


def _unwiggled(points: Points, unit: Floats) -> Points:
    """Remove small wiggles, such as a mask's steps, but not corners, which are larger at every scale."""
    finer, kept = points, np.zeros_like(points)
    for scale in _SCALES[:2]:
        once = smooth(finer, scale)
        # Smoothing twice and extrapolating back cancels the shrinkage of curves.
        coarser = 2 * once - smooth(once, scale)
        across = outward(finer - coarser, coarser)
        kept += (finer - coarser) * _gain(across, _WIGGLE * unit, scale)
        finer = coarser
    return finer + kept
