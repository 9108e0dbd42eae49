"""A result folder in other forms: a workbook, figures, ImageJ regions, and one zip of it all."""

import re
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from napari_particlesize.core.files import replacing
from napari_particlesize.core.progress import Progress, silent, span
from napari_particlesize.core.recipe import models_of
from napari_particlesize.core.settings.statistics import StatisticsSettings
from napari_particlesize.io.exports.spreadsheets import write_csv, write_xlsx
from napari_particlesize.measure.statistics.bins import bin_edges, shares_in
from napari_particlesize.measure.statistics.samples import Sample, alone, particle_table
from napari_particlesize.measure.statistics.summary import QUANTITIES
from napari_particlesize.report import figures
from napari_particlesize.report.classes import class_numbers
from napari_particlesize.report.saving import save_figure
from napari_particlesize.workflow.folder import (
    RECIPE,
    image_folder,
    read_samples,
    saved_recipe,
    write_summary,
)
from napari_particlesize.workflow.folder.images import OVERLAY, file_name, folded, free_name
from napari_particlesize.workflow.folder.marks import MARKS
from napari_particlesize.workflow.folder.ownership import is_our_table
from napari_particlesize.workflow.folder.summary import (
    METHOD_TABLES,
    PARTICLES,
    REPORT,
    SUMMARY,
    is_summarised,
)
from napari_particlesize.workflow.store import LABELS, OUTLINES, read_result


def export_xlsx(
    samples: Sequence[Sample], settings: StatisticsSettings, path: Path | str, *, progress: Progress = silent
) -> None:
    """Write a workbook with the statistics, classes, each image's numbers, histograms and particles.

    Parameters
    ----------
    samples : sequence of Sample
        From `read_samples`, or a batch's outcome.
    settings : StatisticsSettings
        A recipe's `statistics`.
    path : path
        The .xlsx file.
    progress : callable, optional
        As for `analyze`.

    Examples
    --------
    >>> api.export_xlsx(outcome.samples, outcome.recipe.statistics, "particles.xlsx")
    """
    path = Path(path)
    statistics: list[tuple[object, ...]] = []
    images, bins = [], []
    for sample in samples:
        summary, sizes = sample.summary, sample.population.sizes(settings)
        about = (sample.name, summary.label, summary.weighting)
        statistics.append((*about, "Particles", summary.count, None, None, ""))
        for key in (key for key in QUANTITIES if key in summary.estimates):
            statistics.append((*about, QUANTITIES[key][0], *summary.estimates[key], summary.unit_of(key)))
        for image in sample.images:
            own = alone(image, settings).summary
            images.append(
                {"Sample": sample.name, "Image": image.result.name, "Size": own.label, "Particles": own.count}
                | {"Excluded": sum(own.excluded.values()), "Pixel size": str(image.result.calibration or "")}
                | {
                    QUANTITIES[key][0]: own.estimates[key].value
                    for key in ("mean", "sd", "d10", "d50", "d90")
                }
            )
        if len(sizes):
            edges = bin_edges([sizes], width=settings.bin_width, log=settings.log_axis)
            percent = 100 * shares_in(sizes, edges)
            bins += [(*about, *row) for row in zip(edges, edges[1:], percent, percent.cumsum(), strict=False)]
    classes = class_numbers({sample.name: sample.summary for sample in samples})
    leading = ["Sample", "Size", "Weighting"]
    sheets = {
        "Statistics": pd.DataFrame(
            statistics, columns=[*leading, "Statistic", "Value", "95% from", "95% to", "Unit"]
        ),
        **({"Classes": classes} if len(classes) else {}),
        "Images": pd.DataFrame(images),
        "Histograms": pd.DataFrame(bins, columns=[*leading, "From", "To", "Percent", "Cumulative percent"]),
        "Particles": particle_table(samples),
    }
    write_xlsx(sheets, path, progress=progress)


def export_figures(
    samples: Sequence[Sample],
    settings: StatisticsSettings,
    folder: Path | str,
    *,
    progress: Progress = silent,
) -> None:
    """Write each sample's histogram and cumulative curve as SVG, PDF and PNG, 85 mm wide.

    Parameters
    ----------
    samples : sequence of Sample
        From `read_samples`, or a batch's outcome.
    settings : StatisticsSettings
        A recipe's `statistics`.
    folder : path
        Where to put them.
    progress : callable, optional
        As for `analyze`.

    Examples
    --------
    >>> api.export_figures(outcome.samples, outcome.recipe.statistics, "figures")
    """
    folder = Path(folder)
    taken: set[str] = set()
    for done, sample in enumerate(samples):
        progress(done / len(samples), f"Plotting {sample.name}")
        name = free_name(file_name(re.sub(r"[^\w\- ]", "_", sample.name)), taken)
        taken.add(folded(name))
        for draw in (figures.histogram, figures.cumulative):
            axes = figures.new_axes()
            draw(axes, sample.population, settings)
            for kind in ("svg", "pdf", "png"):
                save_figure(axes, folder / f"{name}-{draw.__name__}.{kind}")


def export_zip(folder: Path | str, path: Path | str, *, progress: Progress = silent) -> None:
    """Write a result folder as one zip, with a workbook, figures, and each image's ROIs and table.

    Parameters
    ----------
    folder : path
        The result folder.
    path : path
        The zip.
    progress : callable, optional
        As for `analyze`.

    Examples
    --------
    >>> api.export_zip("results", "results.zip")
    """
    folder, path = Path(folder), Path(path)
    from napari_particlesize.io.exports.rois import write_rois

    recipe = saved_recipe(folder)
    samples = read_samples(folder, recipe, progress=span(progress, 0, 0.3))
    if not is_summarised(folder):
        write_summary(folder, recipe)
    images = [image for sample in samples for image in sample.images]
    rows = dict(list(particle_table(samples).groupby("image")))
    with (
        tempfile.TemporaryDirectory() as temporary,
        replacing(path) as scratch,
        zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        extras = Path(temporary)
        export_xlsx(samples, recipe.statistics, extras / "particles.xlsx", progress=span(progress, 0.3, 0.5))
        export_figures(samples, recipe.statistics, extras / "figures", progress=span(progress, 0.5, 0.6))
        for file in sorted(file for file in extras.rglob("*") if file.is_file()):
            archive.write(file, file.relative_to(extras))
        model = [path.name for path in models_of(recipe).values()]
        tables = [name for name in METHOD_TABLES if is_our_table(folder / name)]
        tables += [MARKS] if (folder / MARKS).exists() else []
        for name in (PARTICLES, SUMMARY, RECIPE, REPORT, *model, *tables):
            archive.write(folder / name, name)
        for done, image in enumerate(images):
            name = image.result.name
            progress(0.6 + 0.4 * done / len(images), f"Packing {name}")
            place = image_folder(folder, name)
            write_rois(read_result(place).particles, extras / "rois.zip", stack=image.result.frames > 1)
            write_csv(rows.get(name, image.table), extras / PARTICLES)
            for file in (
                place / OUTLINES,
                place / LABELS,
                place / OVERLAY,
                extras / "rois.zip",
                extras / PARTICLES,
            ):
                archive.write(file, image_folder(Path(), name) / file.name)
