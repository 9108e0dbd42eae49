"""Everything that is reported about one population, as numbers and as rows for display."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import shapely

from napari_particlesize.core.settings.statistics import StatisticsSettings
from napari_particlesize.measure.descriptors import column_label, split_unit
from napari_particlesize.measure.repeats.tracks import Repeat
from napari_particlesize.measure.statistics import catalysts, verdicts
from napari_particlesize.measure.statistics.classes import ClassStatistics, class_statistics, has_centre_lines
from napari_particlesize.measure.statistics.fits import CurveFit, fit_all
from napari_particlesize.measure.statistics.intervals import FEWEST_IMAGES, Estimate, estimate, rate, share
from napari_particlesize.measure.statistics.moments import Distribution
from napari_particlesize.measure.statistics.population import DIAMETERS, Population
from napari_particlesize.measure.wording import as_length, counted, plus_minus

_MOST_NAMED = 6
_SIZE = "size"
QUANTITIES = {
    "mean": ("Mean", _SIZE),
    "sd": ("Standard deviation", _SIZE),
    "cv": ("Coefficient of variation", "%"),
    "d50": ("Median, D50", _SIZE),
    "d10": ("D10", _SIZE),
    "d90": ("D90", _SIZE),
    "span": ("Span", ""),
    "geometric_mean": ("Geometric mean", _SIZE),
    "geometric_sd": ("Geometric SD", ""),
    "d32": ("Sauter mean, d32", _SIZE),
    "d43": ("De Brouckère mean, d43", _SIZE),
    "plain_mean": ("Mean with no weights", _SIZE),
    "dispersion": ("Dispersion", "%"),
    "specific_surface_area": ("Specific surface area", "m²/g"),
    "nano_fraction": ("Nanoscale, 1 to 100 nm", "%"),
    "number_density": ("Number density", "area"),
    "coverage": ("Area covered", "%"),
}
"""Each statistic's label and unit, in the order of display."""

REASONS = {
    "border": "cut by the border",
    "occluded": "partly hidden",
    "doubtful": "doubtful",
    "dirt": "taken for dirt by the user",
    "too_small": "below the size filter",
    "too_large": "above the size filter",
    "shape": "outside the shape filter",
    "outside_region": "outside the region",
    "filtered": "outside a filter",
    "other_class": "of another class",
    "touching": "touching another",
    "rejected": "rejected by the user",
    "left_out": "left out by the user",
    "image_left_out": "in an image that the user left out",
    "too_many_primaries": "with more than five primaries",
    "no_pixel_size": "in an image with no pixel size",
    "no_value": "with no value for this size",
}
QUESTIONS = {"limits": "Within limits?", "enough": "Counted enough?", "nanomaterial": "Nanomaterial?"}
_MAIN = ("mean", "sd", "cv", "d50", "d10", "d90", "dispersion", "specific_surface_area", "limits", "enough")


class Row(NamedTuple):
    """A line for display. `value` includes the unit; `main` marks the few that matter first."""

    key: str
    label: str
    value: str
    interval: str = ""
    main: bool = False


