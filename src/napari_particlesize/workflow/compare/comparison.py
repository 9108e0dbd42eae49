"""A comparison from its sources to its files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.progress import Progress, silent, span
from napari_particlesize.core.settings.statistics import StatisticsSettings
from napari_particlesize.io.tables import TableOptions
from napari_particlesize.measure.descriptors import column_label, split_unit
from napari_particlesize.measure.statistics.agreement import Agreement
from napari_particlesize.measure.statistics.moments import Distribution
from napari_particlesize.measure.statistics.population import Population
from napari_particlesize.report import figures
from napari_particlesize.report.classes import scatter_groups
from napari_particlesize.report.html import render
from napari_particlesize.report.saving import embedded, save_figure
from napari_particlesize.workflow.compare.differences import (
    cautions,
    classes,
    differences,
    filters,
    side_by_side,
)
from napari_particlesize.workflow.compare.manual import against_manual
from napari_particlesize.workflow.compare.runs import same_images
from napari_particlesize.workflow.compare.sources import (
    Source,
    Table,
    by_sample_names,
    from_folder,
    from_table,
    short_names,
    table_like,
)
from napari_particlesize.workflow.folder import saved_recipe
from napari_particlesize.workflow.folder.ownership import claim_for_comparison
from napari_particlesize.workflow.folder.summary import write_json

_PLOTS = {
    "histograms": "Histograms on shared bins",
    "cumulative": "Cumulative curves",
    "length-width": "Length against width",
    "bland-altman": "Bland-Altman plot",
}


@dataclass(frozen=True, eq=False)
class Comparison:
    """All that a comparison shows. `notes` say what was read, and what was not measured alike."""

    column: str
    settings: StatisticsSettings
    distributions: dict[str, Distribution]
    tables: list[Table]
    notes: list[str]
    agreements: Sequence[Agreement] = ()
    populations: Mapping[str, Population] = field(default_factory=dict)
    """The samples' particles, if any sample has classes."""

    @property
    def title(self) -> str:
        return f"{column_label(self.column)}, weighted by {self.settings.weighting}"

    @property
    def plots(self) -> dict[str, str]:
        """The title of each plot that `draw` knows, by its key."""
        needs = {"bland-altman": self.agreements, "length-width": self.populations}
        return {key: title for key, title in _PLOTS.items() if needs.get(key, True)}

    def draw(self, axes: Axes, plot: str, *, theme: figures.Theme = figures.PAPER) -> None:
        if plot == "bland-altman":
            found, manual = np.hstack([(each.found, each.manual) for each in self.agreements])
            figures.bland_altman(axes, found, manual, split_unit(self.column)[1], theme=theme)
        elif plot == "length-width":
            named = zip(self.populations.items(), cycle(theme.series))
            scatter_groups(
                axes, [(name, each, each.ok, colour) for (name, each), colour in named], theme=theme
            )
        else:
            draw = figures.compare_histograms if plot == "histograms" else figures.compare_cumulative
            draw(axes, self.distributions, self.column, self.settings, theme=theme)


def default_settings(paths: Sequence[Path]) -> StatisticsSettings:
    """Return the statistics settings of the first result folder."""
    return next((saved_recipe(path).statistics for path in paths if path.is_dir()), StatisticsSettings())


def compare(
    paths: Sequence[Path | str],
    *,
    manual: Sequence[Path | str] = (),
    settings: StatisticsSettings | None = None,
    options: TableOptions = TableOptions(),  # noqa: B008
    progress: Progress = silent,
) -> Comparison:
    """Compare samples, two runs on the same images, or a result with manual measurements.

    Parameters
    ----------
    paths : sequence of path
        Result folders, or tables of sizes. The first is the reference.
    manual : sequence of path, optional
        Tables of manual measurements of the one source in `paths`, one for each analyst.
    settings : StatisticsSettings, optional
        The size and weighting, as a recipe's `statistics`; by default the first folder's.
    options : TableOptions, optional
        The column, unit, decimal mark or sheet of the tables.
    progress : callable, optional
        As for `analyze`.

    Examples
    --------
    >>> api.compare(["fresh results", "aged results"]).notes
    """
    return _compare(list(map(Path, paths)), list(map(Path, manual)), settings, options, progress)


