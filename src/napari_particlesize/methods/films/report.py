"""The plots of a film against time, and its section of the report."""

from collections.abc import Callable, Sequence
from functools import partial

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from napari_particlesize.core.settings.statistics import StatisticsSettings
from napari_particlesize.measure.descriptors import column_label
from napari_particlesize.measure.statistics.samples import Sample
from napari_particlesize.measure.wording import counted
from napari_particlesize.methods.films.frames import by_frame
from napari_particlesize.report.figures import PAPER, Theme, finish, legend
from napari_particlesize.report.sections import Section

_MOST_PLOTTED = 6
_METHOD = (
    "In the sample's statistics, each particle of a film counts once, with its mean size over the frames. "
    "These plots, and frames.csv, take each frame by itself."
)


def section(samples: Sequence[Sample], settings: StatisticsSettings) -> Section | None:
    tables = {sample.name: by_frame(sample.population, settings) for sample in samples}
    if not (tables := {name: table for name, table in tables.items() if len(table)}):
        return None
    films = {name: rows for table in tables.values() for name, rows in table.groupby("image")}
    plots: dict[str, Callable[..., None]] = {
        f"{name}: {title.lower()}": partial(draw, frames=films[name])
        for name in list(films)[:_MOST_PLOTTED]
        for title, draw in PLOTS.items()
    }
    spoilt = {name: rows["frame"][rows["spoilt"]].tolist() for name, rows in films.items()}
    remarks = [
        f"In {name}, {counted(len(frames), 'frame')} ({', '.join(map(str, frames[:12]))}) matched neither "
        "neighbour, as when the stage jumps. Such a frame adds no particle and is not plotted."
        for name, frames in spoilt.items()
        if frames
    ]
    whole = pd.concat(tables, names=["sample"]).reset_index("sample").reset_index(drop=True)
    record = {name: {"frames": len(rows), "spoilt": spoilt[name]} for name, rows in films.items()}
    return Section(
        "films", "Films", [_METHOD, *remarks], plots=plots, record=record, files={"frames.csv": whole}
    )


def size_in_time(axes: Axes, frames: pd.DataFrame, *, theme: Theme = PAPER) -> None:
    """Draw one film's median size, in the band from D10 to D90."""
    frames, time, label = _timed(axes, frames)
    column = next(name for name in frames if name.startswith("d50_")).removeprefix("d50_")
    low, high, colour = frames[f"d10_{column}"], frames[f"d90_{column}"], theme.series[0]
    axes.plot(time, frames[f"d50_{column}"], color=colour, label="Median")
    axes.fill_between(time, low, high, color=colour, alpha=0.25, linewidth=0, label="D10 to D90")
    axes.margins(y=0.35)
    finish(axes, label, column_label(column), theme)
    legend(axes, theme, where="upper left")


def count_in_time(axes: Axes, frames: pd.DataFrame, *, theme: Theme = PAPER) -> None:
    frames, time, label = _timed(axes, frames)
    axes.plot(time, frames["count"], color=theme.series[0])
    axes.set_ylim(0, 1.1 * frames["count"].max() or 1)
    finish(axes, label, "Particles counted", theme)


def _timed(axes: Axes, frames: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series, str]:
    frames = frames[~frames["spoilt"]]
    if frames["time_s"].notna().all():
        return frames, frames["time_s"], "Time (s)"
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return frames, frames["frame"], "Frame"


PLOTS = {"Size in time": size_in_time, "Count in time": count_in_time}