@dataclass(frozen=True, eq=False)
class Summary:
    """The statistics of one column. `unit` is that column's, `length_unit` is `nm` or `px`."""

    column: str
    length_unit: str
    weighting: str
    images: int
    count: int
    excluded: dict[str, int]
    detection_limit: float
    estimates: dict[str, Estimate]
    verdicts: dict[str, verdicts.Verdict]
    fits: list[CurveFit] = field(default_factory=list)
    outliers: dict[str, float] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    repeats: Sequence[Repeat] = ()
    classes: tuple[ClassStatistics, ...] = ()
    rods: ClassStatistics | None = None
    """The class whose length and width are stated first, in a sample that is mostly rods."""
    doubt: str = ""
    """What counting the doubtful objects would do, if there are any."""

    @property
    def label(self) -> str:
        return column_label(self.column)

    @property
    def unit(self) -> str:
        return split_unit(self.column)[1]

    @property
    def headline(self) -> str:
        """Such as `3 measured, 2 excluded`."""
        return f"{self.count:,} measured, {sum(self.excluded.values()):,} excluded"

    def unit_of(self, key: str) -> str:
        unit = QUANTITIES[key][1]
        return {_SIZE: self.unit, "area": "per µm²" if self.length_unit == "nm" else "per megapixel"}.get(
            unit, unit
        )

    def row(self, key: str) -> Row:
        found, unit = self.estimates.get(key, Estimate(np.nan)), self.unit_of(key)
        if unit == "per µm²" and found.high < 0.01:
            found, unit = found.times(1e6), "per mm²"
        value, interval = format_estimate(found, unit)
        return Row(key, QUANTITIES[key][0], value, interval, key in _MAIN)

    @property
    def rows(self) -> list[Row]:
        """Every line, the main ones first. A statistic with no value is blank."""
        rows = [Row("count", "Particles", self.headline, main=True), *self._rod_rows()]
        rows += [self.row(key) for key in QUANTITIES if key in self.estimates]
        rows += [
            Row(key, QUESTIONS[key], str(found), main=key in _MAIN) for key, found in self.verdicts.items()
        ]
        rows += [Row(key, f"Excluded: {REASONS.get(key, key)}", f"{n:,}") for key, n in self.excluded.items()]
        # A mixture that is no better than one mode would only suggest modes that are not there.
        for fit in (fit for fit in self.fits if fit.model != "mixture" or fit is self.fits[0]):
            goodness = f"{'fits' if fit.adequate else 'deviates'}, KS distance {fit.distance:.3f}"
            rows.append(Row(fit.model, fit.label, f"{fit.describe(self.unit)} ({goodness})"))
        return sorted(rows, key=lambda row: not row.main)

    def _rod_rows(self) -> list[Row]:
        if (rods := self.rods) is None:
            return []
        percent, interval = format_estimate(rods.share.times(100), "%")
        rows = [Row("rods", f"Class {rods.name}", f"{rods.count:,}; yield {percent}", interval, True)]
        for size in ("length", "width", "aspect_ratio"):
            mean, sd = (rods.sizes[size][key] for key in ("mean", "sd"))
            unit = "" if size == "aspect_ratio" else self.length_unit
            text = f"{plus_minus(mean.value, sd.value)} {unit}".strip()
            rows.append(Row(size, f"{column_label(size)} ± SD", text, format_estimate(mean)[1], True))
        return [*rows, Row("size", "All counted particles", f"{self.label}, by {self.weighting}", main=True)]

    def as_dict(self) -> dict[str, Any]:
        """Return plain values for JSON, apart from NaN where there is no value."""
        return {
            "size": self.column,
            "weighting": self.weighting,
            "images": self.images,
            "count": self.count,
            "excluded": self.excluded,
            f"detection_limit_{self.length_unit}": self.detection_limit,
            "statistics": {
                key: found._asdict() | {"unit": self.unit_of(key)} for key, found in self.estimates.items()
            },
            "classes": {each.name: each.as_dict() for each in self.classes},
            "verdicts": {key: found._asdict() for key, found in self.verdicts.items()},
            "fits": [vars(fit) for fit in self.fits],
            "outlying_images": self.outliers,
            "repeats": [repeat._asdict() for repeat in self.repeats],
            "notes": list(self.notes),
        }


def format_estimate(found: Estimate, unit: str = "", *, sign: str = "-") -> tuple[str, str]:
    """Return a value with its unit, and its interval, to the digits that the interval supports."""
    if not math.isfinite(found.value):
        return "", ""
    step = (found.high - found.low) / 2 if found.high > found.low else abs(found.value) / 10
    if sign != "+":  # A size shows its first digits however unsure it is; a difference may well be 0.
        step = min(step, abs(found.value) or step)
    step = max(step, abs(found.value) * 1e-5)
    decimals = min(max(0, 1 - math.floor(math.log10(step))), 9) if step else 0
    value, low, high = (f"{number:{sign}.{decimals}f}" for number in found)
    value = f"{value}{unit}" if unit in ("%", "°", "") else f"{value} {unit}"
    return value, f"{low} to {high}" if math.isfinite(found.low) else ""


def summarise(population: Population, settings: StatisticsSettings, *, intervals: bool = True) -> Summary:
    """Return the statistics that the settings ask for.

    Without `intervals` it takes a few milliseconds, and has no fits and no nanomaterial verdict either.
    A verdict that counting the doubtful objects would overturn is `undecided`.
    """
    summary, status = _summarised(population, settings, intervals), population.table["status"]
    if not (doubtful := summary.excluded.get("doubtful")):
        return summary
    table = population.table.assign(status=status.mask(status == "doubtful", "ok"))
    other = _summarised(replace(population, table=table), settings, intervals)
    effects = [f"the count from {summary.count:,} to {other.count:,}"]
    for key, name in (("mean", "the mean"), ("d10", "D10"), ("d50", "D50")) if summary.count else ():
        if (before := summary.row(key).value) != (after := other.row(key).value):
            effects.append(f"{name} from {before} to {after}")
    doubt = (
        f"{counted(doubtful, 'object')} may be dirt or particles. Counting them takes {', '.join(effects)}."
    )
    undecided = verdicts.Verdict("undecided", "it depends on whether the doubtful objects count")
    answers = {
        key: own if own.answer == other.verdicts[key].answer else undecided
        for key, own in summary.verdicts.items()
    }
    return replace(summary, verdicts=answers, doubt=doubt, notes=(doubt, *summary.notes))


