"""The report's section on outlines that were fitted to overlapping particles."""

from collections.abc import Callable, Sequence
from functools import partial

import pandas as pd

from napari_particlesize.core.recipe import Recipe
from napari_particlesize.measure.statistics.samples import Sample
from napari_particlesize.report.overlaps import fitted_against_alone
from napari_particlesize.report.sections import Section
from napari_particlesize.workflow.extensions import Load

_MOST_PLOTS = 6
_METHOD = (
    "Particles that touch or overlap have the whole outline of a fitted template; the others keep their own. "
    "The fit score is the share of an outline that lies on an edge in the image, and fits under {:g} do not "
    "count. Fitted and other particles should be of one size, unless some sizes cluster more than others."
)


def section(samples: Sequence[Sample], load: Load, recipe: Recipe) -> Section | None:
    plots: dict[str, Callable[..., None]] = {}
    rows, record = [], {}
    for sample in samples:
        population = sample.population
        if "fit_score" not in population.table:
            continue
        counted, size = population.table[population.ok], f"ecd_{population.unit}"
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
