"""The particles of several images as one population, each weighted by its chance of being counted."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import shapely

from napari_particlesize.core.arrays import Floats, Ints, Mask, Outlines
from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.particles import GROUP, Particles
from napari_particlesize.core.raster import draw_labels
from napari_particlesize.core.result import Result, pixel_box
from napari_particlesize.core.settings.filters import Filters
from napari_particlesize.core.settings.statistics import Solid, StatisticsSettings, Weighting
from napari_particlesize.measure.descriptors import column_key, split_unit
from napari_particlesize.measure.statistics.moments import Distribution, Views
from napari_particlesize.measure.table import measure, status

DIAMETERS = StatisticsSettings(size="ecd", weighting="number")
SOLID_AXES = {"cylinder": ("length", "width"), "spheroid": ("ellipse_major", "ellipse_minor")}
_MOST_WEIGHT = 25.0
"""The border weight of a particle 80% as wide as its frame; one that just fits would get infinity."""
_BAND = 1024
_NO_PARTICLES = Particles.from_outlines()


class UnknownColumn(ParticleSizeError):
    """The settings name a column that the table does not have."""


@dataclass(frozen=True, eq=False)
class MeasuredImage:
    """What statistics need of one image. `result` keeps only groups, so that thousands fit in memory.

    `present` marks the rows that pass the filters, hidden or not. `areas` holds the area in which
    particles were looked for, in px², for each of `frames`; `carrier_areas` is the part on a support.
    """

    result: Result
    table: pd.DataFrame
    border_weights: Floats
    present: Mask
    frames: Ints
    areas: Floats
    carrier_areas: Floats
    covered_px: float

    @property
    def scale(self) -> float:
        """Nanometres a pixel, or 1 without a calibration."""
        return self.result.calibration.nm if self.result.calibration else 1.0

    @property
    def has_picture(self) -> bool:
        return self.result.has_picture

    @property
    def detection_limit(self) -> float:
        return self.result.detection_limit_px * self.scale


def measure_image(result: Result, filters: Filters, *, table: pd.DataFrame | None = None) -> MeasuredImage:
    """Measure an image for pooling. Pass `table` if `measure(result, filters)` is already at hand."""
    groups = result.particles.where(result.particles["role"] == GROUP)
    table = measure(result, filters) if table is None else table
    # Particles that have only a size cover what their group does.
    unresolved = result.particles.where(result.particles.in_labels & (result.particles["role"] == GROUP))
    result = result.measured()
    particles = result.particles
    frames = np.union1d(result.analysed_frames, particles["frame"]).astype(np.int64)
    imaged = result.imaged_area()
    supports, others = result.found_regions("support"), result.found_regions("not_specimen")
    seen = {frame: imaged - others[frame] if frame in others else imaged for frame in frames}
    present = status(result, table, filters.model_copy(update={"include_occluded": True})) == "ok"
    covering = particles.where(present | (table["status"] == "border").to_numpy())
    by_frame = Particles.concat([covering, unresolved]).table.groupby("frame")["outline"]
    covered = sum(_covered(outlines.to_numpy(), result.imaged_shape) for _, outlines in by_frame)
    return MeasuredImage(
        result=replace(result, particles=groups if len(groups) else _NO_PARTICLES, regions=()),
        table=table,
        border_weights=np.ones(len(table)) if filters.include_border else border_weights(result),
        present=present,
        frames=frames,
        areas=shapely.area(list(seen.values())),
        carrier_areas=np.array([(seen[f] & supports[f] if f in supports else seen[f]).area for f in frames]),
        covered_px=float(covered),
    )


def _covered(outlines: Outlines, shape: tuple[int, int]) -> int:
    """Count the pixels under any outline, in bands of rows: a montage has no room for a label image."""
    (_, top, _, bottom), count = shapely.bounds(outlines).T, 0
    for first in range(0, shape[0], _BAND):
        near, rows = outlines[(bottom >= first) & (top < first + _BAND)], min(_BAND, shape[0] - first)
        count += int(
            np.count_nonzero(draw_labels(near, np.ones(len(near), int), (rows, shape[1]), origin=(first, 0)))
        )
    return count


def border_weights(result: Result) -> Floats:
    """Miles-Lantuéjoul weights: one over the share of positions at which a particle clears the border."""
    particles, (rows, columns) = result.particles, result.imaged_shape
    left, top, right, bottom = shapely.bounds(particles.outlines).T
    if any(region.drawn for region in result.regions):
        # A region counts particles by their centres, so only its part near the border loses any.
        x, y, region = particles["x_px"] - 0.5, particles["y_px"] - 0.5, result.region_of_interest()
        clear = shapely.box(x - left, y - top, columns + x - right, rows + y - bottom)
        fits = shapely.area(shapely.intersection(clear, region))
        chance = fits / (region.area or np.nan)
    else:
        chance = (1 - (right - left) / columns).clip(0) * (1 - (bottom - top) / rows).clip(0)
    radii = np.fmax(right - left, bottom - top) / 2
    for frame, other in result.found_regions("not_specimen").items():
        here = (particles["frame"] == frame) & np.isfinite(radii)
        chance[here] *= _chance_of_clearing(other, radii[here], pixel_box((0, 0, columns, rows)))
    return 1 / np.nan_to_num(chance, nan=1.0).clip(1 / _MOST_WEIGHT, 1)


def _chance_of_clearing(obstacle: Any, radii: Floats, frame: Any) -> Floats:
    """Return how often a disc that clears the frame's border also clears an obstacle, relative to a point."""
    steps = np.linspace(0, radii.max(initial=0), 9)
    room = shapely.buffer(frame, -steps)
    free = shapely.area(shapely.difference(room, shapely.buffer(obstacle.simplify(1), steps)))
    shares = free / shapely.area(room).clip(1e-9)
    return np.interp(radii, steps, shares / (shares[0] or 1))


