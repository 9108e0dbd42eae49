"""The numbers on show for an image, and the colours that they give its particles."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.colors import to_rgba_array

from napari_particlesize.core.arrays import Ints
from napari_particlesize.report.colours import COUNTED, colour_by
from napari_particlesize.workflow.overview import Overview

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
    """`table` is the image's own, with its shape classes. The image is the first of `shapes`."""

    overview: Overview
    table: pd.DataFrame
    shapes: PooledShapes | None = None

    def with_shapes(self, shapes: PooledShapes | None) -> Measured:
        table = self.overview.table
        if shapes is not None:
            classes = shapes.particles()
            table = table.join(classes[classes.pop("image") == 0].set_index("id"))
        return Measured(self.overview, table, shapes)


def colouring(measured: Measured, column: str) -> tuple[Tints, dict[str, str]]:
    """Return each particle's colour by a column, or by status if there is no such column, and the legend."""
    table, shapes = measured.table, measured.shapes
    if not len(table):
        return Tints(), {}
    named, legend = colour_by(table, column if column in table else "status")
    which, names = pd.factorize(pd.Series(named, dtype=str).reindex(table["id"], fill_value=COUNTED))
    colours = to_rgba_array(list(names))[which]
    if column == SHAPE_CLASS and shapes is not None:
        from napari_particlesize.methods.shapes.report import COLOURS, blended

        shares = table.filter(like="responsibility_").to_numpy(float)
        classified = ~np.isnan(shares[:, 0])
        colours[classified] = blended(shares[classified])
        legend = dict(zip(shapes.classes.names, COLOURS, strict=False))
    return Tints(table["id"].to_numpy(), table["frame"].to_numpy(), colours), legend
