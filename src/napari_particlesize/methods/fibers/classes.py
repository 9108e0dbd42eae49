"""The names of classes, and of the columns that classifiers read and write."""

from collections.abc import Iterable

import numpy as np

from napari_particlesize.core.errors import ParticleSizeError

PULP_CLASSES = ("fiber", "fines", "ribbon", "stump", "shive", "other")
FINES = "fines"
CLASS = "particle_class"
NO_CLASS = {CLASS: "", "class_source": "", "class_probability": np.nan, "unsure": False}
"""The columns of a classified particle. `class_source` is `label`, `model`, `length` or empty."""

ATTENUATION = "light_attenuation"
PAPER_FEATURES = (
    "contour_length_um",
    "projected_length_um",
    "contour_width_um",
    "curl_index",
    "fibrillation_index",
    ATTENUATION,
    "max_curvature",
    "normalized_variance",
)
ANALYSER_FEATURES = ("length_um", "width_um", "shape_factor", "area_fibrillation", "perimeter_fibrillation")
PARTICLE_FEATURES = ("ecd_nm", "aspect_ratio", "circularity", "solidity", "convexity", "mean_intensity")


def default_features(columns: Iterable[str]) -> tuple[str, ...]:
    """Return the first set of features that a table has: the paper's, an analyser's or any particle's."""
    present = set(columns)
    calibrated = bool({"length_um", "length_nm"} & present)
    for features in (PAPER_FEATURES, ANALYSER_FEATURES, PARTICLE_FEATURES):
        in_pixels = tuple(name.replace("_um", "_px").replace("_nm", "_px") for name in features)
        if set(names := features if calibrated else in_pixels) <= present:
            return names
    raise ParticleSizeError("The table has none of the usual sets of features: name the columns to use.")
