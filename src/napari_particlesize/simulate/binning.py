"""From the fine grid of a simulation to pixels."""

import numpy as np

from napari_particlesize.core.arrays import Image


def binned(fine: Image, step: int) -> Image:
    """Average blocks of `step` × `step` samples."""
    return np.mean([fine[y::step, x::step] for y in range(step) for x in range(step)], axis=0)
