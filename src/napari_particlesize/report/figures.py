"""The plots that docks, the report and exports share. Each draws on the axes it is given, with no pyplot."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from napari_particlesize.core.arrays import Floats
from napari_particlesize.core.settings.statistics import StatisticsSettings
from napari_particlesize.measure.descriptors import column_label, split_unit
from napari_particlesize.measure.statistics.bins import bin_edges, shares_in
from napari_particlesize.measure.statistics.fits import choose, fit_all
from napari_particlesize.measure.statistics.moments import Distribution
from napari_particlesize.measure.statistics.population import Population
from napari_particlesize.measure.statistics.summary import interval_against_count
from napari_particlesize.measure.wording import as_length, plus_minus, rounded

Limits = tuple[float | None, float | None]
COLUMN_INCHES = (85 / 25.4, 64 / 25.4)
"""A journal's single column."""
_MOST_POINTS = 20_000


@dataclass(frozen=True)
class Theme:
    """Colours and type size. The series are Okabe and Ito's, which colour-blind readers can tell apart."""

    background: str = "white"
    foreground: str = "#222222"
    series: tuple[str, ...] = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#999999")
    font_size: float = 8


PAPER = Theme()


def new_axes(inches: tuple[float, float] = COLUMN_INCHES, *, dpi: float = 100, theme: Theme = PAPER) -> Axes:
    """Return the axes of a new figure, which is `axes.figure`. Its margins suit these plots' labels."""
    figure = Figure(inches, dpi, facecolor=theme.background)
    left, bottom, pad = np.array([5.6, 3.8, 1.4]) * theme.font_size / 72
    width, height = (max(side, 1.0) for side in inches)
    return figure.add_axes(
        (left / width, bottom / height, 1 - (left + pad) / width, 1 - (bottom + pad) / height)
    )


def histogram(
    axes: Axes,
    population: Population,
    settings: StatisticsSettings,
    *,
    limits: Limits = (None, None),
    percent: bool = False,
    brief: bool = False,
    theme: Theme = PAPER,
) -> Floats:
    """Draw the size's histogram with n, mean ± SD, fit and detection limit, and return the bins' edges.

    Bars add up to the count, or to 100 with `percent` or a weighting by area or volume. `brief` leaves
    the fit and the limit unnamed.
    """
    sizes, column = population.sizes(settings), population.column(settings.size)
    log = settings.log_axis and sizes.positive
    edges = bin_edges([sizes], width=settings.bin_width, limits=limits, log=log)
    percent = percent or settings.weighting != "number"
    total = 100 if percent else len(sizes)
    heights = total * shares_in(sizes, edges)
    axes.stairs(heights, edges, fill=True, color=theme.series[0], linewidth=0)
    if len(edges) < 100:
        axes.vlines(
            edges[1:-1], 0, np.minimum(heights[1:], heights[:-1]), color=theme.background, linewidth=0.4
        )
    highest = heights.max()
    if fit := None if settings.fit == "none" else choose(fit_all(sizes), settings.fit):
        # The curve is the fit's share of a bin that slides along the axis, so it has the bars' scale.
        forward, back = (np.log, np.exp) if log else (np.asarray, np.asarray)
        at, half = np.linspace(forward(edges[0]), forward(edges[-1]), 400), np.ptp(forward(edges[:2])) / 2
        curve = total * (fit.cumulative(back(at + half)) - fit.cumulative(back(at - half)))
        axes.plot(back(at), curve, color=theme.series[1], linewidth=1.2, label=fit.label)
        highest = max(highest, curve.max())
    axes.set_ylim(0, 1.45 * highest or 1)
    if not percent:
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    _mark_detection_limit(axes, population, column, edges, limits, theme, log=log)
    finish(axes, column_label(column), _share_label(settings) if percent else "Count", theme, log=log)
    found = sizes.statistics()
    spread = plus_minus(found["mean"], found["sd"])
    numbers = f"n = {population.count(settings.size):,}\n{spread} {split_unit(column)[1]}"
    for line in axes.lines if brief else []:
        line.set_label("")
    legend(axes, theme, title=numbers.strip() if len(sizes) else "")
    if not len(sizes):
        _say_empty(axes, theme)
    return edges