def _compare(
    paths: list[Path],
    manual: list[Path],
    settings: StatisticsSettings | None,
    options: TableOptions,
    progress: Progress,
) -> Comparison:
    if not paths or (manual and len(paths) > 1):
        raise ParticleSizeError(
            "Name the result folders or tables to compare; only one with manual measurements."
        )
    settings, names = settings or default_settings(paths), short_names([*paths, *manual])
    read: dict[str, Source] = {}
    like, alone = settings.size, len(paths) == 1
    # Folders first, as tables take their unit.
    for path, name in sorted(zip(paths, names, strict=False), key=lambda pair: not pair[0].is_dir()):
        step = span(progress, 0.9 * len(read) / len(paths), 0.9 * (len(read) + 1) / len(paths))
        step(0, f"Reading {name}")
        if path.is_dir():
            read[name] = from_folder(path, name, settings, alone=alone, progress=step)
            like = next((each.column for each in read[name].series if len(each.sizes)), like)
        else:
            read[name] = from_table(path, name, settings, options, like=like, alone=alone)
    sources = by_sample_names([read[name] for name in names[: len(paths)]])
    series = [series for source in sources for series in source.series]
    columns = {each.column: each.name for each in series if len(each.sizes)} or {series[0].column: ""}
    if len(columns) > 1:
        listed = " but ".join(f"{name} is in {split_unit(column)[1]}" for column, name in columns.items())
        raise ParticleSizeError(f"{listed}: give both a pixel size before comparing them.")
    unit = split_unit(column := next(iter(columns)))[1]
    keys = ["mean", "d10", "d50", "d90", *(["d32"] if unit in ("nm", "px") else [])]
    if manual:
        tables = {n: table_like(path, column, options)[0] for n, path in zip(names[1:], manual, strict=True)}
        found = against_manual(sources[0], tables, unit)
        curves = {
            name: Distribution.of(sizes) for name, sizes in ({names[0]: found.found} | found.sizes).items()
        }
        counted = [each for each in found.images.values() if each.count]
        by_number = settings.model_copy(update={"weighting": "number"})
        notes = [*filters(sources), *sources[0].notes, *found.notes]
        return Comparison(column, by_number, curves, [found.table], notes, counted)
    if len(series) < 2:
        raise ParticleSizeError(
            f"{names[0]} holds one sample: name another folder or table to compare it with."
        )
    progress(0.9, "Comparing")
    runs, verdicts = same_images(sources, column)
    shown = [
        side_by_side(series, unit, ["mean", "sd", *keys[1:]]),
        differences(sources, unit, keys),
        classes(series),
        runs,
    ]
    notes = [
        *verdicts,
        *cautions(sources),
        *filters(sources),
        *(n for source in sources for n in source.notes),
    ]
    notes += [f"{each.name}: {note}" for each in series for note in each.notes]
    populations = {each.name: each.population for each in series if each.population and shown[2].rows}
    return Comparison(
        column,
        settings,
        {s.name: s.sizes for s in series},
        [t for t in shown if t.rows],
        notes,
        populations=populations,
    )


def write_comparison(comparison: Comparison, folder: Path | str) -> Path:
    """Write a comparison, and return the path of its report.

    Parameters
    ----------
    comparison : Comparison
        From `compare`.
    folder : path
        It gets comparison.html, comparison.json, and each plot as SVG, PDF and PNG.

    Examples
    --------
    >>> api.write_comparison(api.compare(["fresh results", "aged results"]), "comparison")
    """
    claim_for_comparison(folder := Path(folder))
    plots = {}
    for key, title in comparison.plots.items():
        axes = figures.new_axes()
        comparison.draw(axes, key)
        plots[title] = embedded(axes)
        for kind in ("svg", "pdf", "png"):
            save_figure(axes, folder / f"comparison-{key}.{kind}")
    record = {"format": 1, "size": comparison.column, "weighting": comparison.settings.weighting}
    tables = {table.key: table.records for table in comparison.tables}
    write_json(record | tables | {"notes": comparison.notes}, folder / "comparison.json")
    render("comparison.html", folder / "comparison.html", comparison=comparison, plots=plots)
    return folder / "comparison.html"
