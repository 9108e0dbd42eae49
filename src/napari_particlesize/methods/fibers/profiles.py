"""Width, tips and kinks, from the density across and along each centre line."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from napari_particlesize.core.arrays import Floats, Ints, Mask, Points
from napari_particlesize.methods.fibers.centre_line import Stations
from napari_particlesize.methods.fibers.pixels import Pixels

KINK_DEGREES = 25
_ACROSS = np.linspace(-1, 1, 25)
_ALONG = np.linspace(-1, 1.5, 26)
_FOLDED = np.linspace(0, 0.8, 13)
"""Where profiles are compared with models, in widths at half contrast from the centre."""
_MOST_PROFILES = 48
"""Across one object, for its mean profile."""
_EVEN_PX = 8
_NOISE_MISFIT = 2e-5
"""Added to both models' misfits, so that two nearly perfect fits decide nothing."""


class Widths(NamedTuple):
    """Widths in pixels for a `flat` and a `round` cross-section, and the density at the `peak`.

    `roundness` is the logarithm of how much better the round model fits. `forked` marks a centre line that
    runs between two branches.
    """

    flat: Floats
    round: Floats
    peak: Floats
    roundness: Floats
    forked: Mask


def measure_widths(pixels: Pixels, stations: Stations, shape: tuple[int, int]) -> Widths:
    """Measure each object's mean profile. Profiles near its ends, or that leave the frame, do not count."""
    counts = stations.counts[stations.owner]
    inner = stations.from_end >= np.minimum((counts - 1) // 2, 2)
    used = np.flatnonzero(inner & ((stations.from_end - 2) % (counts // _MOST_PROFILES + 1) == 0))
    owner, reach = stations.owner[used], stations.width + 1.5
    centre, normal = stations.points[used], 1j * stations.tangents[used] * reach[owner]
    profiles = pixels.sample(owner, centre[:, None] + normal[:, None] * _ACROSS)
    in_frame = (abs(centre.real - shape[1] / 2 + 0.5) + 0.7 * abs(normal.real) < shape[1] / 2) & (
        abs(centre.imag - shape[0] / 2 + 0.5) + 0.7 * abs(normal.imag) < shape[0] / 2
    )
    weights, starts = np.where(in_frame, 1, 1e-4), np.flatnonzero(np.diff(owner, prepend=-1))
    mean = np.add.reduceat(profiles * weights[:, None], starts) / np.add.reduceat(weights, starts)[:, None]
    peak = mean.max(axis=1).clip(1e-9)
    right, left = _last_above(mean, peak / 2), len(_ACROSS) - 1 - _last_above(mean[:, ::-1], peak / 2)
    half = (right - left).clip(1)
    folded = sum(
        _at(mean, (left + right)[:, None] / 2 + side * half[:, None] * _FOLDED) for side in (-1, 1)
    ) / (2 * peak[:, None])
    models, ratios = _models()
    misfit = np.square(folded).sum(axis=1) - np.square(models @ folded.T) + _NOISE_MISFIT
    flat = half * reach * (_ACROSS[1] - _ACROSS[0])
    tops = profiles.max(axis=1)
    hollow = (profiles[:, len(_ACROSS) // 2] < 0.25 * tops) & (tops > 0.5 * peak[owner])
    return Widths(
        flat,
        flat * ratios[misfit[1].argmin(axis=0)],
        peak,
        np.log(misfit[0].min(axis=0) / misfit[1].min(axis=0)),
        np.bincount(owner, hollow) > 1,
    )


def with_tips(pixels: Pixels, stations: Stations) -> Stations:
    """Move both ends of each line to where the density along it falls to half."""
    last = stations.starts + stations.counts - 1
    ends, inward = np.append(stations.starts, last), np.repeat([1, -1], len(last))
    owner, anchor = stations.owner[ends], ends + inward
    reach = (stations.width[owner] + 2) * -inward * stations.tangents[anchor]
    start = stations.points[ends]
    profiles = pixels.sample(owner, start[:, None] + reach[:, None] * _ALONG)
    # The lumen of a tube is paler than its walls, and one noisy line of pixels is a poor witness.
    for side in (-0.15j, 0.15j):
        aside = side * reach * stations.width[owner] / abs(reach)
        profiles += pixels.sample(owner, (start + aside)[:, None] + reach[:, None] * _ALONG)
    inside = np.sort(profiles[:, _ALONG <= 0], axis=1)[:, -4]
    beyond = _ALONG[0] + (_ALONG[1] - _ALONG[0]) * _last_above(profiles, inside / 2)
    points = stations.points.copy()
    points[ends] = start + reach * np.where(inside > 0, beyond, 0)
    # A tip may lie behind the next station.
    points[anchor] = (points[ends] + points[anchor + inward]) / 2
    return Stations(points, stations.counts, stations.width)


def shading(pixels: Pixels, stations: Stations) -> tuple[Points, Points]:
    """Return the middle of each line, and the relative gradient of the density along the line about it."""
    weights = (stations.from_end >= np.minimum(stations.counts[stations.owner] // 2, 2)) + 1e-6

    def mean(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(weights * values, stations.starts) / np.add.reduceat(weights, stations.starts)

    density, middle = pixels.sample(stations.owner, stations.points[:, None])[:, 0], mean(stations.points)
    offset = stations.points - middle[stations.owner]
    moment = mean(offset * density) / mean(density).clip(1e-6)
    # A plane by least squares, held level over the few pixels in which a lamp cannot change.
    spread, skew = mean(abs(offset) ** 2) + _EVEN_PX**2, mean(offset * offset)
    return middle, 2 * (spread * moment - skew * moment.conj()) / (spread**2 - abs(skew) ** 2)


def count_kinks(stations: Stations) -> Ints:
    """Count the places that turn `KINK_DEGREES` more within three widths than the line does beside them."""
    ahead, behind = stations.shifted(3), stations.shifted(-3)
    turn = np.degrees(np.angle(stations.tangents[ahead] / stations.tangents[behind])) * 6 / (ahead - behind)
    beside = np.maximum(*(np.sign(turn) * turn[stations.shifted(steps)] for steps in (-6, 6)))
    sharp = (abs(turn) - beside.clip(0) > KINK_DEGREES) & (stations.from_end > 5)
    return np.bincount(stations.owner, sharp & ~np.roll(sharp, 1)).astype(np.int64)


def lengths(stations: Stations, *, stretch: float = 1.0) -> tuple[Floats, Floats]:
    """Return the length of each line and the distance between its tips, in pixels `stretch` wide."""
    points = stations.points.real * stretch + 1j * stations.points.imag / stretch
    steps = abs(points[stations.shifted(1)] - points)
    chords = abs(points[stations.starts + stations.counts - 1] - points[stations.starts])
    return np.add.reduceat(steps, stations.starts).clip(1), chords.clip(1)


def _last_above(profiles: Floats, level: Floats) -> Floats:
    """Return the fractional index at which each row last falls through its level."""
    size, rows = profiles.shape[1], np.arange(len(profiles))
    last = np.minimum(size - 1 - (profiles[:, ::-1] >= level[:, None]).argmax(axis=1), size - 2)
    here, after = profiles[rows, last], profiles[rows, last + 1]
    return last + ((here - level) / (here - after).clip(1e-12)).clip(0, 1)


def _at(profiles: Floats, places: Floats) -> Floats:
    places = places.clip(0, profiles.shape[1] - 1.001)
    index = places.astype(int)
    here, after = (np.take_along_axis(profiles, index + step, axis=1) for step in (0, 1))
    return here + (after - here) * (places - index)


@cache
def _models() -> tuple[Floats, Floats]:
    """Return unit profiles as (flat or round, blur, place), and each round one's width over that at half."""
    across = np.linspace(-3, 3, 1201)
    blurs = np.geomspace(0.02, 0.6, 28)
    models, halves = np.empty((2, len(blurs), len(_FOLDED))), np.empty((2, len(blurs)))
    for kind, sharp in enumerate([1.0 * (abs(across) < 0.5), np.sqrt((0.25 - across**2).clip(0))]):
        for index, blur in enumerate(blurs):
            profile = ndimage.gaussian_filter1d(sharp, blur / (across[1] - across[0]))
            halves[kind, index] = 2 * np.interp(profile.max() / 2, profile[:600:-1], across[:600:-1])
            models[kind, index] = np.interp(_FOLDED * halves[kind, index], across, profile)
    # Heavy blur hides the shape, and then says nothing about the width.
    return models / np.linalg.norm(models, axis=2, keepdims=True), (1 / halves[1]).clip(1.15)
