"""The table and plots of cores and shells."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from napari_particlesize.measure.statistics.population import Population
from napari_particlesize.measure.statistics.samples import Sample
from napari_particlesize.measure.wording import plus_minus
from napari_particlesize.report.figures import PAPER, Theme, dots, finish
from napari_particlesize.report.sections import Section

METHOD = (
    "Cores and cavities were found as closed edges inside each particle, and placed by a fit of the blurred "
    "profile across them, as was the outer edge of a thin or faint shell. Thickness is the shell's area over "
    "the mean of its two convex perimeters. Sizes are plain means ± one standard deviation, of the counted "
    "particles with exactly one core."
)
_SIZES = {
    "core": {
        "ecd": "Outer diameter",
        "core_ecd": "Core diameter",
        "shell_thickness": "Shell thickness",
        "core_offset": "Core offset",
    },
    "hollow": {
        "ecd": "Outer diameter, hollow",
        "core_ecd": "Cavity diameter",
        "shell_thickness": "Wall thickness",
        "core_offset": "Cavity offset",
    },
}
_SHARES = {"no_core": "No core", "one_core": "One core or cavity", "several_cores": "Several cores"}
_MOST_PLOTTED = 6


def section(samples: Sequence[Sample]) -> Section | None:
    populations = {s.name: s.population for s in samples if record(s.population)}
    if not populations:
        return None
    tables = {
        name: pd.DataFrame(list(facts(population).items()), columns=["Quantity", "Value"])
        for name, population in populations.items()
    }
    drawn = {
        f"{name}: {title}": plot
        for name in list(populations)[:_MOST_PLOTTED]
        for title, plot in plots(populations[name]).items()
    }
    numbers = {name: record(population) for name, population in populations.items()}
    return Section("core_shell", "Cores and shells", [METHOD], tables, drawn, record=numbers)


def record(population: Population) -> dict[str, Any]:
    """Return the statistics of the counted particles that were searched for cores, if any."""
    searched = _searched(population)
    if not len(searched):
        return {}
    counts = np.bincount(searched["cores"].clip(upper=2).astype(int), minlength=3)
    found: dict[str, Any] = {"unit": population.unit, "searched": len(searched)}
    found |= {key: float(count / len(searched)) for key, count in zip(_SHARES, counts, strict=True)}
    for kind, rows in _single(searched).items():
        sizes = {stem: rows[f"{stem}_{population.unit}"] for stem in _SIZES[kind]}
        found[kind] = {"count": len(rows)} | {
            s: {"mean": float(v.mean()), "sd": float(v.std())} for s, v in sizes.items()
        }
    return found


def facts(population: Population) -> dict[str, str]:
    """Return `record` as labelled text."""
    if not (found := record(population)):
        return {}
    lines = {"Particles searched": f"{found['searched']:,}"}
    lines |= {label: f"{found[key]:.1%}" for key, label in _SHARES.items()}
    for kind in (kind for kind in _SIZES if kind in found):
        for stem, label in _SIZES[kind].items():
            lines[label] = f"{plus_minus(*found[kind][stem].values())} {population.unit}"
    return lines


def plots(population: Population) -> dict[str, Callable[..., None]]:
    """Return the plots by title. Each takes axes and a `theme`."""
    drawn: dict[str, Callable[..., None]] = {}
    for kind, rows in _single(_searched(population)).items():
        labels, unit = _SIZES[kind], population.unit
        core, thickness = (
            rows[f"{stem}_{unit}"].rename(f"{labels[stem]} ({unit})")
            for stem in ("core_ecd", "shell_thickness")
        )
        drawn[labels["shell_thickness"]] = partial(_histogram, values=thickness)
        drawn[labels["core_ecd"]] = partial(_histogram, values=core)
        drawn[f"Thickness against {labels['core_ecd'].lower()}"] = partial(_scatter, x=core, y=thickness)
    return drawn


def _searched(population: Population) -> pd.DataFrame:
    table = population.table
    return (
        table[population.once(population.ok & table["cores"].notna().to_numpy())]
        if "cores" in table
        else table[:0]
    )


def _single(searched: pd.DataFrame) -> dict[str, pd.DataFrame]:
    if not len(searched):
        return {}
    rows = searched[searched["cores"] == 1]
    hollow = rows["interior"] == "hollow"
    return {kind: part for kind, part in (("core", rows[~hollow]), ("hollow", rows[hollow])) if len(part)}


def _histogram(axes: Axes, values: pd.Series, *, theme: Theme = PAPER) -> None:
    counts, edges = np.histogram(values, int(np.clip(1.5 * np.sqrt(len(values)), 5, 40)))
    axes.stairs(counts, edges, fill=True, color=theme.series[0], linewidth=0)
    finish(axes, str(values.name), "Count", theme)


def _scatter(axes: Axes, x: pd.Series, y: pd.Series, *, theme: Theme = PAPER) -> None:
    dots(axes, x, y, color=theme.series[0])
    finish(axes, str(x.name), str(y.name), theme)
