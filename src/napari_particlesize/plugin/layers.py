"""Between napari's layers and micrographs."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_particlesize.core.calibration import Calibration, nm_per_unit
from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.micrograph import Micrograph
from napari_particlesize.io.read import read


def layer_calibration(scale: Any, units: Any) -> Calibration | None:
    """Return the pixel size that a layer states. A scale with no unit of length is none."""
    per_y, per_x = (nm_per_unit(str(unit)) for unit in units[-2:])
    if per_y is None or per_x is None:
        return None
    return Calibration(
        abs(float(scale[-2])) * per_y, abs(float(scale[-1])) * per_x, "metadata", "layer scale"
    )


def micrograph_of(layer: Any) -> Micrograph:
    """Return what a layer shows, whichever reader opened it."""
    if refusal := layer.metadata.get("refusal"):
        raise ParticleSizeError(refusal)
    data = layer.data[0] if layer.multiscale else layer.data
    shown = Micrograph(data, getattr(layer, "rgb", False), layer_calibration(layer.scale, layer.units))
    known = [layer.metadata["micrograph"]] if "micrograph" in layer.metadata else []
    if not known and layer.source.path and layer.source.parent is None:
        # Another reader may have missed the pixel size, or taken a dpi value for one.
        with suppress(ParticleSizeError):
            known = read(Path(layer.source.path))
    for micrograph in known:
        if micrograph.data is data:
            return micrograph
        if micrograph.data.shape == data.shape and micrograph.rgb == shown.rgb:
            if np.array_equal(micrograph.grey(), shown.grey()):
                return replace(micrograph, data=data)
            # Processed pixels keep the file's geometry, but the file no longer holds them.
            shown = replace(micrograph, data=data, path=None)
    return shown


def placement(layer: Any) -> dict[str, Any]:
    """Return the keywords that lay a two-dimensional layer exactly over a frame of `layer`."""
    plane = [-3, -2, -1]
    return {
        "scale": tuple(layer.scale[-2:]),
        "translate": tuple(layer.translate[-2:]),
        "rotate": layer.rotate[-2:, -2:],
        "shear": layer.shear if layer.ndim == 2 else None,
        "affine": layer.affine.affine_matrix[np.ix_(plane, plane)],
        "units": tuple(layer.units[-2:]),
    }
