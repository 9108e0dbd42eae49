"""Plots and words for fibres and classes, from a measured table. The dock and the report share them."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.ndimage import gaussian_filter1d

from napari_particlesize.core.calibration import length_nm
from napari_particlesize.measure.descriptors import column_label, split_unit
from napari_particlesize.measure.wording import rounded
from napari_particlesize.methods.fibers.classes import CLASS, PULP_CLASSES
from napari_particlesize.methods.fibers.composition import (
    UNLABELLED,
    class_order,
    composition,
    counted,
    fiber_statistics,
    size_column,
)
from napari_particlesize.methods.fibers.settings import FiberSettings
from napari_particlesize.report.colours import UNCLASSED
from napari_particlesize.report.figures import PAPER, Theme, finish, legend

_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#B8A800", "#8C6BD9", "#8C564B")
_MOST_POINTS = 3000
_WORDS = {
    "mean_length": "Mean length",
    "length_weighted_mean_length": "Length-weighted mean length",
    "length_weighted_mean_without_fines": "The same without fines",
    "mean_width": "Mean width",
    "fines_share_by_number": "Fines by number",
    "fines_share_by_length": "Fines by length",
    "length_weighted_mean_curl": "Length-weighted mean curl",
    "mean_kinks": "Kinks per object",
}


def class_colours(names: Iterable[str]) -> dict[str, str]:
    """Return a colour for each name. Pulp's classes always have the same ones."""
    ordered = class_order([name or UNLABELLED for name in names])
    fixed = {name: colour for name, colour in zip(PULP_CLASSES, _COLOURS, strict=False) if name in ordered}
    spare = [colour for colour in _COLOURS if colour not in fixed.values()]
    own = [name for name in ordered if name not in fixed]
    colours = fixed | {name: spare[index % len(spare)] for index, name in enumerate(own)}
    return {name: UNCLASSED if name == UNLABELLED else colours[name] for name in ordered}


def has_fibers(table: pd.DataFrame) -> bool:
    return "curl" in table or "length_um" in table


def summary_lines(table: pd.DataFrame, settings: FiberSettings) -> list[tuple[str, str]]:
    """Return the fibre statistics as labels and values."""
    if not has_fibers(table):
        return []
    lines = []
    for key, value in fiber_statistics(table, fines_um=length_nm(settings.fines_length) / 1000).items():
        stem, unit = split_unit(key)
        if stem in _WORDS and np.isfinite(value):
            digits = rounded(value, 4 if unit else 2)
            lines.append((_WORDS[stem], f"{value:.1%}" if "share" in stem else f"{digits} {unit}".strip()))
    return lines


def composition_rows(table: pd.DataFrame) -> tuple[list[str], list[list[str]]]:
    """Return the composition as a header and rows of text."""
    rows = [
        [str(name), f"{count:,}", f"{unsure:,}", *(f"{share:.1%}" for share in shares)]
        for name, count, unsure, *shares in composition(table).itertuples()
    ]
    return ["Class", "Count", "Unsure", "By number", "By length", "By area"], rows


def standard_plots(table: pd.DataFrame) -> dict[str, Callable[..., None]]:
    """Return the report's plots by title. Each takes the axes, and a `theme` by name."""
    length, width = size_column(table, "length"), size_column(table, "width")
    third = next((name for name in ("light_attenuation", "mean_intensity") if name in table), "")
    plots: dict[str, Callable[..., None]] = {"Composition": partial(composition_bars, table=table)}
    for column in (length, width, "curl", third):
        if column in table and table[column].notna().any():
            plots[column_label(column)] = partial(densities, table=table, column=column)
    for column in (width, third):
        if column in table and table[column].notna().any():
            title = f"{column_label(column).split(' (')[0]} against length"
            plots[title] = partial(scatter, table=table, x=length, y=column)
    return plots


def composition_bars(axes: Axes, *, table: pd.DataFrame, theme: Theme = PAPER) -> None:
    shares = composition(table)[["number", "length", "area"]] * 100
    starts = shares.cumsum() - shares
    for name, colour in class_colours(shares.index).items():
        axes.bar(range(3), shares.loc[name], bottom=starts.loc[name], color=colour, label=f" {name}")
    finish(axes, "", "Share (%)", theme)
    axes.set_xticks(range(3), list(shares))
    axes.set(xlim=(-0.5, 4.1), ylim=(0, 100))
    legend(axes, theme)


def densities(axes: Axes, *, table: pd.DataFrame, column: str, theme: Theme = PAPER) -> None:
    """Draw a Gaussian kernel density for each class, by Silverman's rule, each with an area of 1."""
    rows = counted(table).dropna(subset=column)
    log = _suits_log(rows[column])
    values = np.log10(rows[column]) if log else rows[column]
    if len(rows):
        low, high = values.min(), values.quantile(1 if log else 0.99)
        margin = 0.08 * (high - low) or 0.5
        # A quantity that starts at zero is reflected there.
        edges = np.linspace(low - margin if log or low < 0 else max(low - margin, 0), high + margin, 257)
        step, middles = edges[1] - edges[0], (edges[1:] + edges[:-1]) / 2
        for name, colour in class_colours(rows[CLASS]).items():
            own, weights = values[rows[CLASS] == name], rows["weight"][rows[CLASS] == name]
            spread = min(own.std(ddof=0), (own.quantile(0.75) - own.quantile(0.25)) / 1.34)
            shares = np.histogram(own, edges, weights=weights)[0] / weights.sum() / step
            curve = gaussian_filter1d(shares, np.clip(0.9 * spread * len(own) ** -0.2 / step, 3, 60))
            axes.plot(10**middles if log else middles, curve, color=colour, linewidth=1.2, label=f" {name}")
    finish(axes, column_label(column), "Density in each class", theme, log=log)
    axes.set_ylim(0, axes.get_ylim()[1] * 1.25)
    legend(axes, theme)


def scatter(axes: Axes, *, table: pd.DataFrame, x: str, y: str, theme: Theme = PAPER) -> None:
    """Draw the commonest class first, so that rare ones show. Unsure objects are hollow."""
    rows = counted(table)
    colours = class_colours(rows[CLASS])
    for name in rows[CLASS].value_counts().index:
        own = rows[rows[CLASS] == name]
        own = own[:: len(own) // _MOST_POINTS + 1]
        unsure = own.reindex(columns=["unsure"]).eq(True)["unsure"]
        style: dict[str, Any] = {"linestyle": "", "marker": "o", "markersize": 2.5, "color": colours[name]}
        axes.plot(own[x][~unsure], own[y][~unsure], **style, markeredgewidth=0, label=f" {name}")
        axes.plot(own[x][unsure], own[y][unsure], **style, markerfacecolor="none", markeredgewidth=0.5)
    finish(axes, column_label(x), column_label(y), theme, log=_suits_log(rows[x].dropna()))
    legend(axes, theme, where="upper left")


def _suits_log(values: pd.Series) -> bool:
    return bool(len(values) and 0 < 20 * values.min() < values.max() and "curl" not in str(values.name))