@dataclass(frozen=True, eq=False)
class Population:
    """The rows of some images, in one unit: `nm`, or `px` if none of them is calibrated.

    Pixels are never pooled with nanometres: `left_out` holds the uncalibrated images of a mixed set.
    `table` gains `weight`, the number of particles that a row stands for. `fields` numbers each row's
    frame among all frames of `images`; `levels` and `views` are as in `Distribution`.
    """

    images: tuple[MeasuredImage, ...]
    left_out: tuple[MeasuredImage, ...]
    table: pd.DataFrame
    fields: Ints
    unit: str
    levels: Ints
    views: Views | None = None
    _sorted: dict[object, Distribution] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def ok(self) -> Mask:
        return (self.table["status"] == "ok").to_numpy(bool)

    @cached_property
    def present(self) -> Mask:
        """The rows that count, and those that would if they were not partly hidden."""
        return np.concatenate([np.zeros(0, bool), *(image.present for image in self.images)])

    @property
    def detection_limit(self) -> float:
        """The smallest equivalent diameter that any of the images could show, or 0 if unknown."""
        return min((image.detection_limit for image in self.images), default=0.0)

    @cached_property
    def _numeric(self) -> list[str]:
        return [name for name, dtype in self.table.dtypes.items() if dtype.kind in "iuf"]

    @property
    def columns(self) -> list[str]:
        """The names that `column` takes."""
        return list(
            dict.fromkeys(split_unit(name)[0] for name in self._numeric if name not in ("id", "weight"))
        )

    def column(self, name: str) -> str:
        """Return the table's column for a name with or without its unit, such as `ecd` or `Area`."""
        stem = column_key(name)
        suffixes = (f"_{self.unit}", f"_{self.unit}2", "", "_deg", "_px", "_um")
        # Only centre lines have lengths in µm; a recipe that names one still serves other images.
        for column in (*(stem + suffix for suffix in suffixes), f"{stem.removesuffix('_um')}_{self.unit}"):
            if column in self._numeric:
                return column
        if not len(self.table):
            return f"{stem}_{self.unit}"
        raise UnknownColumn(f"There is no column '{name}': choose one of {', '.join(self.columns)}.")

    def values(self, name: str) -> Floats:
        """Return a column for every row, counted or not."""
        if not len(self.table):
            return np.empty(0)
        return self.table[self.column(name)].to_numpy(np.float64, na_value=np.nan)

    def distribution(
        self, name: str, *, weighting: Weighting = "number", solid: Solid = "sphere", rows: Mask | None = None
    ) -> Distribution:
        """Return the distribution of a column over the `ok` particles, or over `rows`."""
        rows = self.ok if rows is None else rows
        factor: Floats | float = 1.0
        if weighting != "number":
            diameter = self.values("ecd")
            if weighting == "area" or solid == "plate":
                factor = diameter**2
            elif solid == "sphere":
                factor = diameter**3
            else:
                # Constant factors cancel. A caliper has no width, and counts as a sphere.
                long, short = SOLID_AXES[solid]
                volume = self.values(long) * self.values(short) ** 2
                factor = np.where(np.isfinite(volume), volume, diameter**3)
            factor = factor[rows]
        return self.distribution_of(self.values(name), rows, factor=factor)

    def distribution_of(self, values: Floats, rows: Mask, *, factor: Floats | float = 1.0) -> Distribution:
        """Return the distribution of a value that every row has, over `rows`. `factor` is for `rows` only."""
        number, fields, levels = (each[rows] for each in (self.values("weight"), self.fields, self.levels))
        return Distribution.of(
            values[rows], number=number, factor=factor, fields=fields, levels=levels, views=self.views
        )

    def sizes(self, settings: StatisticsSettings) -> Distribution:
        """Return the distribution that the settings ask for."""
        if (key := (settings.size, settings.weighting, settings.solid)) not in self._sorted:
            self._sorted[key] = self.distribution(
                settings.size, weighting=settings.weighting, solid=settings.solid
            )
        return self._sorted[key]


