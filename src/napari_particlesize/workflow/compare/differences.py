"""How samples differ, and whether they were measured alike."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from napari_particlesize.core.method_table import used_for
from napari_particlesize.core.recipe import Recipe, models_of
from napari_particlesize.core.settings.base import Settings
from napari_particlesize.measure.measured import MeasuredImage
from napari_particlesize.measure.statistics.classes import class_statistics
from napari_particlesize.measure.statistics.equality import same_distribution
from napari_particlesize.measure.statistics.intervals import Estimate
from napari_particlesize.measure.statistics.summary import QUANTITIES, format_estimate
from napari_particlesize.measure.wording import as_length
from napari_particlesize.report.classes import class_rows
from napari_particlesize.report.methods_text import filter_sentences
from napari_particlesize.workflow.compare.sources import Series, Source, Table

_SPOKEN = {"d10": "D10", "d50": "median", "d90": "D90"}


def side_by_side(series: Sequence[Series], unit: str, keys: Sequence[str]) -> Table:
    rows = [[s.name, f"{s.count:,}", *(_cell(s.estimates[key], unit) for key in keys)] for s in series]
    records = [
        {"sample": s.name, "count": s.count} | {key: s.estimates[key]._asdict() for key in keys}
        for s in series
    ]
    header = ["Sample", "Particles", *(QUANTITIES[key][0] for key in keys)]
    return Table("samples", "Samples, with 95% intervals", header, rows, records)


def differences(sources: Sequence[Source], unit: str, keys: Sequence[str]) -> Table:
    """Hold each sample against its namesake in the first source, or else against the very first sample."""
    first = sources[0].series
    matched = len(sources) > 1 and all(
        {s.sample for s in each.series} == {s.sample for s in first} for each in sources
    )
    rows, records = [], []
    for series in (series for source in sources for series in source.series):
        base = next(s for s in first if s.sample == series.sample) if matched else first[0]
        if base is series:
            continue
        found = {key: series.estimates[key].minus(base.estimates[key]) for key in keys}
        p = same_distribution(series.sizes, base.sizes)
        whole = "needs two images of each" if math.isnan(p) else _p_value(p)
        if _checksums(series) & _checksums(base):  # The interval and the test are for independent samples.
            p, whole = math.nan, "same images"
            found, verdict = {key: Estimate(each.value) for key, each in found.items()}, "same images"
        elif clear := [_SPOKEN.get(key, key) for key, each in found.items() if each.low > 0 or each.high < 0]:
            verdict = ", ".join(clear)
        else:
            verdict = "none" if all(each.low <= each.high for each in found.values()) else "too few particles"
        cells = (_cell(each, unit, sign="+") for each in found.values())
        rows.append([f"{series.name} − {base.name}", *cells, verdict, whole])
        records.append(
            {"sample": series.name, "against": base.name}
            | {k: v._asdict() for k, v in found.items()}
            | {"distribution_p": p}
        )
    header = ["Samples", *(QUANTITIES[key][0] for key in keys), "Beyond sampling error", "Whole distribution"]
    return Table("differences", "Differences, with 95% intervals", header, rows, records)


def classes(series: Sequence[Series]) -> Table:
    """List the classes of every sample that has any."""
    header: list[str] = []
    rows, records = [], []
    for each in series:
        if each.population is not None and (found := class_statistics(each.population)):
            header, cells = class_rows(found, each.population.unit)
            rows += [
                [each.name, *(f"{text} ({span})" if span else text for text, span in row)] for row in cells
            ]
            records += [{"sample": each.name, "class": kind.name} | kind.as_dict() for kind in found]
    return Table("classes", "Classes: mean ± SD, with 95% intervals", ["Sample", *header], rows, records)


def filters(sources: Sequence[Source]) -> Iterator[str]:
    """State each result folder's filters."""
    for source in sources:
        if source.recipe:
            name = source.series[0].name if len(source.series) == 1 else source.name
            yield f"Filters of {name}: {' '.join(filter_sentences(source.recipe.filters)) or 'none.'}"


def cautions(sources: Sequence[Source]) -> Iterator[str]:
    """Yield each way in which the samples were not measured alike."""
    recipes = {source.name: _settings(source.recipe, source.images) for source in sources if source.recipe}
    for key in dict.fromkeys(key for values in recipes.values() for key in values):
        if len({str(values[key]) for values in recipes.values() if key in values}) > 1:
            each = (f"{'unset' if v.get(key) is None else v[key]} in {name}" for name, v in recipes.items())
            yield f"The recipes differ in {key}: {', '.join(each)}."
    series = [series for source in sources for series in source.series]
    models = {image.result.edge_model for each in series for image in each.images} - {None}
    if len(models) > 1:
        listed = ", ".join(sorted(map(str, models)))
        yield f"The edge models differ ({listed}), which alone can move sizes by 10%."
    limits = {each.name: each.detection_limit for each in series if each.detection_limit}
    if limits and max(limits.values()) > 1.05 * min(limits.values()):
        unit = "px" if series[0].column.endswith(("px", "px2")) else "nm"
        listed = ", ".join(f"{as_length(limit, unit)} in {name}" for name, limit in limits.items())
        yield f"The detection limits differ: {listed}. Compare only sizes above the largest."


def _settings(recipe: Recipe, images: Sequence[MeasuredImage]) -> dict[str, Any]:
    """Return the settings that can move a size in these images, by their dotted names."""
    sections = {"filters": recipe.filters.model_dump()}
    for method in used_for(images, recipe):
        sections |= method.outline_settings(recipe)
    for section, model in models_of(recipe).items():
        if "model" in sections.get(section, ()):
            sections[section]["model"] = model.name
    flat = {name: value for name, value in recipe if not isinstance(value, Settings)}
    flat["method"] = " and ".join(sorted({image.result.method for image in images} - {""})) or None
    return flat | {f"{name}.{key}": item for name, values in sections.items() for key, item in values.items()}


def _p_value(p: float) -> str:
    return (
        f"{'differs' if p < 0.05 else 'no difference shown'} (p {'< 0.001' if p < 0.001 else f'= {p:.2g}'})"
    )


def _checksums(series: Series) -> set[str]:
    return {image.result.checksum for image in series.images} - {""}


def _cell(found: Estimate, unit: str, *, sign: str = "-") -> str:
    value, interval = format_estimate(found, unit, sign=sign)
    return f"{value} ({interval})" if interval else value
