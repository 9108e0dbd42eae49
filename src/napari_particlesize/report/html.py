"""Reports as single HTML files that need nothing else."""

import io
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import PIL.Image
import tomli_w
from matplotlib.figure import Figure

from napari_particlesize.core.arrays import Floats
from napari_particlesize.core.files import replacing
from napari_particlesize.core.progress import Progress, silent
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.measure.statistics.bins import shares_in
from napari_particlesize.measure.statistics.samples import Sample
from napari_particlesize.measure.wording import rounded
from napari_particlesize.report import figures, overlay
from napari_particlesize.report.classes import SHARES, class_rows, length_against_width
from napari_particlesize.report.methods_text import methods_paragraph, versions
from napari_particlesize.report.opening import answer, concerns
from napari_particlesize.report.saving import data_address, embedded
from napari_particlesize.report.sections import Section

MOST_OVERLAYS = 48
MOST_PLOTTED_SAMPLES = 24
MOST_FIGURES = 4
_MOST_IN_THE_OPENING = 12


def write_report(
    path: Path,
    samples: Sequence[Sample],
    recipe: Recipe,
    *,
    images: Mapping[str, Sample],
    overlays: Mapping[str, Path],
    opening: Sequence[Figure] = (),
    added: Sequence[Section] = (),
    notes: Iterable[str] = (),
    progress: Progress = silent,
) -> None:
    """Write the report of a result folder.

    `images` holds each image's own statistics by name. Of `overlays`, the first `MOST_OVERLAYS` are shown.
    The figures of `opening` follow the answer, and `notes` lead the list of what needs attention.
    """
    settings, shown = recipe.statistics, list(overlays.items())[:MOST_OVERLAYS]
    sections, pictures = [], {}
    for done, sample in enumerate(samples):
        progress(0.6 * done / len(samples), f"Plotting {sample.name}")
        plotted = done < MOST_PLOTTED_SAMPLES and sample.summary.count
        plots: dict[str, Callable[..., Any]] = {
            "Histogram": figures.histogram,
            "Cumulative curve": figures.cumulative,
        }
        if sample.summary.classes:
            plots = {"Length against width": lambda axes, each, _: length_against_width(axes, each)} | plots
        if sample.summary.count >= 40:
            plots["Interval of the mean against the count"] = figures.convergence
        sizes = sample.population.sizes(settings)
        low, high = sizes.quantiles([0, 0.999]) * [0.999, 1.001]
        edges = np.linspace(low, high, 31) if len(sizes) else None
        sections.append(
            {
                "sample": sample,
                "plots": {
                    title: plot(draw, sample.population, settings) for title, draw in plots.items() if plotted
                },
                "classes": class_rows(sample.summary.classes, sample.summary.length_unit),
                "concerns": list(concerns(sample)),
                "methods": methods_paragraph(sample, recipe),
                "range": edges is not None and f"{rounded(low)} to {rounded(high)}",
                "bars": {
                    image.result.name: _bars(
                        shares_in(images[image.result.name].population.sizes(settings), edges)
                    )
                    for image in sample.population.images
                    if edges is not None and edges[-1] > edges[0]
                },
            }
        )
    for done, (name, file) in enumerate(shown):
        progress(0.6 + 0.4 * done / len(shown), "Writing the report")
        pictures[name] = _thumbnail(file, file.stat().st_mtime_ns, 1000 if len(shown) <= 4 else 640)
    units = {sample.summary.column for sample in samples}
    comparison = None
    if 1 < len(samples) <= 12 and len(units) == 1:
        curves = {sample.name: sample.population.sizes(settings) for sample in samples}
        comparison = comparison_plots(curves, units.pop(), settings)
    few = len(samples) <= _MOST_IN_THE_OPENING
    attention = list(notes)
    for sample, section in zip(samples, sections, strict=True) if few else []:
        attention += [f"{sample.name}: {text}" if len(samples) > 1 else text for text in concerns(sample)]
        section["concerns"] = []
    render(
        "report.html",
        path,
        answers=[answer(sample) for sample in samples if few],
        opening=[embedded(figure) for figure in opening],
        shares=SHARES,
        sections=sections,
        added=[(each, {title: plot(draw) for title, draw in each.plots.items()}) for each in added],
        comparison=comparison,
        images=images,
        pictures=pictures,
        notes=attention,
        colours=overlay,
        recipe=_settings(recipe, {image.result.method for sample in samples for image in sample.images}),
    )


def plot(draw: Callable[..., Any], *arguments: Any) -> str:
    """Return one of `figures`' plots as the `src` of an image."""
    axes = figures.new_axes()
    draw(axes, *arguments)
    return embedded(axes)


def comparison_plots(*arguments: Any) -> dict[str, str]:
    return {
        "Histograms on shared bins": plot(figures.compare_histograms, *arguments),
        "Cumulative curves": plot(figures.compare_cumulative, *arguments),
    }


def render(template: str, path: Path, **values: Any) -> None:
    page = _templates().get_template(template).stream(versions=versions(), **values)
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(page)


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader(__package__)
    return jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )


def _settings(recipe: Recipe, methods: set[str]) -> str:
    """Return the recipe as text, without what would suggest a method that was not used."""
    values, usual = (each.model_dump(mode="json", exclude_none=True) for each in (recipe, Recipe()))
    unused = {key for key, value in values.items() if isinstance(value, dict) and value == usual[key]}
    unused -= {"filters", "statistics"}
    if recipe.method not in methods:
        unused |= {"method", "edge_model", "polarity"}
    return tomli_w.dumps({key: value for key, value in values.items() if key not in unused})


def _bars(shares: Floats) -> str:
    """Return a tiny histogram as an SVG path, 20 high; figures for 1,000 images would take minutes."""
    tops = 20 - np.ceil(20 * shares / (shares.max() or 1))
    return "M0 20" + "".join(f"V{top:.0f}h1" for top in tops) + "V20z"


@lru_cache(MOST_OVERLAYS)
def _thumbnail(file: Path, modified: int, side: int) -> str:
    with PIL.Image.open(file) as picture:
        picture.thumbnail((side, side), PIL.Image.Resampling.BILINEAR, reducing_gap=1)
        picture.convert("RGB").save(encoded := io.BytesIO(), "jpeg", quality=80, subsampling=0)
    return data_address(encoded.getvalue(), "image/jpeg")
