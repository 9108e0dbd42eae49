"""The shape classes of the well-measured particles of several images."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import shapely
from matplotlib.colors import to_rgba_array

from napari_particlesize.core.arrays import Floats
from napari_particlesize.core.progress import Progress, silent, span
from napari_particlesize.core.result import Result
from napari_particlesize.core.settings.filters import Filters
from napari_particlesize.measure.conditions import OTHER
from napari_particlesize.measure.descriptors import to_scale
from napari_particlesize.measure.measured import MeasuredImage
from napari_particlesize.methods.shapes.classes import ShapeClasses, classify
from napari_particlesize.methods.shapes.settings import ShapeSettings
from napari_particlesize.report.colours import CLASS_COLOURS, UNCLASSED


def blended(responsibilities: Floats) -> Floats:
    """Return each particle's colour as (red, green, blue, alpha): the classes' colours, by responsibility."""
    return (responsibilities @ to_rgba_array(CLASS_COLOURS[: responsibilities.shape[1]])).clip(0, 1)


@dataclass(frozen=True, eq=False)
class PooledShapes:
    """`rows` are the classified particles, in the order of `classes`; `image` is a position among the images.

    Sizes are in nanometres, and NaN for images with no pixel size; if none has one, they are in pixels.
    """

    classes: ShapeClasses
    rows: pd.DataFrame
    unit: str
    names: tuple[str, ...] = ()
    """The images' names, by position."""

    @property
    def diameters(self) -> Floats:
        return self.rows[f"ecd_{self.unit}"].to_numpy(float)

    def table(self) -> pd.DataFrame:
        """Return the paper's table of classes, with length over width beside its aspect ratio."""
        slenderness = self.rows["aspect_ratio"].to_numpy(float)
        return self.classes.table(diameter=self.diameters, length_over_width=slenderness)

    def particles(self) -> pd.DataFrame:
        """Return each particle's image, id, class and responsibilities."""
        return pd.concat([self.rows[["image", "id"]], self.classes.columns()], axis=1)

    def added_to(self, image: MeasuredImage, position: int | None, filters: Filters) -> MeasuredImage:
        """Return an image with the columns of the one at `position`; with None, they are empty."""
        own = self._by_image.get(position, self._columns[:0])
        return image.with_columns(image.table.join(own, on="id"), filters)

    def colours(self, table: pd.DataFrame) -> tuple[Floats, dict[str, str]]:
        """Blend the classes' colours by responsibility."""
        shares = table.filter(like="responsibility_").to_numpy(float)
        colours, legend = (
            blended(np.nan_to_num(shares)),
            dict(zip(self.classes.names, CLASS_COLOURS, strict=False)),
        )
        others = (table["shape_class"] == OTHER).to_numpy(bool)
        colours[others | np.isnan(shares[:, 0])] = to_rgba_array(UNCLASSED)
        return colours, legend | ({OTHER: UNCLASSED} if others.any() else {})

    @cached_property
    def _columns(self) -> pd.DataFrame:
        return self.classes.columns().set_index(self.rows["id"])

    @cached_property
    def _by_image(self) -> dict[int | None, pd.DataFrame]:
        return dict(list(self._columns.groupby(self.rows["image"].to_numpy())))


def pooled_shapes(
    images: Sequence[MeasuredImage],
    load: Callable[[int], Result],
    settings: ShapeSettings,
    *,
    progress: Progress = silent,
) -> PooledShapes | None:
    """Classify the well-measured particles with outlines, if any. `load` gives the nth image's result."""
    tables, outlines = [], []
    for number, image in enumerate(images):
        progress(0.5 * number / len(images), "Gathering the outlines")
        rows = image.table[image.well_measured]
        if not len(rows):
            continue
        result = load(number)
        own = to_scale(result.particles.table.loc[rows["id"], "outline"].to_numpy(), result.calibration)
        drawn = shapely.area(own) > 0
        tables.append(
            rows.loc[drawn, ["id", "frame", "ecd_px", "ecd_nm", "aspect_ratio"]].assign(image=number)
        )
        outlines.append(own[drawn])
    if not sum(map(len, outlines)):
        return None
    rows = pd.concat(tables, ignore_index=True)
    classes = classify(np.concatenate(outlines), settings, progress=span(progress, 0.5, 1))
    unit = "nm" if rows["ecd_nm"].notna().any() else "px"
    return PooledShapes(classes, rows, unit, tuple(image.result.name for image in images))
