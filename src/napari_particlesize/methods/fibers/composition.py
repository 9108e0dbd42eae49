"""What a pulp is made of: the statistics of a measured table.

Only `ok` rows count, each as many times as its `weight` says: long fibres are cut by the border, and left
out, more often than fines.
"""

import numpy as np
import pandas as pd

from napari_particlesize.methods.fibers.classes import CLASS, PULP_CLASSES

UNLABELLED = "unlabelled"


def counted(table: pd.DataFrame) -> pd.DataFrame:
    """Return the rows that count, each with a `weight`, a class, and whether it is its fibre's `first`."""
    rows = table[table["status"] == "ok"]
    classes = rows[CLASS].fillna("") if CLASS in rows else pd.Series("", rows.index)
    first = ~rows.duplicated("track") | rows["track"].isna() if "track" in rows else True
    return rows.assign(
        **{"first": first, "weight": rows.get("weight", 1.0), CLASS: classes.mask(classes == "", UNLABELLED)}
    )


def size_column(table: pd.DataFrame, stem: str) -> str:
    """Return the column of `length` or `width` to show: in µm, in nm for what is smaller, or in pixels."""
    if f"{stem}_um" in table and not table[f"{stem}_um"].median() < 1:
        return f"{stem}_um"
    return f"{stem}_nm" if f"{stem}_nm" in table else f"{stem}_px"


def class_order(names: pd.Series | list[str]) -> list[str]:
    """Return each name once: pulp's classes in their usual order, the user's own, and `UNLABELLED` last."""
    present = set(names)
    own = sorted(present - {*PULP_CLASSES, UNLABELLED})
    return [name for name in (*PULP_CLASSES, *own, UNLABELLED) if name in present]


def composition(table: pd.DataFrame) -> pd.DataFrame:
    """Return what each class makes up of a sample.

    Parameters
    ----------
    table : DataFrame
        As from `measure`, or `particles.csv` for weighted figures. Only `ok` rows count.

    Returns
    -------
    DataFrame
        By class: its `count`, how many are `unsure`, and its share, from 0 to 1, by `number`, `length` and
        `area`.

    Examples
    --------
    >>> api.composition(api.measure(result)).loc["fines", "length"]
    """
    rows = counted(table)
    length, width = (rows[size_column(rows, stem)] for stem in ("length", "width"))
    # An analyser's table has no areas; its own model of a fibre is a band.
    area = rows["area_nm2" if "area_nm2" in rows else "area_px2"]
    area = area if area.notna().any() else length * width
    amounts = pd.DataFrame({"number": 1.0, "length": length, "area": area}).mul(rows["weight"], axis=0)
    tally = pd.DataFrame({"count": 1, "unsure": rows.reindex(columns=["unsure"]).eq(True)["unsure"]}).mul(
        rows["first"].astype(int), axis=0
    )
    shares = amounts.groupby(rows[CLASS]).sum() / amounts.sum()
    return tally.groupby(rows[CLASS]).sum().join(shares).loc[class_order(rows[CLASS])]


def fiber_statistics(table: pd.DataFrame, *, fines_um: float = 200.0) -> dict[str, float]:
    """Return mean lengths and widths, and the fines content.

    Fines are told by length here, whatever their class. A width counts even if the border cuts the fibre.

    Parameters
    ----------
    table : DataFrame
        As from `measure`, or `particles.csv` for weighted figures. Only `ok` rows count.
    fines_um : float, optional
        Objects shorter than this, in µm, are fines.

    Returns
    -------
    dict
        Each name ends in its unit, and shares run from 0 to 1. A value is NaN where there is nothing.

    Examples
    --------
    >>> api.fiber_statistics(api.measure(result))["length_weighted_mean_length_um"]
    """
    rows = counted(table)
    long, wide = size_column(table, "length"), size_column(table, "width")
    rows = rows[rows[long].notna()]
    length, weight = rows[long], rows["weight"]
    widths = table.loc[table["status"].isin(["ok", "border"]), wide].dropna()
    found = {
        "count": int(rows["first"].sum()),
        f"mean_{long}": _mean(length, weight),
        f"length_weighted_mean_{long}": _mean(length, weight * length),
    }
    if "length_um" in rows and not (fine := rows["length_um"] < fines_um).all():
        found |= {
            f"length_weighted_mean_without_fines_{long.rpartition('_')[2]}": _mean(
                length, weight * length * ~fine
            ),
            "fines_share_by_number": _mean(fine, weight),
            "fines_share_by_length": _mean(fine, weight * length),
        }
    found[f"mean_{wide}"] = _mean(widths, pd.Series(1.0, widths.index))
    if "curl" in rows:
        found["length_weighted_mean_curl"] = _mean(
            rows["curl"].fillna(0), weight * length * rows["curl"].notna()
        )
    if "kinks" in rows:
        found["mean_kinks"] = _mean(rows["kinks"], weight)
    return found


def _mean(values: pd.Series, weights: pd.Series) -> float:
    return float((values * weights).sum() / weights.sum()) if weights.sum() else np.nan
