"""Which image a batch was on when it was killed, as Linux and macOS do when memory runs out."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from napari_particlesize.core.errors import NotWritten

TRAIL = ".analysing"


class Trail:
    """A file in the result folder that names the image under way, and the `suspects` of killed runs."""

    def __init__(self, out: Path) -> None:
        self.path = out / TRAIL
        self.suspects: set[Path] = set()
        with suppress(OSError, ValueError, TypeError):
            self.suspects = set(map(Path, json.loads(self.path.read_bytes())))

    def note(self, *under_way: Path) -> None:
        try:
            self.path.write_text(json.dumps(list(map(str, {*self.suspects, *under_way}))), encoding="ascii")
        except OSError as error:
            raise NotWritten(self.path.parent, error) from error


@contextmanager
def leaving_trail(out: Path) -> Iterator[Trail]:
    """Keep a trail that only a kill leaves behind."""
    trail = Trail(out)
    try:
        trail.note()
        yield trail
    finally:
        with suppress(OSError):
            trail.path.unlink()
