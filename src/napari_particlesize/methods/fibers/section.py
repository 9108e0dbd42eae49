"""The report's section on fibres and classes."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pandas as pd

from napari_particlesize.core.calibration import length_nm
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.measure.statistics.samples import Sample
from napari_particlesize.measure.wording import counted
from napari_particlesize.methods.fibers.classing import classifier_of
from napari_particlesize.methods.fibers.composition import composition, fiber_statistics
from napari_particlesize.methods.fibers.report import (
    composition_rows,
    has_fibers,
    standard_plots,
    summary_lines,
)
from napari_particlesize.report.sections import Section

_MOST_PLOTTED = 4


def section(samples: Sequence[Sample], recipe: Recipe) -> Section | None:
    samples = [sample for sample in samples if len(sample.population.table)]
    if not samples:
        return None
    tables, record = {}, {}
    plots: dict[str, Callable[..., None]] = {}
    fines_um = length_nm(recipe.fibers.fines_length) / 1000
    for index, sample in enumerate(samples):
        table, prefix = sample.population.table, f"{sample.name}: " if len(samples) > 1 else ""
        facts: dict[str, Any] = {"composition": composition(table).to_dict("index")}
        if has_fibers(table):
            lines = summary_lines(table, recipe.fibers)
            tables[f"{prefix}Fibres"] = pd.DataFrame(lines, columns=["Statistic", "Value"])
            facts |= fiber_statistics(table, fines_um=fines_um)
        header, rows = composition_rows(table)
        tables[f"{prefix}Composition"], record[sample.name] = pd.DataFrame(rows, columns=header), facts
        if index < _MOST_PLOTTED:
            plots |= {f"{prefix}{title}": draw for title, draw in standard_plots(table).items()}
    title = "Fibres" if any(has_fibers(sample.population.table) for sample in samples) else "Classes"
    return Section("fibers", title, [" ".join(_methods(samples, recipe))], tables, plots, record=record)


def _methods(samples: Sequence[Sample], recipe: Recipe) -> Iterator[str]:
    settings, images = recipe.fibers, [image for sample in samples for image in sample.images]
    if records := [image.result.provenance for image in images if "background" in image.result.provenance]:
        words = {
            "background": {"median": "the median of the frames", "frame": "a smooth surface in each frame"},
            "cross_section": {"flat": "at half contrast", "round": "from a fitted round cross-section"},
        }
        used = {key: " or ".join(sorted({known[r[key]] for r in records})) for key, known in words.items()}
        yield (
            f"The background was {used['background']}. Objects reached a density of "
            f"{settings.high_threshold:g} and extended to {settings.low_threshold:g}, unless the noise was "
            "higher. Lengths run from tip to tip along the centre line, and widths were taken "
            f"{used['cross_section']}."
        )
    sources = pd.concat([image.table.reindex(columns=["class_source"]) for image in images])["class_source"]
    counts = sources.value_counts()
    if "label" in counts:
        yield f"The user labelled {counted(counts['label'], 'object')}."
    if "model" in counts:
        yield (
            f"The class of {counted(counts['model'], 'object')} came from "
            f"{classifier_of(settings) or 'a classifier'}, and is unsure below a probability of "
            f"{settings.unsure_below:g}."
        )
    if any(sample.population.table.get("length_um") is not None for sample in samples):
        yield f"Fines are shorter than {settings.fines_length}."