def cumulative(
    axes: Axes,
    population: Population,
    settings: StatisticsSettings,
    *,
    limits: Limits = (None, None),
    theme: Theme = PAPER,
) -> None:
    """Draw the share below each size, with D10, D50 and D90."""
    sizes = population.sizes(settings)
    compare_cumulative(axes, {"": sizes}, population.column(settings.size), settings, theme=theme)
    axes.set_xlim(*limits)
    if len(sizes):
        for share, size in zip((10, 50, 90), sizes.quantiles([0.1, 0.5, 0.9]), strict=True):
            axes.plot(size, share, "o", color=theme.series[1], markersize=3)
            text: dict[str, Any] = {
                "color": theme.foreground,
                "fontsize": theme.font_size - 1,
                "textcoords": "offset points",
            }
            # A label that ran off the figure would lose its last digits.
            across = (axes.transScale + axes.transLimits).transform((size, share))[0]
            offset, side = ((-5, 1), "right") if across > 0.6 else ((5, -7), "left")
            axes.annotate(f"D{share} = {rounded(size)}", (size, share), offset, ha=side, **text)
    if axes.get_xscale() == "log":
        plain_log_ticks(axes.xaxis)


def scatter(axes: Axes, population: Population, x: str, y: str, *, theme: Theme = PAPER) -> None:
    """Draw one column against another for the counted particles; a seeded 20,000 of them at most."""
    rows = np.flatnonzero(population.ok)
    if len(rows) > _MOST_POINTS:
        rows = np.random.default_rng(0).choice(rows, _MOST_POINTS, replace=False)
    dots(axes, population.values(x)[rows], population.values(y)[rows], color=theme.series[0])
    finish(axes, column_label(population.column(x)), column_label(population.column(y)), theme)
    if not len(rows):
        _say_empty(axes, theme)


def convergence(
    axes: Axes, population: Population, settings: StatisticsSettings, *, theme: Theme = PAPER
) -> None:
    """Draw how the mean's interval narrows as more particles are counted."""
    counts, means = interval_against_count(population.sizes(settings))
    if counts:
        value, low, high = np.transpose(means)
        axes.fill_between(
            counts, low, high, color=theme.series[0], alpha=0.3, linewidth=0, label="95% interval"
        )
        axes.plot(counts, value, "o-", color=theme.series[0], linewidth=1.2, markersize=2.5)
        axes.margins(y=0.2)
    else:
        _say_empty(axes, theme)
    unit = split_unit(population.column(settings.size))[1]
    finish(axes, "Particles counted", f"Mean ({unit})" if unit else "Mean", theme, log=len(counts) > 1)
    legend(axes, theme)


def compare_histograms(
    axes: Axes,
    samples: Mapping[str, Distribution],
    column: str,
    settings: StatisticsSettings,
    *,
    theme: Theme = PAPER,
) -> None:
    """Draw several samples' histograms on shared bins, each adding up to 100%."""
    log = _can_be_log(list(samples.values()), settings)
    edges = bin_edges(list(samples.values()), width=settings.bin_width, log=log)
    for index, (name, sizes) in enumerate(samples.items()):
        heights, line = 100 * shares_in(sizes, edges), _line(index, theme)
        axes.stairs(heights, edges, fill=True, color=line["color"], alpha=0.15, linewidth=0)
        axes.stairs(heights, edges, label=f" {name}", **line)
    axes.set_ylim(0, 1.2 * axes.get_ylim()[1])
    finish(axes, column_label(column), _share_label(settings), theme, log=log)
    legend(axes, theme)


def compare_cumulative(
    axes: Axes,
    samples: Mapping[str, Distribution],
    column: str,
    settings: StatisticsSettings,
    *,
    theme: Theme = PAPER,
) -> None:
    """Draw several samples' cumulative curves."""
    for index, (name, sizes) in enumerate(samples.items()):
        if len(sizes):
            below = 100 * np.cumsum(sizes.weights) / sizes.weights.sum()
            rows = np.unique(np.searchsorted(below, np.linspace(0, below[-1], 1000)))
            x, y = np.r_[sizes.sizes[0], sizes.sizes[rows]], np.r_[0, below[rows]]
            axes.step(x, y, where="post", label=f" {name}" if name else "", **_line(index, theme))
    if not any(map(len, samples.values())):
        _say_empty(axes, theme)
    axes.set_ylim(0, 103)
    log = _can_be_log(list(samples.values()), settings)
    finish(axes, column_label(column), f"Cumulative {_share_label(settings).lower()}", theme, log=log)
    legend(axes, theme, where="lower right")


def bland_altman(axes: Axes, found: Floats, manual: Floats, unit: str, *, theme: Theme = PAPER) -> None:
    """Draw the differences between matching quantiles, with their mean and limits of agreement."""
    differences = np.ravel(found - manual)
    axes.plot(
        np.ravel(found + manual) / 2, differences, "o", color=theme.series[0], markersize=2.5, alpha=0.7
    )
    bias, reach = differences.mean(), 1.96 * differences.std(ddof=1)
    axes.axhline(bias, color=theme.series[1], linewidth=1, label="Bias")
    for side, label in ((-1, "Limits of agreement"), (1, "")):
        axes.axhline(bias + side * reach, color=theme.series[1], linewidth=0.8, linestyle="--", label=label)
    axes.margins(y=0.35)
    finish(axes, f"Mean of the two quantiles ({unit})", f"Automatic − manual ({unit})", theme)
    legend(axes, theme)


