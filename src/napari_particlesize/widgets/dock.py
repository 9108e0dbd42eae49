"""What every dock has."""

from collections.abc import Callable, Sequence
from typing import Any

from qtpy.QtWidgets import QPushButton, QVBoxLayout, QWidget

from napari_particlesize.core.recipe import Recipe
from napari_particlesize.widgets.forms import SettingsForm
from napari_particlesize.widgets.jobs import Jobs, StatusBar
from napari_particlesize.widgets.parts import button
from napari_particlesize.widgets.workspace import Workspace, workspace_of


class Dock(QWidget):
    """A view of the viewer's workspace. Closing a dock cancels its jobs, and loses no particle."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__()
        self.workspace: Workspace = workspace_of(napari_viewer)
        self.workspace.add_dock(self)
        self.jobs = Jobs(self)
        self.status = StatusBar(self.jobs)
        self.buttons: dict[str, QPushButton] = {}
        self.forms: list[tuple[str | None, SettingsForm]] = []
        self.workspace.recipe_changed.connect(self._show_recipe)

    def lay_out(self, *widgets: QWidget, status: bool = True) -> None:
        """Stack the widgets above the status line; the last one takes the spare room."""
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 2, 4, 2)
        layout.setSpacing(3)
        for widget in widgets:
            layout.addWidget(widget, int(widget is widgets[-1]))
        if status:
            layout.addWidget(self.status)

    def button(self, text: str, tip: str, action: Callable[[], Any]) -> QPushButton:
        """Return a button whose failure becomes a sentence in the status line."""

        def pressed() -> None:
            self.status.say("")
            self.jobs.attempt(action)

        self.buttons[text] = button(text, tip, pressed)
        return self.buttons[text]

    def form(self, section: str | None, names: Sequence[str] | None = None) -> SettingsForm:
        """Return controls for a section of the shared recipe, or with None for its top level."""

        def changed(settings: Any) -> None:
            if isinstance(settings, Recipe):
                self.workspace.set_recipe(settings)
            else:
                self.workspace.update_recipe(**{str(section): settings})

        self.forms.append((section, SettingsForm(self._settings(section), changed, names)))
        return self.forms[-1][1]

    def _settings(self, section: str | None) -> Any:
        return getattr(self.workspace.recipe, section) if section else self.workspace.recipe

    def _show_recipe(self) -> None:
        for section, form in self.forms:
            form.show_settings(self._settings(section))
