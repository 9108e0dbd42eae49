"""The table that users see: each particle's descriptors, and whether it counts."""

import numpy as np
import pandas as pd
import shapely

from napari_particlesize.core.arrays import Mask
from napari_particlesize.core.calibration import Calibration, length_px
from napari_particlesize.core.particles import COUNT, LEAVE_OUT, Particles
from napari_particlesize.core.result import Result
from napari_particlesize.core.settings.filters import Filters
from napari_particlesize.measure.centre_lines import along_centre_lines
from napari_particlesize.measure.conditions import check_columns, is_on_class, meets, reason_of
from napari_particlesize.measure.descriptors import describe
from napari_particlesize.measure.shells import describe_shells

WELL_MEASURED = ("ok", "too_small", "too_large", "shape", "other_class")
"""The statuses of particles that would count but for their size, shape or class."""
_TOUCHING_PX = 2.0
"""Outlines that come closer touch: a watershed or a blurred seam leaves such a gap."""
_NOT_SHOWN = [
    "outline",
    "caliper",
    "centre_line",
    "rejected",
    "overrule",
    "role",
    "depth",
    "doubtful",
    "too_many_primaries",
]


def measure(result: Result, filters: Filters = Filters()) -> pd.DataFrame:  # noqa: B008
    """Measure every particle of a result. No row is left out.

    Parameters
    ----------
    result : Result
        One image's particles.
    filters : Filters, optional
        They decide each row's `status`.

    Returns
    -------
    DataFrame
        The columns of `particles.csv` but `track` and `weight`. Each name ends in its unit: nm, or px if
        there is no pixel size.

    Examples
    --------
    >>> table = api.measure(result, api.Filters(smallest="2 nm"))
    >>> table.query("status == 'ok'")["ecd_nm"].mean()
    """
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
    table = pd.concat([leading, sizes], axis=1).reset_index(drop=True)
    if facts["overrule"].any():
        table["overruled"] = np.take([None, "counted", "left out"], facts["overrule"])
    return with_class_filters(table, filters, result.calibration)


def with_class_filters(
    table: pd.DataFrame, filters: Filters, calibration: Calibration | None
) -> pd.DataFrame:
    """Apply the conditions on classes, or apply them anew once the table has gained its classes."""
    conditions = [each for each in filters.conditions if is_on_class(each)]
    if not conditions or not len(table):
        return table
    wanted = np.all([meets(table, each, calibration) for each in conditions], axis=0)
    undecided = table["status"].isin(["ok", "other_class"]) & (table.get("overruled", "") != "counted")
    return table.assign(status=table["status"].mask(undecided, np.where(wanted, "ok", "other_class")))


def status(result: Result, sizes: pd.DataFrame, filters: Filters) -> np.ndarray:
    """Return `ok`, or the first reason why each particle does not count, whatever its class."""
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
        "left_out": particles["overrule"] == LEAVE_OUT,
        "ok": particles["overrule"] == COUNT,
        "outside_region": outside,
        "border": particles["border"] & (not filters.include_border),
        "too_many_primaries": _has(particles, "too_many_primaries"),
        "occluded": particles["occluded"] & (not filters.include_occluded),
        "touching": _touching(particles) if filters.isolated_only else np.zeros(len(particles), bool),
        "filtered": np.zeros(len(particles), bool),
        "too_small": sizes["ecd_px"] < size(filters.smallest),
        "too_large": sizes["ecd_px"] > size(filters.largest),
        "shape": (sizes["circularity"] < shape(filters.min_circularity))
        | (sizes["solidity"] < shape(filters.min_solidity))
        | (sizes["aspect_ratio"] < shape(filters.min_aspect_ratio))
        | (sizes["aspect_ratio"] > shape(filters.max_aspect_ratio)),
        "dirt" if filters.doubtful == "dirt" else "doubtful": in_doubt(particles, filters),
    }
    if filters.keep and len(particles):
        columns = sizes.assign(
            id=particles.ids, **{name: particles[name] for name in ("frame", "x_px", "y_px")}
        )
        check_columns(filters, columns.columns)
        for condition in filters.conditions:
            if not is_on_class(condition):
                reason = reason_of(condition)
                reasons[reason] = np.asarray(reasons[reason]) | ~meets(columns, condition, result.calibration)
    return np.select([np.asarray(applies, bool) for applies in reasons.values()], list(reasons), "ok")


def in_doubt(particles: Particles, filters: Filters) -> Mask:
    """Return the rows that may be dirt, unless the user has said that they count."""
    found = (particles["origin"] == "found") & (particles["overrule"] != COUNT)
    return _has(particles, "doubtful") & found & (filters.doubtful != "count")


def _has(particles: Particles, flag: str) -> Mask:
    """Return a flag that only some methods set."""
    return particles.table.reindex(columns=[flag])[flag].eq(True).to_numpy(bool)


def _touching(particles: Particles) -> Mask:
    one, other = shapely.STRtree(particles.outlines).query(particles.outlines, "dwithin", _TOUCHING_PX)
    together = (one != other) & (particles["frame"][one] == particles["frame"][other])
    return np.isin(np.arange(len(particles)), one[together & ~particles["rejected"][other]])