def _summarised(population: Population, settings: StatisticsSettings, intervals: bool) -> Summary:
    column, sizes = population.column(settings.size), population.sizes(settings)
    is_length = split_unit(column)[1] in ("nm", "px")
    estimates = estimate(sizes, intervals=intervals)
    if not is_length:
        del estimates["d32"], estimates["d43"]
    if len(sizes):
        estimates["plain_mean"] = Estimate(float(sizes.sizes.mean()))
    never_ok = population.once(~np.isin(population.tracks, population.tracks[population.ok]))
    excluded = Counter(population.table["status"][never_ok].value_counts().to_dict())
    count = population.count(settings.size)
    excluded["no_value"] = int(population.once(population.ok).sum()) - count
    for image in population.left_out:
        excluded["image_left_out" if image.set_aside else "no_pixel_size"] += len(image.table)
    by_number = sizes.by_number()
    spread = (
        estimates["geometric_sd"].value
        if settings.weighting == "number"
        else by_number.statistics()["geometric_sd"]
    )
    answers = {"enough": verdicts.enough(count, spread, by_number.effective_count)}
    if limits := verdicts.within_limits(estimates, split_unit(column)[1], settings):
        answers = {"limits": limits} | answers
    notes = _notes(population, sizes, settings, is_length)
    if (unweighted := count - len(sizes)) and not population.weights.able.all():
        notes.append(
            f"{counted(unweighted, 'particle')} near the detection limit of a low magnification got no "
            "weight: the closer views stand for those sizes."
        )
    estimates |= _density(population)
    if excluded["too_many_primaries"]:  # Nobody has counted their primaries.
        estimates.pop("number_density", None)
    if population.unit == "nm" and population.ok.any():
        if settings.metal:
            same = column == "ecd_nm" and settings.weighting == "number"
            d32 = (estimates if same else estimate(population.sizes(DIAMETERS), intervals=intervals))["d32"]
            estimates |= _catalyst(d32, catalysts.METALS[settings.metal])
            if d32.value < catalysts.SMALLEST_D32_NM:
                notes.append(
                    "d32 is below 1 nm, where dispersion depends on structure and is only a rough guide."
                )
        if not _is_pulp(population):
            fraction = _nano_fraction(population)
            estimates["nano_fraction"] = fraction.times(100)
            if intervals:
                answers["nanomaterial"] = verdicts.nanomaterial(fraction, population, settings)
    elif settings.metal and population.ok.any():
        notes.append("Dispersion and specific surface area need a pixel size.")
    pictures = all(image.has_picture for image in population.images)
    views = np.count_nonzero(population.weights.carrier_areas) if pictures else 0
    if intervals and len(sizes) and 0 < views < FEWEST_IMAGES:
        notes.append(
            "With fewer than three fields, intervals cannot show how the sample varies from place to place."
        )
    outliers = verdicts.outlying_images(population, sizes)
    notes += [
        f"{name} stands apart: its sizes are {ratio - 1:+.0%} from the median image's."
        for name, ratio in outliers.items()
    ]
    classes = class_statistics(population, intervals=intervals)
    return Summary(
        column=column,
        length_unit=population.unit,
        weighting=settings.weighting,
        images=len(population.images),
        count=count,
        excluded={reason: int(count) for reason, count in excluded.items() if count},
        detection_limit=population.detection_limit,
        estimates={key: found if intervals else Estimate(found.value) for key, found in estimates.items()},
        verdicts=answers,
        fits=fit_all(sizes) if intervals else [],
        outliers=outliers,
        notes=tuple(notes),
        repeats=population.repeats,
        classes=tuple(classes),
        rods=None if has_centre_lines(population) else _leading_rods(classes, column),
    )


def _leading_rods(classes: list[ClassStatistics], column: str) -> ClassStatistics | None:
    """Return the largest class of rods if most particles are rods, unless the user chose another size."""
    rods = [each for each in classes if each.is_rods]
    mostly = 2 * sum(each.count for each in rods) > sum(each.count for each in classes)
    if mostly and split_unit(column)[0] in ("ecd", "length", "width"):
        return max(rods, key=lambda each: each.count)
    return None


def interval_against_count(sizes: Distribution, *, steps: int = 6) -> tuple[list[int], list[Estimate]]:
    """Return the mean and its interval for growing random subsets, up to all the particles."""
    rank = np.random.default_rng(0).permutation(len(sizes))
    if not len(sizes):
        return [], []
    counts = np.unique(np.geomspace(min(20, len(sizes)), len(sizes), steps).round())
    return [int(count) for count in counts], [estimate(sizes[rank < count])["mean"] for count in counts]


