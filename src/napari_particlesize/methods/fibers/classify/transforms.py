"""What is done to the features before a classifier sees them. All three ways end by standardising."""

from collections.abc import Sequence

import numpy as np

from napari_particlesize.core.arrays import Floats
from napari_particlesize.methods.fibers.classes import ATTENUATION

TRANSFORMS = {"none": "None", "yeo-johnson": "Yeo-Johnson", "binary": "Binary"}
Arrays = dict[str, np.ndarray]

_MOST_CLUSTERED = 2000
_FARTHEST = 12.0
"""In standard deviations. One wild value should not decide a class by itself."""


def binary_features(features: Sequence[str]) -> list[str]:
    """Return those that the binary transforms change: the contour length and the light attenuation."""
    length = "contour_length_um" if "contour_length_um" in features else "length_um"
    return [name for name in features if name in (length, ATTENUATION)]


def fit_transform(values: Floats, features: Sequence[str], transform: str, *, fines_um: float) -> Arrays:
    """Return the parameters of a transform. A power of 1 and a cut of NaN leave a feature as it is."""
    from scipy.stats import yeojohnson_normmax
    from sklearn.preprocessing import StandardScaler

    fitted = {"power": np.ones(len(features)), "cut": np.full(len(features), np.nan)}
    for index, (name, column) in enumerate(zip(features, values.T, strict=True)):
        if transform == "yeo-johnson" and np.ptp(column):
            fitted["power"][index] = np.clip(yeojohnson_normmax(column), -30, 30)
        elif transform == "binary" and name in binary_features(features):
            fitted["cut"][index] = ward_cut(column) if name == ATTENUATION else fines_um
    scaler = StandardScaler().fit(_shaped(values, fitted))
    return fitted | {"mean": scaler.mean_, "spread": scaler.scale_}


def apply_transform(values: Floats, fitted: Arrays) -> Floats:
    return ((_shaped(values, fitted) - fitted["mean"]) / fitted["spread"]).clip(-_FARTHEST, _FARTHEST)


def ward_cut(values: Floats) -> float:
    """Return the value between the two branches of Ward's tree."""
    from scipy.cluster.hierarchy import fcluster, ward

    ranked = np.sort(values)[:: len(values) // _MOST_CLUSTERED + 1]
    lower = np.count_nonzero((branch := fcluster(ward(ranked[:, None]), 2, "maxclust")) == branch[0])
    return float(ranked[lower - 1 : lower + 1].mean())


def _shaped(values: Floats, fitted: Arrays) -> Floats:
    from scipy.stats import yeojohnson

    shaped = np.column_stack([yeojohnson(*pair) for pair in zip(values.T, fitted["power"], strict=True)])
    return np.where(np.isnan(fitted["cut"]), shaped, values > fitted["cut"])
