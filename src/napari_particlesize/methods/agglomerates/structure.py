"""Agglomerates as wholes: their table, their primaries' distribution and their fractal dimension."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely
from scipy.special import stdtrit

from napari_particlesize.core.arrays import Floats, Mask
from napari_particlesize.measure.descriptors import diameters, ellipses, length_unit, to_scale
from napari_particlesize.measure.measured import MeasuredImage
from napari_particlesize.measure.statistics.population import Population
from napari_particlesize.methods.agglomerates.settings import AgglomerateSettings

FEWEST_PRIMARIES = 3
"""Smaller agglomerates have no structure, and stay out of the fractal fit."""
FEWEST_AGGLOMERATES = 5
_LEAST_RANGE = 1.5  # The largest over the smallest size in the fit.
_WHOLE = ("ok", "too_many_primaries")


@dataclass(frozen=True, eq=False)
class Fractal:
    """The line `count = prefactor * size ** dimension`; a size is in radii of the primaries."""

    dimension: float
    interval: tuple[float, float]
    prefactor: float
    r_squared: float
    sizes: Floats
    counts: Floats


@dataclass(frozen=True)
class Geometric:
    """The number-weighted geometric mean and SD of some primaries' equivalent diameters."""

    count: int
    mean: float
    sd: float


@dataclass(frozen=True, eq=False)
class Structure:
    """A sample's agglomerates. Lengths are in `unit`."""

    table: pd.DataFrame
    unit: str
    measured: Geometric
    with_buried: Geometric
    fractal: Fractal | None


def structure_of(population: Population, settings: AgglomerateSettings) -> Structure | None:
    """Describe a sample's agglomerates, or return None if it has none."""
    pooled, apart = (
        [_image_table(image) for image in images if (image.result.particles["role"] == "agglomerate").any()]
        for images in (population.images, population.unscaled)
    )
    if not pooled and not apart:
        return None
    unit, table = population.unit, pd.concat([*pooled, *apart], ignore_index=True)
    table = table.reindex(columns=table.columns.union(_size_columns(unit), sort=False))
    table = table.assign(status=table["status"].mask(_are_repeats(table, population), "repeated"))
    measured, with_buried = (_geometric(population, rows) for rows in (population.ok, population.present))

    area, _, gyration, own = (table[name].to_numpy(float) for name in _size_columns(unit))
    diameter = np.where(np.isnan(own), with_buried.mean, own)
    counts = settings.area_prefactor * (area / (np.pi / 4 * diameter**2)) ** settings.area_exponent
    fitted = table["status"].isin(_WHOLE).to_numpy() & (counts >= FEWEST_PRIMARIES)
    table = table.assign(primaries_from_area=counts, in_fractal_fit=fitted)
    return Structure(
        table, unit, measured, with_buried, fit_fractal((2 * gyration / diameter)[fitted], counts[fitted])
    )


def fit_fractal(sizes: Floats, counts: Floats) -> Fractal | None:
    """Fit a line on logarithmic axes; None if the agglomerates are too few or too alike."""
    if len(sizes) < FEWEST_AGGLOMERATES or sizes.max() < _LEAST_RANGE * sizes.min():
        return None
    x, y = np.log(sizes), np.log(counts)
    (slope, intercept), covariance = np.polyfit(x, y, 1, cov=True)
    reach = stdtrit(len(x) - 2, 0.975) * np.sqrt(covariance[0, 0])
    return Fractal(
        slope, (slope - reach, slope + reach), np.exp(intercept), np.corrcoef(x, y)[0, 1] ** 2, sizes, counts
    )


def _are_repeats(wholes: pd.DataFrame, population: Population) -> Mask:
    """Say which whole agglomerates consist mostly of primaries that an earlier whole one has."""
    if not population.repeats:
        return np.zeros(len(wholes), bool)
    names = pd.MultiIndex.from_frame(wholes[["image", "id"]])
    owners = names.get_indexer(pd.MultiIndex.from_frame(population.table[["image", "parent"]]))
    rows = (owners >= 0) & wholes["status"].isin(_WHOLE).to_numpy()[owners]
    return np.bincount(owners[rows], np.where(population.once(rows), 1, -1)[rows], len(wholes)) < 0


def _size_columns(unit: str) -> list[str]:
    return [f"area_{unit}2", f"ecd_{unit}", f"gyration_radius_{unit}", f"primary_ecd_{unit}"]


def _geometric(population: Population, rows: Mask) -> Geometric:
    sizes = population.distribution("ecd", rows=rows)
    estimates = sizes.statistics()
    return Geometric(len(sizes), estimates["geometric_mean"], estimates["geometric_sd"])


def _image_table(image: MeasuredImage) -> pd.DataFrame:
    result, calibration = image.result, image.result.calibration
    wholes = result.particles.where(result.particles["role"] == "agglomerate")
    unit, shapes = length_unit(calibration), to_scale(wholes.outlines, calibration)
    major, minor, _ = ellipses(shapes)

    kept = image.table[image.table["status"] != "rejected"]
    sized = kept[kept["ecd_px"].notna()]

    def per_agglomerate(values: pd.Series, how: str) -> np.ndarray:
        return (
            values.groupby(kept["parent"])
            .agg(how)
            .reindex(wholes.ids, fill_value=0 if how == "sum" else np.nan)
            .to_numpy(float)
        )

    too_many = per_agglomerate(kept["ecd_px"].isna(), "sum") > 0
    reasons = {
        "rejected": wholes["rejected"] | (per_agglomerate(kept["id"].notna(), "sum") == 0),
        "outside_region": per_agglomerate(kept["status"] == "outside_region", "mean") > 0.5,
        "border": wholes["border"],
        "occluded": wholes["occluded"],
        "too_many_primaries": too_many,
    }
    diameter = np.exp(per_agglomerate(np.log(sized[f"ecd_{unit}"]).reindex(kept.index), "mean"))
    sizes = shapely.area(shapes), diameters(shapes), np.hypot(major, minor) / 4, diameter
    counts = per_agglomerate(kept["ecd_px"].notna(), "sum")
    return pd.DataFrame(
        {
            "sample": next(iter(image.table["sample"]), result.sample),
            "image": result.name,
            "frame": wholes["frame"],
            "id": wholes.ids,
            "status": np.select([np.asarray(v, bool) for v in reasons.values()], list(reasons), "ok"),
            "x_px": wholes["x_px"],
            "y_px": wholes["y_px"],
            "primaries": pd.array(np.where(too_many, np.nan, counts), "Int64"),
            "occluded_primaries": per_agglomerate(kept["status"] == "occluded", "sum").astype(int),
            **dict(zip(_size_columns(unit), sizes, strict=True)),
        }
    )
