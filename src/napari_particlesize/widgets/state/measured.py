"""The numbers on show for an image, and the colours that they give its particles."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.colors import to_rgba_array

from napari_particlesize.core.arrays import Ints
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.measure.conditions import OTHER
from napari_particlesize.measure.measured import MeasuredImage
from napari_particlesize.report.colours import CLASS_COLOURS, COUNTED, LEFT_OUT, UNCLASSED, colour_by
from napari_particlesize.workflow.overview import Overview, overview

if TYPE_CHECKING:
    from napari_particlesize.methods.shapes.pooled import PooledShapes

SHAPE_CLASS = "shape_class"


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

    The one in view is the first of `shapes` too.
    """

    images: Sequence[MeasuredImage]
    overview: Overview
    shapes: PooledShapes | None = None

    @classmethod
    def of(cls, images: Sequence[MeasuredImage], recipe: Recipe, shapes: PooledShapes | None) -> Measured:
        classed = list(images)
        if shapes is not None:
            positions = {name: position for position, name in enumerate(shapes.names) if position}
            at = [0, *(positions.get(image.result.name) for image in images[1:])]
            classed = [shapes.added_to(*each, recipe.filters) for each in zip(images, at, strict=True)]
        return cls(images, overview(classed, recipe), shapes)

    @property
    def table(self) -> pd.DataFrame:
        """The rows of the image in view, by id."""
        return self.overview.table


def colouring(measured: Measured, column: str) -> tuple[Tints, dict[str, str]]:
    """Return each particle's colour by a column, or by status if there is no such column, and the legend."""
    table, shapes = measured.table, measured.shapes
    if not len(table):
        return Tints(), {}
    named, legend = colour_by(table, column if column in table else "status")
    which, names = pd.factorize(pd.Series(named, dtype=str).reindex(table["id"], fill_value=COUNTED))
    colours = to_rgba_array(list(names))[which]
    if column == SHAPE_CLASS and shapes is not None:
        from napari_particlesize.methods.shapes.report import blended

        shares = table.filter(like="responsibility_").to_numpy(float)
        classified = ~np.isnan(shares[:, 0])
        colours[classified] = blended(shares[classified])
        legend = dict(zip(shapes.classes.names, CLASS_COLOURS, strict=False))
        if (others := (table[column] == OTHER).to_numpy(bool)).any():
            colours[others], legend[OTHER] = to_rgba_array(UNCLASSED), UNCLASSED
        colours[table["status"].to_numpy() != "ok"], legend["left out"] = to_rgba_array(LEFT_OUT), LEFT_OUT
    return Tints(table["id"].to_numpy(), table["frame"].to_numpy(), colours), legend
