"""Finding and measuring the fibres of a stack, a few frames at a time."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import shapely

from napari_particlesize.core.arrays import Image
from napari_particlesize.core.calibration import Calibration
from napari_particlesize.core.limits import check_particles
from napari_particlesize.core.method import Frames
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.progress import Progress, silent, span
from napari_particlesize.core.raster import covered_pixels
from napari_particlesize.core.result import Result, pixel_box
from napari_particlesize.methods.fibers import Fibers
from napari_particlesize.methods.fibers.background import Lighting, survey
from napari_particlesize.methods.fibers.centre_line import positions_along
from napari_particlesize.methods.fibers.classes import NO_CLASS
from napari_particlesize.methods.fibers.features import paper_features
from napari_particlesize.methods.fibers.objects import (
    WORKING,
    centre_line_columns,
    measure_objects,
    outlines_of,
)
from napari_particlesize.methods.fibers.pixels import Pixels
from napari_particlesize.methods.fibers.segment import DensityMap, density_map, segment
from napari_particlesize.methods.fibers.settings import FiberSettings

_DEFAULTS = FiberSettings()
_STILL = "Nothing moves between the frames. If they show a still specimen, set the background to frame."
_DETECTION_LIMIT_PX = 3.0
_CUT_BY_LETTERING_PX = 1.5
"""An object this close to a scale bar or lettering counts as cut."""
_BATCH_PIXELS = 100_000
_BATCH_FRAMES = 32
_CLEARLY_ROUND = 0.35
"""The median roundness of the profiles, beyond its sampling error, above which the fibres are round."""


class Survey(NamedTuple):
    """What the files of a stack share. It is `empty` if no frame holds an object."""

    lighting: Lighting
    cross_section: str
    empty: bool


class Stack:
    """Frames that share their lighting. Once `frames` has started, `cross_section` is the one in use."""

    def __init__(
        self,
        frames: Frames,
        settings: FiberSettings,
        known: Survey | None = None,
        *,
        progress: Progress = silent,
    ) -> None:
        self._read, self._count, self._settings = frames.read, frames.total, settings
        self._stretch = _stretch(frames.calibration)
        self.lighting = (
            known.lighting if known else survey(frames.read, frames.total, settings, progress=progress)
        )
        self.cross_section = known.cross_section if known else settings.cross_section

    def surveyed(self) -> Survey:
        """Measure the first objects, which decide the cross-section for all the files."""
        empty = True
        for found in self.frames():
            empty &= not len(found)
            if not empty and self.cross_section != "auto":
                break
        return Survey(self.lighting, self.record["cross_section"], empty)

    @property
    def record(self) -> dict[str, str]:
        """What was decided from the frames, for a result's provenance."""
        return {
            "background": "frame" if self.lighting.median is None else "median",
            "sign": str(self.lighting.sign),
            "full_density": repr(self.lighting.full),
            "cross_section": "round" if self.cross_section == "round" else "flat",
        }

    def frames(self, *, progress: Progress = silent) -> Iterator[Particles]:
        """Yield the objects of each frame in turn, numbered from 1."""
        batch: list[tuple[Pixels, Any]] = []
        for index in range(self._count):
            progress(index / self._count, f"Measuring frame {index + 1:,} of {self._count:,}")
            frame = self._read(index)
            densities = density_map(frame, self.lighting)
            pixels = segment(densities, self._settings)
            batch.append((pixels, _lamp(pixels, densities)))
            full = sum(len(found.owner) for found, _ in batch) > _BATCH_PIXELS or len(batch) == _BATCH_FRAMES
            if full or index == self._count - 1:
                yield from self._measured(batch, (frame.shape[0], frame.shape[1]))
                batch = []

    def _measured(self, batch: list[tuple[Pixels, Any]], shape: tuple[int, int]) -> Iterator[Particles]:
        frame = np.repeat(np.arange(len(batch)), [len(pixels) for pixels, _ in batch])
        if not len(frame):
            yield from (Particles.from_outlines() for _ in batch)
            return
        pixels, source, columns = measure_objects(Pixels.join([p for p, _ in batch]), shape, self._stretch)
        lamp = np.concatenate([lamp for _, lamp in batch])[source]
        evidence = columns["roundness"][np.isfinite(columns["roundness"])]
        if self.cross_section == "auto" and len(evidence):
            clear = np.median(evidence) > _CLEARLY_ROUND + len(evidence) ** -0.5
            self.cross_section = "round" if clear else "flat"
        if self.cross_section == "round":
            columns["centre_width_px"] = columns["round_width"]
        outlines = outlines_of(pixels, columns)
        columns |= _lit(pixels, columns["mean_density"], lamp, self.lighting)
        table = Particles.from_outlines(outlines, **columns).table.drop(columns=WORKING)
        order = np.argsort(source, kind="stable")
        for rows in np.split(order, np.searchsorted(frame[source[order]], np.arange(1, len(batch)))):
            yield Particles(table.iloc[rows].set_axis(pd.Index(np.arange(1, len(rows) + 1), name="id")))


