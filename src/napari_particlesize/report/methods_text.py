"""A sample's methods paragraph, and the facts about the software that made it."""

import platform
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version

import pandas as pd

from napari_particlesize.core.method import Addition
from napari_particlesize.core.method_table import used_for
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.core.settings.filters import Filters
from napari_particlesize.measure.conditions import ROD_FROM, class_column
from napari_particlesize.measure.descriptors import split_unit
from napari_particlesize.measure.statistics.samples import Sample
from napari_particlesize.measure.statistics.summary import REASONS
from napari_particlesize.measure.wording import as_length, counted

_EDGES = {
    "flat": "Outlines were then moved to half of the local contrast.",
    "sphere": "Outlines were then moved to the edge of a fitted projected-sphere profile.",
}
_SOURCES = {"metadata": "the files' metadata", "typed": "an entered value", "scale bar": "the scale bar"}
_FILTERS = {
    "smallest": "an equivalent diameter of at least {}",
    "largest": "an equivalent diameter of at most {}",
    "min_circularity": "a circularity of at least {}",
    "min_solidity": "a solidity of at least {}",
    "min_aspect_ratio": "an aspect ratio of at least {}",
    "max_aspect_ratio": "an aspect ratio of at most {}",
}


@cache
def versions() -> dict[str, str]:
    packages = ("napari-particlesize", "numpy", "scipy", "shapely", "scikit-image", "pandas")
    return {name: version(name) for name in packages} | {"Python": platform.python_version()}


def methods_paragraph(sample: Sample, recipe: Recipe) -> str:
    """Describe what was done to the sample's images, from their own records, and the result."""
    return " ".join(
        [*_images(sample), *_outlines(sample, recipe), *_counting(sample, recipe), *_result(sample, recipe)]
    )


def filter_sentences(filters: Filters) -> Iterable[str]:
    """Say which particles the filters count; nothing if they are the defaults."""
    limits = [text.format(value) for key, text in _FILTERS.items() if (value := getattr(filters, key))]
    kind = "isolated particles" if filters.isolated_only else "particles"
    if limits or filters.keep:
        yield f"Only {kind} with {_listed([*limits, *filters.keep])} were counted."
    elif filters.isolated_only:
        yield f"Only {kind} were counted."
    kept = {"cut by the border": filters.include_border, "partly hidden": filters.include_occluded}
    kept["of a doubtful second kind"] = filters.doubtful == "count"
    if included := _listed(reason for reason, applies in kept.items() if applies):
        yield f"Particles {included} were counted."


def _listed(items: Iterable[str]) -> str:
    *first, last = list(dict.fromkeys(items)) or [""]
    return f"{', '.join(first)} and {last}" if first else last


def _images(sample: Sample) -> Iterable[str]:
    results = [image.result for image in sample.population.images]
    if not results:
        return
    facts = (
        _listed(r.acquisition[key] for r in results if key in r.acquisition)
        for key in ("Instrument", "Detector", "Voltage")
    )
    taken = ", ".join(filter(None, facts))
    made_by = _listed(r.provenance.get("version", versions()["napari-particlesize"]) for r in results)
    if results and not any(image.has_picture for image in sample.population.images):
        yield f"Sizes in {counted(len(results), 'table')} were summarised with napari-particlesize {made_by}."
        return
    images = counted(len(results), "image") + (f" ({taken})" if taken else "")
    if any(r.frames > 1 for r in results):
        images = (
            f"{counted(sum(len(image.frames) for image in sample.population.images), 'frame')} of {images}"
        )
    yield f"Particles in {images} were sized with napari-particlesize {made_by}."
    if not (scales := [r.calibration for r in results if r.calibration]):
        yield "No pixel size was known, so sizes are in pixels."
        return
    extremes = " to ".join(
        dict.fromkeys(as_length(pick(s.nm for s in scales), "nm", 4) for pick in (min, max))
    )
    factors = _listed(f"{r.correction_factor:g}" for r in results if r.correction_factor != 1)
    corrected = f", and includes a correction factor of {factors}" if factors else ""
    sources = _listed(_SOURCES[scale.source] for scale in scales)
    yield f"The pixel size, {extremes}, came from {sources}{corrected}."


