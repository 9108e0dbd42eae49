"""Controls that several docks have, and that all show the same state."""

from collections.abc import Iterable, Sequence
from functools import partial

from qtpy.QtWidgets import QCheckBox, QGridLayout, QHBoxLayout, QWidget

from napari_particlesize.core.method_table import declared, detectors
from napari_particlesize.widgets.panels.dock import Dock
from napari_particlesize.widgets.parts.layout import choices, set_choices
from napari_particlesize.widgets.window.tools import HINTS


class _Following(QWidget):
    """Holds one control, and is told of changes only for as long as it lives."""

    def __init__(self, dock: Dock, control: QWidget) -> None:
        super().__init__(dock)
        self._workspace = dock.workspace
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(control)


class MethodList(_Following):
    """The recipe's method. If only some `methods` are offered and it is none of them, the choice stays."""

    def __init__(self, dock: Dock, tip: str, methods: Iterable[str] = ()) -> None:
        self.box = choices(tip, self.apply)
        super().__init__(dock, self.box)
        set_choices(self.box, {declared(name).label: name for name in methods or detectors()}, None)
        dock.workspace.recipe_changed.connect(self._follow)
        self._follow()

    def apply(self) -> None:
        self._workspace.settings.update(method=self.box.currentData())

    def _follow(self) -> None:
        if (index := self.box.findData(self._workspace.recipe.method)) >= 0:
            self.box.setCurrentIndex(index)


class ScopeList(_Following):
    """This image or its whole sample. It shows once the image is in a result folder."""

    def __init__(self, dock: Dock) -> None:
        measuring = dock.workspace.measuring
        self.box = choices(
            "Which particles the plots and statistics cover: the sample is the images saved with this one.",
            lambda: measuring.set_scope(whole_sample=bool(self.box.currentIndex())),
            ("This image", "Its whole sample"),
        )
        super().__init__(dock, self.box)
        measuring.scope_changed.connect(self._follow)
        dock.workspace.changed.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        session = self._workspace.current
        self.box.setCurrentIndex(int(self._workspace.measuring.whole_sample))
        self.setVisible(bool(session and session.folder))


class AllFrames(QCheckBox):
    """Shows for a stack only."""

    def __init__(self, dock: Dock) -> None:
        super().__init__("All frames", dock, toolTip="Analyse the whole stack, not only the frame in view.")
        self._workspace = dock.workspace
        dock.workspace.switched.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        session = self._workspace.current
        self.setVisible(bool(session and session.micrograph.is_stack))


class ToolButtons(QWidget):
    """Buttons for some mouse tools, four to a row. Closing their dock puts its tool down."""

    def __init__(self, dock: Dock, names: Sequence[str]) -> None:
        super().__init__()
        self._tools = dock.workspace.tools
        self._buttons = {name: dock.button(name, HINTS[name], partial(self._choose, name)) for name in names}
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(4)
        for index, button in enumerate(self._buttons.values()):
            button.setCheckable(True)
            grid.addWidget(button, *divmod(index, 4))
        self._tools.tool_changed.connect(self._follow)
        dock.closed.connect(self._put_down)
        self._follow()

    def _choose(self, tool: str) -> None:
        self._follow()
        self._tools.choose(tool)

    def _follow(self) -> None:
        for name, button in self._buttons.items():
            button.setChecked(name == self._tools.tool)

    def _put_down(self) -> None:
        if self._tools.tool in self._buttons:
            self._tools.put_down()


def history_buttons(dock: Dock) -> list[QWidget]:
    workspace = dock.workspace
    return [
        dock.button("Undo", "Take back the last edit (Ctrl+Z).", lambda: workspace.session.document.undo()),
        dock.button("Redo", "Make it again (Ctrl+Shift+Z).", lambda: workspace.session.document.redo()),
    ]