def find_fibers(
    frames: Any, settings: FiberSettings = _DEFAULTS, *, calibration: Calibration | None = None
) -> Particles:
    """Find the objects of grey frames, given as any array of (frame, y, x); lengths are in pixels."""
    stack = Frames(lambda index: np.asarray(frames[index], np.float32), len(frames), calibration)
    return detect(stack, Result("The stack", frames[0].shape, len(frames)), settings, None, silent).particles


def detect(
    frames: Frames, start: Result, settings: FiberSettings, known: Survey | None, progress: Progress
) -> Result:
    """Return `start` with the objects of all its frames."""
    surveying = 0 if known else 0.25
    stack = Stack(frames, settings, known, progress=span(progress, 0, surveying))
    found = stack.frames(progress=span(progress, surveying, 1))
    particles = Particles.chain(each.with_columns(frame=index) for index, each in enumerate(found))
    check_particles(start.name, len(particles))
    printed = shapely.union_all([pixel_box(box) for box in start.annotations])
    cut = shapely.dwithin(particles.outlines, printed, _CUT_BY_LETTERING_PX)
    still = (known.empty if known else not len(particles)) and stack.lighting.median is not None
    return replace(
        start,
        particles=particles.with_columns(border=particles["border"] | cut),
        next_id=len(particles) + 1,
        analysed_frames=tuple(range(start.frames)),
        method=Fibers.name,
        edge_model=None,
        detection_limit_px=_DETECTION_LIMIT_PX,
        method_notes=(_STILL,) if still else (),
        provenance=stack.record,
    )


def remeasured(frame: Image, particles: Particles, result: Result) -> Particles:
    """Measure outlines that the user made in a frame of `result`. Centre lines follow those outlines."""
    shape, stretch = (frame.shape[0], frame.shape[1]), _stretch(result.calibration)
    lighting = Lighting(None, int(result.provenance["sign"]), float(result.provenance["full_density"]))
    densities = density_map(frame, lighting)
    owner, at = covered_pixels(shapely.buffer(particles.outlines, 2.5), shape)
    y, x = np.divmod(at, shape[1])
    present, owner = np.unique(owner, return_inverse=True)
    if not len(present):
        return particles
    outlines = particles.outlines[present][owner]
    depth = shapely.distance(shapely.boundary(particles.outlines[present])[owner], shapely.points(x, y))
    covered = (0.5 + np.where(shapely.contains_xy(outlines, x, y), depth, -depth) / 2).clip(1e-3, 1)
    drawn = Pixels(owner, x, y, covered, covered)
    columns, _ = centre_line_columns(drawn, positions_along(drawn), shape, stretch)
    density = densities.density[y, x].astype(np.float64).clip(1e-3)
    seen = Pixels(owner, x, y, density, density)
    columns |= paper_features(seen, stretch=stretch) | {"crossing": False}
    columns |= _lit(seen, seen.mean_density, _lamp(seen, densities), lighting)
    table = pd.DataFrame(columns, index=particles.ids[present]).drop(columns=[*WORKING, "mean_intensity"])
    # A class belongs to the outline that it was given for.
    blank = {name: value for name, value in NO_CLASS.items() if name in result.particles.table}
    return particles.with_columns(**table.reindex(particles.ids), **blank)


def _stretch(calibration: Calibration | None) -> float:
    return calibration.x_nm / calibration.nm if calibration else 1.0


def _lamp(pixels: Pixels, densities: DensityMap) -> np.ndarray:
    """Return the background's level behind each object."""
    return np.bincount(pixels.owner, densities.background[pixels.y, pixels.x]) / pixels.counts


def _lit(pixels: Pixels, density: np.ndarray, lamp: np.ndarray, lighting: Lighting) -> dict[str, np.ndarray]:
    """Return the columns that are in terms of the lamp.

    A density is relative to the stack's darkest pixel. The share of the light that an object stops is
    not, so a classifier that uses it carries over to other stacks.
    """
    backlit = (lighting.sign > 0) & (lamp > density * lighting.full)
    inside = pixels.density > pixels.each(density / 2)
    depth = pixels.sums(pixels.raw * inside) / pixels.sums(inside)
    return {
        "light_attenuation": density * lighting.full / np.where(backlit, lamp, lighting.full),
        "mean_intensity": lamp - lighting.sign * lighting.full * depth,
    }
