"""Writing one image's files into a result folder."""

import os
import re
import unicodedata
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path, PurePosixPath

import numpy as np
import PIL.Image

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.files import checksum, replacing
from napari_particlesize.core.micrograph import Micrograph
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.core.result import Result
from napari_particlesize.core.settings.filters import Filters
from napari_particlesize.io.source import source_image
from napari_particlesize.measure.statistics.samples import sample_name
from napari_particlesize.report.overlay import KEY, overlay_png
from napari_particlesize.workflow.analysis import identified
from napari_particlesize.workflow.folder.entries import Entry, entry_of, image_folder, read_entries, remember
from napari_particlesize.workflow.folder.origins import folder_names, name_folder, source_folder
from napari_particlesize.workflow.store import (
    LABELS,
    OUTLINES,
    read_result,
    write_labels,
    write_outlines,
    write_result,
)

OVERLAY = "overlay.png"
_RESERVED = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d) *(\.|$)")
_LONGEST_NAME = 80


@dataclass(frozen=True, eq=False)
class Prepared:
    """A result with all that is derived from it, ready to be written without the image."""

    result: Result
    entry: Entry
    overlay: bytes


def save_image(folder: Path, result: Result, micrograph: Micrograph | None, recipe: Recipe) -> str:
    """Write an image's outlines, labels and overlay, and return the name that it has in the folder.

    It replaces the same image's earlier result, and never another's. Call `write_summary` afterwards.
    """
    result = identified(result, micrograph)
    result = placed(folder, result, recipe)
    write_outlines(result, image_folder(folder, result.name) / OUTLINES)
    write_derived(folder, result, micrograph, recipe.filters)
    return result.name


def write_derived(folder: Path, result: Result, micrograph: Micrograph | None, filters: Filters) -> None:
    """Write the labels and overlay of outlines that have just been saved."""
    write_labels(result, image_folder(folder, result.name) / LABELS)
    try:
        prepared = prepare(result, micrograph or source_image(result), filters)
    except ParticleSizeError:  # A filter does not apply, which the summary reports.
        return
    _finish(folder, prepared, filters)


def placed(folder: Path, result: Result, recipe: Recipe) -> Result:
    """Return a result with the name and the sample that it has in a result folder."""
    entries = read_entries(folder, recipe.filters)
    result = replace(result, name=_name_among(entries, result))
    if "folder" in result.provenance or not (origin := source_folder(result)):
        return result
    # A folder that has gone may be this one, before it was moved.
    names = folder_names(entry.result for entry in entries if entry.result)
    names = {other: name for other, name in names.items() if os.path.exists(other)}  # noqa: PTH110
    sample = name_folder(origin, sample_name(replace(result, sample=""), "folder"), names)
    return replace(result, provenance=result.provenance | {"folder": sample})


def _name_among(entries: Sequence[Entry], result: Result) -> str:
    """Return the name under which the folder holds this image, or else one that is free."""
    saved = {e.name: e.result for e in entries if e.result and e.result.channel == result.channel}
    names, file = sorted(saved, key=lambda name: name != result.name), PurePosixPath(result.name).name
    here = [name for name in names if result.source and saved[name].source == result.source]
    same = [name for name in here if saved[name].checksum == result.checksum]
    if (
        found := same
        or [name for name in names if is_same_content(saved[name], result.checksum, file)]
        or here
    ):
        return found[0]
    path = PurePosixPath(result.name)
    plain = result.source is not None and not path.is_absolute() and ".." not in path.parts
    name = result.name if plain else file_name(result.name)
    return free_name(name, {folded(entry.name) for entry in entries})


def file_name(text: str) -> str:
    """Return a name that every system allows for a file."""
    name = re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", text)[:_LONGEST_NAME].strip(". ") or "image"
    return f"_{name}" if _RESERVED.match(name) else name


def is_same_content(saved: Result, digest: str, name: str) -> bool:
    """Tell whether a file is a saved result's source after a copy, a move or a new name."""
    if saved.checksum != digest:
        return False
    return PurePosixPath(saved.name).name == name or (bool(digest) and not is_in_place(saved))


def is_in_place(saved: Result) -> bool:
    """Tell whether a result's image still lies, unchanged, where it was analysed."""
    return saved.source is not None and content_of(saved.source) == saved.checksum


def content_of(path: Path) -> str:
    """Return a file's checksum, or one that no file has if it cannot be read."""
    try:
        return checksum(path)
    except OSError:
        return "unreadable"


def folded(name: str) -> str:
    """Return the form in which Windows and macOS compare names."""
    return unicodedata.normalize("NFC", name).casefold()


def free_name(name: str, taken: Collection[str]) -> str:
    """Return `name`, or `name (2).tif` and so on, whichever is first missing from the folded names."""
    path = PurePosixPath(name)
    names = (name if number == 1 else str(path.with_stem(f"{path.stem} ({number})")) for number in count(1))
    return next(candidate for candidate in names if folded(candidate) not in taken)


def prepare(result: Result, micrograph: Micrograph | None, filters: Filters) -> Prepared:
    entry = entry_of(result, filters)
    return Prepared(result, entry, overlay_png(result, _statuses(entry), micrograph, key=entry.key))


def write(folder: Path, prepared: Prepared, filters: Filters) -> None:
    write_result(prepared.result, image_folder(folder, prepared.result.name))
    _finish(folder, prepared, filters)


def _finish(folder: Path, prepared: Prepared, filters: Filters) -> None:
    """The overlay comes last, so that one with the right key vouches for the labels."""
    remember(folder, prepared.entry, filters)
    _write_overlay(image_folder(folder, prepared.result.name), prepared.overlay)


def refresh(folder: Path, entry: Entry) -> None:
    """Draw the labels and overlay again if a new filter, or a run that was killed, left them out of date."""
    place = image_folder(folder, entry.name)
    with suppress(OSError), PIL.Image.open(place / OVERLAY) as overlay:
        if overlay.info.get(KEY) == entry.key and (place / LABELS).exists():
            return
    result = read_result(place)
    write_labels(result, place / LABELS)
    _write_overlay(place, overlay_png(result, _statuses(entry), source_image(result), key=entry.key))


def _statuses(entry: Entry) -> np.ndarray:
    assert entry.measured is not None
    return entry.measured.table["status"].to_numpy()


def _write_overlay(place: Path, content: bytes) -> None:
    with replacing(place / OVERLAY) as scratch:
        scratch.write_bytes(content)
