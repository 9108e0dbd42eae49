"""How unlike the others each particle is."""

import numpy as np
import pandas as pd

from napari_particlesize.core.arrays import Floats
from napari_particlesize.measure.conditions import class_column

_LEAST_SPREADS = {"size": 0.03, "aspect": 0.03, "circularity": 0.01, "solidity": 0.01}
"""Differences below these are the outlines' noise, however alike the particles are."""


def oddness(table: pd.DataFrame) -> Floats:
    """Return each counted row's largest robust z-score, and -1 for the other rows.

    Size and shape are held against the row's class, and intensity against its own image.
    """
    rows = table[ok := (table["status"] == "ok").to_numpy(bool)]
    sizes = rows["ecd_nm"] if rows["ecd_nm"].notna().any() else rows["ecd_px"]
    features = {"size": np.log(sizes), "aspect": np.log(rows["aspect_ratio"])}
    column = class_column(rows)
    kinds = rows[column].fillna("") if column else pd.Series("", rows.index)
    # A class of a few particles has no norm of its own.
    kinds = kinds.where(kinds.map(kinds.value_counts()) >= 10, kinds.mode().get(0, ""))
    scores = [
        _z(features[n] if n in features else rows[n], kinds, least) for n, least in _LEAST_SPREADS.items()
    ]
    intensity = rows["mean_intensity"]
    scores.append(_z(intensity, rows["image"], 0.02 * intensity.abs().median()))
    found = np.full(len(table), -1.0)
    found[ok] = np.fmax.reduce([*scores, np.zeros(len(rows))])
    return found


def _z(values: pd.Series, groups: pd.Series, least: float) -> Floats:
    distances = (values - values.groupby(groups).transform("median")).abs()
    spreads = 1.4826 * distances.groupby(groups).transform("median")
    return (distances / spreads.clip(lower=max(least, 1e-12))).to_numpy(float)
