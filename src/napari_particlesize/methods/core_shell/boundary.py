"""Where a core or a thin shell ends, from the mean profile across its edge.

A flat core ends at half contrast, but a spherical core or cavity thins out, and the shell above it has a
slope of its own. So each profile is fitted as a shell plus a blurred core, for several kinds of both.
"""

from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
import shapely
from scipy import special

from napari_particlesize.core.arrays import Floats, Mask
from napari_particlesize.methods.contours import sampled
from napari_particlesize.methods.core_shell.interior import Candidate, Interior
from napari_particlesize.methods.core_shell.surroundings import Field, rays

_ABSORPTIONS = np.array([1e9, -1.2, -0.5, 1e-3, 0.8, 2.0])
"""The kinds of core: flat, then spheres whose contrast grows faster or slower than their thickness."""
_BLURS = np.geomspace(0.6, 3.2, 9)
_STEP = 0.125
"""The spacing at which edges are tried, in pixels."""
_SHIFTS = np.arange(-20, 41)
_INWARDS, _OUTWARDS = 112, 80
"""How far a profile reaches, in steps."""
_OFFSETS = np.arange(-_INWARDS - _SHIFTS[-1], _OUTWARDS - _SHIFTS[0])
_CELLS = np.arange(_OFFSETS[0] - 90, 0)
_CLEARANCE = 3.0
"""Samples within so many pixels of the other edge are left out of a fit."""


class Trials(NamedTuple):
    """For each kind of shell and of core: the misfit, and the best distance outwards in pixels."""

    misfits: Floats
    shifts: Floats


def core_trials(interior: Interior, core: Candidate) -> Trials:
    unit = max(core.scale / 1.8, 1)
    steps = _steps(core.outline, unit)
    at = rays(core.outline, steps * _STEP * unit) - interior.origin
    depth = sampled(interior.depth, at)
    thickness = _thickness(depth / (interior.depth.max() + 0.3))
    terms = [np.ones_like(depth), thickness, thickness**2]
    return _trials(
        core.outline, unit, core.sign * sampled(interior.pixels, at), depth > _CLEARANCE, terms, (1, 3)
    )


def shell_trials(field: Field, row: int, outline: Any, cores: Any, sign: float) -> Trials:
    """Fit the outer edge to the shell alone: under a thin shell, a core bends any fit that takes it in."""
    unit = max(np.sqrt(outline.area) / 150, 1)
    distances = _steps(outline, unit) * _STEP * unit
    at = rays(outline, distances)
    seen = field.is_free(row, at, distances) & ~shapely.contains_xy(
        cores.buffer(_CLEARANCE), at.real, at.imag
    )
    return _trials(outline, unit, sign * sampled(field.image, at), seen, [np.ones(at.shape)], (1,))


def shifts(tried: list[Trials], model: str = "auto") -> Floats:
    """Return how far out each edge lies, under the one kind of profile that fits them all best."""
    misfits = np.sum([each.misfits for each in tried], axis=0)
    if model != "auto":
        misfits[:, (np.arange(len(_ABSORPTIONS)) == 0) != (model == "flat")] = np.inf
    return np.array([each.shifts.flat[misfits.argmin()] for each in tried])


def _steps(outline: Any, unit: float) -> np.ndarray:
    return np.arange(-int(min(1.8 * outline.area / outline.length / unit / _STEP, _INWARDS)), _OUTWARDS, 4)


def _trials(
    outline: Any, unit: float, values: Floats, seen: Mask, terms: list[Floats], counts: tuple[int, ...]
) -> Trials:
    """Fit a bright solid to `values`, as (distance, ray), on a ground of the first `counts` terms."""
    radius, steps = 2 * outline.area / outline.length / unit, _steps(outline, unit)
    if seen.mean() < 0.1:
        return Trials(*np.zeros((2, len(counts), len(_ABSORPTIONS))))
    profile, *ground = (np.array([values, *terms]) * seen).sum(axis=2) / seen.sum(axis=1).clip(1)
    # Rays crowd towards the centre, where they say less.
    weights = np.sqrt(seen.mean(axis=1) * (1 + steps * _STEP / radius).clip(0.05, 1))
    # A fit needs only each solid's products with a few vectors, so the shifted solids are never built.
    basis = np.linalg.qr((ground * weights).T)[0]
    rests = [profile * weights @ (np.eye(len(steps)) - basis[:, :n] @ basis[:, :n].T) for n in counts]
    solids, places = _solids(round(2 * radius) / 2), steps - _SHIFTS[:, None] - _OFFSETS[0]

    def products(solids: Floats, vector: Floats) -> Floats:
        shifted = np.zeros((len(_OFFSETS), len(_SHIFTS)))
        shifted[places, np.arange(len(_SHIFTS))[:, None]] = vector * weights
        return solids @ shifted

    whole, results = products(solids**2, weights), []
    grounded = np.cumsum([products(solids, column) ** 2 for column in basis.T], axis=0)
    for count, rest in zip(counts, rests, strict=True):
        explained = products(solids, rest).clip(0) ** 2 / (whole - grounded[count - 1]).clip(
            1e-10 * whole + 1e-12
        )
        left = (rest @ rest - explained).reshape(len(_ABSORPTIONS), -1)
        blur, shift = np.unravel_index(left.argmin(axis=1), (len(_BLURS), len(_SHIFTS)))
        # Blur pulls a curved edge in. Samples are not independent, hence a third of their number.
        distance = _SHIFTS[shift] * _STEP + _BLURS[blur] ** 2 / (2 * max(radius, 3))
        least = left.min(axis=1).clip(0) + 2e-5 * np.var(profile[weights > 0]) * (weights**2).sum() + 1e-30
        results.append((np.count_nonzero(weights) / 3 * np.log(least) + 2 * count, distance * unit))
    return Trials(*np.transpose(results, (1, 0, 2)))


@lru_cache(128)
def _solids(radius: float) -> Floats:
    """Return blurred solids as (kind and blur, offset)."""
    thickness = _thickness(np.maximum(-(_CELLS + 0.5) * _STEP, 0) / (radius + 1))
    sharp = np.expm1(-_ABSORPTIONS[:, None] * thickness) / np.expm1(-_ABSORPTIONS[:, None])
    return (sharp @ _blurring()).reshape(-1, len(_OFFSETS))


@cache
def _blurring() -> Floats:
    """Return what each cell of a sharp solid adds at each blur and offset: its share of the Gaussian."""
    sides = (np.append(_CELLS, 0)[:, None, None] - _OFFSETS) * _STEP / _BLURS[:, None]
    return np.diff(special.ndtr(sides), axis=0).reshape(len(_CELLS), -1)


def _thickness(depth: Floats) -> Floats:
    """Return a unit sphere's half thickness at a depth inside its rim."""
    return np.sqrt((depth * (2 - depth)).clip(0))
