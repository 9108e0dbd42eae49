"""One open image: its document, the frame in view, the selection, and where it is saved."""

import zlib
from collections.abc import Iterable
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from psygnal import Signal

from napari_particlesize.core.arrays import Image
from napari_particlesize.core.errors import ParticleSizeError, explain
from napari_particlesize.core.method_table import presentation
from napari_particlesize.core.micrograph import Micrograph
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.core.result import Result
from napari_particlesize.workflow import analysis, edits
from napari_particlesize.workflow.document import Document, Edit
from napari_particlesize.workflow.recovery import Recovery


@dataclass(frozen=True)
class Opened:
    """All that an open image needs and that is slow to get. The folders are those it was saved in."""

    micrograph: Micrograph
    result: Result
    first_picture: Image
    recovery: Recovery
    was_saved: bool = False
    folder: Path | None = None
    image_folder: Path | None = None


class OpenImage:
    edited = Signal(Edit)
    changed = Signal()
    """The document, the frame in view or the saved state changed."""
    selection_changed = Signal()
    unprotected = Signal(str)
    """No safety copy could be written. This comes from the thread that writes them."""

    def __init__(self, opened: Opened) -> None:
        self.micrograph, self.recovery = opened.micrograph, opened.recovery
        self.document, self.saved = Document(opened.result), opened.result
        self.folder, self.image_folder = opened.folder, opened.image_folder
        self.found_with: Recipe | None = None
        self.saved_with: Recipe | None = None
        self._checksums: dict[int, int] = {}
        self.pixels_changed(0)
        self.is_open, self.is_current = True, False
        self.selection = np.zeros(0, np.int64)
        self.frame_index = 0
        self._was_saved, self._picture = opened.was_saved, (0, opened.first_picture)
        self.document.listeners.append(self._edited)

    def close(self) -> None:
        self.is_open = False
        self.document.listeners.remove(self._edited)

    @property
    def result(self) -> Result:
        return self.document.result

    @property
    def unsaved(self) -> bool:
        return self.result is not self.saved

    @property
    def source_is_missing(self) -> bool:
        return self._was_saved and self.micrograph.path is None

    def frame(self) -> edits.Frame:
        """Return a snapshot of the frame in view."""
        if self._picture[0] != self.frame_index:
            self._picture = (self.frame_index, analysis.picture(self.micrograph, self.frame_index))
        return edits.Frame(self.result, *self._picture)

    def require_pixels(self) -> None:
        if self.source_is_missing:
            raise ParticleSizeError("This needs the image: press Locate the image in the Find dock.")

    def pixels_changed(self, frame: int) -> bool:
        """Tell whether someone has written into a frame's array since this was first asked."""
        data = self.micrograph.data
        if not isinstance(data, np.ndarray) or not data.flags.writeable:
            return False
        checksum = zlib.crc32(np.ascontiguousarray(data[frame] if self.micrograph.is_stack else data).data)
        return self._checksums.setdefault(frame, checksum) != checksum

    def is_saved_as(self, recipe: Recipe) -> bool:
        """Tell whether the folder holds these particles, with this recipe's filters and statistics."""
        return not self.unsaved and presentation(self.saved_with or recipe) == presentation(recipe)

    def mark_saved(self, result: Result, recipe: Recipe, folder: Path, image_folder: Path) -> None:
        self.saved_with = recipe
        self.saved, self.folder, self.image_folder = result, folder, image_folder
        self._protect()
        self.changed.emit()

    def select(self, ids: Iterable[int]) -> None:
        self.selection = np.fromiter(ids, np.int64)
        self.selection_changed.emit()

    def _edited(self, edit: Edit) -> None:
        self._protect()
        self.edited.emit(edit)
        self.changed.emit()

    def _protect(self) -> None:
        def warn(written: Future[Any]) -> None:
            if error := written.exception():
                sentence = "Press Save, as no safety copy of your corrections can be kept."
                self.unprotected.emit(f"{sentence} {explain(error)}")

        at_risk = self.result if self.unsaved and self.result.corrected else None
        self.recovery.keep(at_risk).add_done_callback(warn)
