"""The paper's eight features (its Eqs. 7 to 24), for all objects at once.

The best rotation is searched on each object's moments, so that an angle costs the same whatever its size.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import comb

from napari_particlesize.core.arrays import Floats, Mask, Points
from napari_particlesize.methods.fibers.pixels import Pixels, principal_axes

_FIRST_DEGREE = 6
"""Of the polynomial backbone that gives a first aspect ratio."""
_HIGHEST_DEGREE = 10
_PIXELS_A_DEGREE = 16
"""With fewer, a polynomial can thread the pixels one by one, and is then of any length."""
_ANGLES = 12
"""The directions that are tried for the backbone's axis, before the search narrows `_ZOOMS` times."""
_ZOOMS = 4
_BANDWIDTH = 0.2
"""Half the width of the triangular kernel that differentiates Ψ, as a share of the mean density."""
_ALONG = np.linspace(0, 1, 49)


class _Backbones(NamedTuple):
    """Lengths in pixels, the weighted variance of the residuals, and the greatest curvature."""

    contour: Floats
    projected: Floats
    variance: Floats
    curvature: Floats


def paper_features(pixels: Pixels, *, stretch: float = 1.0) -> dict[str, Floats]:
    """Return the features by column, with lengths in pixels.

    A pixel is `stretch` wide and 1/`stretch` high.
    """
    mean = pixels.mean_density
    area = pixels.sums(pixels.density) / mean
    threshold = _threshold(pixels, area)
    nearness = 1 - abs(pixels.density - pixels.each(threshold)) / pixels.each(_BANDWIDTH * mean)
    fit = _fitter(
        pixels, pixels.x * stretch + 1j * pixels.y / stretch, pixels.density >= pixels.each(threshold)
    )
    aspect = fit(np.full(len(pixels), _FIRST_DEGREE)).contour ** 2 / area
    # With a free rotation, degree 0 gives the same line as degree 1.
    backbone = fit(np.ceil(np.log2(aspect)).clip(1, _HIGHEST_DEGREE).astype(int))
    width = area / backbone.contour
    return {
        "contour_length_px": backbone.contour,
        "projected_length_px": backbone.projected,
        "contour_width_px": width,
        "curl_index": (backbone.contour / backbone.projected - 1).clip(0),
        "fibrillation_index": pixels.sums(nearness.clip(0)) / (_BANDWIDTH * area),
        "mean_density": mean,
        "max_curvature": width * backbone.curvature,
        "normalized_variance": backbone.variance / width**2,
    }


def _threshold(pixels: Pixels, area: Floats) -> Floats:
    """Return the density that `area` of the pixels exceed (Eq. 10)."""
    room = 2 * pixels.density.max()
    ranked = np.sort(pixels.density + room * pixels.owner) - room * pixels.owner
    below = np.round(pixels.counts - area).astype(int).clip(0, pixels.counts - 1)
    at = pixels.starts + below
    return (ranked[at] + np.where(below > 0, ranked[at - 1], 0)) / 2 - 1e-9