def _outlines(sample: Sample, recipe: Recipe) -> Iterable[str]:
    results, table = [image.result for image in sample.population.images], sample.population.table
    used = used_for(sample.population.images, recipe)
    yield from filter(None, (each.sentence(recipe) for each in used if not isinstance(each, Addition)))
    if len(polarities := {r.polarity for r in results} - {None}) == 1 and polarities <= {"dark", "bright"}:
        yield f"Only objects {polarities.pop()}er than their surroundings were taken for particles."
    models = {r.edge_model for r in results if r.method and r.edge_model}
    if len(models) > 1:
        yield f"The edge model differed between images ({_listed(sorted(models))})."
    else:
        yield from (_EDGES[model] for model in models if model in _EDGES)
    yield from filter(None, (each.sentence(recipe) for each in used if isinstance(each, Addition)))
    if corrected := sum(r.corrected for r in results):
        added = counted(int((table["origin"] != "found").sum()), "outline")
        yield f"The user corrected {counted(corrected, 'image')}, and prompted or drew {added}."


def _counting(sample: Sample, recipe: Recipe) -> Iterable[str]:
    summary, filters, settings = sample.summary, recipe.filters, recipe.statistics
    yield from filter_sentences(filters)
    if overruled := int((sample.population.table.get("overruled", pd.Series()) == "counted").sum()):
        yield f"The user counted {counted(overruled, 'particle')} regardless of flags and filters."
    if aside := sum(image.set_aside for image in sample.images):
        yield f"The user left out {counted(aside, 'image')}."
    if excluded := _listed(f"{count:,} {REASONS.get(key, key)}" for key, count in summary.excluded.items()):
        yield f"Left out were {excluded}."
    if settings.border_correction and any(
        (image.border_weights > 1).any() for image in sample.population.images
    ):
        yield "Miles-Lantuéjoul weights corrected for the loss of particles at the border."
    if summary.repeats:
        yield (
            "Particles that several images or frames showed were recognised by their positions and sizes, "
            "and each counted once, with the mean of its sizes."
        )
    if sample.population.weights.views.levels.any():
        yield "Each size was pooled over the area of the images that could detect it."
    if summary.detection_limit:
        finest, limit = (
            as_length(size, summary.length_unit)
            for size in (sample.population.finest_limit, summary.detection_limit)
        )
        closest = (
            f" ({finest} in the closest view)" if sample.population.finest_limit and finest != limit else ""
        )
        yield f"The detection limit was {limit}{closest}."


def _result(sample: Sample, recipe: Recipe) -> Iterable[str]:
    summary, settings = sample.summary, recipe.statistics
    if not summary.count:
        yield "No particle was counted."
        return

    def stated(key: str) -> str:
        row = summary.row(key)
        return f"{row.value} (95% interval {row.interval})" if row.interval else row.value

    size = summary.label.removesuffix(f" ({summary.unit})")
    size = (
        "equivalent circular diameter"
        if split_unit(summary.column)[0] == "ecd"
        else size[0].lower() + size[1:]
    )
    solid = f" (as {settings.solid}s)" if settings.weighting == "volume" else ""
    spread = f", the standard deviation {summary.row('sd').value}" if summary.count > 1 else ""
    yield (
        f"For {counted(summary.count, 'particle')}, the {settings.weighting}-weighted{solid} "
        f"mean {size} was {stated('mean')}{spread} and the median {stated('d50')}."
    )
    if summary.classes:
        if not class_column(sample.population.table):
            yield f"Particles with an aspect ratio of {ROD_FROM} or more were classed as rods."
        yield (
            "Each class's share is by number, of all well-measured particles before the filters on size, "
            "shape and class."
        )
    if "dispersion" in summary.estimates:
        yield f"Taking the particles as {settings.metal} spheres, the dispersion was {stated('dispersion')}."
    if summary.row("mean").interval:
        between = ", widened by a jackknife over the images," if summary.images > 1 else ""
        yield f"Intervals come from a bootstrap with log-normal tails{between} and cover sampling error only."
