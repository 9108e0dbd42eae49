"""Whether particles are darker or brighter than what they lie on."""

from typing import Literal

import numpy as np
import shapely

from napari_particlesize.core.arrays import Floats, Image, Outlines
from napari_particlesize.core.decisions import CLEAR_VOTE
from napari_particlesize.core.imaging import Mode
from napari_particlesize.core.raster import covered_pixels, draw_labels, mean_intensities
from napari_particlesize.measure.descriptors import diameters

SIGNS = {"dark": -1, "bright": 1}
_EXPECTED: dict[Mode | None, float] = {"sem": 0.9, "dark-field": 0.9, "bright-field": -0.5}
"""What the imaging mode adds to a lean from -1 (dark) to 1. Negative stain can overrule bright field."""
_HOLE_SHARE, _HOLE_PX = 0.08, 48
"""Holes in a film are usually wider than this share of the frame, and than this many pixels."""


def contrasts(image: Image, outlines: Outlines, *, neighbours: Outlines | None = None) -> Floats:
    """Return how much brighter each outline is than its surroundings, which `neighbours` are no part of.

    By default the neighbours are the outlines themselves.
    """
    taken = outlines if neighbours is None else neighbours
    shape = image.shape[0], image.shape[1]
    free = draw_labels(taken, np.ones(len(taken)), shape).ravel() == 0
    wider = shapely.buffer(
        shapely.convex_hull(outlines), 2 + shapely.area(outlines) / shapely.length(outlines), quad_segs=2
    )
    owner, pixels = covered_pixels(wider, shape)
    owner, pixels = owner[free[pixels]], pixels[free[pixels]]
    with np.errstate(invalid="ignore"):
        around = np.bincount(owner, image.ravel()[pixels], len(wider)) / np.bincount(owner, None, len(wider))
    return np.nan_to_num(mean_intensities(image, outlines) - around)


def votes(contrast: Floats, outlines: Outlines) -> Floats:
    """Return each object's say, positive for bright: its contrast for its size, which is low for a hole."""
    return contrast / diameters(outlines).clip(10)


def frame_vote(
    contrast: Floats, outlines: Outlines, confidence: Floats, *, side: int, mode: Mode | None = None
) -> float:
    """Return a frame's `Detection.vote`, from its candidates and the length of its shorter `side`."""
    says = votes(contrast, outlines) * confidence**3
    if not says.any():
        return 0.0
    lean = np.clip(says.sum() / np.abs(says).sum() + _EXPECTED.get(mode, 0), -1, 1)
    backers = (says * lean > 0) * confidence**3
    # Objects this large may all be holes, so they never leave no doubt.
    large = backers @ (diameters(outlines) > max(_HOLE_SHARE * side, _HOLE_PX)) > backers.sum() / 2
    return float(lean * min(backers.sum(), CLEAR_VOTE if large else 5 * CLEAR_VOTE))


def polarity_of(vote: float) -> Literal["dark", "bright"]:
    return "bright" if vote > 0 else "dark"
