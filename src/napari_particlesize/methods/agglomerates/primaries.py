"""`agglomerate`: the whole outline of every primary particle, hidden parts included.

A network trained on synthetic images proposes the primaries. Where absorbing spheres explain the pixels,
a fit of that model then decides their number and sizes; sintered or textured ones keep the proposals.
"""

import numpy as np
import shapely

from napari_particlesize.core.arrays import Floats, Image, Mask
from napari_particlesize.core.calibration import Calibration
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.progress import Progress, silent
from napari_particlesize.methods.agglomerates.explanation import explain
from napari_particlesize.methods.agglomerates.proposals import LIKELY, propose
from napari_particlesize.methods.agglomerates.rows import Primaries, each_agglomerate
from napari_particlesize.methods.agglomerates.silhouettes import Silhouette
from napari_particlesize.methods.agglomerates.transmission import waves_of
from napari_particlesize.simulate.agglomerates.projection import outlines

_MEASURABLE_SCORE = 0.4
"""A primary that the network scores lower is too buried to measure."""
_CERTAIN_SCORE = 0.6
"""The network's score that is reported as a confidence of 1."""
_LARGEST_ERROR = 0.05  # The standard error of a fitted radius that still counts as measured.


def detect(image: Image, *, calibration: Calibration | None = None, progress: Progress = silent) -> Particles:
    """Return the primaries' outlines, and those of their agglomerates.

    A primary that is too buried to measure keeps its best estimate, and is `occluded`.
    """
    return each_agglomerate(image, calibration, progress, _resolve)


def _resolve(silhouette: Silhouette, progress: Progress) -> Primaries:
    cutout, proposals = propose(silhouette, progress)
    if explained := explain(cutout, proposals, progress):
        shapes = outlines(explained.spheres[:, :3], waves_of(explained.spheres))
        return _primaries(cutout.placed(shapes), explained.support, explained.errors > _LARGEST_ERROR)
    likely = proposals.where(proposals.scores >= LIKELY)
    if not len(likely.scores):
        # Something is there, but nothing round.
        return _primaries(np.array([silhouette.outline]), np.zeros(1), np.ones(1, bool), silhouette.border)
    shapes = outlines(likely.circles, likely.waves)
    return _primaries(cutout.placed(shapes), likely.scores, likely.scores < _MEASURABLE_SCORE)


def _primaries(shapes: np.ndarray, scores: Floats, buried: Mask, border: bool = False) -> Primaries:
    order = np.argsort(-shapely.area(shapes), kind="stable")
    confidence = (scores[order] / _CERTAIN_SCORE).clip(max=1)
    return Primaries(shapes[order], {"confidence": confidence, "occluded": buried[order], "border": border})