def _can_be_log(samples: Sequence[Distribution], settings: StatisticsSettings) -> bool:
    filled = [sizes.positive for sizes in samples if len(sizes)]
    return settings.log_axis and bool(filled) and all(filled)


def _line(index: int, theme: Theme) -> dict:
    turn, colour = divmod(index, len(theme.series))
    return {"color": theme.series[colour], "linestyle": ("-", "--", ":")[turn % 3], "linewidth": 1.2}


def _share_label(settings: StatisticsSettings) -> str:
    return f"{settings.weighting.capitalize()} (%)"


def _mark_detection_limit(
    axes: Axes, population: Population, column: str, edges: Floats, limits: Limits, theme: Theme, *, log: bool
) -> None:
    """Mark the limit, or state it where it lies too far off the bars to share their axis."""
    limit, left, right = population.finest_limit, edges[0], edges[-1]
    if limit and column == f"ecd_{population.unit}" and population.ok.any():
        near = limit > (left / 3 if log else left - 0.6 * (right - left))
        if near and limits[0] is None:
            left = min(left, 0.8 * limit)
        label = f"Detection limit, {as_length(limit, population.unit)}"
        style = ":" if left < limit < right else "none"
        axes.axvline(limit, color=theme.foreground, linewidth=0.8, linestyle=style, label=label)
    axes.set_xlim(left, right)


def dots(axes: Axes, x: Any, y: Any, **style: Any) -> None:
    """Draw a scatter; a large one has smaller dots, and goes into a vector file as a picture."""
    size, alpha = (1.5, 0.3) if (many := len(x) > 1000) else (3, 0.6)
    axes.plot(x, y, "o", markersize=size, alpha=alpha, markeredgewidth=0, rasterized=many, **style)


def write(axes: Axes, x: float, y: float, text: str, theme: Theme, *, smaller: int = 0, **style: Any) -> None:
    """Write text in the theme's colour, centred on a point unless `style` says otherwise."""
    plain: dict[str, Any] = {
        "color": theme.foreground,
        "fontsize": theme.font_size - smaller,
        "ha": "center",
        "va": "center",
    }
    axes.text(x, y, text, **plain | style)


def finish(axes: Axes, x_label: str, y_label: str, theme: Theme, *, log: bool = False) -> None:
    text: dict[str, Any] = {"color": theme.foreground, "fontsize": theme.font_size, "parse_math": False}
    axes.set_xlabel(x_label, **text)
    axes.set_ylabel(y_label, **text)
    axes.set_facecolor(theme.background)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[:].set(color=theme.foreground, linewidth=0.6)
    axes.tick_params(which="both", colors=theme.foreground, labelsize=theme.font_size - 1, width=0.6)
    axes.ticklabel_format(useOffset=False)
    if log:
        axes.set_xscale("log")
        plain_log_ticks(axes.xaxis)


def plain_log_ticks(axis: Axis) -> None:
    """Label with plain numbers: people read them faster, and mathtext is slow and not thread-safe."""
    low, high = axis.get_view_interval()
    steps = (1,) if high > 300 * low else (1, 2, 5) if high > 6 * low else (1, 1.5, 2, 3, 4, 5, 7)
    axis.set_major_locator(LogLocator(subs=tuple(steps)) if high > 2 * low else MaxNLocator(5))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.7g}"))
    axis.set_minor_formatter(NullFormatter())


def legend(axes: Axes, theme: Theme, *, where: Any = "upper right", title: str = "") -> None:
    # Sample names are drawn after a space, as matplotlib hides labels that start with an underscore.
    handles, labels = axes.get_legend_handles_labels()
    if handles or title:
        style: dict[str, Any] = {
            "frameon": False,
            "borderaxespad": 0.1,
            "alignment": "right",
            "handlelength": 1.2,
        }
        drawn = axes.legend(handles, labels, loc=where, title=title, fontsize=theme.font_size - 1, **style)
        drawn.get_title().set(fontsize=theme.font_size, multialignment="right")
        for text in (drawn.get_title(), *drawn.get_texts()):
            text.set(color=theme.foreground, parse_math=False)


def _say_empty(axes: Axes, theme: Theme) -> None:
    write(axes, 0.5, 0.5, "No particles", theme, transform=axes.transAxes)
