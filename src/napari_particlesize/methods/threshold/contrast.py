"""From a raw image to the height of its particles above the background."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import legendre
from scipy import fft, ndimage

from napari_particlesize.core.arrays import Image
from napari_particlesize.core.micrograph import intensity_range
from napari_particlesize.measure.filters import scatter

_SIGNIFICANT = 6.0
"""A particle stands so many standard deviations of the noise above the background."""
_CLEAN = 12.0
"""The image is binned until typical particles stand this far above the noise."""
_FAINTEST = 0.03
"""The least contrast of a particle, as a share of the image's range."""


@dataclass(frozen=True)
class Relief:
    """A smoothed image, binned by `step`, in which the background is 0 and particles are positive."""

    height: Image
    step: int
    noise: float
    level: float
    """A typical particle's height; 0 if nothing stands out from the noise."""

    @property
    def floor(self) -> float:
        """The height that a particle must reach somewhere."""
        noise = np.clip(0.8 * self.level, 4.5 * self.noise, _SIGNIFICANT * self.noise)
        return max(float(noise), 0.35 * self.level, _FAINTEST)


def normalised(image: Image) -> Image:
    """Return the image from 0 to 1, so that neither its type nor a hot pixel matters."""
    low, high = intensity_range(image)
    return ((image.clip(low, high) - low) / ((high - low) or 1)).astype(np.float32, copy=False)


def low_pass(image: Image, period: float) -> Image:
    """Remove detail with a shorter period, in pixels. The cosine transform mirrors the image's sides."""
    rows, columns = (np.arange(side, dtype=np.float32) * period / (2 * side) for side in image.shape)
    gain = np.exp(-3 * (rows[:, None] ** 2 + columns**2).clip(0, 4) ** 2)
    return fft.idctn(fft.dctn(image) * gain)


def pyramid(image: Image) -> Iterator[tuple[int, Image]]:
    """Yield ever smoother images, each with the number of pixels binned along a side."""
    for step in (1, 2, 4, 8):
        yield step, ndimage.gaussian_filter(image, 1.0, radius=3)
        rows, columns = (side // 2 * 2 for side in image.shape)
        if min(rows, columns) < 48:
            return
        pairs = image[0:rows:2] + image[1:rows:2]
        image = np.asarray((pairs[:, 0:columns:2] + pairs[:, 1:columns:2]) / 4, np.float32)


def convexity(image: Image) -> float:
    """Return how surely the strong edges curve around the bright side (above 0) or the dark side.

    Particles are convex, however much of the image they cover.
    """
    stride = 1 + (image.size > 2e6)
    rows, columns = image.shape

    def shifted(dy: int, dx: int) -> Image:
        return image[2 + dy : rows - 2 + dy : stride, 2 + dx : columns - 2 + dx : stride]

    gx, gy = (shifted(0, 1) - shifted(0, -1)) / 2, (shifted(1, 0) - shifted(-1, 0)) / 2
    slope = np.sqrt(gx * gx + gy * gy)
    usual, steep = np.quantile(slope[::3, ::3], [0.5, 0.9])
    edge = slope > max(steep, 0.1 * slope.max(), 1e-6)
    gx, gy, slope, middle = gx[edge], gy[edge], slope[edge], shifted(0, 0)[edge]
    xx = (shifted(0, 2)[edge] + shifted(0, -2)[edge] - 2 * middle) / 4
    yy = (shifted(2, 0)[edge] + shifted(-2, 0)[edge] - 2 * middle) / 4
    xy = (shifted(1, 1)[edge] + shifted(-1, -1)[edge] - shifted(1, -1)[edge] - shifted(-1, 1)[edge]) / 4
    curvature = (2 * xy * gx * gy - xx * gy**2 - yy * gx**2) / slope**3
    votes = slope * (slope / (4 * usual + 1e-9)).clip(0, 1) ** 6 * curvature.clip(-0.1, 0.1)
    return float(votes.sum() / (np.linalg.norm(votes) + 1e-30))


def clearest(levels: list[tuple[int, Image]], sign: float) -> Relief:
    """Return the finest level at which particles stand well clear of the noise, or else the best."""
    best = None
    for step, image in levels:
        relief = _relief(image * np.float32(sign), step)
        if best is None or relief.level * best.noise > 1.25 * best.level * relief.noise:
            best = relief
        if best.level > _CLEAN * best.noise:
            break
    assert best is not None
    return best


def _relief(image: Image, step: int) -> Relief:
    background, noise = _background(image)
    height = image - background
    standing = height[height > max(_SIGNIFICANT * noise, _FAINTEST)]
    if len(standing) < 4:
        return Relief(height, step, noise, 0.0)
    if np.median(standing) < 2 * _SIGNIFICANT * noise:
        # Only the tips of faint particles stand out, so take in the rest of them.
        blobs, _ = ndimage.label(height > max(2.5 * noise, _FAINTEST))
        seeded = np.bincount(blobs[height >= standing.min()], minlength=blobs.max() + 1) > 0
        standing = height[seeded[blobs]]
    # Weighting by height keeps a wide, faint film from passing for the typical particle.
    ordered = np.sort(standing[:: 1 + len(standing) // 100_000])
    total = np.cumsum(ordered, dtype=float)
    return Relief(height, step, noise, float(ordered[np.searchsorted(total, total[-1] / 2)]))


def _background(image: Image) -> tuple[Image, float]:
    """Fit a smooth surface to the low side of the image; return it, and the scatter about it.

    The surface starts flat and gains freedom only once the particles are left out, or it would climb them.
    """
    stride = max(int(np.sqrt(image.size / 15_000)), 1)
    values = image[::stride, ::stride].astype(float)
    full = [legendre.legvander(np.linspace(-1, 1, side), 6) for side in image.shape]
    rows, columns = (basis[::stride] for basis in full)
    order = np.add.outer(np.arange(7), np.arange(7)).ravel()
    row_pairs, column_pairs = (np.einsum("ia,ib->iab", b, b).reshape(len(b), -1) for b in (rows, columns))
    low = np.ones(values.shape, bool)
    middle = values.mean()
    values = values - middle
    # Printed labels can lie far below the background, and must not tilt the first guess.
    tamed = values.clip(np.quantile(values, 0.12))
    lag = -(-8 // stride) if values.shape[1] > 8 else 1
    grain = 2.2 * float(np.quantile(np.abs(values[:, lag:] - values[:, :-lag]), 0.25))
    for turn, degree in enumerate((1, 1, 1, 1, 2, 2, 2, 4, 4, 4, 6, 6, 8, 8, 8)):
        normal = (row_pairs.T @ low @ column_pairs).reshape(7, 7, 7, 7).transpose(0, 2, 1, 3).reshape(49, 49)
        stiffness = low.size * np.where(order <= degree, 1e-9 + 2e-6 * order**2, 1e6)
        terms = np.linalg.solve(
            normal + np.diag(stiffness), (rows.T @ (low * (tamed if turn < 4 else values)) @ columns).ravel()
        )
        residual = values - rows @ terms.reshape(7, 7) @ columns.T
        # Where particles crowd, the first fits are poor, and their misfit must not pass for noise.
        noise = max(min(scatter(residual[residual <= 0], about=0), 3 * grain), 1e-4)
        low = residual < 1e-4 if turn < 2 else (residual < 2.5 * noise) & (residual > -4 * noise)
    surface = (full[0] @ terms.reshape(7, 7)).astype(np.float32) @ full[1].T.astype(np.float32)
    return surface + np.float32(middle), noise
