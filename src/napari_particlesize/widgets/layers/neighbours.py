"""Keeping other layers in step with an image: its masks lie on it, and all layers agree on their units."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from napari.layers import Image, Labels

from napari_particlesize.io.masks import fits, is_binary
from napari_particlesize.plugin.layers import placement

LIES_ON = "lies on"
"""In the metadata of a user's mask or labels: the `unique_id` of the image layer that they follow."""
_TRUE_UNITS = "true units"


def adopt_mask(layer: Any, image: Any, shape: tuple[int, int]) -> bool:
    """Take a layer for a mask of `image` if it fits, and is a binary picture or unplaced labels."""
    if (
        not isinstance(layer, Image | Labels)
        or layer is image
        or layer.multiscale
        or LIES_ON in layer.metadata
    ):
        return False
    if layer.ndim != 2 or "shows" in layer.metadata or "result" in layer.metadata:
        return False
    if not fits(layer.data.shape[:2], shape):
        return False
    if isinstance(layer, Image):
        if not is_binary(layer.data) or image.multiscale or image.ndim != 2 or is_binary(image.data):
            return False
        layer.opacity = 0.4
    elif layer.translate.any() or not any(np.allclose(layer.scale, s) for s in (1, image.scale[-2:])):
        return False
    layer.metadata[LIES_ON] = image.unique_id
    lay_on(layer, image)
    return True


def masks_of(image: Any, layers: Iterable[Any]) -> list[Any]:
    return [layer for layer in layers if layer.metadata.get(LIES_ON) == image.unique_id]


def lay_on(layer: Any, image: Any) -> None:
    place(layer, placement(image))


def place(layer: Any, keywords: dict[str, Any]) -> None:
    for name, value in keywords.items():
        if value is not None:
            setattr(layer, name, value)


def agree_on_units(ours: Sequence[Any], others: Sequence[Any]) -> None:
    """While any layer is in pixels, say that our images are too. Their scales stay as they are.

    napari ignores all units when they are mixed, and warns of it each time that a layer comes or goes.
    """
    mixed = any(in_pixels(layer) and _TRUE_UNITS not in layer.metadata for layer in (*ours, *others))
    for image in ours:
        if not mixed:
            restore_units(image)
        elif not in_pixels(image):
            image.metadata[_TRUE_UNITS], image.units = image.units, ("pixel",) * image.ndim


def restore_units(image: Any) -> None:
    if units := image.metadata.pop(_TRUE_UNITS, None):
        image.units = units


def in_pixels(layer: Any) -> bool:
    return str(layer.units[-1]) == "pixel"
