"""The classes that a user gave to objects, with undo, in a file that is written at every change."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.files import replacing
from napari_particlesize.core.result import Result
from napari_particlesize.methods.fibers.classes import CLASS, FINES, PULP_CLASSES
from napari_particlesize.methods.fibers.composition import UNLABELLED, class_order

FORMAT = 1
LABELS = "class-labels.json"
MOST_CLASSES = 9


def object_keys(result: Result) -> list[str]:
    """Name each object by its image's content and its place, which finding it again does not change."""
    table, image = result.particles.table, f"{result.checksum[:16]}{result.channel}"
    places = table[["frame", "x_px", "y_px"]].itertuples()
    return [f"{image}:#{id_}" if np.isnan(x) else f"{image}:{f}:{x:.0f}:{y:.0f}" for id_, f, x, y in places]


def stored_labels(result: Result) -> dict[str, str]:
    """Return the labels that a result itself holds."""
    if "class_source" not in result.particles.table:
        return {}
    rows = zip(object_keys(result), result.particles[CLASS], result.particles["class_source"], strict=True)
    return {key: name for key, name, source in rows if source == "label"}


class Labels:
    """`given` holds a class by object key. An empty class says that a label was taken back."""

    def __init__(self, path: Path, classes: Sequence[str] = PULP_CLASSES) -> None:
        self.path, self.classes = path, list(classes)
        self.given: dict[str, str] = {}
        self.fines = FINES
        """What the class of short objects is called now."""
        self._undo: list[dict[str, str]] = []
        self._read()

    def adopt(self, labels: Mapping[str, str]) -> None:
        """Take in labels from a result or a table, for objects that have none here."""
        self.given = {**labels, **self.given}
        used = set(self.given.values()) - {""}
        kept = self.classes if self.path.exists() or used <= set(self.classes) else []
        self.classes = list(dict.fromkeys([*kept, *class_order(list(used))]))

    def give(self, keys: Iterable[str], name: str) -> None:
        """Label objects, as one undo step."""
        before = {key: self.given.get(key, "") for key in keys}
        self._change(dict.fromkeys(before, name))
        self._undo.append(before)

    def undo(self) -> list[str]:
        """Take the last step back, and return the keys of its objects."""
        if not self._undo:
            return []
        self._change(self._undo[-1])
        return list(self._undo.pop())

    def rename(self, names: Sequence[str]) -> None:
        """Set the classes. A new name in the place of one that is gone takes over its labels."""
        names = [" ".join(name.split()) for name in names if name.strip()]
        folded = {name.casefold() for name in names} - {UNLABELLED}
        if not 2 <= len(folded) == len(names) <= max(MOST_CLASSES, len(self.classes)):
            raise ParticleSizeError(f"Give 2 to {MOST_CLASSES} different names, other than '{UNLABELLED}'.")
        self._read()
        pairs = zip(self.classes, names, strict=False)
        renamed = {old: new for old, new in pairs if old not in names and new not in self.classes}
        if lost := set(self.given.values()) - {"", *names, *renamed}:
            raise ParticleSizeError(f"Objects are labelled {min(lost)}: give them another class first.")
        self.classes, self.fines = names, renamed.get(self.fines, self.fines)
        for labels in (self.given, *self._undo):
            labels.update({key: renamed[name] for key, name in labels.items() if name in renamed})
        self._write(self.given)

    def _change(self, labels: Mapping[str, str]) -> None:
        self._read()  # Another window may have labelled the same objects meanwhile.
        self._write({**self.given, **labels})

    def _read(self) -> None:
        if not self.path.exists():
            return
        try:
            record = json.loads(self.path.read_bytes())
            if record["format"] > FORMAT:
                raise ParticleSizeError(f"{self.path} was saved by a newer napari-particlesize: update it.")
            self.given = {**self.given, **record["labels"]}
            self.classes = list(dict.fromkeys([*record["classes"], *filter(None, self.given.values())]))
            self.fines = record["fines"]
        except (ValueError, LookupError, TypeError) as error:
            raise ParticleSizeError(
                f"{self.path} is damaged ({error!r}): restore it from a backup."
            ) from error

    def _write(self, given: dict[str, str]) -> None:
        record = {"format": FORMAT, "classes": self.classes, "fines": self.fines, "labels": given}
        with replacing(self.path) as scratch:
            scratch.write_text(json.dumps(record, indent=1), encoding="utf-8")
        self.given = given
