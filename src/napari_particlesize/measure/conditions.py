"""Which rows of a measured table meet the user's conditions, and which class each row is in."""

import operator
import re
from collections.abc import Collection
from difflib import get_close_matches

import numpy as np
import pandas as pd

from napari_particlesize.core.arrays import Floats, Mask
from napari_particlesize.core.calibration import Calibration
from napari_particlesize.core.conditions import CLASS, Condition
from napari_particlesize.core.errors import ParticleSizeError, UnknownColumn
from napari_particlesize.core.method import Classifier
from napari_particlesize.core.method_table import methods
from napari_particlesize.core.particles import DEFAULTS
from napari_particlesize.core.settings.filters import Filters
from napari_particlesize.measure.descriptors import DESCRIPTIONS, split_unit

ROD_FROM = 1.45
"""The aspect ratio from which a particle is called a rod."""
OTHER, NO_CLASS = "other", "no class"
_COMPARE = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
_SIZES = (
    "ecd",
    "area",
    "length",
    "width",
    "perimeter",
    "feret_min",
    "feret_max",
    "ellipse_major",
    "ellipse_minor",
)
_SHAPES = ("aspect_ratio", "circularity", "solidity", "convexity")
_SUFFIXES = ("", "_nm", "_nm2", "_px", "_px2", "_um", "_deg")


def class_column(table: pd.DataFrame) -> str | None:
    """Return the column that names the classes; of several, the last method's."""
    return next((m.class_column for m in reversed(methods().values()) if m.class_column in table), None)


def classes_of(table: pd.DataFrame) -> np.ndarray:
    """Return each row's class. If no method has given any, the aspect ratio tells rods from the others."""
    if column := class_column(table):
        return table[column].astype(object).fillna("").replace("", NO_CLASS).to_numpy(object)
    return np.where(table["aspect_ratio"].to_numpy(float) >= ROD_FROM, "rod", OTHER).astype(object)


def is_on_class(condition: Condition) -> bool:
    """Tell whether a condition is on a class, or on a column that comes only with the classes."""
    return condition.column == CLASS or any(
        condition.column == method.class_column
        or (isinstance(method, Classifier) and _among(condition, method.columns))
        for method in methods().values()
    )


def reason_of(condition: Condition) -> str:
    """Return the status of the rows that fail a condition."""
    stem = split_unit(condition.column)[0]
    if stem in _SIZES:
        return "too_large" if condition.sign[0] == "<" else "too_small"
    return "shape" if stem in _SHAPES else "filtered"


def check_columns(filters: Filters, present: Collection[str] = ()) -> None:
    """Refuse a condition on a column that is not `present`, and that no method makes either."""
    added = [column for method in methods().values() for column in method.columns]
    shown = set(DEFAULTS) - {"role", "caliper", "rejected", "overrule"}
    known = [CLASS, "id", "x_px", "y_px", *DESCRIPTIONS, *sorted(shown), *added, *present]
    for condition in filters.conditions:
        if not _among(condition, known):
            near = get_close_matches(condition.column, [split_unit(name)[0] for name in known], 1)
            advice = f"is it {near[0]}?" if near else "use a name from particles.csv."
            raise UnknownColumn(f"There is no column '{condition.column}' to filter by: {advice}")


def meets(table: pd.DataFrame, condition: Condition, calibration: Calibration | None) -> Mask:
    """Return which rows meet a condition. A row with no value does not."""
    column = next((c for suffix in _SUFFIXES if _has(table, c := condition.column + suffix)), None)
    if condition.names:
        if condition.column == CLASS:
            values = pd.Series(classes_of(table))
        else:
            values = table[column] if column else pd.Series([""] * len(table))
        named = {each: is_named(str(each), condition.names) for each in values.fillna("").unique()}
        return values.fillna("").map(named).to_numpy(bool) == (condition.sign == "==")
    numbers = _numbers(table, condition, column, calibration)
    return _COMPARE[condition.sign](numbers, condition.value) & ~np.isnan(numbers)


def is_named(name: str, names: Collection[str]) -> bool:
    """`rod` also stands for `rod 1` and `rod 2`."""
    return name.casefold() in names or re.sub(r" \d+$", "", name.casefold()) in names


def _has(table: pd.DataFrame, column: str) -> bool:
    return column in table and bool(table[column].notna().any())


def _among(condition: Condition, columns: Collection[str]) -> bool:
    def stem(name: str) -> str:
        return re.sub(r"_\d+$", "", split_unit(name)[0])

    return stem(condition.column) in map(stem, columns)


def _numbers(
    table: pd.DataFrame, condition: Condition, column: str | None, calibration: Calibration | None
) -> Floats:
    """Return the column in the unit of the condition: the one typed, or in its name, or else the table's."""
    stem, named = split_unit(condition.column)
    column = column or next((c for suffix in _SUFFIXES if _has(table, c := stem + suffix)), None)
    if column is None:
        return np.full(len(table), np.nan)
    if table[column].dtype.kind not in "iufb":
        raise UnknownColumn(f"{column} holds no numbers: filter it like {column} = {table[column].iloc[0]}.")
    values, own = table[column].to_numpy(float, na_value=np.nan), split_unit(column)[1]
    wanted = condition.unit.replace("2", "²") or named or own
    if wanted == own:
        return values
    nanometres = {"nm": 1.0, "µm": 1000.0, "px": calibration.nm if calibration else np.nan}
    power = 1 + own.endswith("²")
    if (
        own.rstrip("²") not in nanometres
        or wanted.rstrip("²") not in nanometres
        or ("²" in wanted) != ("²" in own)
    ):
        raise UnknownColumn(
            f"{stem} is not measured in {wanted}: " + (f"use {own}." if own else "give no unit.")
        )
    factor = (nanometres[own.rstrip("²")] / nanometres[wanted.rstrip("²")]) ** power
    if np.isnan(factor):
        raise ParticleSizeError(
            f"The image has no pixel size for the filter on {stem}: set one, or give it in px."
        )
    return values * factor
