"""The mean intensity across each ring's edge."""

import numpy as np
from scipy import ndimage

from napari_particlesize.core.arrays import Floats, Image, Mask
from napari_particlesize.measure.edges.models import Profiles
from napari_particlesize.measure.edges.ridge import Ridge
from napari_particlesize.measure.edges.rings import Rings, curvatures, normals, outward, sample, spacings

_DISTANCES = 4 * np.sinh(np.arange(-14, 12) * 0.135)
_MIDDLE = 14
_NEIGHBOUR_BLUR = 2.5
_MODEL_ERROR = 0.004
_LEAST_CONTRAST = 9.0


def mean_profiles(image: Image, rings: Rings, ridge: Ridge) -> tuple[Profiles, Floats, Floats]:
    """Return the profiles about the ridge, and the offset and gain that turn them back into intensities."""
    directions, curvature = normals(ridge.points), curvatures(ridge.points)
    moved = outward(ridge.points - rings.points, ridge.points)
    radius = (rings.radius + moved.mean(axis=1, keepdims=True)).clip(1)
    distances = rings.unit * _DISTANCES
    rays = sample(image, ridge.points, directions, distances)

    # Corners have profiles of their own.
    share = ridge.seen * spacings(ridge.points) / (1 + (curvature * radius / 2) ** 4)
    free = distances[:, None, 1:] < (rings.gap - moved - _NEIGHBOUR_BLUR * rings.unit)[..., None]
    used = share.astype(np.float32)[..., None] * (free | (_DISTANCES[1:] <= 0))
    length = used.sum(axis=1, dtype=float)
    # Rays end at different distances, so their rises are averaged: their levels would leave steps.
    rises = np.diff(rays, axis=2)
    mean_rise = np.einsum("rsd,rsd->rd", used, rises) / length.clip(1e-9)
    total = share.sum(axis=1, keepdims=True).clip(1e-9)
    start = (share * rays[..., 0]).sum(axis=1, keepdims=True) / total
    values = start + np.c_[np.zeros(len(start)), mean_rise.cumsum(axis=1)]
    length = np.c_[length[:, :1], length]

    bend = (share * curvature).sum(axis=1, keepdims=True) / total
    known = (length > 0.1 * total) & (distances > -0.9 * radius)
    known &= _before_next_edge(mean_rise / np.diff(distances) * -ridge.sign)
    inner = np.take_along_axis(values, known.argmax(axis=1)[:, None], axis=1)
    outer = np.take_along_axis(values[:, ::-1], known[:, ::-1].argmax(axis=1)[:, None], axis=1)
    span = np.where(known, np.abs(values - outer), 0).max(axis=1, keepdims=True)
    gain = ridge.sign * np.maximum(span, np.abs(inner - outer)).clip(1e-30)

    # The noise is the scatter of the rays' own steps across the edge.
    steps = rays[..., _MIDDLE - 4] - rays[..., _MIDDLE + 4]
    steps = (steps - np.roll(steps, 3, axis=1)) / gain
    pairs = ridge.seen & np.roll(ridge.seen, 3, axis=1)
    variance = ((pairs * steps**2).sum(axis=1, keepdims=True) + 0.01) / (
        4 * pairs.sum(axis=1, keepdims=True) + 0.1
    )
    area = length * np.gradient(_DISTANCES) * (1 + bend * distances).clip(0.1, 1.5) / (3 * rings.unit)
    # Stations that settle on noise line up into a faint edge of their own.
    known &= variance < ridge.seen.sum(axis=1, keepdims=True) / _LEAST_CONTRAST**2
    weights = known / (variance / area.clip(1e-9) + _MODEL_ERROR**2)
    scaled = np.where(known, (values - outer) / gain, 0)
    return (
        Profiles(distances, scaled, weights, radius, (bend * radius).clip(-0.5, 1.2), rings.unit),
        outer,
        gain,
    )


def _before_next_edge(slopes: Floats) -> Mask:
    """Return the samples between the edges on either side: a core's, or an unknown neighbour's."""
    slopes = ndimage.gaussian_filter1d(slopes, 1.0, axis=1, mode="nearest")
    peak = slopes[:, _MIDDLE - 1 : _MIDDLE + 1].max(axis=1, keepdims=True)
    sides = []
    for away in (slopes[:, _MIDDLE - 1 :: -1], slopes[:, _MIDDLE:]):
        lowest = np.minimum.accumulate(np.abs(away), axis=1)
        again = np.logical_or.accumulate(away - lowest > 0.25 * peak, axis=1)
        valley = np.where(again, np.inf, np.abs(away)).argmin(axis=1)[:, None]
        sides.append(~again[:, -1:] | (np.arange(away.shape[1]) <= valley))
    return np.c_[sides[0][:, ::-1], np.ones(len(slopes), bool), sides[1]]
