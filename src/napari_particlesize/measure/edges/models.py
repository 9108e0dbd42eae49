"""What a blurred edge looks like, and the fit of that to measured profiles."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import special

from napari_particlesize.core.arrays import Floats

# The tables' axes: log(blur / radius), and arcsinh(distance / blur), which is finest at the edge.
_BLURS = np.linspace(np.log(0.004), np.log(0.8), 28)
_PLACES = np.linspace(-4.5, 3.5, 161)
_TERMS = ("step", "sphere", "dense", "saturation", "rim", "halo", "tails", "sphere tails")


@dataclass(frozen=True)
class Model:
    """An edge's main term, and others whose strength is fitted, each with its prior mean and deviation."""

    main: str
    extras: tuple[tuple[str, float, float], ...]
    window: float
    """How far from the edge the model is believed, in blurs."""


@dataclass(frozen=True)
class Profiles:
    """Mean intensities across edges, as (ring, sample): about 1 in the particle and 0 outside."""

    distances: Floats
    values: Floats
    weights: Floats
    """The inverse variances of the values; 0 where there is none."""
    radius: Floats
    roundness: Floats
    """Curvature times radius: 0 for a straight side, 1 for a circle."""
    unit: Floats


@dataclass(frozen=True)
class Fit:
    """Columns of the edge's distance, its standard error and the blur, in pixels; and the fitted curve."""

    edge: Floats
    error: Floats
    blur: Floats
    contrast: Floats
    curve: Floats
    misfit: Floats


def fit(profiles: Profiles, model: Model) -> Fit:
    """Fit all profiles at once, by Gauss-Newton steps on the posterior."""
    count, unit = len(profiles.values), profiles.unit[:, 0]
    terms = (model.main, *(name for name, _, _ in model.extras))
    # Parameters: edge, log(blur), background, contrast, then the extras.
    prior = np.tile([0, 0, 0, 1, *(mean for _, mean, _ in model.extras)], (count, 1)).astype(float)
    prior[:, 1] = np.log(1.3 * unit)
    deviation = np.tile([1, 1, 3, 3, *(spread for _, _, spread in model.extras)], (count, 1)).astype(float)
    deviation[:, 0] = 5 * unit
    longest_step = np.ones_like(prior)
    longest_step[:, 0], longest_step[:, 1] = 0.7 * unit, 0.4
    stiffness = np.eye(prior.shape[1]) / deviation[:, None] ** 2

    values, weights = prior.copy(), profiles.weights
    for iteration in range(6):
        edge, blur, background, contrast = values[:, :4].T[..., None]
        blur = np.exp(blur)
        if iteration in (0, 2):
            weights = profiles.weights / (1 + ((profiles.distances - edge) / (model.window * blur)) ** 4)
        basis, by_edge, by_blur = _basis(profiles, terms, edge, blur)
        mix = np.c_[np.ones(count), values[:, 4:]][..., None]
        shape, by_edge, by_blur = (part @ mix for part in (basis, by_edge, by_blur))
        gain = contrast[..., None]
        columns = [gain * by_edge, gain * by_blur, np.ones_like(shape), shape, gain * basis[..., 1:]]
        jacobian = np.concatenate(columns, axis=2)
        curve = background + contrast * shape[..., 0]
        weighted = jacobian.transpose(0, 2, 1) * weights[:, None]
        covariance = np.linalg.inv(weighted @ jacobian + stiffness)
        pull = weighted @ (profiles.values - curve)[..., None] + stiffness @ (prior - values)[..., None]
        step = (covariance @ pull)[..., 0]
        step /= (np.abs(step) / longest_step).max(axis=1, keepdims=True).clip(1)
        curve = curve + (jacobian @ step[..., None])[..., 0]
        values = values + step
        values[:, 1] = values[:, 1].clip(np.log(0.4), np.log(5 * unit))
    misfit = (weights * (profiles.values - curve) ** 2).sum(axis=1, keepdims=True)
    misfit += (((values - prior) / deviation)[:, 4:] ** 2).sum(axis=1, keepdims=True)
    error = np.sqrt(np.abs(covariance[:, 0, :1]))
    return Fit(values[:, :1], error, np.exp(values[:, 1:2]), values[:, 3:4], curve, misfit)


