"""Colours for particles by any column."""

from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import to_hex

from napari_particlesize.core.method_table import methods
from napari_particlesize.measure.conditions import NO_CLASS, OTHER, class_column, classes_of
from napari_particlesize.measure.descriptors import column_label
from napari_particlesize.measure.table import WELL_MEASURED

COUNTED = "#2ee66b"
LEFT_OUT = "#ff8c1a"
CLASS_COLOURS = ("#e532c8", "#00b8d9", "#f2a900", "#2fb457", "#7a5cff", "#ff5a36", "#8c6d46", "#8a97a3")
"""From the largest class down."""
UNCLASSED = "#ff6f91"
"""Of a particle with no class; grey would vanish on a micrograph."""
_NO_VALUE = "#999999"
_SHADES = [to_hex(colour) for colour in colormaps["plasma"](np.linspace(0.15, 1, 16))]
_KINDS = [to_hex(colour) for colour in colormaps["tab10"](np.arange(10))]


class Colouring(NamedTuple):
    """A colour for each id that does not look `COUNTED`, and a legend of labels and colours."""

    colours: dict[int, str]
    legend: dict[str, str]


def class_colours(table: pd.DataFrame) -> dict[str, str]:
    """Return a colour for each class of a measured table: its method's own, or else by the class's size."""
    names, column = pd.Series(classes_of(table)), class_column(table)
    counts = names[table["status"].isin(WELL_MEASURED).to_numpy() & (names != NO_CLASS)].value_counts()
    ordered = sorted(counts.index, key=lambda name: (name == OTHER, -counts[name], name))
    colours = dict(zip(ordered, cycle(CLASS_COLOURS))) | ({OTHER: UNCLASSED} if column else {})
    for method in methods().values():
        if column in method.columns and (own := method.colours(str(column), ordered)):
            colours |= own[0]
    return colours | {NO_CLASS: UNCLASSED}


def colour_by(table: pd.DataFrame, column: str) -> Colouring:
    """Colour the rows of a measured table: numbers on a scale, and anything else by kind."""
    ids, values = table["id"].to_numpy(), table[column]
    if column == "status":
        left_out = ids[~values.isin(["ok", "rejected"]).to_numpy()]
        return Colouring(
            dict.fromkeys(left_out.tolist(), LEFT_OUT), {"counted": COUNTED, "left out": LEFT_OUT}
        )
    legend: dict[Any, str] = {}
    if column == "id":
        colours = np.take(_KINDS, ids, mode="wrap")
    elif values.dtype.kind in "iuf":
        low, high = values[table["status"] != "rejected"].quantile([0.02, 0.98])
        shade = ((values - low) / (high - low or 1) * len(_SHADES)).clip(0, len(_SHADES) - 1)
        colours = np.take([*_SHADES, _NO_VALUE], shade.fillna(-1).astype(int))
        legend = {
            f"{column_label(column)} {low:.3g}": _SHADES[0],
            f"{(low + high) / 2:.3g}": _SHADES[8],
            f"{high:.3g}": _SHADES[-1],
        }
    else:
        legend = {
            kind: _KINDS[index % len(_KINDS)] for index, kind in enumerate(sorted(values.dropna().unique()))
        }
        blank = _NO_VALUE
        for method in methods().values():
            if column in method.columns and (own := method.colours(column, values.fillna(""))):
                legend, blank = own
        colours = values.map(legend).fillna(blank).to_numpy()
    return Colouring(
        dict(zip(ids.tolist(), colours.tolist(), strict=True)), {str(k): c for k, c in legend.items()}
    )
