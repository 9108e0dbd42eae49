"""Checks of what an HDF5 file claims. The library allocates what a damaged length asks for, unchecked."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from napari_particlesize.io.formats.dataset import Refused, check_whole

_TEXT_POINTER = np.dtype([("length", "<u4"), ("heap", "<u8")])
"""How a text of variable length is stored, in an attribute or a dataset."""
_BEST_COMPRESSION = 1100  # Deflate's is 1,032.


@contextmanager
def open_metadata(path: Path) -> Iterator[h5py.File]:
    """Open a file for all but its pixels, refusing any text that claims to be longer than the file."""
    with _Screened(path) as screened, h5py.File(screened, "r") as file:
        yield file


def check_stored(path: Path, array: h5py.Dataset, frame_axis: int) -> None:
    """Refuse an array of which not even one frame is in the file: HDF5 would fill it with zeros."""
    frame = [1 if axis == frame_axis else side for axis, side in enumerate(array.shape)]
    if array.chunks is None:
        check_whole(path, math.prod(frame) * array.dtype.itemsize)
        return
    chunks = math.prod(math.ceil(side / chunk) for side, chunk in zip(frame, array.chunks, strict=True))
    if array.id.get_num_chunks() < chunks:
        raise Refused(f"{path.name} holds fewer pixels than it claims: copy it again.")
    check_whole(path, chunks * math.prod(array.chunks) * array.dtype.itemsize // _BEST_COMPRESSION)


class _Screened(io.FileIO):
    def readinto(self, buffer: Any) -> int:
        start, count, size = self.tell(), super().readinto(buffer) or 0, Path(str(self.name)).stat().st_size
        places = max(0, count - _TEXT_POINTER.itemsize + 1)
        pointers = np.ndarray(places, _TEXT_POINTER, buffer, strides=1)  # One at every byte.
        for heap in np.unique(pointers["heap"][(pointers["length"] > size) & (pointers["heap"] < size)]):
            self.seek(int(heap))
            if self.read(4) == b"GCOL":  # The signature of a heap of texts.
                raise ValueError("a text is longer than the file")
        self.seek(start + count)
        return count
