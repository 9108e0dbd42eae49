"""`agglomerate-ann`: one network counts an agglomerate's primaries, and one for each count sizes them.

After "Fully automated primary particle size analysis of agglomerates on transmission electron microscopy
images via artificial neural networks".
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import shapely
from scipy.special import softmax

from napari_particlesize.core.arrays import Floats, Image
from napari_particlesize.core.calibration import Calibration
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.progress import Progress, silent
from napari_particlesize.methods.agglomerates import perceptrons
from napari_particlesize.methods.agglomerates.features import INNER_RADIUS, describe, network_inputs
from napari_particlesize.methods.agglomerates.perceptrons import Perceptron
from napari_particlesize.methods.agglomerates.rows import Primaries, each_agglomerate
from napari_particlesize.methods.agglomerates.settings import AgglomerateSettings
from napari_particlesize.methods.agglomerates.silhouettes import Silhouette

MOST_PRIMARIES = 5
"""The networks size no larger agglomerate."""
SIZES = ((13, 39, 6), (13, 11, 1), (13, 124, 2), (13, 104, 3), (13, 29, 4), (13, 19, 5))
"""Inputs, hidden neurons and outputs of the number network, and of the area networks for 1 to 5."""
_LARGEST_AREA = 1.3 * np.pi * MOST_PRIMARIES  # In squared inner radii, with room for deformation.
SHIPPED = Path(__file__).parents[2] / "models/weights/agglomerate_ann.safetensors"


def detect(
    image: Image,
    settings: AgglomerateSettings = AgglomerateSettings(),  # noqa: B008
    *,
    calibration: Calibration | None = None,
    progress: Progress = silent,
) -> Particles:
    """Return a size with no outline for each primary, and the agglomerates' outlines.

    An agglomerate of more than five gets one row with no size, marked `too_many_primaries`.
    """
    networks = perceptrons.read_networks(settings.model or SHIPPED, SIZES)

    def resolve(silhouette: Silhouette, _: Progress) -> Primaries:
        cutout = silhouette.cutout(silhouette.inner_radius / INNER_RADIUS)
        features, area = describe(cutout.contrast, cutout.mask)
        (count,), (confidence,), (shares,) = estimate(networks, features[None])
        too_many = count > MOST_PRIMARIES
        areas = shares[: 1 if too_many else count] * area * cutout.step.prod()
        columns = {
            "ecd_px": np.sqrt(4 / np.pi * areas),
            "confidence": confidence,
            "border": silhouette.border,
            "too_many_primaries": too_many,
        }
        return Primaries(np.full(len(areas), shapely.Polygon()), columns)

    return each_agglomerate(image, calibration, progress, resolve)


def estimate(networks: Sequence[Perceptron], features: Floats) -> tuple[np.ndarray, Floats, Floats]:
    """Return each row's count (6 for more than five), its probability, and the primaries' areas.

    The areas are shares of the agglomerate's, largest first, and padded with NaN.
    """
    inputs = network_inputs(features)
    chances = softmax(networks[0](inputs), axis=1)
    # The networks have never seen dozens of primaries, but five cannot cover that much.
    chances[features[:, 0] > _LARGEST_AREA] = np.eye(MOST_PRIMARIES + 1)[-1]
    counts = chances.argmax(axis=1) + 1
    shares = np.full((len(inputs), MOST_PRIMARIES), np.nan)
    for count, network in enumerate(networks[1:], 1):
        shares[counts == count, :count] = np.exp(network(inputs[counts == count]))
    return counts, chances.max(axis=1), shares