def _catalyst(d32: Estimate, metal: catalysts.Metal) -> dict[str, Estimate]:
    falling = (d32.value, d32.high, d32.low)
    return {
        "dispersion": Estimate(*(100 * catalysts.dispersion(d, metal) for d in falling)),
        "specific_surface_area": Estimate(*(catalysts.specific_surface_area(d, metal) for d in falling)),
    }


def _is_pulp(population: Population) -> bool:
    """Tell whether these are threads under a light microscope, which nobody screens as a nanomaterial."""
    coarse = all(image.scale >= verdicts.NANO_RANGE_NM[1] for image in population.images)
    return coarse and has_centre_lines(population)


def _nano_fraction(population: Population) -> Estimate:
    # Jaws around a bent thread span its bend.
    widths = population.values("width" if has_centre_lines(population) else "feret_min")
    widths = np.where(np.isnan(widths), population.values("ecd"), widths)  # A caliper line has only that.
    low, high = verdicts.NANO_RANGE_NM
    # What is thinner than 1 nm counts too, if it is longer than 100 nm, as a nanotube may be.
    widths = np.where(population.values("length") > high, np.maximum(widths, low), widths)
    found = population.distribution_of(widths, population.ok)
    return share(found, (found.sizes >= low) & (found.sizes <= high))


def _density(population: Population) -> dict[str, Estimate]:
    images = population.images
    if not images or not all(image.has_picture for image in images):
        return {}
    areas = population.weights.carrier_areas
    shown = sum(shapely.area(image.carriers).sum() * image.scale**2 for image in images)
    present = population.present
    covered = sum(image.covered_px * image.scale**2 for image in images)
    return {
        "number_density": rate(population.distribution_of(np.zeros(len(present)), present), areas / 1e6),
        "coverage": Estimate(min(100.0, float(100 * covered / shown)) if shown else np.nan),
    }


def _repeat_notes(population: Population) -> list[str]:
    """Say what was found to repeat, and how many sightings the particles have."""

    def described(repeat: Repeat) -> str:
        first, *others = repeat.images
        if repeat.kind == "film":
            return f"{first} is a film in which particles stay in view"
        if not others:
            return f"frames of {first} show the same field"
        if repeat.kind == "copy":
            return f"{others[0]} is a copy or a second shot of {first}"
        return f"{first} and {others[0]} share {counted(repeat.particles, 'particle')}"

    if not (found := list(dict.fromkeys(map(described, population.repeats)))):
        return []
    more = (
        f"; and {len(found) - _MOST_NAMED:,} more, which summary.json lists"
        if len(found) > _MOST_NAMED
        else ""
    )
    rows = counted(int(population.ok.sum()), "sighting")
    particles = counted(int(population.once(population.ok).sum()), "particle")
    return [f"Each particle counts once, so {rows} gave {particles}: {'; '.join(found[:_MOST_NAMED])}{more}."]


def _notes(
    population: Population, sizes: Distribution, settings: StatisticsSettings, is_length: bool
) -> list[str]:
    notes = []
    if population.unscaled:
        names = ", ".join(image.result.name for image in population.unscaled[:5])
        more = f" and {len(population.unscaled) - 5} more" if len(population.unscaled) > 5 else ""
        notes.append(f"Left out for want of a pixel size: {names}{more}.")
    if population.unit == "px" and population.images:
        same = (
            " This holds only if all the images have one magnification." if len(population.images) > 1 else ""
        )
        notes.append(f"There is no pixel size, so sizes are in pixels.{same}")
    notes += _repeat_notes(population)
    if len(sizes) < 10 or not sizes.positive:
        return notes
    if is_length:
        squares = sizes.number * sizes.sizes**2
        d32, without = (
            squares[rows] @ sizes.sizes[rows] / squares[rows].sum() for rows in (np.s_[:], np.s_[:-1])
        )
        if d32 > 1.1 * without:
            largest, before, after = (
                as_length(size, population.unit, 4) for size in (sizes.sizes[-1], without, d32)
            )
            notes.append(
                f"One particle of {largest} raises d32 from {before} to {after}: check that it is real."
            )
    if (population.present > population.ok).any():
        both = population.distribution(
            settings.size, weighting=settings.weighting, solid=settings.solid, rows=population.present
        )
        if abs(shift := both.quantiles(0.5) / sizes.quantiles(0.5) - 1) > 0.02:
            notes.append(f"Counting the partly hidden particles would move the median by {shift:+.0%}.")
    if population.sizes(DIAMETERS).quantiles(0.05) < 1.2 * population.finest_limit:
        notes.append("The distribution reaches the detection limit: smaller particles may have been missed.")
    return notes
