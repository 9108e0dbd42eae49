"""napari's reader for microscope files."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from napari_particlesize.core.micrograph import Micrograph, intensity_range
from napari_particlesize.io.read import SUFFIXES, Diffraction, choose_channel, is_labels, read

LayerData = tuple[Any, dict[str, Any], str]


def get_reader(path: str | Sequence[str]) -> Callable[[str | Sequence[str]], list[LayerData]] | None:
    """Return the reading function if every file has an extension that we know."""
    paths = _paths(path)
    return (
        read_layers if paths and all(p.suffix.lower() in SUFFIXES and not p.is_dir() for p in paths) else None
    )


def read_layers(path: str | Sequence[str]) -> list[LayerData]:
    """Return a layer for each detector of each file, the default one last, where napari selects it."""
    return [layer for file in _paths(path) for layer in _file_layers(file)]


def layer_data(micrograph: Micrograph, *, labels: bool = False) -> LayerData:
    """Describe a micrograph as a napari layer in nanometres, or in pixels if it has no calibration."""
    calibration, lead = micrograph.calibration, int(micrograph.is_stack)
    stem = micrograph.path.stem if micrograph.path else ""
    options = {
        "name": " ".join(filter(None, (stem, micrograph.channel))) or "image",
        "scale": (1.0,) * lead + ((calibration.y_nm, calibration.x_nm) if calibration else (1.0, 1.0)),
        "units": ("pixel",) * lead + ("nm" if calibration else "pixel",) * 2,
        "metadata": {"micrograph": micrograph},
    }
    if labels:  # Painting needs the pixels in memory, and room for new ids.
        return np.asarray(micrograph.data, np.int32), options, "labels"
    return micrograph.data, options | {"rgb": micrograph.rgb, "contrast_limits": _limits(micrograph)}, "image"


def _paths(path: str | Sequence[str]) -> list[Path]:
    return [Path(path)] if isinstance(path, str | Path) else [Path(each) for each in path]


def _file_layers(path: Path) -> list[LayerData]:
    try:
        micrographs = read(path)
    except Diffraction as refusal:
        layers = [layer_data(pattern) for pattern in refusal.patterns]
        return [
            (data, options | {"metadata": {"refusal": str(refusal)}}, kind) for data, options, kind in layers
        ]
    default, labels = choose_channel(micrographs), is_labels(path)
    return [layer_data(each, labels=labels) for each in sorted(micrographs, key=lambda each: each is default)]


def _limits(micrograph: Micrograph) -> tuple[float, float]:
    """Return contrast limits that hot pixels and the data bar do not set."""
    pixels = np.asarray(micrograph.data[0] if micrograph.is_stack else micrograph.data)
    if micrograph.rgb and pixels.dtype == np.uint8:
        return 0, 255
    pixels = pixels[: micrograph.imaged_rows]
    step = max(1, max(micrograph.shape) // 1024)
    low, high = intensity_range(Micrograph(pixels[::step, ::step], micrograph.rgb).grey())
    return (low, high) if low < high else (low, low + max(1.0, abs(low)))
