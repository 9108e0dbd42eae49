"""The one owner of a user's work on an image, and its undo history."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from napari_particlesize.core.particles import Particles
from napari_particlesize.core.result import Result

_NOTHING = Particles.from_outlines()


@dataclass(frozen=True)
class Edit:
    """One undo step: rows that go, rows that come, and other fields of the result that change.

    A row that changes is in both `before` and `after`. `elsewhere` holds the same step's edits of other saved
    images, by the image's folder; whoever listens to the document makes those.
    """

    before: Particles = _NOTHING
    after: Particles = _NOTHING
    fields: Mapping[str, Any] = field(default_factory=dict)
    elsewhere: Mapping[Path, Edit] = field(default_factory=dict)

    def inverse(self, old: Result) -> Edit:
        """Return the edit that leads back to `old`."""
        fields = {name: getattr(old, name) for name in self.fields}
        return Edit(
            self.after, self.before, fields, {at: Edit(e.after, e.before) for at, e in self.elsewhere.items()}
        )

    def __bool__(self) -> bool:
        return bool(len(self.before) or len(self.after) or self.fields or self.elsewhere)


class _Step(NamedTuple):
    """An edit in the history, and the table's column types once it is made: rows alone drop no column."""

    edit: Edit
    dtypes: pd.Series | None = None


class Document:
    """Holds an image's current `Result`. That value is immutable, so a worker may keep it as a snapshot."""

    def __init__(self, result: Result) -> None:
        self.result = result
        self.listeners: list[Callable[[Edit], None]] = []
        self._undo: list[_Step] = []
        self._redo: list[_Step] = []

    def apply(self, edit: Edit, *, by_hand: bool = True) -> None:
        """Make an edit. One made `by_hand` marks the result as corrected, which batches leave alone."""
        if edit:
            self._redo.clear()
            marked = replace(edit, fields={**edit.fields, "corrected": True}) if by_hand else edit
            self._make(_Step(marked), self._undo)

    def undo(self) -> None:
        if self._undo:
            self._make(self._undo.pop(), self._redo)

    def redo(self) -> None:
        if self._redo:
            self._make(self._redo.pop(), self._undo)

    def _make(self, step: _Step, history: list[_Step]) -> None:
        old, (edit, dtypes) = self.result, step
        particles = old.particles
        if len(edit.before):
            particles = particles.where(~np.isin(particles.ids, edit.before.ids))
        if len(edit.after):
            particles = Particles(Particles.concat([particles, edit.after]).table.sort_index())
        if dtypes is not None and not particles.table.dtypes.equals(dtypes):
            particles = Particles(particles.table.reindex(columns=dtypes.index).astype(dtypes))
        # Undo leaves next_id where it is, so that no id is used twice.
        next_id = max(old.next_id, int(edit.after.ids.max(initial=0)) + 1, edit.fields.get("next_id", 0))
        self.result = replace(old, **{**edit.fields, "particles": particles, "next_id": next_id})
        history.append(_Step(edit.inverse(old), old.particles.table.dtypes))
        for listener in list(self.listeners):
            listener(edit)
