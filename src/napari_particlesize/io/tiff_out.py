"""Writing label images as TIFFs that keep their pixel size."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from napari_particlesize.core.calibration import Calibration
from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.files import replacing
from napari_particlesize.io.read import LABELS_MARK


def write_tiff(
    path: Path,
    array: np.ndarray | Iterable[np.ndarray],
    calibration: Calibration | None = None,
    *,
    labels: bool = True,
) -> None:
    """Write one (y, x) frame, a stack or an iterator of frames, one page each, atomically.

    `read` recovers the pixel size exactly, and ImageJ reads it too. With `labels`, our napari reader
    opens the file as a Labels layer. Types are kept, but 64-bit integers become int32 and booleans uint8.
    """
    from tifffile import TiffWriter

    frames = [array] if isinstance(array, np.ndarray) and array.ndim == 2 else array
    resolution = (1 / calibration.x_nm, 1 / calibration.y_nm) if calibration else None
    with replacing(path) as scratch, TiffWriter(scratch) as writer:
        count = 0
        for count, frame in enumerate(frames, 1):
            writer.write(
                _narrowed(path, np.asarray(frame)),
                photometric="minisblack",
                compression="zlib",
                compressionargs={"level": 1},
                resolution=resolution,
                resolutionunit="none",
                # The number of frames is known only at the end, so leave room for it.
                description=_description(10**9, calibration) if count == 1 else None,
                software=LABELS_MARK if labels else "napari-particlesize",
                metadata=None,
            )
        if not count:
            raise ParticleSizeError(f"There is no frame to write to {path.name}.")
        writer.overwrite_description(_description(count, calibration))


def _description(frames: int, calibration: Calibration | None) -> str:
    # Written out here because tifffile's ImageJ mode refuses int32, which ImageJ does open.
    lines = ["ImageJ=1.11a", f"images={frames}", f"frames={frames}"]
    if calibration:
        y_nm, x_nm = float(calibration.y_nm), float(calibration.x_nm)
        lines += ["unit=nm", f"pixel_height_nm={y_nm!r}", f"pixel_width_nm={x_nm!r}"]
    return "\n".join(lines) + "\n"


def _narrowed(path: Path, frame: np.ndarray) -> np.ndarray:
    if frame.dtype.kind in "iu" and frame.itemsize == 8:
        if np.abs(frame).max(initial=0) > np.iinfo(np.int32).max:
            raise ParticleSizeError(f"{path.name} cannot hold ids above 2,147,483,647: renumber the labels.")
        return frame.astype(np.int32)
    return frame.view(np.uint8) if frame.dtype == bool else frame
