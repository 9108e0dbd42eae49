"""The buttons with which the user decides on the selected particles."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from qtpy.QtWidgets import QVBoxLayout, QWidget

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.particles import COUNT, LEAVE_OUT
from napari_particlesize.core.result import Result
from napari_particlesize.measure.wording import counted
from napari_particlesize.widgets.docks.results.gallery import Gallery
from napari_particlesize.widgets.panels.dock import Dock
from napari_particlesize.widgets.parts.background import FILES
from napari_particlesize.widgets.parts.layout import row
from napari_particlesize.workflow import edits
from napari_particlesize.workflow.document import Edit
from napari_particlesize.workflow.folder.corrections import edits_elsewhere

Verdict = Callable[[Result, Iterable[int]], Edit]
_VERDICTS: dict[str, tuple[Verdict, str, str]] = {
    "Count this one": (
        partial(edits.overrule, verdict=COUNT),
        "Count the selected particles, whatever their flags and the filters say.",
        "Counting {}, whatever the flags and filters say.",
    ),
    "Leave this out": (
        partial(edits.overrule, verdict=LEAVE_OUT),
        "The selected particles are real, but must not count. They keep their outlines.",
        "Left out {}.",
    ),
    "Delete": (edits.reject, "The selected outlines are no particles (Delete key).", "Deleted {}."),
    "Reset": (
        partial(edits.overrule, verdict=0),
        "Take back these three, and let flags and filters decide.",
        "Flags and filters decide on {} again.",
    ),
}


class Verdicts(QWidget):
    def __init__(self, dock: Dock, gallery: Gallery) -> None:
        super().__init__()
        self._dock, self._gallery = dock, gallery
        buttons = [
            dock.button(text, tip, partial(self.give, text)) for text, (_, tip, _) in _VERDICTS.items()
        ]
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(row(*buttons))
        gallery.delete_pressed.connect(lambda: dock.jobs.attempt(partial(self.give, "Delete")))

    def give(self, name: str) -> None:
        """Make one undo step of it, also where the gallery's selection spans several images."""
        dock, session, (verdict, _, sentence) = self._dock, self._dock.workspace.session, _VERDICTS[name]
        ids, folder = session.selection, session.folder
        others = self._gallery.elsewhere if self._gallery.isVisible() else {}
        if not (count := len(ids) + sum(map(len, others.values()))):
            raise ParticleSizeError("First select particles: in the image, the table or the gallery.")

        def apply(elsewhere: dict) -> None:
            own = verdict(session.result, ids)
            session.document.apply(replace(own, elsewhere=elsewhere), by_hand=bool(own))
            if verdict is edits.reject:
                session.select([])
            dock.status.say(f"{sentence.format(counted(count, 'particle'))} Ctrl+Z takes it back.")

        if others and folder:
            dock.run_on(
                session,
                f"verdict {others}",
                lambda _: edits_elsewhere(folder, others, verdict),
                apply,
                queue=FILES,
            )
        else:
            apply({})
