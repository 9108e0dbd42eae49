"""One image's folder: `outlines.geojson`, which is authoritative, and `labels.tif`, drawn from it."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, fields
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely
from shapely.errors import ShapelyError
from shapely.geometry import mapping, shape

from napari_particlesize.core.arrays import Labels
from napari_particlesize.core.calibration import Calibration
from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.files import replacing
from napari_particlesize.core.limits import TooLarge, check_frames, check_particles, check_pixels
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.raster import draw_labels
from napari_particlesize.core.result import Region, Result
from napari_particlesize.io.tiff_out import write_tiff

FORMAT = 1
OUTLINES = "outlines.geojson"
LABELS = "labels.tif"

_DAMAGE = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    ArithmeticError,
    SyntaxError,  # NumPy's, for the name of a type.
    ShapelyError,
    ParticleSizeError,
)


def write_result(result: Result, image_folder: Path) -> None:
    """Write an image's outlines, then its labels."""
    write_outlines(result, image_folder / OUTLINES)
    write_labels(result, image_folder / LABELS)


def outline_files(folder: Path) -> list[Path]:
    """Return the outlines of each image in a result folder, which must have some."""
    if files := sorted(folder.glob(f"images/**/{OUTLINES}")):
        return files
    raise ParticleSizeError(f"{folder} is not a result folder: choose one that holds an images folder.")


def read_result(image_folder: Path) -> Result:
    return read_outlines(image_folder / OUTLINES)


def frame_labels(result: Result, frame: int) -> Labels:
    """Draw every particle of a frame that the user has not rejected."""
    particles = result.particles
    shown = (particles["frame"] == frame) & particles.in_labels
    return draw_labels(
        particles.outlines[shown], particles.ids[shown], result.shape, depth=particles.depth[shown]
    )


def write_labels(result: Result, path: Path) -> None:
    frames: Iterator[Labels] = (frame_labels(result, frame) for frame in range(result.frames))
    write_tiff(path, frames if result.frames > 1 else next(frames), result.calibration)


def write_outlines(result: Result, path: Path) -> None:
    """Write all of a result as GeoJSON, one particle a line. Every number reads back exactly."""
    table = result.particles.table
    values = table.drop(columns=["outline", "caliper"])
    rows = values.astype(object).where(values.notna(), None).itertuples()
    features = (
        f'{{"type":"Feature","id":{row[0]},"properties":{_dumps(dict(zip(values, row[1:], strict=True)))},'
        f'"geometry":{"null" if geometry.is_empty else shapely.to_geojson(geometry)}}}'
        for row, geometry in zip(rows, result.particles.geometries, strict=True)
    )
    header = _header(result, path.parent) | {"columns": values.dtypes.astype(str).to_dict()}
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="\n") as file:
        file.write(f'{{"type":"FeatureCollection","particlesize":{_dumps(header)},\n"features":[')
        file.writelines(f"{',' if index else ''}\n{feature}" for index, feature in enumerate(features))
        file.write("\n]}\n")


def read_outlines(path: Path) -> Result:
    try:
        collection = json.loads(path.read_bytes(), object_hook=_with_geometry)
        header, features = collection["particlesize"], collection.get("features")
        if header["format"] <= FORMAT:
            check_pixels(path, *header["shape"])
            check_frames(path, header["frames"])
            check_particles(path, len(features))
            return _checked(_result(header, _particles(features, header["columns"]), path.parent))
    except TooLarge:
        raise
    except _DAMAGE as error:
        detail = f"{type(error).__name__}: {' '.join(str(error).split())[:100]}"
        raise ParticleSizeError(f"{path} is damaged ({detail}): restore it from a backup.") from error
    raise ParticleSizeError(f"{path} was saved by a newer napari-particlesize: update the plugin.")


def _with_geometry(item: dict[str, Any]) -> dict[str, Any]:
    """Convert each outline as soon as it is parsed: as lists of numbers, it takes six times the memory."""
    if "geometry" in item and "properties" in item:
        geometry = item["geometry"]
        if geometry and geometry["type"] == "Polygon" and len(geometry["coordinates"]) == 1:
            item["geometry"] = shapely.polygons(np.array(geometry["coordinates"][0], float))
        else:
            item["geometry"] = shape(geometry) if geometry else shapely.Polygon()
    return item


def _checked(result: Result) -> Result:
    """Refuse values that would give wrong numbers, or fail far from their file."""
    particles, sizes = result.particles, (*result.shape, result.frames, result.imaged_shape[0])
    if not all(isinstance(size, int) and size > 0 for size in sizes):
        raise ValueError("the image's size is no whole number above zero")
    if not particles.table.index.is_unique or particles.ids.min(initial=1) < 1:
        raise ValueError("an id is repeated or below 1")
    if not all(0 <= frame < result.frames for frame in {*result.analysed_frames, *particles["frame"]}):
        raise ValueError("a frame lies outside the stack")
    return result


def _dumps(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False, default=lambda scalar: scalar.item())


def _header(result: Result, folder: Path) -> dict[str, Any]:
    header = {"format": FORMAT} | {f.name: getattr(result, f.name) for f in fields(result)}
    del header["particles"]
    relative = None
    if result.source:
        with suppress(ValueError):  # Windows has no relative path to another drive.
            relative = Path(os.path.relpath(result.source, folder.resolve())).as_posix()
    return header | {
        "calibration": result.calibration and asdict(result.calibration),
        "source": result.source and result.source.as_posix(),
        "source_relative": relative,
        "regions": [
            {"role": r.role, "frame": r.frame, "outline": mapping(r.outline)} for r in result.regions
        ],
    }


def _result(header: dict[str, Any], particles: Particles, folder: Path) -> Result:
    values = {f.name: header[f.name] for f in fields(Result) if f.name in header}
    values = {name: tuple(value) if isinstance(value, list) else value for name, value in values.items()}
    source = Path(header["source"]) if header["source"] else None
    # Images and results that were moved together still find each other. Unlike `Path.exists`, this does
    # not raise for another user's folder or a lost network drive.
    if source and not os.path.exists(source) and (relative := header["source_relative"]):  # noqa: PTH110
        moved = (folder / relative).resolve()
        source = moved if moved.exists() else source
    values |= {
        "source": source,
        "calibration": header["calibration"] and Calibration(**header["calibration"]),
        "annotations": tuple(map(tuple, header["annotations"])),
        "regions": tuple(Region(r["role"], shape(r["outline"]), r["frame"]) for r in header["regions"]),
    }
    return Result(particles=particles, **values)


def _particles(features: list[dict[str, Any]], dtypes: dict[str, str]) -> Particles:
    geometries = [feature["geometry"] for feature in features]
    calipers = [g if isinstance(g, shapely.LineString) else None for g in geometries]
    row = itemgetter(*dtypes)  # A missing value is damage: as NaN, a flag would become true.
    values = pd.DataFrame([row(f["properties"]) for f in features], columns=list(dtypes)).astype(dtypes)
    return Particles.from_outlines(
        (g if line is None else shapely.Polygon() for g, line in zip(geometries, calipers, strict=True)),
        ids=[f["id"] for f in features],
        caliper=pd.Series(calipers, dtype=object).to_numpy(),
        **{name: column.array for name, column in values.items()},
    )
