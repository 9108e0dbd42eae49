"""PNG, JPEG and BMP. Their scale is in a companion file or in a Phenom's XML: a dpi value is never one."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np
from PIL import BmpImagePlugin, ImageOps, JpegImagePlugin, PngImagePlugin

from napari_particlesize.io.formats.companions import companion_header, thermo_xml
from napari_particlesize.io.formats.dataset import Dataset, check_size
from napari_particlesize.io.formats.header import DAMAGED_XML, Header
from napari_particlesize.io.formats.palette import apply_palette

# Called directly, because `Image.open` has a lower size limit than ours, and only a global setting lifts it.
_DECODERS: dict[bytes, Any] = {
    b"\x89P": PngImagePlugin.PngImageFile,
    b"\xff\xd8": JpegImagePlugin.JpegImageFile,
    b"BM": BmpImagePlugin.BmpImageFile,
}


def datasets(path: Path) -> Iterator[Dataset]:
    content = path.read_bytes()
    # From a file, Pillow would allocate whatever length a chunk claims.
    with io.BytesIO(content) as file:
        picture = _DECODERS[content[:2]](file)
        check_size(path, picture.height, picture.width)
        if picture.format == "PNG" and content[24] == 16 and picture.mode.startswith("RGB"):
            import imagecodecs  # Pillow keeps only the upper byte of 16-bit colour.

            pixels = imagecodecs.png_decode(content)
            pixels = pixels[..., 0] if pixels.shape[-1] == 2 else pixels
        else:
            ImageOps.exif_transpose(picture, in_place=True)
            mode = {"1": "L", "LA": "L", "CMYK": "RGB"}.get(picture.mode)
            pixels = np.array(picture.convert(mode) if mode else picture)
        if picture.mode == "P":
            pixels = apply_palette(pixels, np.array(picture.getpalette(), np.uint8).reshape(-1, 3))
    yield Dataset(
        pixels, _phenom(content, len(pixels)) or companion_header(path) or Header(), rgb=pixels.ndim == 3
    )


def _phenom(content: bytes, rows: int) -> Header | None:
    """Find the XML by its own tags, whichever part of the file holds it."""
    if (start := content.find(b"<FeiImage")) < 0:
        return None
    xml, end, _ = content[start:].partition(b"</FeiImage>")
    try:
        return thermo_xml((xml + end).decode(errors="replace"), rows=rows)
    except ParseError:
        return DAMAGED_XML