def _basis(
    profiles: Profiles, terms: tuple[str, ...], edge: Floats, blur: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return the terms as (ring, sample, term), and their derivatives by the edge and by log(blur)."""
    radius = (profiles.radius + edge).clip(1)
    scaled = (profiles.distances - edge) / blur
    row, down = _cell(np.log(blur / radius), _BLURS)
    column, right = _cell(np.arcsinh(scaled), _PLACES)
    table, at = _table(terms), row * len(_PLACES) + column
    roundness = profiles.roundness[..., None].astype(np.float32)
    a, b, c, d = (
        (pair := table.take(at + step, axis=1))[0] + roundness * pair[1]
        for step in (0, 1, len(_PLACES), len(_PLACES) + 1)
    )
    upper, lower = a + right * (b - a), c + right * (d - c)
    by_row = (lower - upper) / (_BLURS[1] - _BLURS[0])
    by_scaled = (b - a + down * (d - c - b + a)) / ((_PLACES[1] - _PLACES[0]) * np.hypot(1, scaled))[
        ..., None
    ]
    by_edge = -by_scaled / blur[..., None] - by_row / radius[..., None]
    return upper + down * (lower - upper), by_edge, by_row - by_scaled * scaled[..., None]


def _cell(values: Floats, axis: Floats) -> tuple[np.ndarray, np.ndarray]:
    place = ((values - axis[0]) / (axis[1] - axis[0])).clip(0, len(axis) - 1.001)
    index = place.astype(np.intp)
    return index, (place - index).astype(np.float32)[..., None]


@cache
def _table(terms: tuple[str, ...]) -> np.ndarray:
    """Return these terms for a straight side, and what a circle adds to that, as (2, cell, term)."""
    straight, round_ = _all_terms()[..., [_TERMS.index(term) for term in terms]]
    return np.stack([straight, round_ - straight]).reshape(2, -1, len(terms)).astype(np.float32)


@cache
def _all_terms() -> Floats:
    """Blur each term of a slab and of a disc of radius 1: (geometry, blur, place, term)."""
    tables = np.empty((2, len(_BLURS), len(_PLACES), len(_TERMS)))
    # The midpoint rule, with a cell boundary at the edge.
    bounds = np.sinh(np.arange(-62, 50) * 0.08)
    for row, blur in enumerate(np.exp(_BLURS)):
        limits = (1 + blur * bounds).clip(0)
        source, width = (limits[1:] + limits[:-1]) / 2, np.diff(limits)
        target = np.abs(1 + blur * np.sinh(_PLACES).clip(-1 / blur))[:, None]
        terms = _sharp_terms(source, blur)
        for geometry in (0, 1):
            near, far = (_kernel(target, source, width, geometry, w * blur) @ terms for w in (1, 2.5))
            tables[geometry, row] = np.c_[near, (far - near)[:, :2]]
    return tables


def _sharp_terms(r: Floats, blur: float) -> Floats:
    thickness = np.sqrt((1 - r**2).clip(0))

    def absorbed(depth: float) -> Floats:
        return np.expm1(-depth * thickness) / np.expm1(-depth)

    near = np.exp(-np.abs(r - 1) / (3 * blur))
    return np.c_[r < 1, thickness, absorbed(1.2), absorbed(3) - thickness, near * (r < 1), near * (r > 1)]


def _kernel(target: Floats, source: Floats, width: Floats, round_: int, blur: float) -> Floats:
    """Return the matrix of a Gaussian blur on a profile with mirror symmetry, or else circular symmetry."""
    # Cells are integrated, as far from the edge they are wider than the blur.
    weights = special.ndtr((source + width / 2 - target) / blur) - special.ndtr(
        (source - width / 2 - target) / blur
    )
    product = target * source / blur**2
    weights *= source * special.i0e(product) if round_ else 1 + np.exp(-2 * product)
    return weights / weights.sum(axis=1, keepdims=True)