def pool(images: Sequence[MeasuredImage], settings: StatisticsSettings) -> Population:
    """Join images into one population. Each size is pooled over the images that could detect it."""
    calibrated = any(image.result.calibration for image in images)
    used = tuple(image for image in images if image.result.calibration or not calibrated)
    left_out = tuple(image for image in images if calibrated and not image.result.calibration)
    unit = "nm" if calibrated else "px"
    if not used:
        none = np.empty(0, np.int64)
        return Population((), (), pd.DataFrame({"status": [], "weight": []}), none, unit, none)
    table = pd.concat(
        [image.table for image in used if len(image.table)] or [used[0].table], ignore_index=True
    )
    firsts = np.cumsum([0] + [len(image.frames) for image in used])
    fields = np.concatenate(
        [
            first + np.searchsorted(image.frames, image.table["frame"].to_numpy(np.int64))
            for first, image in zip(firsts, used, strict=False)
        ]
    )
    views, levels = _views(used, table[f"ecd_{unit}"].to_numpy(np.float64), fields)
    weights = views.weights(levels)
    if settings.border_correction:
        weights *= np.concatenate([image.border_weights for image in used])
    return Population(used, left_out, table.assign(weight=weights), fields, unit, levels, views)


def _views(images: Sequence[MeasuredImage], diameters: Floats, fields: Ints) -> tuple[Views, Ints]:
    """Rank the images' detection limits, and return the highest rank that each diameter reaches."""
    # An image with only drawn particles has no limit; the method's is the best guess at what the eye sees.
    floor_px = max(image.result.detection_limit_px for image in images)
    limits = [image.detection_limit or floor_px * image.scale for image in images]
    distinct, ranks = np.unique(
        np.repeat(limits, [len(image.frames) for image in images]), return_inverse=True
    )
    if not len(ranks):
        return Views(np.ones(1), np.zeros(1, np.int64)), fields
    areas = np.concatenate([image.areas * image.scale**2 for image in images])
    reached = np.searchsorted(distinct, np.nan_to_num(diameters), "right") - 1
    return Views(areas, ranks), np.maximum(reached, ranks[fields])
