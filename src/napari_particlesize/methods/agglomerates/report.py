"""What the dock and the report say and draw about agglomerates, and about training their networks."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from napari_particlesize.measure.statistics.samples import Sample
from napari_particlesize.measure.wording import as_length
from napari_particlesize.methods.agglomerates.settings import AgglomerateSettings
from napari_particlesize.methods.agglomerates.structure import (
    FEWEST_AGGLOMERATES,
    FEWEST_PRIMARIES,
    Geometric,
    Structure,
    structure_of,
)
from napari_particlesize.report.figures import PAPER, Theme, finish, legend, plain_log_ticks, write
from napari_particlesize.report.sections import Section

if TYPE_CHECKING:
    from napari_particlesize.methods.agglomerates.ann_training import Training
    from napari_particlesize.methods.agglomerates.conditions import Conditions

_NOTICEABLE = 0.02
_MOST_PLOTTED = 12


def section(every: Sequence[Sample], settings: AgglomerateSettings) -> Section:
    """Return the report's section on the samples that have agglomerates, with `agglomerates.csv`."""
    samples = {each.name: found for each in every if (found := structure_of(each.population, settings))}
    method = (
        f"The fractal dimension is the slope of log N against log(Rg / r) for whole agglomerates with N ≥ "
        f"{FEWEST_PRIMARIES}. N = {settings.area_prefactor:g}·(A / πr²)^{settings.area_exponent:g}, where A "
        "is the projected area, Rg its radius of gyration, and r the primaries' geometric mean radius."
    )
    remarks = [f"{name}: {note}" for name, structure in samples.items() for note in notes(structure)]
    tables = [structure.table for structure in samples.values()]
    nothing = pd.DataFrame(columns=["sample", "image", "frame", "id", "status", "x_px", "y_px", "primaries"])
    return Section(
        "agglomerates",
        "Agglomerates",
        paragraphs=[method, *remarks] if samples else ["No agglomerate was found."],
        tables={
            name: pd.DataFrame(facts(structure).items(), columns=["Statistic", "Value"])
            for name, structure in samples.items()
        },
        plots={
            f"{name}: {title}": partial(plot, structure=structure)
            for name, structure in list(samples.items())[:_MOST_PLOTTED]
            for title, plot in structure_plots(structure).items()
        },
        record={name: _record(structure) for name, structure in samples.items()},
        files={"agglomerates.csv": pd.concat(tables or [nothing], ignore_index=True)},
    )


def facts(structure: Structure) -> dict[str, str]:
    """Return labelled values for display."""
    unit, status = structure.unit, structure.table["status"]

    def stated(sizes: Geometric) -> str:
        spread = f", geometric SD {sizes.sd:.3f}" if sizes.count > 1 else ""
        return (
            f"{sizes.count:,}, geometric mean {as_length(sizes.mean, unit, 4)}{spread}"
            if sizes.count
            else "none"
        )

    distinct = (~status.isin(["rejected", "repeated"])).sum()
    rows = {
        "Agglomerates": f"{distinct:,} ({(status == 'border').sum():,} at the border)",
        "Primaries measured": stated(structure.measured),
    }
    if structure.with_buried.count > structure.measured.count:
        rows["With the occluded ones"] = stated(structure.with_buried)
    if fractal := structure.fractal:
        low, high = fractal.interval
        rows["Fractal dimension"] = f"{fractal.dimension:.2f} (95% interval {low:.2f} to {high:.2f})"
        rows["Fit"] = (
            f"{len(fractal.sizes):,} agglomerates, "
            f"prefactor {fractal.prefactor:.2f}, R² {fractal.r_squared:.3f}"
        )
    else:
        rows["Fractal dimension"] = (
            f"needs {FEWEST_AGGLOMERATES} whole agglomerates of different sizes, "
            f"each of {FEWEST_PRIMARIES} or more primaries"
        )
    return rows


def notes(structure: Structure) -> list[str]:
    """Say what was left out, where that can move the primaries' sizes."""
    found, status = [], structure.table["status"]
    if abs(shift := structure.with_buried.mean / structure.measured.mean - 1) > _NOTICEABLE:
        found.append(f"Counting the occluded primaries would move the geometric mean by {shift:+.1%}.")
    if too_many := int((status == "too_many_primaries").sum()):
        found.append(
            f"Agglomerates of more than five primaries ({too_many:,} of {len(status):,}) were not sized: "
            "the agglomerate method sizes them."
        )
    return found


