"""One figure for a paper: a micrograph with one scale bar, and its sample's histogram."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from napari_particlesize.core.micrograph import Micrograph
from napari_particlesize.core.result import Result
from napari_particlesize.core.settings.figure import FigureSettings
from napari_particlesize.core.settings.statistics import StatisticsSettings
from napari_particlesize.measure.conditions import classes_of
from napari_particlesize.measure.statistics.samples import Sample
from napari_particlesize.report import classes, figures, overlay
from napari_particlesize.report.colours import class_colours

_MM = 1 / 25.4
_WIDTHS_MM = {"beside": 170, "inset": 85}
_INSET = (0.52, 0.42)
"""The inset's share of the micrograph's width and height."""
_MOST_CROPPED = 0.25
"""The share of the rows at the top, and again at the bottom, that may be cut off to lose printed marks."""


class Shown(NamedTuple):
    """The frame that stands for a sample. `table` holds the measured rows of `result`."""

    result: Result
    table: pd.DataFrame
    micrograph: Micrograph | None
    frame: int = 0


def paper_figure(
    shown: Shown,
    sample: Sample,
    statistics: StatisticsSettings,
    settings: FigureSettings,
    *,
    most_px: int = 4096,
) -> Figure:
    """Return the figure. The micrograph is reduced to `most_px` along its longer side."""
    result, beside = shown.result, settings.layout == "beside"
    top, bottom, marked = _clean_rows(result) if shown.micrograph else (0, result.shape[0], False)
    scale = result.calibration.y_nm / result.calibration.x_nm if result.calibration else 1.0
    tall = (bottom - top) * scale / result.shape[1]
    width = (settings.width_mm or _WIDTHS_MM[settings.layout]) * _MM
    room = 0.48 * width if beside else width
    height = settings.height_mm * _MM if settings.height_mm else np.clip(room * tall, 0.6 * room, 1.3 * room)
    across = min(room, height / tall)
    figure = Figure((width, height), facecolor="white")

    def axes_at(*inches: float) -> Axes:
        return figure.add_axes(tuple(np.divide(inches, (width, height) * 2)))

    left, low = 0 if beside else (width - across) / 2, (height - across * tall) / 2
    picture = axes_at(left, low, across, across * tall)
    overlay.show_picture(picture, result, shown.micrograph, shown.frame, most=most_px)
    picture.set(xlim=(-0.5, result.shape[1] - 0.5), ylim=(bottom - 0.5, top - 0.5))
    picture.set_axis_off()
    if not marked:
        overlay.scale_bar(picture, result, font_size=settings.font_size)
    if settings.outlines:
        _outline(picture, shown, sample, result.shape[1] / min(most_px, 300 * across))
    if settings.title:
        backing = {"facecolor": "black", "alpha": 0.65, "linewidth": 0, "pad": 2}
        text: dict = {"color": "white", "va": "top", "size": settings.font_size + 1, "parse_math": False}
        picture.text(0.02, 0.98, settings.title, transform=picture.transAxes, bbox=backing, **text)

    theme = replace(figures.PAPER, font_size=settings.font_size - (0 if beside else 2))
    box = np.array([across, 0, width - across, height])
    if not beside:
        size = np.multiply(_INSET, (across, across * tall))
        box = np.array([left + across - size[0], low + across * tall - size[1], *size])
        backdrop = Rectangle(tuple(1 - np.array(_INSET)), *_INSET, transform=picture.transAxes, zorder=9)
        picture.add_artist(backdrop).set(facecolor="white", linewidth=0)
    side, foot, pad = np.array([5.2, 3.8, 1.0]) * theme.font_size / 72
    plot = axes_at(*np.maximum(box + np.array([side, foot, -side - pad, -foot - pad]), [0, 0, 0.1, 0.1]))
    if rods := sample.summary.rods:
        classes.rod_histogram(plot, sample.population, rods, statistics, theme=theme)
    else:
        figures.histogram(plot, sample.population, statistics, brief=not beside, theme=theme)
    if settings.outlines:
        _key(picture, sample, settings.font_size)
    plot.xaxis.label.set_text(settings.x_label or plot.get_xlabel())
    plot.yaxis.label.set_text(settings.y_label or plot.get_ylabel())
    return figure


def _clean_rows(result: Result) -> tuple[int, int, bool]:
    """Return the rows between the printed marks, and whether a mark remains: it stands for our scale bar.

    Marks are cut off and never painted over, so that every pixel of the figure is the microscope's.
    """
    rows = result.imaged_shape[0]
    above = [y1 for _, _, _, y1 in result.annotations if y1 <= _MOST_CROPPED * rows]
    below = [y0 for _, y0, _, _ in result.annotations if y0 >= (1 - _MOST_CROPPED) * rows]
    if len(above) + len(below) < len(result.annotations):
        return 0, result.shape[0], True
    return max(above, default=0), min([rows, *below]), False


def _outline(axes: Axes, shown: Shown, sample: Sample, pixel: float) -> None:
    table, particles = shown.table, shown.result.particles
    colours = pd.Series(overlay.COUNTED, table.index)
    if sample.summary.classes:
        colours = pd.Series(classes_of(table), table.index).map(class_colours(sample.population.table))
    colours = colours.where(table["status"] == "ok").set_axis(table["id"])
    here = particles.where(particles.in_labels & (particles["frame"] == shown.frame))
    overlay.draw_particles(axes, here, colours.reindex(here.ids).fillna("").to_numpy(str), 0.5, pixel)


def _key(axes: Axes, sample: Sample, font_size: float) -> None:
    colours = class_colours(sample.population.table)
    if len(present := [each for each in sample.summary.classes if each.count]) > 1:
        for each in present:
            axes.plot([], [], color=colours[each.name], label=f" {each.name}, {each.share.value:.0%}")
        key = axes.legend(loc="lower left", fontsize=font_size - 1, handlelength=1, framealpha=0.85)
        for text in key.get_texts():
            text.set_parse_math(False)
