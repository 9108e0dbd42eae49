"""Binary masks from other programs, as label images."""

from typing import Any

import numpy as np
from scipy import ndimage

from napari_particlesize.core.arrays import Labels, Mask
from napari_particlesize.core.errors import ParticleSizeError

FEWEST_PIXELS = 5
"""Smaller parts are the crumbs that thresholds and erasers leave, and no particles."""
_LONGEST_DATA_BAR = 0.25
"""The share of an image's rows that a mask may lack at the bottom."""


def fits(mask: tuple[int, ...], image: tuple[int, int]) -> bool:
    """Tell whether a mask has an image's rows and columns, with or without its data bar."""
    return mask[1] == image[1] and (1 - _LONGEST_DATA_BAR) * image[0] <= mask[0] <= image[0]


def is_binary(pixels: Any) -> bool:
    """Tell whether a picture holds zero and exactly one other value."""
    if len(np.unique(np.asarray(pixels[::16, ::16]))) > 2:  # A micrograph is dismissed at once.
        return False
    pixels = np.asarray(pixels)
    top = pixels.max()
    return bool(top > 0 and pixels.min() == 0 and ((pixels == 0) | (pixels == top)).all())


def as_labels(pixels: Any, shape: tuple[int, int]) -> np.ndarray:
    """Return a label image for an image of `shape`. Labels stay as they are.

    A binary mask gives one id for each part whose pixels join along their sides. Its particles may be white
    on black or black on white, as ImageJ saves both.
    """
    pixels = np.asarray(pixels)
    if pixels.ndim == 3:  # Colours, of which a mask needs one.
        pixels = pixels[..., 0]
    if not fits(pixels.shape, shape):
        raise ParticleSizeError(
            "That mask is not the size of the image: select the image that it belongs to."
        )
    if is_binary(pixels):
        white = pixels > 0
        rim = np.concatenate([white[0], white[-1], white[:, 0], white[:, -1]])
        on_white = rim.mean() > 0.5 and _reaches_all_sides(white) and not _reaches_all_sides(~white)
        pixels = _parts(white ^ on_white)
    return np.pad(pixels, [(0, shape[0] - len(pixels)), (0, 0)])


def _parts(mask: Mask) -> Labels:
    parts = ndimage.label(mask)[0]
    return ndimage.label(mask & (np.bincount(parts.ravel()) >= FEWEST_PIXELS)[parts])[0]


def _reaches_all_sides(mask: Mask) -> bool:
    """Tell whether one part spans the picture, as a background does. Lines may join at corners."""
    parts = ndimage.label(mask, np.ones((3, 3)))[0]
    return any(parts[box].shape == mask.shape for box in ndimage.find_objects(parts))
