"""Result folders and tables of sizes, in one form."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.progress import Progress
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.core.settings.statistics import StatisticsSettings
from napari_particlesize.io.tables import SizeTable, TableOptions, read_sizes
from napari_particlesize.measure.descriptors import column_key, split_unit
from napari_particlesize.measure.measured import MeasuredImage
from napari_particlesize.measure.statistics.intervals import Estimate, estimate
from napari_particlesize.measure.statistics.moments import Distribution
from napari_particlesize.measure.statistics.population import SOLID_AXES, Population
from napari_particlesize.workflow.folder import read_samples, saved_recipe

_NAMELESS = ("", "all", "sample")


class Table(NamedTuple):
    """Text for display, and the same numbers in `records` for JSON."""

    key: str
    title: str
    header: list[str]
    rows: list[list[str]]
    records: list[dict[str, Any]]


@dataclass(frozen=True, eq=False)
class Series:
    """One sample of one source. `by_image` holds each image's counted sizes, with no weights."""

    name: str
    sample: str
    column: str
    sizes: Distribution
    by_image: dict[str, Any]
    images: Sequence[MeasuredImage] = ()
    detection_limit: float = 0.0
    population: Population | None = None
    notes: Sequence[str] = ()

    @property
    def count(self) -> int:
        return self.population.count(self.column) if self.population else len(self.sizes)

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        return estimate(self.sizes)


@dataclass(frozen=True, eq=False)
class Source:
    """A result folder, or a table if `recipe` is None."""

    name: str
    series: list[Series]
    recipe: Recipe | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def images(self) -> list[MeasuredImage]:
        return [image for series in self.series for image in series.images]


def short_names(paths: Sequence[Path]) -> list[str]:
    """Return as little of the end of each path as tells them apart."""
    parts = [path.resolve().parts for path in paths]
    if len(set(parts)) < len(parts):
        raise ParticleSizeError("A folder or table is named twice: name each once.")
    depth = next(
        n for n in range(1, max(map(len, parts)) + 1) if len({each[-n:] for each in parts}) == len(parts)
    )
    return ["/".join(each[-depth:]) for each in parts]


def from_folder(
    folder: Path, name: str, settings: StatisticsSettings, *, alone: bool, progress: Progress
) -> Source:
    """Read a folder with its own filters and samples, and the comparison's size and weighting."""
    recipe = saved_recipe(folder)
    grouped = settings.model_copy(update={"group_by": recipe.statistics.group_by})
    samples = read_samples(
        folder, recipe.model_copy(update={"statistics": grouped}), intervals=False, progress=progress
    )
    series = []
    for sample in samples:
        population, column = sample.population, sample.summary.column
        by_image = {
            image.result.name: image.table.loc[image.table["status"] == "ok"]
            .get(column, pd.Series())
            .dropna()
            .to_numpy(float)
            for image in population.images
        }
        title = _title(name, sample.name, alone, len(samples))
        sizes = population.sizes(settings)
        series.append(
            Series(
                title,
                sample.name,
                column,
                sizes,
                by_image,
                population.images,
                population.detection_limit,
                population,
                sample.summary.notes,
            )
        )
    return Source(name, series, recipe)


def table_like(path: Path, column: str, options: TableOptions) -> tuple[SizeTable, str]:
    """Read the quantity that `column` names, and return it with the name that it has in the table's unit."""
    stem, unit = split_unit(column_key(column))
    table = read_sizes(path, options, size=stem)
    if (unit, table.unit) == ("µm", "nm"):  # As centre lines are measured.
        table = replace(table, rows=table.rows.assign(size=table.rows["size"] / 1000), unit="um")
    return table, f"{stem}_{table.unit}" if table.unit else stem


def from_table(
    path: Path, name: str, settings: StatisticsSettings, options: TableOptions, *, like: str, alone: bool
) -> Source:
    """Read a table's sizes, of the quantity that the column `like` holds."""
    table, column = table_like(path, like, options)
    every = table.rows.assign(factor=_factors(table, column, settings, options))
    samples, series = list(every.groupby("sample")), []
    for sample, rows in samples:
        # In a particles.csv, the rows of one track are one particle, and share its weight equally.
        each = rows[rows["weight"] > 0].groupby("track", sort=False)
        once = each.agg({"size": "mean", "weight": "sum", "factor": "mean", "image": "first"})
        fields = pd.factorize(once["image"])[0]
        sizes = Distribution.of(once["size"], number=once["weight"], factor=once["factor"], fields=fields)
        by_image = {str(image): found.to_numpy() for image, found in rows.groupby("image")["size"]}
        title = _title(name, str(sample), alone, len(samples))
        series.append(Series(title, str(sample), column, sizes, by_image))
    return Source(name, series, notes=[f"{name}: {table.origin}."])


def _factors(table: SizeTable, column: str, settings: StatisticsSettings, options: TableOptions) -> Any:
    """Return each row's area or volume as a result folder has it: from the equivalent diameter."""
    if settings.weighting == "number":
        return 1.0

    def other(size: str) -> pd.Series:
        try:
            found = read_sizes(table.path, options.model_copy(update={"column": None}), size=size).rows
        except ParticleSizeError as error:
            raise ParticleSizeError(
                f"{table.path.name} lacks the sizes to weight by {settings.weighting}: weight by number."
            ) from error
        if not found.index.equals(table.rows.index):
            raise ParticleSizeError(f"{table.path.name} has rows with no {size}: weight by number.")
        return found["size"]

    if settings.weighting == "volume" and (axes := SOLID_AXES.get(settings.solid)):
        return other(axes[0]) * other(axes[1]) ** 2
    diameters = table.rows["size"] if split_unit(column)[0] == "ecd" else other("ecd")
    return diameters ** (2 if settings.weighting == "area" or settings.solid == "plate" else 3)


def by_sample_names(sources: Sequence[Source]) -> list[Source]:
    """Call each series by its sample's name, if those tell them apart. A result folder's name says less."""
    every = [series for source in sources for series in source.series]
    names = [s.sample if s.sample not in _NAMELESS else s.name for s in every]
    if len(set(names)) < len(names):
        return list(sources)
    renamed = {series: replace(series, name=name) for series, name in zip(every, names, strict=True)}
    return [replace(source, series=[renamed[series] for series in source.series]) for source in sources]


def _title(source: str, sample: str, alone: bool, samples: int) -> str:
    if alone and sample:
        return sample
    return source if samples == 1 or not sample else f"{source}: {sample}"
