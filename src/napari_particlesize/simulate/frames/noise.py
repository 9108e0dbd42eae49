"""Random numbers and textures."""

import numpy as np
from scipy import fft, ndimage

from napari_particlesize.core.arrays import Image

type Rng = np.random.Generator


def between(rng: Rng, low: float, high: float) -> float:
    """Draw evenly on a logarithmic scale."""
    return float(low * (high / low) ** rng.random())


def texture(rng: Rng, shape: tuple[int, ...], grain: float, *, slope: float = 0.0) -> Image:
    """Return noise of unit spread that is smooth below `grain` samples. A `slope` adds power far above it."""
    step = max(1, int(grain / 3))
    rows, columns = (fft.next_fast_len(side // step + 8, real=True) for side in shape)
    frequency = np.hypot(fft.fftfreq(rows)[:, None], fft.rfftfreq(columns)).astype(np.float32)
    gain = np.exp(-2 * (np.pi * grain / step * frequency) ** 2) * (frequency + 1 / rows) ** -slope
    gain[0, 0] = 0
    noise = fft.irfft2(fft.rfft2(rng.standard_normal((rows, columns), np.float32)) * gain, (rows, columns))
    noise /= noise.std() + 1e-30
    if step > 1:
        noise = ndimage.zoom(noise[: shape[0] // step + 2, : shape[1] // step + 2], step, order=1)
    return noise[: shape[0], : shape[1]].astype(np.float32)
