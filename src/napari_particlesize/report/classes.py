"""The table and the plots of a sample's classes."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from napari_particlesize.core.settings.statistics import StatisticsSettings
from napari_particlesize.measure.descriptors import column_label
from napari_particlesize.measure.statistics.bins import bin_edges, shares_in
from napari_particlesize.measure.statistics.classes import SIZES, ClassStatistics, class_names
from napari_particlesize.measure.statistics.intervals import Estimate
from napari_particlesize.measure.statistics.population import Population
from napari_particlesize.measure.statistics.summary import QUANTITIES, Summary, format_estimate
from napari_particlesize.measure.wording import plus_minus
from napari_particlesize.report.colours import class_colours
from napari_particlesize.report.figures import PAPER, Theme, dots, finish, legend

SHARES = "Shares are of all well-measured particles, before the filters on size, shape and class."
_SHOWN = {"length": "Length", "width": "Width", "aspect_ratio": "Aspect ratio", "ecd": "Equivalent diameter"}


def class_rows(
    classes: Sequence[ClassStatistics], unit: str
) -> tuple[list[str], list[list[tuple[str, str]]]]:
    """Return a header, and for each class its cells as a text and its interval. ± is the SD."""
    header = ["Class", "n", "Share"]
    header += [label if size == "aspect_ratio" else f"{label} ({unit})" for size, label in _SHOWN.items()]
    rows = [
        [(each.name, ""), (f"{each.count:,}", ""), format_estimate(each.share.times(100), "%")]
        + [_mean_and_sd(each.sizes[size]) for size in _SHOWN]
        for each in classes
    ]
    return header, rows


def class_numbers(summaries: Mapping[str, Summary]) -> pd.DataFrame:
    """Return every number of every sample's classes, for a workbook."""
    rows: list[tuple[object, ...]] = []
    for sample, summary in summaries.items():
        for each in summary.classes:
            rows.append((sample, each.name, "", "Particles", *Estimate(each.count), ""))
            rows.append((sample, each.name, "", "Share", *each.share.times(100), "%"))
            rows += [
                (
                    sample,
                    each.name,
                    _SHOWN[size],
                    QUANTITIES[key][0],
                    *found,
                    summary.length_unit * (size != "aspect_ratio"),
                )
                for size in SIZES
                for key, found in each.sizes[size].items()
            ]
    return pd.DataFrame(
        rows, columns=["Sample", "Class", "Size", "Statistic", "Value", "95% from", "95% to", "Unit"]
    )


def length_against_width(axes: Axes, population: Population, *, theme: Theme = PAPER) -> None:
    """Draw the counted particles in their classes' colours."""
    names, groups = class_names(population), {"": (population.ok, theme.series[0])}
    if names is not None:
        colours = class_colours(population.table)
        groups = {name: (population.ok & (names == name), colour) for name, colour in colours.items()}
    scatter_groups(axes, [(name, population, *group) for name, group in groups.items()], theme=theme)


def scatter_groups(
    axes: Axes, groups: Sequence[tuple[str, Population, np.ndarray, str]], *, theme: Theme = PAPER
) -> None:
    """Draw length against width for some rows of some populations, each group with its name and colour."""
    for name, population, rows, colour in groups:
        if rows.any():
            width, length = (population.values(size)[population.once(rows)] for size in ("width", "length"))
            dots(axes, width, length, color=colour, label=name and f" {name}")
    axes.set_xlim(0, 1.25 * axes.get_xlim()[1])
    axes.set_ylim(bottom=0)
    unit = groups[0][1].unit
    finish(axes, column_label(f"width_{unit}"), column_label(f"length_{unit}"), theme)
    legend(axes, theme, where="best" if sum(rows.sum() for _, _, rows, _ in groups) < 2000 else "upper right")


def rod_histogram(
    axes: Axes,
    population: Population,
    rods: ClassStatistics,
    settings: StatisticsSettings,
    *,
    theme: Theme = PAPER,
) -> None:
    """Draw the histograms of a class's widths and lengths, with its n and their means ± SD."""
    rows, highest = population.ok & (class_names(population) == rods.name), 0.0
    both = {size: population.distribution(size, rows=rows) for size in ("length", "width")}
    edges = bin_edges(list(both.values()), width=settings.bin_width)
    for (size, sizes), colour in zip(both.items(), theme.series, strict=False):
        heights = rods.count * shares_in(sizes, edges)
        label = f"{_SHOWN[size]} {_mean_and_sd(rods.sizes[size])[0]} {population.unit}"
        axes.stairs(heights, edges, fill=True, color=colour, alpha=0.85, linewidth=0, label=label)
        highest = max(highest, heights.max())
    axes.set_ylim(0, 1.45 * highest or 1)
    axes.set_xlim(left=0)
    finish(axes, f"Size ({population.unit})", "Count", theme)
    legend(axes, theme, title=f"{rods.name}: n = {rods.count:,}")


def _mean_and_sd(found: Mapping[str, Estimate]) -> tuple[str, str]:
    return plus_minus(found["mean"].value, found["sd"].value), format_estimate(found["mean"])[1]
