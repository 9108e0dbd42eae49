"""The corrected images that Teach would learn from."""

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QListWidget, QListWidgetItem

from napari_particlesize.widgets.window.session import Session
from napari_particlesize.widgets.window.workspace import Workspace


class TeachList(QListWidget):
    """An image whose layer is hidden starts without a tick."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(toolTip="Teach uses the ticked images. Every particle in them must be right.")
        self._workspace = workspace
        self._listed: list[Session] = []
        self._chosen: dict[int, bool] = {}
        self.setFixedHeight(64)
        self.itemChanged.connect(self._ticked)
        workspace.changed.connect(self._refresh)
        self._refresh()

    def sessions(self) -> list[Session]:
        self._refresh()
        return [session for session in self._listed if self._is_used(session)]

    def _is_used(self, session: Session) -> bool:
        return self._chosen.get(id(session), session.image.visible)

    def _ticked(self, item: QListWidgetItem) -> None:
        self._chosen[id(self._listed[self.row(item)])] = item.checkState() == Qt.CheckState.Checked

    def _refresh(self) -> None:
        self._listed = [s for s in self._workspace.sessions if s.result.corrected and not s.source_is_missing]
        self._chosen = {id(s): self._chosen[id(s)] for s in self._listed if id(s) in self._chosen}
        self.clear()
        for session in self._listed:
            item = QListWidgetItem(session.image.name)
            item.setCheckState(Qt.CheckState.Checked if self._is_used(session) else Qt.CheckState.Unchecked)
            self.addItem(item)
