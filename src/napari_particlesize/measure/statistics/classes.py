"""Each class of a population with its own count, share and sizes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from napari_particlesize.core.method_table import declared
from napari_particlesize.measure.conditions import NO_CLASS, ROD_FROM, class_column, classes_of
from napari_particlesize.measure.statistics.intervals import Estimate, estimate, share
from napari_particlesize.measure.statistics.population import Population

SIZES = ("ecd", "length", "width", "aspect_ratio")
_STATISTICS = ("mean", "sd", "d50")


@dataclass(frozen=True)
class ClassStatistics:
    """`count` and `sizes` are of the counted particles, by number.

    `share`, from 0 to 1, is of all well-measured particles, so that no filter on size, shape or class moves
    it. `well_measured` is the class's own number of those.
    """

    name: str
    count: int
    well_measured: int
    share: Estimate
    sizes: dict[str, dict[str, Estimate]]

    @property
    def is_rods(self) -> bool:
        return self.sizes["aspect_ratio"]["d50"].value >= ROD_FROM

    def as_dict(self) -> dict[str, Any]:
        sizes = {size: {key: e._asdict() for key, e in found.items()} for size, found in self.sizes.items()}
        return {
            "count": self.count,
            "well_measured": self.well_measured,
            "share": self.share._asdict(),
        } | sizes


def has_centre_lines(population: Population) -> bool:
    return any(declared(image.result.method).along_centre_lines for image in population.images)


def class_names(population: Population, *, by_counted: bool = True) -> np.ndarray | None:
    """Return each row's class, if a method has given classes, or if the sample is mostly rods.

    A particle that several images show has the class of its first counted sighting. Without `by_counted` it
    is the first well-measured one, which no filter changes.
    """
    table, well = population.table, population.well_measured
    if not well.any():
        return None
    names, of_track = classes_of(table), np.zeros(population.tracks.max() + 1, np.int64)
    for rows in (np.ones_like(well), well, population.ok if by_counted else well):
        first = population.once(rows)
        of_track[population.tracks[first]] = np.flatnonzero(first)
    names = names[of_track[population.tracks]]
    if class_column(table):
        return names if (names[well] != NO_CLASS).any() else None
    rods = names == "rod"
    mostly = any(rows.any() and rods[rows].mean() > 0.5 for rows in (well, population.ok))
    filtered = (table["status"] == "other_class").any()
    return names if (mostly or filtered) and not has_centre_lines(population) else None


def class_statistics(population: Population, *, intervals: bool = True) -> list[ClassStatistics]:
    """Return the classes, the largest share first."""
    if (names := class_names(population)) is None:
        return []
    well, classes = population.well_measured, []
    numbers, kinds = pd.factorize(np.where(well, class_names(population, by_counted=False), None))
    everyone = population.distribution_of(numbers.astype(float), well)
    for number, name in enumerate(kinds):
        rows, part = population.ok & (names == name), share(everyone, everyone.sizes.round() == number)
        found = {
            size: estimate(population.distribution(size, rows=rows), intervals=intervals) for size in SIZES
        }
        sizes = {size: {key: found[size][key] for key in _STATISTICS} for size in SIZES}
        part = part if intervals else Estimate(part.value)
        classes.append(
            ClassStatistics(
                name, population.count("ecd", rows), population.count("ecd", numbers == number), part, sizes
            )
        )
    return sorted(classes, key=lambda each: (-each.share.value, each.name))
