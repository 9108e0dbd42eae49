"""The table that users see: each particle's descriptors, and whether it counts."""

import numpy as np
import pandas as pd
import shapely

from napari_particlesize.core.calibration import length_px
from napari_particlesize.core.result import Result
from napari_particlesize.core.settings.filters import Filters
from napari_particlesize.measure.centre_lines import along_centre_lines
from napari_particlesize.measure.descriptors import describe
from napari_particlesize.measure.shells import describe_shells

_NOT_SHOWN = [
    "outline",
    "caliper",
    "centre_line",
    "rejected",
    "role",
    "depth",
    "doubtful",
    "too_many_primaries",
]


def measure(result: Result, filters: Filters = Filters()) -> pd.DataFrame:  # noqa: B008
    """Return one row a particle, with the columns of `particles.csv`. No row is left out."""
    shells = describe_shells(result.particles, result.calibration)
    result = result.measured()
    facts = result.particles.table
    sizes = describe(result.particles, result.calibration)
    rest = facts.drop(columns=[*_NOT_SHOWN, "frame", "x_px", "y_px", *sizes], errors="ignore")
    sizes = along_centre_lines(
        pd.concat([sizes, shells.reindex(facts.index), rest], axis=1), result.calibration
    )
    leading = pd.DataFrame(
        {
            "sample": result.sample,
            "image": result.name,
            "frame": facts["frame"],
            "id": facts.index,
            "status": status(result, sizes, filters),
            "x_px": facts["x_px"],
            "y_px": facts["y_px"],
        },
        index=facts.index,
    )
    return pd.concat([leading, sizes], axis=1).reset_index(drop=True)


def status(result: Result, sizes: pd.DataFrame, filters: Filters) -> np.ndarray:
    """Return `ok`, or the first reason why each particle does not count."""
    particles = result.particles

    def size(limit: str | None) -> float:
        return np.nan if limit is None else length_px(limit, result.calibration)

    def shape(limit: float | None) -> float:
        return np.nan if limit is None else limit

    outside = np.zeros(len(particles), bool)
    if any(region.drawn for region in result.regions):
        outside = ~shapely.intersects_xy(result.region_of_interest(), particles["x_px"], particles["y_px"])
    # A comparison with NaN is false: an unset limit, or a caliper's missing shape, excludes nothing.
    reasons = {
        "rejected": particles["rejected"],
        "outside_region": outside,
        "border": particles["border"] & (not filters.include_border),
        "too_many_primaries": particles.table.reindex(columns=["too_many_primaries"]).eq(True).iloc[:, 0],
        "occluded": particles["occluded"] & (not filters.include_occluded),
        "too_small": sizes["ecd_px"] < size(filters.smallest),
        "too_large": sizes["ecd_px"] > size(filters.largest),
        "shape": (sizes["circularity"] < shape(filters.min_circularity))
        | (sizes["solidity"] < shape(filters.min_solidity))
        | (sizes["aspect_ratio"] < shape(filters.min_aspect_ratio))
        | (sizes["aspect_ratio"] > shape(filters.max_aspect_ratio)),
    }
    return np.select([np.asarray(applies, bool) for applies in reasons.values()], list(reasons), "ok")
