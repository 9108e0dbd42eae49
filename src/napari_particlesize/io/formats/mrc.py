"""MRC images and stacks."""

import warnings
from collections.abc import Iterator
from pathlib import Path

import mrcfile

from napari_particlesize.io.formats.dataset import Dataset, Refused, load, packed_offsets, raw_frames
from napari_particlesize.io.formats.header import Header, number, tilt

_PLACEHOLDER = "The header's pixel size is exactly 1 Å, which programs write for none: type it if it is true."


def datasets(path: Path) -> Iterator[Dataset]:
    with (
        warnings.catch_warnings(action="ignore"),
        mrcfile.open(path, permissive=True, header_only=True) as mrc,
    ):
        head = mrc.header
        if head.mode not in (0, 1, 2, 3, 4, 6, 12) or min(head.nx, head.ny, head.nz) < 1:
            raise Refused(f"{path.name} has no valid MRC header: check that it is an MRC file.")
        if head.mode in (3, 4):  # Fourier transforms
            return
        extended = mrc.indexed_extended_header if head.exttyp in (b"FEI1", b"FEI2") else None
    fei = {} if extended is None else dict(zip(extended.dtype.names, extended[0], strict=True))
    cell, samples = head.cella.item(), (head.mx, head.my, head.mz)
    axes = (head.mapr - 1, head.mapc - 1) if {int(head.mapr), int(head.mapc)} < {1, 2, 3} else (1, 0)
    y_nm, x_nm = (cell[axis] / int(samples[axis]) / 10 if samples[axis] > 0 else 0.0 for axis in axes)
    placeholder = y_nm == x_nm == 0.1
    header = Header(
        "MRC cell size",
        None if placeholder else y_nm,
        x_nm,
        # For a diffraction pattern, Thermo Fisher's programs store 1/m where metres belong.
        reciprocal=x_nm > 1e12 or fei.get("Pixel size X", 0) > 1e3,
        instrument=fei.get("Microscope type", b"").decode("latin-1"),
        kilovolts=number(fei.get("HT"), 1e-3),
        magnification=number(fei.get("Magnification")),
        tilt_degrees=tilt(fei.get("Alpha tilt"), fei.get("Beta tilt")),
        note=_PLACEHOLDER if placeholder else "",
    )
    frames, shape, dtype = (
        int(head.nz),
        (int(head.ny), int(head.nx)),
        mrcfile.utils.data_dtype_from_header(head),
    )
    if head.mode == 0 and head.dmin >= 0 and head.dmax > 127:  # IMOD and SerialEM wrote unsigned bytes.
        dtype = "u1"
    offsets = packed_offsets(head.nbytes + int(head.nsymbt), frames, shape, dtype)
    yield Dataset(load(path, raw_frames(path, offsets, shape, dtype), frames), header)
