"""Images grouped into samples, each with its statistics."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

import pandas as pd

from napari_particlesize.core.progress import Progress, silent
from napari_particlesize.core.result import Result
from napari_particlesize.core.settings.statistics import StatisticsSettings
from napari_particlesize.measure.measured import MeasuredImage
from napari_particlesize.measure.statistics.population import Population, pool
from napari_particlesize.measure.statistics.summary import Summary, summarise
from napari_particlesize.measure.table import measure


@dataclass(frozen=True, eq=False)
class Sample:
    name: str
    population: Population
    summary: Summary

    @property
    def images(self) -> list[MeasuredImage]:
        """All its images by name, with or without a pixel size."""
        return sorted(self.population.images + self.population.left_out, key=lambda image: image.result.name)


def sample_name(result: Result, group_by: str) -> str:
    """Return the sample that the user named, or else the one that `group_by` gives."""
    if result.sample:
        return result.sample
    path = PurePosixPath(result.name)
    if group_by == "none":
        return "all"
    if group_by == "image":
        return result.name
    if group_by == "prefix":
        return re.sub(r"[\W_]*\d+\W*$", "", str(path.with_suffix(""))) or "sample"
    if folder := result.provenance.get("folder"):
        return folder
    if path.parent.name:
        return str(path.parent)
    root = result.provenance.get("root") or (result.source and result.source.parent)
    return (root and Path(root).name) or "sample"


def group(
    images: Iterable[MeasuredImage],
    settings: StatisticsSettings,
    *,
    intervals: bool = True,
    progress: Progress = silent,
) -> list[Sample]:
    """Return the samples in the order of their names."""
    members = defaultdict(list)
    for image in images:
        name = sample_name(image.result, settings.group_by)
        members[name].append(replace(image, table=image.table.assign(sample=name)))
    samples: list[Sample] = []
    for name in sorted(members):
        progress(len(samples) / len(members), f"Statistics of {name}")
        population = pool(members[name], settings)
        samples.append(Sample(name, population, summarise(population, settings, intervals=intervals)))
    return samples


def alone(image: MeasuredImage, settings: StatisticsSettings) -> Sample:
    """Return one image's statistics, without intervals."""
    population = pool([image], settings)
    return Sample(image.result.name, population, summarise(population, settings, intervals=False))


def particle_table(samples: Sequence[Sample]) -> pd.DataFrame:
    """Return the rows of `particles.csv`. Only those that count in their sample have a weight.

    Tracks are numbered on through the samples.
    """
    tables, tracks = [], 0
    for sample in samples:
        table = sample.population.table
        numbers = pd.array(sample.population.tracks + tracks, "Int64")
        tables += [table.assign(track=numbers, weight=table["weight"].where(sample.population.ok))]
        tracks += sample.population.tracks.max(initial=0)
        tables += [image.table for image in sample.population.left_out]
    tables = [table for table in tables if len(table)] or tables[:1] or [measure(Result("", (1, 1)))]
    joined = pd.concat(tables, ignore_index=True)
    return joined.reindex(
        columns=[*joined.columns.drop(["track", "weight"], errors="ignore"), "track", "weight"]
    )
