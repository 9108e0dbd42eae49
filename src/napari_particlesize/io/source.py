"""Finding a result's image again."""

from contextlib import suppress

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.files import checksum
from napari_particlesize.core.micrograph import Micrograph
from napari_particlesize.core.result import Result
from napari_particlesize.io.read import choose_channel, read


def source_image(result: Result) -> Micrograph | None:
    """Read a result's image, unless it has gone or changed."""
    with suppress(OSError, ParticleSizeError):
        if result.source and checksum(result.source) == result.checksum:
            return choose_channel(read(result.source), result.channel or None)
    return None
