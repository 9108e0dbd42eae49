"""The numbers on show for an image, and the colours that they give its particles."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.colors import to_rgba_array

from napari_particlesize.core.arrays import Ints
from napari_particlesize.core.method import Classes
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.measure.conditions import class_column
from napari_particlesize.measure.measured import MeasuredImage
from napari_particlesize.report.colours import COUNTED, LEFT_OUT, colour_by
from napari_particlesize.workflow.overview import Overview, overview


class Tints(NamedTuple):
    """A colour, as red, green, blue and alpha, for each particle that is named."""

    ids: Ints = np.zeros(0, np.int64)
    frames: Ints = np.zeros(0, np.int64)
    colours: np.ndarray = np.zeros((0, 4))

    def of(self, ids: Ints) -> np.ndarray:
        """Return these particles' colours; those that are not named look counted."""
        return np.vstack([self.colours, to_rgba_array(COUNTED)])[pd.Index(self.ids).get_indexer(ids)]


@dataclass(frozen=True, eq=False)
class Measured:
    """`images` are the one in view and then the rest of the sample on show, before they have their classes.

    The one in view is the first of `classes` too.
    """

    images: Sequence[MeasuredImage]
    overview: Overview
    classes: Classes | None = None

    @classmethod
    def of(cls, images: Sequence[MeasuredImage], recipe: Recipe, classes: Classes | None) -> Measured:
        classed = list(images)
        if classes is not None:
            positions = {name: position for position, name in enumerate(classes.names) if position}
            at = [0, *(positions.get(image.result.name) for image in images[1:])]
            classed = [classes.added_to(*each, recipe.filters) for each in zip(images, at, strict=True)]
        return cls(images, overview(classed, recipe), classes)

    @property
    def table(self) -> pd.DataFrame:
        """The rows of the image in view, by id."""
        return self.overview.table


def colouring(measured: Measured, column: str) -> tuple[Tints, dict[str, str]]:
    """Return each particle's colour by a column, or by status if there is no such column, and the legend."""
    table = measured.table
    if not len(table):
        return Tints(), {}
    if measured.classes is not None and column == class_column(table):
        colours, legend = measured.classes.colours(table)
        colours[table["status"].to_numpy() != "ok"], legend["left out"] = to_rgba_array(LEFT_OUT), LEFT_OUT
    else:
        named, legend = colour_by(table, column if column in table else "status")
        which, names = pd.factorize(pd.Series(named, dtype=str).reindex(table["id"], fill_value=COUNTED))
        colours = to_rgba_array(list(names))[which]
    return Tints(table["id"].to_numpy(), table["frame"].to_numpy(), colours), legend
