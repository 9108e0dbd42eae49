"""EMD: two unrelated layouts of HDF5, from Thermo Fisher's Velox and from Berkeley."""

import json
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from napari_particlesize.core.limits import check_frames
from napari_particlesize.io.formats.dataset import Dataset, check_size, load
from napari_particlesize.io.formats.hdf5 import check_stored, open_metadata
from napari_particlesize.io.formats.header import Header, is_reciprocal, is_spectral, nanometres, number, tilt

_LONGEST_METADATA = 10_000_000


def datasets(path: Path) -> Iterator[Dataset]:
    # Not rosettasciio (0.16): it never closes a lazy file, which locks it on Windows, and takes 136 MB for
    # one 2 MB frame of a stack. Without the `sparse` package it fails on the image in an EDS map's file.
    with open_metadata(path) as file:
        yield from (_velox if "Version" in file and "Data" in file else _berkeley)(path, file)


def _velox(path: Path, file: h5py.File) -> Iterator[Dataset]:
    labels = _velox_labels(file)
    for key, group in file.get("Data/Image", {}).items():
        array = group["Data"]
        if array.dtype.kind not in "uif":  # FFTs and DPC vectors are pairs of numbers.
            continue
        text = group["Metadata"][:_LONGEST_METADATA, 0].tobytes().partition(b"\0")[0]
        fields = json.loads(text.decode(errors="replace"))
        result, optics, stage = (fields.get(name, {}) for name in ("BinaryResult", "Optics", "Stage"))
        size, unit = result.get("PixelSize", {}), result.get("PixelUnitX", "")
        scanned = fields.get("CustomProperties", {}).get("StemMagnification", {}).get("value")
        header = Header(
            "Velox PixelSize",
            nanometres(size.get("height"), result.get("PixelUnitY", unit)),
            nanometres(size.get("width"), unit),
            reciprocal=is_reciprocal(unit),
            instrument=fields.get("Instrument", {}).get("InstrumentModel"),
            kilovolts=number(optics.get("AccelerationVoltage"), 1e-3),
            magnification=number(scanned) or number(optics.get("NominalMagnification")),
            tilt_degrees=tilt(stage.get("AlphaTilt"), stage.get("BetaTilt"), radians=True),
        )
        yield Dataset(_load(path, array, 2), header, labels.get(key) or result.get("Detector", ""))


def _velox_labels(file: h5py.File) -> dict[str, str]:
    """Return the name under which Velox shows each image: only that tells element maps apart."""
    labels = {}
    for entry in file.get("Presentation/Displays/ImageDisplay", {}).values():
        display = json.loads(entry[0])
        labels[display.get("dataPath", "")] = display.get("display", {}).get("label", "")
    for entry in file.get("Displays/ImageDisplay", {}).values():  # From version 11 of the format.
        display = json.loads(entry[0])
        if display.get("data") and display["data"] in file:
            labels[json.loads(file[display["data"]][0]).get("dataPath", "")] = display.get("id", "")
    return {place.rpartition("/")[2]: label for place, label in labels.items()}


def _berkeley(path: Path, file: h5py.File) -> Iterator[Dataset]:
    names: list[str] = []
    file.visit(names.append)
    for name in names:
        group = file[name]
        if _text(group.attrs.get("emd_group_type")) not in ("1", "array"):
            continue
        array = next((group[key] for key in ("data", "realslice", "datacube") if key in group), None)
        if array is None or array.ndim not in (2, 3) or array.dtype.kind not in "buif":
            continue
        first = 0 if "dim0" in group else 1
        axes = [_berkeley_axis(group.get(f"dim{first + axis}")) for axis in range(array.ndim)]
        if any(is_spectral(unit) for _, _, unit in axes):
            continue
        # Frames run along the first axis, unless the first two are named or measured as the picture's.
        spatial = [label in ("x", "y") or nanometres(1, unit) is not None for label, _, unit in axes]
        frame_axis = 2 if array.ndim == 2 or spatial == [True, True, False] else 0
        y, x = axes[1:] if frame_axis == 0 else axes[:2]
        if transposed := (y[0], x[0]) == ("x", "y"):
            y, x = x, y
        scope = file["microscope"].attrs if "microscope" in file else {}
        header = Header(
            "EMD dimensions",
            nanometres(*y[1:]),
            nanometres(*x[1:]),
            reciprocal=is_reciprocal(x[2]),
            instrument=_text(scope.get("name")),
        )
        yield Dataset(_load(path, array, frame_axis, transposed), header, name.rpartition("/")[2])


def _berkeley_axis(dim: h5py.Dataset | None) -> tuple[str, float | None, str]:
    """Return an axis's name, step and unit. Units are spelt `[n_m]` and `[n_m^-1]`."""
    if dim is None or dim.dtype.kind not in "uif":
        return "", None, ""
    values = np.ravel(dim[:2] if dim.ndim else dim[()]).astype(float)
    step = abs(values[1] - values[0]) if len(values) > 1 else None
    return _text(dim.attrs.get("name")).lower(), step, re.sub(r"[][_]", "", _text(dim.attrs.get("units")))


def _text(attribute: Any) -> str:
    value = np.ravel("" if attribute is None else attribute)[0]
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _load(path: Path, array: h5py.Dataset, frame_axis: int, transposed: bool = False) -> Any:
    check_size(path, *(array.shape[1:] if frame_axis == 0 else array.shape[:2]))
    check_frames(path.name, frames := 1 if array.ndim == 2 else array.shape[frame_axis])
    check_stored(path, array, frame_axis)
    return load(path, partial(_frame, path, array.name, frame_axis, transposed), frames)


def _frame(path: Path, name: str, frame_axis: int, transposed: bool, index: int) -> np.ndarray:
    with h5py.File(path, "r", locking=False) as file:
        array = file[name]
        frame = array[()] if array.ndim == 2 else array[(slice(None),) * frame_axis + (index,)]
    return frame.T if transposed else frame
