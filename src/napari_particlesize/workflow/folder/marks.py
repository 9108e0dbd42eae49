"""Which images of a result folder the user has reviewed, and which are left out."""

import json
from pathlib import Path

from pydantic import BaseModel, ValidationError

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.files import replacing
from napari_particlesize.core.result import Result
from napari_particlesize.workflow.folder.locks import writing

MARKS = "review.json"


class Marks(BaseModel, frozen=True):
    """`reviewed` holds, by an image's name, the fingerprint of the outlines that the user saw."""

    format: int = 1
    left_out: frozenset[str] = frozenset()
    reviewed: dict[str, str] = {}

    def is_reviewed(self, result: Result) -> bool:
        """The mark lapses when a batch finds the image's particles anew."""
        seen = self.reviewed.get(result.name)
        return seen is not None and (result.corrected or seen == _fingerprint(result))


def read_marks(folder: Path) -> Marks:
    try:
        return Marks.model_validate_json((folder / MARKS).read_bytes())
    except FileNotFoundError, NotADirectoryError:
        return Marks()
    except ValidationError as error:
        raise ParticleSizeError(
            f"{folder / MARKS} is damaged: restore it, or delete it to count every image again."
        ) from error


def mark(folder: Path, result: Result, *, reviewed: bool | None = None, left_out: bool | None = None) -> None:
    """Set or clear an image's marks; None leaves one as it is. Call `write_summary` afterwards."""
    with writing(folder):
        marks, name = read_marks(folder), result.name
        seen, out = dict(marks.reviewed), set(marks.left_out)
        if reviewed:
            seen[name] = _fingerprint(result)
        elif reviewed is not None:
            seen.pop(name, None)
        if left_out is not None:
            out = out | {name} if left_out else out - {name}
        record = {"format": marks.format, "left_out": sorted(out), "reviewed": dict(sorted(seen.items()))}
        with replacing(folder / MARKS) as scratch:
            scratch.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")


def _fingerprint(result: Result) -> str:
    return f"{result.checksum[:12]} {result.provenance.get('settings', '')[:12]} {result.next_id}"