def _record(structure: Structure) -> dict[str, Any]:
    """Return the numbers for `summary.json`."""
    fractal = structure.fractal

    def sizes(of: Geometric) -> dict[str, float]:
        return {"count": of.count, "geometric_mean": of.mean, "geometric_sd": of.sd}

    return {
        "unit": structure.unit,
        "count": {name: int(count) for name, count in structure.table["status"].value_counts().items()},
        "primaries": sizes(structure.measured),
        "primaries_with_occluded": sizes(structure.with_buried),
        "fractal": fractal
        and {
            "dimension": fractal.dimension,
            "interval": fractal.interval,
            "prefactor": fractal.prefactor,
            "r_squared": fractal.r_squared,
            "agglomerates": len(fractal.sizes),
        },
    }


def count_plot(axes: Axes, structure: Structure, *, theme: Theme = PAPER) -> None:
    table = structure.table
    counts = table.loc[table["status"] == "ok", "primaries"].to_numpy(int)
    width = 1 + counts.max(initial=0) // 40
    edges = np.arange(0.5, counts.max(initial=5) + width, width)
    axes.hist(counts, edges.tolist(), color=theme.series[0], rwidth=0.9)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(6, integer=True))
    finish(axes, "Primaries in an agglomerate", "Agglomerates", theme)


def fractal_plot(axes: Axes, structure: Structure, *, theme: Theme = PAPER) -> None:
    fractal = structure.fractal
    assert fractal is not None
    ends = np.array([fractal.sizes.min(), fractal.sizes.max()])
    axes.plot(fractal.sizes, fractal.counts, "o", color=theme.series[0], markersize=3)
    line = fractal.prefactor * ends**fractal.dimension
    axes.plot(ends, line, color=theme.series[1], linewidth=1.2, label=f"Slope {fractal.dimension:.2f}")
    finish(axes, "Radius of gyration / primary radius", "Primaries, from area", theme, log=True)
    axes.set_yscale("log")
    plain_log_ticks(axes.yaxis)
    legend(axes, theme, where="upper left")


def structure_plots(structure: Structure) -> dict[str, Any]:
    """Return the plots that a structure has, by title."""
    fitted = {"Fractal fit": fractal_plot} if structure.fractal else {}
    return {**fitted, "Primary counts": count_plot}


def beside_synthetic(axes: Axes, conditions: Conditions, *, theme: Theme = PAPER) -> None:
    """Show a real agglomerate and a synthetic one, on one scale of lengths and of grey."""
    real, synthetic = conditions.example, conditions.imitation()
    low, high = np.quantile(real, [0.001, 0.999])
    height, left = max(len(real), len(synthetic)), 0.0
    for title, picture in {"Yours": real, "Synthetic": synthetic}.items():
        rows, columns = picture.shape
        axes.imshow(picture, "gray", vmin=low, vmax=high, extent=(left, left + columns, rows, 0))
        write(axes, left + columns / 2, 0, title, theme, va="bottom")
        left += columns + 0.04 * height
    axes.set(xlim=(0, left), ylim=(height, 0), position=(0.02, 0.02, 0.96, 0.86))
    axes.set_axis_off()


def learning_curve(axes: Axes, training: Training, *, theme: Theme = PAPER) -> None:
    for costs, label, colour in zip(training.costs.T, ("Training", "Validation"), theme.series, strict=False):
        axes.plot(np.arange(len(costs)) + 1, costs, color=colour, linewidth=1.2, label=label)
    axes.set_ylim(0, 1.3 * training.costs[0].max())
    finish(axes, "Epoch", "Cross-entropy", theme)
    legend(axes, theme)


def confusion_matrix(axes: Axes, training: Training, *, theme: Theme = PAPER) -> None:
    """Show, for each true count, the percentage of test agglomerates given each count."""
    percent = 100 * training.confusion / training.confusion.sum(axis=1, keepdims=True).clip(1)
    axes.imshow(percent, "Blues", vmin=0, vmax=100, aspect="auto")
    for (row, column), value in np.ndenumerate(percent):
        write(axes, column, row, f"{value:.0f}", theme, smaller=1, color="white" if value > 55 else "black")
    finish(axes, "Counted (% of each row)", "True count", theme)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(range(6), [*"12345", ">5"])


def size_errors(axes: Axes, training: Training, *, theme: Theme = PAPER) -> None:
    labels = ("Geometric mean", "Geometric SD")
    for errors, label, colour in zip(training.errors.T, labels, theme.series, strict=False):
        axes.hist(100 * errors, 20, histtype="step", color=colour, label=label)
    axes.set_ylim(0, 1.4 * axes.get_ylim()[1])
    finish(axes, "Error (%)", "Samples of 500", theme)
    legend(axes, theme)


TRAINING_PLOTS = {
    "Learning curve": learning_curve,
    "Confusion matrix": confusion_matrix,
    "Size errors": size_errors,
}
