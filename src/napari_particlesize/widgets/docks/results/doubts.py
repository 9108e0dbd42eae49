"""The question whether a second kind of object is dirt or particles, shown while it is open."""

from functools import partial

from qtpy.QtWidgets import QVBoxLayout, QWidget

from napari_particlesize.widgets.docks.results.gallery import Gallery
from napari_particlesize.widgets.panels.dock import Dock
from napari_particlesize.widgets.parts.layout import row, text_label

_ANSWERS = {"Count them": "count", "They are dirt": "dirt"}


class Doubts(QWidget):
    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self._workspace = dock.workspace
        self.sentence, self.gallery = text_label(), Gallery(dock.workspace, only="doubtful")
        self.gallery.setFixedHeight(self.gallery.gridSize().height() + 6)
        self.gallery.jobs.failed.connect(dock.complain)
        tip = "Decide for the whole sample. The Filters tab can take it back."
        buttons = [dock.button(text, tip, partial(self._decide, answer)) for text, answer in _ANSWERS.items()]
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for widget in (self.sentence, self.gallery, row(*buttons)):
            layout.addWidget(widget)
        dock.workspace.measuring.summarised.connect(self._show)
        self._show()

    def _show(self) -> None:
        measuring = self._workspace.measuring
        doubt = measuring.summary.doubt if measuring.summary and measuring.shown else ""
        self.sentence.setText(doubt)
        self.setHidden(not doubt)
        size = measuring.summary.column if measuring.summary else ""
        self.gallery.show_particles(measuring.shown if doubt else None, size)

    def _decide(self, answer: str) -> None:
        self._workspace.settings.update_section("filters", doubtful=answer)
