"""napari's own Save, for indexed and binary masks."""

from pathlib import Path
from typing import Any

import imageio.v3 as iio
import numpy as np

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.files import replacing
from napari_particlesize.io.tiff_out import write_tiff
from napari_particlesize.plugin.layers import layer_calibration
from napari_particlesize.workflow.store import frame_labels


def write_indexed(path: str, data: Any, meta: dict[str, Any]) -> list[str]:
    """Write each particle's id as its pixels' value."""
    return _write(Path(path), _all_frames(data, meta), meta)


def write_binary(path: str, data: Any, meta: dict[str, Any]) -> list[str]:
    """Write 255 inside particles and 0 elsewhere."""
    return _write(Path(path), (_all_frames(data, meta) > 0) * np.uint8(255), meta)


def _all_frames(data: Any, meta: dict[str, Any]) -> np.ndarray:
    """The docks' layer shows one frame of a stack; the file gets them all."""
    document = meta["metadata"].get("document")
    if document is None:
        return np.asarray(data)
    pages = [frame_labels(document.result, frame) for frame in range(document.result.frames)]
    return np.stack(pages) if len(pages) > 1 else pages[0]


def _write(path: Path, mask: np.ndarray, meta: dict[str, Any]) -> list[str]:
    if path.suffix.lower() != ".png":
        document = meta["metadata"].get("document")
        scale = document.result.calibration if document else layer_calibration(meta["scale"], meta["units"])
        write_tiff(path, mask, scale)
    elif mask.ndim > 2 or mask.max() > np.iinfo(np.uint16).max:
        raise ParticleSizeError("A PNG holds one frame and ids up to 65,535: save these labels as TIFF.")
    else:
        with replacing(path) as scratch:
            iio.imwrite(scratch, mask if mask.dtype == np.uint8 else mask.astype(np.uint16))
    return [str(path)]
