"""What every dock has."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from qtpy.QtCore import QEvent, Signal
from qtpy.QtWidgets import QAbstractItemView, QApplication, QPushButton, QVBoxLayout, QWidget

from napari_particlesize.core.progress import Progress
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.widgets.parts.background import FILES, Jobs
from napari_particlesize.widgets.parts.forms import SettingsForm
from napari_particlesize.widgets.parts.layout import button
from napari_particlesize.widgets.parts.status_bar import StatusBar
from napari_particlesize.widgets.window.session import Session
from napari_particlesize.widgets.window.tools import HINTS
from napari_particlesize.widgets.window.workspace import Workspace, workspace_of

_MAIN_STYLE = """
QPushButton { font-weight: bold; padding: 7px; color: white; background-color: #2563c9 }
QPushButton:hover { background-color: #3b78de }
"""


class Dock(QWidget):
    """A view of the viewer's workspace. Closing it cancels its `jobs`, but not its `writing`."""

    closed = Signal()
    needs_image = True
    is_tool = True
    """It shares a place with the other tools' docks, and explains the mouse tool in use."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__()
        workspace = workspace_of(napari_viewer)
        self.workspace: Workspace = workspace
        self.jobs, self.writing, self.status = Jobs(self), Jobs(workspace), StatusBar()
        self.buttons: dict[str, QPushButton] = {}
        self.forms: list[tuple[str | None, SettingsForm]] = []
        self.status.follow(self.jobs)
        self.status.follow(self.writing)
        self.jobs.failed.connect(self.complain)
        self.writing.failed.connect(lambda text: workspace.tell(text, fault=True, near=self))
        workspace.add_dock(self)
        workspace.recipe_changed.connect(self._show_recipe)
        workspace.switched.connect(self.status.forget_news)
        for signal in (workspace.changed, workspace.measuring.changed, workspace.tools.tool_changed):
            signal.connect(self.show_hint)

    def next_step(self) -> str:
        """Say what the user would do next in this dock."""
        raise NotImplementedError

    def show_hint(self) -> None:
        tool = self.workspace.tools.tool
        if self.needs_image and self.workspace.current is None:
            hint = "Drop an image on the window, or use File > Open Sample."
        elif self.is_tool and tool != "Select":
            hint = f"{tool}: {HINTS[tool]}"
        else:
            hint = self.next_step()
        self.status.hint.setText(hint)

    def complain(self, text: str) -> None:
        """Show a failure, in front of any tab that hides this dock."""
        self.status.say(text, fault=True)
        if frame := self.parentWidget():
            frame.show()
            frame.raise_()

    def changeEvent(self, event: Any) -> None:
        # napari only lets go of a closed dock, which would work on unseen until Python collects it.
        if event.type() == QEvent.Type.ParentChange and self.parent() is None:
            self.jobs.cancel()
            self.closed.emit()
            self.workspace.remove_dock(self)
            self.deleteLater()
        super().changeEvent(event)

    def lay_out(self, *widgets: QWidget) -> None:
        """Stack the widgets above the status bar; the last one takes the spare room."""
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 2, 4, 2)
        layout.setSpacing(3)
        for widget in (*widgets, self.status):
            layout.addWidget(widget, int(widget is widgets[-1]))
        self.show_hint()

    def button(self, text: str, tip: str, action: Callable[[], Any], *, main: bool = False) -> QPushButton:
        """Return a button whose failure becomes a sentence in the status bar. A dock has one `main` one."""

        def pressed() -> None:
            self.status.say("")
            self._take_keys()
            if not self.status.shows_fault:  # In what was being typed.
                self.jobs.attempt(action)

        self.buttons[text] = made = button(text, tip, pressed)
        if main:
            made.setStyleSheet(_MAIN_STYLE)
        return made

    def form(self, section: str | None, names: Sequence[str] | None = None) -> SettingsForm:
        """Return controls for a section of the shared recipe, or with None for its top level."""

        def changed(settings: Any) -> None:
            if isinstance(settings, Recipe):
                self.workspace.settings.replace(settings)
            else:
                self.workspace.settings.update(**{str(section): settings})

        self.forms.append((section, SettingsForm(self._settings(section), changed, names)))
        return self.forms[-1][1]

    def run_on(
        self,
        session: Session,
        name: str,
        work: Callable[[Progress], Any],
        done: Callable[[Any], Any],
        **options: Any,
    ) -> None:
        """Run a job for one image. Its value goes to that image, in view or not, unless it was closed."""

        def arrived(value: Any) -> None:
            if session.is_open:
                done(value)
            else:
                self.status.say(
                    f"{session.image.name} was closed or replaced, so nothing was changed.", fault=True
                )

        self.jobs.run(f"{name} {id(session)}", work, arrived, **options)

    def write(self, path: Path | None, work: Callable[[Path, Progress], Any]) -> None:
        """Write a file in the background, unless the user chose none."""
        if path is not None:
            self.writing.run(
                str(path),
                lambda progress: work(path, progress),
                lambda _: self.workspace.tell(f"Wrote {path}.", near=self),
                queue=FILES,
            )

    def _take_keys(self) -> None:
        """Finish what is being typed, and keep the Delete key from napari's layer list."""
        focused = QApplication.focusWidget()
        if not (isinstance(focused, QAbstractItemView) and self.isAncestorOf(focused)):
            self.workspace.canvas.setFocus()

    def _settings(self, section: str | None) -> Any:
        return getattr(self.workspace.recipe, section) if section else self.workspace.recipe

    def _show_recipe(self) -> None:
        for section, form in self.forms:
            form.show_settings(self._settings(section))
