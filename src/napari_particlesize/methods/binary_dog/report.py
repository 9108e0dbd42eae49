"""The report's section: whether fitted outlines are as large as those of particles that lie alone."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import pandas as pd
from matplotlib.axes import Axes

from napari_particlesize.core.recipe import Recipe
from napari_particlesize.measure.descriptors import column_label
from napari_particlesize.measure.statistics.samples import Sample
from napari_particlesize.report.figures import PAPER, Theme, dots, finish, legend
from napari_particlesize.report.sections import Section

_MOST_PLOTS = 6
_METHOD = (
    "Particles that touch or overlap have the whole outline of a fitted template; the others keep their own. "
    "The fit score is the share of an outline that lies on an edge in the image, and fits under {:g} do not "
    "count. Fitted and other particles should be of one size, unless some sizes cluster more than others."
)


def section(samples: Sequence[Sample], recipe: Recipe) -> Section | None:
    plots: dict[str, Callable[..., None]] = {}
    rows, record = [], {}
    for sample in samples:
        population = sample.population
        if "fit_score" not in population.table:
            continue
        counted, size = population.table[population.once(population.ok)], f"ecd_{population.unit}"
        fitted = counted["fitted"].eq(True)
        groups = {"Fitted": counted[fitted], "Own outline": counted[~fitted]}
        record[sample.name] = {"counted": len(counted), "fitted": int(fitted.sum())}
        for kind, part in groups.items():
            if len(part):
                scores = part["fit_score"].dropna()
                score = f"{scores.median():.2f}" if len(scores) else ""
                rows.append(
                    (sample.name, kind, f"{len(part):,}", f"{part[size].mean():.4g} {population.unit}", score)
                )
        if fitted.any() and len(plots) < _MOST_PLOTS:
            plots[f"{sample.name}: size against fit score"] = partial(
                fitted_against_alone, groups=groups, size=size
            )
    table = pd.DataFrame(rows, columns=["Sample", "Outline", "Counted", "Mean diameter", "Median fit score"])
    paragraphs = [_METHOD.format(recipe.binary_dog.min_score)]
    return (
        Section("overlaps", "Overlapping particles", paragraphs, {"Fits": table}, plots, record=record)
        if rows
        else None
    )


def fitted_against_alone(
    axes: Axes, groups: Mapping[str, pd.DataFrame], size: str, *, theme: Theme = PAPER
) -> None:
    """Draw size against fit score: a trend shows that hidden particles are sized wrongly."""
    for (name, rows), colour in zip(groups.items(), theme.series, strict=False):
        dots(axes, rows["fit_score"], rows[size], color=colour, label=name)
    axes.set_xlim(0, 1.03)
    finish(axes, "Fit score", column_label(size), theme)
    legend(axes, theme, where="upper left")
