"""The objects of one image or of a whole result folder, as one table to label and classify."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import shapely

from napari_particlesize.core.arrays import Ints
from napari_particlesize.core.micrograph import Micrograph, intensity_range
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.progress import Progress, silent
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.core.result import Result
from napari_particlesize.io.source import source_image
from napari_particlesize.measure.measured import border_weights
from napari_particlesize.measure.table import measure
from napari_particlesize.methods.fibers.classes import default_features
from napari_particlesize.methods.fibers.classify import Classifier, next_to_label
from napari_particlesize.methods.fibers.classing import are_fines, class_columns
from napari_particlesize.methods.fibers.labels import Labels, object_keys, stored_labels
from napari_particlesize.workflow.store import outline_files, read_result


class Thumbnail(NamedTuple):
    """Grey pixels, or None if the image is not at hand, and the object's outline in those pixels."""

    pixels: np.ndarray | None
    outline: Any


@dataclass(frozen=True, eq=False)
class Collection:
    """`table` is the measured table with `key`, `outline`, `short` and `weight`, indexed by position.

    `stored` holds the labels that the results came with, and `image` returns an image by its name.
    """

    table: pd.DataFrame
    stored: dict[str, str]
    image: Callable[[str], Micrograph | None]

    @property
    def features(self) -> tuple[str, ...]:
        return default_features(self.table)

    def names(self, labels: Labels) -> np.ndarray:
        """Return each row's label, or an empty one."""
        return self.table["key"].map(labels.given).astype(object).fillna("").to_numpy()

    def examples(self, labels: Labels) -> tuple[pd.DataFrame, np.ndarray]:
        """Return the rows that count, and their labels. A cut or tangled object has false features."""
        ok = (self.table["status"] == "ok").to_numpy()
        return self.table[ok], self.names(labels)[ok]

    def to_label(self, labels: Labels, count: int, *, skipping: Iterable[int] = ()) -> Ints:
        """Return the positions of the objects to show next."""
        rows, names = self.examples(labels)
        open_ = ~rows.index.isin(list(skipping)) | (names != "")
        return rows.index[open_].to_numpy()[next_to_label(rows[open_], names[open_], count)]

    def with_classes(self, labels: Labels, classifier: Classifier | None, recipe: Recipe) -> pd.DataFrame:
        by_length = np.where(self.table["short"], labels.fines, "")
        return self.table.assign(
            **class_columns(self.table, self.names(labels), by_length, classifier, recipe.fibers)
        )

    def thumbnails(self, rows: Sequence[int], side: int) -> list[Thumbnail]:
        return [self._thumbnail(self.table.loc[row], side) for row in rows]

    def _thumbnail(self, row: pd.Series, side: int) -> Thumbnail:
        outline = row["outline"]
        if outline.is_empty or (micrograph := self.image(row["image"])) is None:
            return Thumbnail(None, shapely.Polygon())
        image, (low, high) = micrograph.grey(row["frame"]), np.reshape(outline.bounds, (2, 2))
        step = max(1.2 * (high - low).max() + 6, side / 2) / side
        corner = (low + high - step * side) / 2
        x, y = np.round(corner[:, None] + step * (np.arange(side) + 0.5)).astype(int)
        crop = image[np.ix_(y.clip(0, image.shape[0] - 1), x.clip(0, image.shape[1] - 1))]
        darkest, brightest = intensity_range(image[::2, ::2])
        # How dark a fibre is tells its class, so a frame of pale objects must not be stretched.
        darkest = min(darkest, 0) if "light_attenuation" in row else darkest
        grey = np.interp(crop, (darkest, brightest), (0, 255)).astype(np.uint8)
        return Thumbnail(grey, shapely.transform(outline, lambda xy: (xy - corner) / step))


def collect(results: Iterable[Result], recipe: Recipe, micrograph: Micrograph | None = None) -> Collection:
    """Pool results. `micrograph` is the image of a single one; others are read when they are needed."""
    tables, headers = [], {}
    stored: dict[str, str] = {}
    for whole in results:
        result = whole.measured()
        corrected = recipe.statistics.border_correction and not recipe.filters.include_border
        tables.append(
            measure(result, recipe.filters).assign(
                key=object_keys(result),
                outline=result.particles.outlines,
                short=are_fines(result, recipe.fibers),
                weight=border_weights(result) if corrected else 1.0,
            )
        )
        stored |= stored_labels(result)
        headers[result.name] = replace(result, particles=Particles.from_outlines())
    table = pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)
    return Collection(table, stored, lru_cache(2)(lambda name: micrograph or source_image(headers[name])))


def collect_folder(folder: Path, recipe: Recipe, *, progress: Progress = silent) -> Collection:
    files = outline_files(folder)

    def results() -> Iterable[Result]:
        for done, file in enumerate(files):
            progress(done / len(files), "Reading the results")
            yield replace(
                read_result(file.parent), name=file.parent.relative_to(folder / "images").as_posix()
            )

    return collect(results(), recipe)
