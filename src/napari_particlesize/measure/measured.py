"""One image as statistics need it: its table, its weights and the area that it shows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import shapely

from napari_particlesize.core.arrays import Floats, Ints, Mask, Outlines
from napari_particlesize.core.particles import COUNT, GROUP, Particles
from napari_particlesize.core.raster import draw_labels
from napari_particlesize.core.result import Result, pixel_box
from napari_particlesize.core.settings.filters import Filters
from napari_particlesize.measure.table import WELL_MEASURED, in_doubt, measure, status, with_class_filters

_MOST_WEIGHT = 25.0
"""The border weight of a particle 80% as wide as its frame; one that just fits would get infinity."""
_BAND = 1024
_NO_PARTICLES = Particles.from_outlines()


@dataclass(frozen=True, eq=False)
class MeasuredImage:
    """What statistics need of one image. `result` keeps only groups, so that thousands fit in memory.

    `present` marks the rows that pass the filters, hidden or not. `searched` holds the polygon in which
    particles were looked for, for each of `frames`; `carriers` is its part on a support.
    """

    result: Result
    table: pd.DataFrame
    border_weights: Floats
    present: Mask
    frames: Ints
    searched: Outlines
    carriers: Outlines
    covered_px: float
    in_doubt: Mask
    """The rows that may be dirt, also where a size filter gives them another status."""
    set_aside: bool = False
    """The user has left the whole image out."""

    @property
    def well_measured(self) -> Mask:
        return self.table["status"].isin(WELL_MEASURED).to_numpy(bool) & ~self.in_doubt

    def with_columns(self, table: pd.DataFrame, filters: Filters) -> MeasuredImage:
        """Take the table with the columns of a pooled method, and apply the conditions on those."""
        return replace(self, table=with_class_filters(table, filters, self.result.calibration))

    def aside(self) -> MeasuredImage:
        statuses = self.table["status"].where(self.table["status"] == "rejected", "image_left_out")
        return replace(self, table=self.table.assign(status=statuses), set_aside=True)

    @property
    def scale(self) -> float:
        """Nanometres a pixel, or 1 without a calibration."""
        return self.result.calibration.nm if self.result.calibration else 1.0

    @property
    def stretch(self) -> float:
        """The factor on x, and the divisor of y, that makes the pixels square."""
        return self.result.calibration.x_nm / self.scale if self.result.calibration else 1.0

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
        searched=np.array(list(seen.values()), object),
        carriers=np.array([seen[f] & supports[f] if f in supports else seen[f] for f in frames], object),
        covered_px=float(covered),
        in_doubt=in_doubt(particles, filters),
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
    chance[particles["border"] & (particles["overrule"] == COUNT)] = 1  # It was not lost.
    return 1 / np.nan_to_num(chance, nan=1.0).clip(1 / _MOST_WEIGHT, 1)


def _chance_of_clearing(obstacle: Any, radii: Floats, frame: Any) -> Floats:
    """Return how often a disc that clears the frame's border also clears an obstacle, relative to a point."""
    steps = np.linspace(0, radii.max(initial=0), 9)
    room = shapely.buffer(frame, -steps)
    free = shapely.area(shapely.difference(room, shapely.buffer(obstacle.simplify(1), steps)))
    shares = free / shapely.area(room).clip(1e-9)
    return np.interp(radii, steps, shares / (shares[0] or 1))
