"""The particles of several images as one population, each weighted by its chance of being counted."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from napari_particlesize.core.arrays import Floats, Ints, Mask
from napari_particlesize.core.errors import UnknownColumn
from napari_particlesize.core.settings.statistics import Solid, StatisticsSettings, Weighting
from napari_particlesize.measure.descriptors import column_key, split_unit
from napari_particlesize.measure.measured import MeasuredImage
from napari_particlesize.measure.repeats.tracks import Repeat, find_tracks
from napari_particlesize.measure.statistics.moments import Distribution, Views
from napari_particlesize.measure.statistics.weights import Weights, weigh

DIAMETERS = StatisticsSettings(size="ecd", weighting="number")
_VERDICTS = ("rejected", "left_out")
SOLID_AXES = {"cylinder": ("length", "width"), "spheroid": ("ellipse_major", "ellipse_minor")}


@dataclass(frozen=True, eq=False)
class Population:
    """The rows of some images, in one unit: `nm`, or `px` if none of them is calibrated.

    Pixels are never pooled with nanometres: `left_out` holds the uncalibrated images of a mixed set,
    and those that the user has set aside.
    `table` gains `track`, the number of a row's physical particle, and `weight`, the number of particles
    that the row stands for. `fields` numbers each row's site by the site's first frame, among all frames of
    `images`. `repeats` says which images show the same particles.
    """

    images: tuple[MeasuredImage, ...]
    left_out: tuple[MeasuredImage, ...]
    table: pd.DataFrame
    fields: Ints
    unit: str
    weights: Weights
    repeats: Sequence[Repeat] = ()
    _sorted: dict[object, Distribution] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def ok(self) -> Mask:
        return (self.table["status"] == "ok").to_numpy(bool)

    @cached_property
    def present(self) -> Mask:
        """The rows that count, and those that would if they were not partly hidden."""
        present = np.concatenate([np.zeros(0, bool), *(image.present for image in self.images)])
        if (self.table["status"] == "other_class").any():
            return self.ok  # A hidden particle has no class, so it cannot stand beside those of one class.
        return present & ~self.table["status"].isin(_VERDICTS).to_numpy(bool)

    @cached_property
    def tracks(self) -> Ints:
        return self.table["track"].to_numpy(np.int64)

    def once(self, rows: Mask) -> Mask:
        """Return `rows` with only the first sighting of each particle."""
        first = np.zeros(len(rows), bool)
        first[np.flatnonzero(rows)[np.unique(self.tracks[rows], return_index=True)[1]]] = True
        return first

    def count(self, name: str, rows: Mask | None = None) -> int:
        """Return how many counted particles, or particles among `rows`, have a value in a column."""
        return int(self.once((self.ok if rows is None else rows) & np.isfinite(self.values(name))).sum())

    @cached_property
    def well_measured(self) -> Mask:
        own = np.concatenate([np.zeros(0, bool), *(image.well_measured for image in self.images)])
        return own & ~self.table["status"].isin(_VERDICTS).to_numpy(bool)

    @property
    def unscaled(self) -> list[MeasuredImage]:
        """The images that are left out for want of a pixel size."""
        return [image for image in self.left_out if not image.set_aside]

    @property
    def detection_limit(self) -> float:
        """The smallest equivalent diameter that every image could show, or 0 if unknown."""
        return max((image.detection_limit for image in self.images), default=0.0)

    @property
    def finest_limit(self) -> float:
        """The same for the closest view, down to which the distribution reaches."""
        return min((image.detection_limit for image in self.images), default=0.0)

    @cached_property
    def _numeric(self) -> list[str]:
        return [name for name, dtype in self.table.dtypes.items() if dtype.kind in "iuf"]

    @property
    def columns(self) -> list[str]:
        """The names that `column` takes."""
        return list(
            dict.fromkeys(
                split_unit(name)[0] for name in self._numeric if name not in ("id", "track", "weight")
            )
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
        """Return the distribution of a value that every row has, over `rows`. `factor` is for `rows` only.

        A particle enters once, with the mean of its sightings.
        """
        factors = np.ones(len(rows))
        factors[rows] = factor
        rows = rows & self.weights.able & np.isfinite(values) & np.isfinite(factors)
        _, first, track, seen = np.unique_all(self.tracks[rows])
        number = self.weights.of_particle[rows]
        total = np.bincount(track, number)
        values, factors = (
            np.where(seen == 1, each[rows][first], np.bincount(track, number * each[rows]) / total)
            for each in (values, factors)
        )
        fields, levels = self.fields[rows][first], self.weights.levels[rows][first]
        return Distribution.of(
            values,
            number=total / seen,
            factor=factors,
            fields=fields,
            levels=levels,
            views=self.weights.views,
        )

    def sizes(self, settings: StatisticsSettings) -> Distribution:
        """Return the distribution that the settings ask for."""
        if (key := (settings.size, settings.weighting, settings.solid)) not in self._sorted:
            self._sorted[key] = self.distribution(
                settings.size, weighting=settings.weighting, solid=settings.solid
            )
        return self._sorted[key]


def pool(images: Sequence[MeasuredImage], settings: StatisticsSettings) -> Population:
    """Join images into one population, in which each particle and each piece of area counts once."""
    calibrated = any(image.result.calibration for image in images if not image.set_aside)
    used = tuple(i for i in images if not i.set_aside and (i.result.calibration or not calibrated))
    left_out = tuple(i for i in images if i.set_aside or (calibrated and not i.result.calibration))
    unit = "nm" if calibrated else "px"
    if not used:
        none = np.empty(0, np.int64)
        nothing = Weights(np.empty(0), none, np.empty(0, bool), Views(np.empty(0), none), np.empty(0))
        return Population(
            (), left_out, pd.DataFrame({"status": [], "track": [], "weight": []}), none, unit, nothing
        )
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
    tracks = find_tracks(used)
    if tracks.repeats:
        table = table.assign(status=_with_rejections(table["status"], tracks.numbers, used))
    diameters = table[f"ecd_{unit}"].to_numpy(np.float64)
    weights = weigh(used, tracks, fields, diameters, border=settings.border_correction)
    sightings = np.bincount(tracks.numbers, (table["status"] == "ok").to_numpy(bool) & weights.able)
    shares = weights.of_particle * weights.able / sightings[tracks.numbers].clip(1)
    table = table.assign(track=tracks.numbers, weight=shares)
    return Population(used, left_out, table, tracks.sites[fields], unit, weights, tracks.repeats)


def _with_rejections(statuses: pd.Series, tracks: Ints, images: Sequence[MeasuredImage]) -> pd.Series:
    """What the user rejected or left out does not come back through an image that is not corrected."""
    corrected = np.repeat(
        [image.result.corrected for image in images], [len(image.table) for image in images]
    )
    kept, *judged = (tracks[corrected & (statuses == each).to_numpy(bool)] for each in ("ok", *_VERDICTS))
    for verdict, these in zip(_VERDICTS, judged, strict=True):
        statuses = statuses.mask(~corrected & np.isin(tracks, np.setdiff1d(these, kept)), verdict)
    return statuses