def _fitter(pixels: Pixels, points: Points, solid: Mask) -> Callable[[np.ndarray], _Backbones]:
    """Return a function that fits each object's backbone with a polynomial of the given degree."""
    weights = pixels.density / pixels.each(pixels.sums(pixels.density))
    centre, axis, along, _ = principal_axes(pixels, points, weights)
    scale = 2 * np.sqrt(along) + 0.5
    local = (points - pixels.each(centre)) * pixels.each(axis.conj() / scale)
    # An object's aspect ratio cannot exceed its pixel count by much, which bounds the degree.
    highest = int(np.clip(np.ceil(np.log2(pixels.counts.max())), _FIRST_DEGREE, _HIGHEST_DEGREE))
    moments = _moments(pixels, local, weights, 2 * highest + 1)

    def fit(degrees: np.ndarray) -> _Backbones:
        degrees = np.minimum(degrees, pixels.counts // _PIXELS_A_DEGREE).clip(1)
        angle, variance = np.zeros((2, len(pixels)))
        coefficients = np.zeros((degrees.max() + 1, len(pixels)))
        for degree in np.unique(degrees):
            rows = degrees == degree
            angle[rows], variance[rows], coefficients[: degree + 1, rows] = _best_fit(moments[rows], degree)
        low, high = pixels.span((local * pixels.each(np.exp(1j * angle))).real, solid)
        at = low + np.outer(_ALONG, high - low)
        height, slope, bend = (
            np.polynomial.polynomial.polyval(at, np.polynomial.polynomial.polyder(coefficients, order), False)
            for order in range(3)
        )
        stretch = np.sqrt(1 + slope * slope)
        # Simpson's rule. Lengths run between pixel centres, so one pixel would have none.
        mean = (stretch[:-2:2] + 4 * stretch[1::2] + stretch[2::2]).mean(axis=0) / 6
        return _Backbones(
            np.maximum(mean * (high - low) * scale, 1),
            np.maximum(np.hypot(high - low, height[-1] - height[0]) * scale, 1),
            variance.clip(0) * scale**2,
            (abs(bend) / (stretch * stretch * stretch)).max(axis=0) / scale,
        )

    return fit


def _moments(pixels: Pixels, points: Points, weights: Floats, size: int) -> Floats:
    """Return the weighted means of xᵖyᑫ, as (object, p, q)."""
    moments = np.empty((len(pixels), size, size))
    ends = pixels.starts + pixels.counts
    # Blocks of objects keep the tables of powers in the processor's cache.
    for block in np.split(np.arange(len(pixels)), np.flatnonzero(np.diff(ends // 4096)) + 1):
        first, last = pixels.starts[block[0]], ends[block[-1]]
        powers = np.empty((size, 2, last - first))
        powers[0, 0], powers[0, 1] = weights[first:last], 1
        both = np.array([points.real[first:last], points.imag[first:last]])
        for power in range(1, size):
            np.multiply(powers[power - 1], both, out=powers[power])
        for index, start, end in zip(block, pixels.starts[block] - first, ends[block] - first, strict=True):
            moments[index] = powers[:, 0, start:end] @ powers[:, 1, start:end].T
    return moments


def _best_fit(moments: Floats, degree: int) -> tuple[Floats, Floats, Floats]:
    """Return the angle, the variance and the coefficients of Eq. 15, from moments on the principal axes."""
    total, power = np.ogrid[: 2 * degree + 1, : 2 * degree + 1]
    rest, binomial = (total - power).clip(0), comb(total, power)
    # z₁ = cos θ·(x − y·tan θ), so the mean of z₁ᵏ is a polynomial in tan θ; likewise with a factor x or y.
    plain = binomial * moments[:, rest, power]
    low = (slice(degree + 1),) * 2
    by_x, by_y = (binomial[low] * moments[:, rest[low] + x, power[:, : degree + 1] + 1 - x] for x in (1, 0))
    xx, xy, yy = moments[:, 2, 0], moments[:, 1, 1], moments[:, 0, 2]

    def solve(angles: Floats) -> tuple[Floats, Floats, Floats]:
        """Take (angle, object), and return the variance and the eliminated normal equations."""
        cos, sin = np.cos(angles), np.sin(angles)
        tangents = np.ascontiguousarray(_powers(-sin / cos, 2 * degree + 1).transpose(2, 0, 1))
        cosines = _powers(cos, 2 * degree + 1)
        sums, with_x, with_y = (
            (terms @ tangents[:, : terms.shape[1]]).transpose(1, 2, 0) * cosines[: terms.shape[1]]
            for terms in (plain, by_x, by_y)
        )
        matrix, target = sums[np.add.outer(*[np.arange(degree + 1)] * 2)], sin * with_x + cos * with_y
        variance = sin * sin * xx + 2 * sin * cos * xy + cos * cos * yy
        for k in range(degree + 1):
            # A few pixels may not fix every coefficient.
            matrix[k, k] = np.where(matrix[k, k] > 1e-10 * sums[2 * k] + 1e-200, matrix[k, k], np.inf)
            factors = matrix[k, k + 1 :] / matrix[k, k]
            variance -= target[k] ** 2 / matrix[k, k]
            target[k + 1 :] -= factors * target[k]
            matrix[k + 1 :, k + 1 :] -= factors[:, None] * matrix[k, k + 1 :]
        return variance, matrix, target

    objects, best = np.arange(len(moments)), np.zeros(len(moments))
    if degree > 1:  # The best straight line is the principal axis.
        step = np.pi / _ANGLES
        angles = np.outer(step * (np.arange(_ANGLES) - _ANGLES // 2 + 1e-3), np.ones(len(moments)))
        variances = solve(angles)[0]
        for zoom in range(_ZOOMS + 1):
            least = variances.argmin(axis=0)
            best, step = angles[least, objects], step / 2
            if zoom < _ZOOMS:
                angles = best + step * np.array([[0], [-1], [1]])
                variances = np.vstack([variances[least, objects], solve(angles[1:])[0]])
    variance, matrix, target = solve(best[None])
    for k in reversed(range(degree + 1)):
        target[k] = (target[k] - (matrix[k, k + 1 :] * target[k + 1 :]).sum(axis=0)) / matrix[k, k]
    return best, variance[0], target[:, 0]


def _powers(values: Floats, count: int) -> Floats:
    powers = np.ones((count, *values.shape))
    for power in range(1, count):
        np.multiply(powers[power - 1], values, out=powers[power])
    return powers
