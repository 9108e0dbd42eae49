"""The table of outlines that every method returns and every measurement takes."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import shapely
from numpy.typing import ArrayLike

from napari_particlesize.core.arrays import Floats, Ints, Mask, Outlines

GROUP = "agglomerate"
"""The role of an outline around several particles, whose `parent` it is."""

DEFAULTS: dict[str, Any] = {
    "frame": 0,
    "origin": "found",  # found, prompted or drawn
    "role": "particle",  # or core or GROUP: outlines that are kept, but not measured
    "parent": 0,  # the id of the enclosing particle; 0 for none
    "caliper": None,  # the line of a size that has no outline
    "confidence": np.nan,
    "refined_share": 0.0,
    "mean_intensity": np.nan,
    "border": False,
    "occluded": False,
    "rejected": False,
    "overrule": 0,  # the user's word against all flags and filters: COUNT, LEAVE_OUT, or 0 for none
}
COUNT, LEAVE_OUT = 1, -1


@dataclass(frozen=True, eq=False)
class Particles:
    """An immutable table with one sub-pixel outline a row, indexed by id.

    The columns are `outline`, its centroid `x_px` and `y_px`, those of `DEFAULTS`, and any that a
    method adds. An outline is a polygon or multipolygon, may have holes and may overlap others.
    """

    table: pd.DataFrame

    @classmethod
    def from_outlines(cls, outlines: Iterable[Any] = (), *, ids: Any = None, **columns: Any) -> Particles:
        """Build a table, numbered from 1 unless `ids` are given."""
        shapes = np.fromiter(outlines, dtype=object)
        index = pd.Index(np.arange(1, len(shapes) + 1) if ids is None else ids, dtype=np.int64, name="id")
        values = {"outline": shapes, **_centroids(shapes), **DEFAULTS, **columns}
        return cls(pd.DataFrame(values, index=index))

    @classmethod
    def concat(cls, parts: Iterable[Particles]) -> Particles:
        """Join tables that have no id in common."""
        tables = [part.table for part in parts if len(part)]
        return cls(pd.concat(tables)) if tables else cls.from_outlines()

    @classmethod
    def chain(cls, parts: Iterable[Particles]) -> Particles:
        """Join tables that are numbered independently, and number the whole from 1."""
        numbered, first = [], 1
        for part in parts:
            numbered.append(part.renumbered(first))
            first += len(part)
        return cls.concat(numbered)

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, column: str) -> np.ndarray:
        return self.table[column].to_numpy()

    @property
    def ids(self) -> Ints:
        return self.table.index.to_numpy()

    @property
    def outlines(self) -> Outlines:
        return self["outline"]

    @property
    def geometries(self) -> np.ndarray:
        """Each row's outline, or its caliper line if that is all it has."""
        return np.where(shapely.is_missing(self["caliper"]), self.outlines, self["caliper"])

    @cached_property
    def bounds(self) -> Floats:
        """Each geometry's box, as (x0, y0, x1, y1); NaN for a row with none."""
        return shapely.bounds(self.geometries)

    @cached_property
    def depth(self) -> Floats:
        """Of two overlapping outlines, the one with the smaller depth is in front.

        It is the area in pixels, unless a method knows the order and gives a `depth` column.
        """
        known = self.table.reindex(columns=["depth"])["depth"].to_numpy(float, na_value=np.nan)
        return np.where(np.isnan(known), shapely.area(self.outlines), known)

    @cached_property
    def in_labels(self) -> Mask:
        """Which rows a label image shows: particles, and groups whose particles have no outline."""
        shown = np.asarray(self.table["role"].array) == "particle"
        if not shown.all():
            shown = shown | np.isin(self.ids, self["parent"][shown & shapely.is_empty(self.outlines)])
        return shown & ~self["rejected"]

    def where(self, keep: ArrayLike) -> Particles:
        """Return the rows for which `keep` is true."""
        return Particles(self.table[np.asarray(keep, dtype=bool)])

    def with_ids(self, ids: Iterable[int]) -> Particles:
        """Return the rows that have these ids."""
        return self.where(np.isin(self.ids, list(ids)))

    def with_columns(self, **columns: Any) -> Particles:
        return Particles(self.table.assign(**columns))

    def with_outlines(self, outlines: Iterable[Any]) -> Particles:
        """Replace the outlines; an empty one keeps its position."""
        shapes = np.fromiter(outlines, dtype=object)
        moved = {name: np.where(np.isnan(at), self[name], at) for name, at in _centroids(shapes).items()}
        return self.with_columns(outline=shapes, **moved)

    def renumbered(self, first: int = 1) -> Particles:
        """Number the rows from `first`, keeping each child with its parent."""
        index = pd.Index(np.arange(first, first + len(self)), name="id")
        parent_row = self.table.index.get_indexer(self["parent"])
        parents = np.where(parent_row < 0, 0, parent_row + first)
        return Particles(self.table.set_axis(index).assign(parent=parents))


def _centroids(outlines: Outlines) -> dict[str, np.ndarray]:
    x, y = shapely.bounds(shapely.centroid(outlines))[:, :2].T
    return {"x_px": x, "y_px": y}
