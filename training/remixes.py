"""Training images made of real supports, with more particles on them."""

import numpy as np
from scenes import SIDE, Rng, between
from scipy import ndimage

from napari_particlesize.core.arrays import Image
from napari_particlesize.methods.teach.crops import Example, view


def seeded(source: Example, rng: Rng) -> Example:
    """Return a view of a real support with simulated particles added, from barely visible to clear."""
    typical = np.median(source.thickness[1:])
    scale = min(1.6, between(rng, 5, 18) / typical)
    near = int(rng.integers(1, len(source.thickness)))
    (picture, inside, trust, _), labels, _ = view(source, SIDE, scale, near, rng)
    size = max(5.0, typical * scale * between(rng, 0.6, 1.2))
    if not labels.any():
        return seeded(source, rng)
    relief = _band(picture, size)
    sign = np.sign(relief[labels > 0].sum()) or 1
    clutter = np.abs(relief)
    for _ in range(2):
        local = ndimage.gaussian_filter(clutter, 3 * size)
        clutter = np.minimum(clutter, 3 * local)
    # Vacuum has no clutter, and would get particles that nobody could see.
    local = local.clip(0.5 * np.median(local[labels > 0]))
    # Thicker support carries more particles.
    odds = np.argsort(np.argsort(sign * ndimage.gaussian_filter(picture, size).ravel())) ** rng.uniform(
        0.3, 2
    )
    count = int(np.clip((SIDE / size) ** 2 * between(rng, 0.02, 0.15), 3, 110))
    labels, signal = labels.astype(np.int32), np.zeros_like(picture)
    faintest, blur = between(rng, 3, 7), between(rng, 0.5, max(0.8, size / 7))
    for place in rng.choice(SIDE**2, count, p=odds / odds.sum()):
        row, column = divmod(int(place), SIDE)
        radius = max(2.0, size / 2 * 1.3 ** rng.normal())
        reach = int(3 * radius) + 2
        window = np.s_[max(0, row - reach) : row + reach + 1, max(0, column - reach) : column + reach + 1]
        y, x = (
            at[part] - c - rng.uniform(-0.5, 0.5)
            for at, part, c in zip(_AXES, window, (row, column), strict=True)
        )
        turned = (x + 1j * y[:, None]) * np.exp(1j * rng.uniform(0, np.pi))
        long = between(rng, 1, 1.2)
        out = np.hypot(turned.real / long, turned.imag * long) / radius
        if labels[window][out < 0.9].any():
            continue
        body = ndimage.gaussian_filter((1 - out**2).clip(0) ** rng.uniform(0.25, 0.5), blur)
        strength = faintest * between(rng, 1, 2) * (2 * radius / size) ** 0.5
        signal[window] += body * strength * 1.25 * local[row, column] / _band(body, size).max()
        labels[window][(out < 1) & (labels[window] == 0)] = labels.max() + 1
        inside[window] = np.maximum(inside[window], ((1 - out) * radius + 0.5).clip(0, 1))
    return Example.of(
        picture + sign * signal, labels, heads=(True, True), inside=inside, trust=trust, faint=True
    )


_AXES = (np.arange(SIDE),) * 2


def _band(picture: Image, size: float) -> Image:
    """Return the detail of about the size of a particle, in pixels."""
    return ndimage.gaussian_filter(picture, size / 3.2) - ndimage.gaussian_filter(picture, size / 1.6)
