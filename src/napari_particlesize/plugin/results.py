"""The reader of folders: results to reopen, or images to analyse."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import dask.array
import numpy as np

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.files import checksum
from napari_particlesize.core.micrograph import Micrograph
from napari_particlesize.core.result import Result
from napari_particlesize.io.read import choose_channel, find_images, read
from napari_particlesize.plugin.reader import layer_data
from napari_particlesize.workflow.store import OUTLINES, frame_labels, read_result

FIRST_OF = "first of"
"""In a layer's metadata: the folder of images that was opened, and that this one stands for."""


def get_reader(path: str | list[str]) -> Any:
    """Accept a result folder, which opens at its first image, one image's folder or outlines, or images."""
    if isinstance(path, list):
        return None
    where = Path(path)
    candidates = [where, where / OUTLINES, *sorted(where.glob(f"images/**/{OUTLINES}"))]
    outlines = next((file for file in candidates if file.name == OUTLINES and file.is_file()), None)
    if outlines:
        return lambda _: result_layers(outlines.parent)
    images = find_images([where]) if where.is_dir() else []
    return (lambda _: _first_of(where, images)) if images else None


def _first_of(folder: Path, images: list[Path]) -> list[Any]:
    """Return the layer of the first image that opens, marked with its folder."""
    for path in images:
        with suppress(ParticleSizeError):
            data, options, kind = layer_data(choose_channel(read(path)))
            return [(data, options | {"metadata": options["metadata"] | {FIRST_OF: folder.absolute()}}, kind)]
    raise ParticleSizeError(f"No file in {folder} holds an image that can be sized.")


def result_layers(image_folder: Path, *, labels: bool = True) -> list[Any]:
    """Return the layers of a saved image. If its source is gone, a blank picture stands in."""
    from napari_particlesize.workflow.folder import is_result_folder, saved_recipe

    result = read_result(image_folder)
    try:
        micrograph = source_of(result, result.source)
    except ParticleSizeError, OSError:
        stack = (result.frames,) if result.frames > 1 else ()
        micrograph = as_saved(Micrograph(np.broadcast_to(np.uint8(0), stack + result.shape)), result)
    data, options, kind = layer_data(micrograph)
    image_folder = image_folder.resolve()
    saved: dict[str, Any] = {"result": result, "image_folder": image_folder}
    if folder := next(filter(is_result_folder, image_folder.parents), None):
        saved |= {"folder": folder, "recipe": saved_recipe(folder)}
    options = options | {"name": result.name, "metadata": options["metadata"] | saved}
    placed = {key: options[key] for key in ("scale", "units")}
    stand_in = {"name": f"{result.name} particles", "metadata": {"shows": result}}
    return [(data, options, kind), *([(_labels(result), placed | stand_in, "labels")] if labels else [])]


def _labels(result: Result) -> Any:
    if result.frames == 1:
        return frame_labels(result, 0)
    pages = (dask.delayed(partial(frame_labels, result, frame))() for frame in range(result.frames))
    return dask.array.stack([dask.array.from_delayed(page, result.shape, np.int32) for page in pages])


def source_of(result: Result, path: Path | None) -> Micrograph:
    """Open `path` as a result's image, provided that it is the very file that was analysed."""
    if path is None or checksum(path) != result.checksum:
        raise ParticleSizeError(
            f"{path} is not the image that these particles were found in: choose that file."
        )
    return as_saved(choose_channel(read(path), result.channel or None), result)


def as_saved(micrograph: Micrograph, result: Result) -> Micrograph:
    return replace(
        micrograph,
        calibration=result.calibration,
        imaged_rows=result.imaged_rows,
        annotations=result.annotations,
    )
