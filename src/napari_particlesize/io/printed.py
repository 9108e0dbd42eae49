"""What is printed over a picture: a data bar, a scale bar and lettering."""

from collections.abc import Iterable

from napari_particlesize.core.arrays import Image
from napari_particlesize.core.micrograph import Box, Micrograph


def read_printed(micrograph: Micrograph, *, read_scale: bool = True) -> Micrograph:
    """Fill `imaged_rows`, `annotations` and `scale_bar` from the pixels."""
    return micrograph


def blank_annotations(image: Image, boxes: Iterable[Box]) -> Image:
    """Return the image with each box filled from its surroundings."""
    return image
