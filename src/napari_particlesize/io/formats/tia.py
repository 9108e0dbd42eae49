"""FEI TIA: `name_1.ser`, `name_2.ser`, ... hold the pixels, and `name.emi` describes them."""

import re
import struct
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from napari_particlesize.core.limits import check_frames
from napari_particlesize.io.formats.dataset import Dataset, Refused, check_whole, load, raw_frames
from napari_particlesize.io.formats.header import Header, number, tilt

_SER_NAME = re.compile(r"(?P<stem>.*)_(?P<index>\d+)\.ser", re.IGNORECASE)
_SERIES = struct.Struct("<4xHI8xIQ")
"""Version, kind of element, number of valid elements, and where their offsets are."""
_ELEMENT = struct.Struct("<8xd12xd4xHII")
"""Pixel width and height, type of number, columns and rows."""
_IMAGES, _LAST_32_BIT_VERSION = 0x4122, 0x210
_DTYPES = dict(enumerate(("u1", "<u2", "<u4", "i1", "<i2", "<i4", "<f4", "<f8", "<c8", "<c16"), 1))


def emi_stem(path: Path) -> str | None:
    """Return the stem of the .emi that a .ser of this name belongs to."""
    match = _SER_NAME.fullmatch(path.name)
    return match["stem"] if match else None


def is_diffraction(mode: str) -> bool:
    """Tell whether TIA's `Mode` is a pattern's. STEM images are taken in diffraction mode too."""
    return "Diffraction" in mode and "STEM" not in mode


def datasets(path: Path) -> Iterator[Dataset]:
    if path.suffix.lower() == ".ser":
        stem, series = emi_stem(path), [path]
        emi = next((p for s in (".emi", ".EMI") if (p := path.with_name(f"{stem}{s}")).is_file()), None)
    else:
        emi, series = path, sorted((p for p in path.parent.iterdir() if emi_stem(p) == path.stem), key=_index)
        if not series:
            raise Refused(f"{path.name} holds no pixels itself: put {path.stem}_1.ser in the same folder.")
    text = emi.read_bytes() if emi else b""
    objects = re.findall(rb"<ObjectInfo>.*?</ObjectInfo>", text, re.DOTALL)
    detectors = re.findall(rb"(?:Acquire|Preview|Search) ([\w -]{1,20}) Scanning Display", text)
    for ser in series:
        index = _index(ser)
        fields = _fields(objects[index]) if index < len(objects) else {}
        channel = (
            detectors[index].decode() if index < len(detectors) == len(objects) else f"image {index + 1}"
        )
        yield from _series(ser, fields, channel)


def _series(path: Path, fields: dict[str, str], channel: str) -> Iterator[Dataset]:
    # Not rosettasciio (0.16): even when lazy, it takes 439 MB for one 2 MB frame of a series of 200, and it
    # gives a diffraction pattern's .ser a pixel size of 1e17 nm.
    with path.open("rb") as file:
        version, kind, frames, table = _SERIES.unpack(file.read(_SERIES.size))
        if kind != _IMAGES or not frames:
            return
        check_frames(path.name, frames)
        code, table = ("I", table % 2**32) if version <= _LAST_32_BIT_VERSION else ("Q", table)
        offsets = struct.Struct(f"<{frames}{code}")
        check_whole(path, table + offsets.size)
        file.seek(table)
        starts = offsets.unpack(file.read(offsets.size))
        file.seek(starts[0])
        x, y, number_type, columns, rows = _ELEMENT.unpack(file.read(_ELEMENT.size))
    if (dtype := np.dtype(_DTYPES[number_type])).kind == "c":
        return
    x, y = abs(x), abs(y)
    # The file names no unit. Images have under 1e-3 m a pixel, patterns over 1e3 /m, and 1 means unknown.
    header = Header(
        "TIA calibration",
        y * 1e9,
        x * 1e9 if x < 1e-3 else None,
        reciprocal=x > 1e3 or is_diffraction(fields.get("Mode", "")),
        instrument=fields.get("Microscope", "").removeprefix("Microscope "),
        kilovolts=number(fields.get("High tension")),
        magnification=number(fields.get("Magnification")),
        tilt_degrees=tilt(fields.get("Stage A"), fields.get("Stage B")),
    )
    read = raw_frames(path, [start + _ELEMENT.size for start in starts], (rows, columns), dtype)
    yield Dataset(load(path, partial(_top_first, read), frames), header, channel)


def _index(ser: Path) -> int:
    match = _SER_NAME.fullmatch(ser.name)
    return max(int(match["index"]) - 1, 0) if match else 0


def _fields(xml: bytes) -> dict[str, str]:
    entries = ElementTree.fromstring(xml.decode(errors="replace")).iterfind(
        "ExperimentalDescription/Root/Data"
    )
    return {entry.findtext("Label", ""): entry.findtext("Value", "").strip() for entry in entries}


def _top_first(read: Callable[[int], np.ndarray], index: int) -> np.ndarray:
    return read(index)[::-1]
