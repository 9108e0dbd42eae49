"""The figure for a paper, from a result folder."""

from pathlib import Path

from matplotlib.figure import Figure

from napari_particlesize.core.errors import ParticleSizeError, WrongCall, explained
from napari_particlesize.core.settings.figure import FigureSettings
from napari_particlesize.core.settings.statistics import StatisticsSettings
from napari_particlesize.io.source import source_image
from napari_particlesize.measure.statistics.samples import Sample
from napari_particlesize.report.html import MOST_FIGURES
from napari_particlesize.report.paper import Shown, paper_figure
from napari_particlesize.report.saving import save_figure
from napari_particlesize.workflow.folder.entries import loader, read_samples, saved_recipe

_DEFAULTS = FigureSettings()
_REPORT_PX = 800


def shown_for(folder: Path, sample: Sample, image: str | None = None) -> Shown | None:
    """Return the frame with the most counted particles of a sample, or of its image of that name."""
    images = [each for each in sample.images if each.has_picture and image in (None, each.result.name)]
    if not images:
        return None
    chosen = max(
        images, key=lambda each: (each in sample.population.images, (each.table["status"] == "ok").sum())
    )
    result, table = loader(folder)(chosen.result.name), chosen.table
    frames = table["frame"][table["status"] == "ok"].mode()
    return Shown(result, table, source_image(result), int(frames.iloc[0]) if len(frames) else 0)


@explained()
def write_figure(
    folder: Path | str,
    path: Path | str,
    settings: FigureSettings = _DEFAULTS,
    *,
    sample: str | None = None,
    image: str | None = None,
) -> None:
    """Write a sample's micrograph with its histogram.

    Parameters
    ----------
    folder
        A result folder.
    path
        The figure's file, ending in .svg, .pdf or .png.
    settings
        Its layout, its size in mm, and its labels.
    sample
        The sample's name, if the folder holds several.
    image
        The image to show, by its name in the folder. By default, the one with the most counted particles.

    Examples
    --------
    >>> api.write_figure("results", "figure.pdf", api.FigureSettings(layout="inset", width_mm=85))
    """
    recipe = saved_recipe(folder := Path(folder))
    every = read_samples(folder, recipe, intervals=False)
    samples = [
        s for s in every if sample in (None, s.name) and image in (None, *(i.result.name for i in s.images))
    ]
    if len(samples) != 1:
        if image and sample in (None, *(each.name for each in every)):
            example = every[0].images[0].result.name
            raise WrongCall(f"There is no image {image}: use its name in particles.csv, such as {example}.")
        raise WrongCall(f"Name one of the samples of {folder}: {', '.join(each.name for each in every)}.")
    shown = shown_for(folder, samples[0], image)
    if shown is None:
        raise ParticleSizeError(f"{samples[0].name} holds only tables, and the figure needs an image.")
    if shown.micrograph is None:
        raise ParticleSizeError(
            f"{shown.result.source} has moved or changed: put it back, or name another image."
        )
    save_figure(paper_figure(shown, samples[0], recipe.statistics, settings), Path(path))


def opening_figures(folder: Path, samples: list[Sample], statistics: StatisticsSettings) -> list[Figure]:
    """Return the figures that a report opens with."""
    figures = []
    for sample in samples[:MOST_FIGURES]:
        if sample.summary.count and (shown := shown_for(folder, sample)):
            settings = FigureSettings(title=sample.name[:40] if len(samples) > 1 else None)
            figures.append(paper_figure(shown, sample, statistics, settings, most_px=_REPORT_PX))
    return figures
