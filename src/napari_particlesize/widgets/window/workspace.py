"""What all docks of one viewer share."""

from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any
from uuid import uuid4

from napari.utils.notifications import show_info, show_warning

from napari_particlesize.core import notices
from napari_particlesize.plugin.results import FIRST_OF
from napari_particlesize.widgets.parts.background import FILES, Jobs
from napari_particlesize.widgets.parts.host import guard_against_triton
from napari_particlesize.widgets.window.images import OpenImages
from napari_particlesize.widgets.window.measuring import Measuring
from napari_particlesize.widgets.window.placing import show_dock
from napari_particlesize.widgets.window.session import Session
from napari_particlesize.widgets.window.tools import Tools
from napari_particlesize.workflow.document import Edit
from napari_particlesize.workflow.edits import with_verdicts
from napari_particlesize.workflow.store import OUTLINES

_workspaces: dict[int, Workspace] = {}


class Workspace(OpenImages):
    """The open images, their tools and their numbers. It outlives the docks: closing one loses nothing."""

    def __init__(self, viewer: Any) -> None:
        super().__init__(viewer)
        guard_against_triton()
        self.docks: list[Any] = []
        self.tools, self.measuring = Tools(self), Measuring(self)
        self._introduced = False
        self._reviewed: Path | None = None
        self.said.connect(self.tell)
        self.jobs.failed.connect(self._complain)
        self.tools.jobs.failed.connect(self._complain)
        self.changed.connect(self._introduce_results)
        self.opened.connect(self._introduce_batch)
        self.edited.connect(self._edit_elsewhere)
        self._writing = Jobs(self)
        self._writing.failed.connect(self._complain)
        # Not in a dock's status line, where the progress of the job that posts it would replace it.
        listening = ExitStack()
        listening.enter_context(notices.heard_by(show_info))
        self.destroyed.connect(lambda: listening.close())

    def add_dock(self, dock: Any) -> None:
        self.docks.append(dock)
        dock.destroyed.connect(lambda: self.remove_dock(dock))
        self.watch()

    def remove_dock(self, dock: Any) -> None:
        self.docks = [other for other in self.docks if other is not dock]
        self.watched = bool(self.docks)

    def tell(self, text: str, *, fault: bool = False, near: Any = None) -> None:
        """Show a message in a dock that the user can see, `near` if possible. A fault needs no dock."""
        seen = [dock for dock in self.docks if not dock.visibleRegion().isEmpty()]
        if seen:
            next((dock for dock in seen if dock is near), seen[0]).status.say(text, fault=fault)
        elif fault:
            show_warning(text)

    def _complain(self, text: str) -> None:
        self.tell(text, fault=True)

    def _edit_elsewhere(self, edit: Edit) -> None:
        if edit.elsewhere:
            from napari_particlesize.workflow.folder.corrections import write_elsewhere

            for session in self.sessions:
                if session.image_folder and session.image_folder in edit.elsewhere:
                    part = edit.elsewhere[session.image_folder]
                    session.document.apply(with_verdicts(session.result, part), by_hand=False)
            self._writing.run(
                str(uuid4()), lambda _: write_elsewhere(edit), queue=FILES, ended=self.measuring.refresh
            )

    def _introduce_batch(self, session: Session) -> None:
        """Bring up the Batch dock for a folder of images, or of several images' results."""
        if folder := session.image.metadata.get(FIRST_OF):
            show_dock(self.viewer, "Batch").take_folder(folder)
        elif (folder := session.folder) and folder != self._reviewed:
            self._reviewed = folder
            if len(list(islice(folder.glob(f"images/**/{OUTLINES}"), 2))) > 1:
                show_dock(self.viewer, "Batch")

    def _introduce_results(self) -> None:
        """Open the Results dock with the first particles; a user who closes it is left in peace."""
        if not self._introduced and self.current and len(self.current.result.particles):
            self._introduced = True
            show_dock(self.viewer, "Results", on_top=False)


def workspace_of(viewer: Any) -> Workspace:
    """Return the viewer's one workspace, which is deleted with its window."""
    # napari hands plugins a proxy of the viewer, whose layers are never identical to each other.
    viewer = getattr(viewer, "__wrapped__", viewer)
    key = id(viewer)
    if key not in _workspaces:
        _workspaces[key] = Workspace(viewer)
        _workspaces[key].destroyed.connect(lambda: _workspaces.pop(key))
    return _workspaces[key]
