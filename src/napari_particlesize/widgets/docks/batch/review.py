"""The Batch dock's second page: paging through a result folder, and taking its results away."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any
from uuid import uuid4

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QProgressBar, QVBoxLayout, QWidget

from napari_particlesize.core.progress import Progress
from napari_particlesize.plugin.results import FIRST_OF, result_layers
from napari_particlesize.widgets.docks.batch.image_list import ImageList
from napari_particlesize.widgets.panels.dock import Dock
from napari_particlesize.widgets.panels.save_result import open_report, save
from napari_particlesize.widgets.parts.background import FILES
from napari_particlesize.widgets.parts.dialogs import ask_new_file
from napari_particlesize.widgets.parts.layout import row, text_label
from napari_particlesize.widgets.state.review import Review
from napari_particlesize.widgets.window.session import Session
from napari_particlesize.workflow import exports
from napari_particlesize.workflow import folder as folders
from napari_particlesize.workflow.folder.corrections import renew
from napari_particlesize.workflow.folder.marks import mark, read_marks
from napari_particlesize.workflow.store import read_result


class ReviewPanel(QWidget):
    listed = Signal()

    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self._dock, self._workspace = dock, dock.workspace
        self.folder, self.review = Path(), Review()
        self.images, self.progress, self._bar = ImageList(), text_label(), QProgressBar(textVisible=False)
        self._bar.setFixedHeight(8)
        self.progress.setWordWrap(False)
        self.progress.setMinimumWidth(0)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 3, 0, 0)
        layout.setSpacing(3)
        layout.addWidget(row(self.progress, self._bar))
        layout.addWidget(self.images, 1)
        layout.addWidget(
            row(
                dock.button("Previous", "Save this image and show the one before.", self._previous),
                dock.button("Next", "Save this image, mark it as reviewed, and show the next.", self._next),
            )
        )
        layout.addWidget(
            row(
                dock.button("Report", "Open the report in your browser.", lambda: self._renewed(open_report)),
                dock.button("Excel…", "Write all tables to one workbook.", lambda: self._export("xlsx")),
                dock.button("Zip…", "Pack the results into one file.", lambda: self._export("zip")),
            )
        )
        self.images.picked.connect(lambda name: dock.jobs.attempt(lambda: self._picked(name)))
        self.images.ticked.connect(lambda name, tick, state: self._mark(name, **{tick: state}))

    def open_folder(self, folder: Path, *, showing: str | None = None, begin: bool = False) -> None:
        """List a folder's images anew. With `begin`, open the most doubtful one."""
        self.folder, self.review = folder.resolve(), Review()
        self.review.showing = showing

        def then() -> None:
            if len(self.review.items) > 1:
                self._workspace.measuring.set_scope(whole_sample=True)
            if begin and self.review.items:
                self.show_image(self.review.first)

        self._list(then)

    def show_image(self, name: str) -> None:
        """Save the folder's image that is open, and put another in its place."""
        workspace, folder = self._workspace, self.folder

        def swap(layers: list[Any]) -> None:
            leaving = self._open()
            if any(session.unsaved for session in leaving):  # The user went on editing meanwhile.
                self.show_image(name)
                return
            previews = [
                s for s in workspace.sessions if FIRST_OF in s.image.metadata and not s.result.corrected
            ]
            for session in dict.fromkeys([*leaving, *previews]):
                workspace.viewer.layers.remove(session.image)
            data, options, _ = layers[0]
            workspace.viewer.add_image(data, **options)
            self.review.showing, self.review.begun = name, True
            self._show()
            self._list()

        def read(_: Progress) -> list[Any]:
            return result_layers(folders.image_folder(folder, name), labels=False)

        self._once_saved(lambda: self._dock.jobs.run("page", read, swap, queue=FILES))

    def _picked(self, name: str) -> None:
        if name != self.review.showing or not self._open():
            self.show_image(name)
        self.review.begun = True

    def _next(self) -> None:
        review = self.review
        if not (review.begun or review.showing == review.first) or not self._open() or review.showing is None:
            self.show_image(review.first)
            return
        following, review.begun = review.following(), True
        self._mark(review.showing, reviewed=True)
        if following:
            self.show_image(following)
        else:
            skipped = len(review.waiting)
            rest = (
                f"{skipped:,} above it are not reviewed yet."
                if skipped
                else "All are reviewed: press Report."
            )
            self._once_saved(lambda: self._dock.status.say(f"That was the last image. {rest}"))

    def _previous(self) -> None:
        if name := self.review.preceding():
            self.show_image(name)
        else:
            self._dock.status.say("This is the first image.")

    def _mark(self, name: str, **marks: bool) -> None:
        folder = self.folder
        self.review.mark(name, **marks)
        self._show()

        def write(_: Progress) -> None:
            mark(folder, replace(read_result(folders.image_folder(folder, name)), name=name), **marks)

        def ended() -> None:
            if "left_out" in marks:
                self._workspace.measuring.refresh()
            if self._dock in self._workspace.docks:
                self._list()

        self._dock.jobs.cancel("list")  # It would show the marks as they were.
        self._dock.writing.run(str(uuid4()), write, queue=FILES, ended=ended)

    def _list(self, then: Callable[[], Any] | None = None) -> None:
        folder, shown = self.folder, self._workspace.recipe if self._open() else None

        def work(progress: Progress) -> list[Any]:
            if not folders.is_result_folder(folder):
                return []
            samples = folders.read_samples(folder, shown or folders.saved_recipe(folder), intervals=False)
            return folders.review_order(samples, read_marks(folder))

        def show(items: list[Any]) -> None:
            self.review.take(items)
            self._show()
            if then:
                self.listed.emit()
                then()

        self._dock.jobs.run("first list" if then else "list", work, show, queue=FILES)

    def _show(self) -> None:
        review = self.review
        self.images.show_items(self.folder, list(review.items.values()), review.showing)
        self.progress.setText(review.progress)
        self._bar.setRange(0, max(1, len(review.items)))
        self._bar.setValue(len(review.items) - len(review.waiting))
        self._dock.show_hint()

    def _export(self, suffix: str) -> None:
        folder = self.folder

        def work(path: Path, progress: Progress) -> None:
            if suffix == "zip":
                exports.export_zip(folder, path, progress=progress)
            else:
                recipe = folders.saved_recipe(folder)
                exports.export_xlsx(
                    folders.read_samples(folder, recipe), recipe.statistics, path, progress=progress
                )

        if path := ask_new_file(self, "Export", f"{folder.name}.{suffix}", f"*.{suffix}"):
            self._renewed(lambda _: self._dock.write(path, work))

    def _open(self) -> list[Session]:
        return [
            each for each in self._workspace.sessions if each.folder and each.folder.resolve() == self.folder
        ]

    def _once_saved(self, action: Callable[[], Any]) -> None:
        """Act when the folder holds every correction of its open images."""
        if unsaved := next((session for session in self._open() if session.unsaved), None):
            save(self._dock, unsaved, then=lambda: self._once_saved(action))
        else:
            action()

    def _renewed(self, action: Callable[[Path], Any]) -> None:
        """Act when the table and report follow the corrections, the ticks and the filters on show."""
        # With none of its images open, the window's settings say nothing about this folder.
        folder, shown = self.folder, self._workspace.recipe if self._open() else None

        def work(progress: Progress) -> None:
            renew(folder, shown, progress=progress)

        self._once_saved(lambda: self._dock.jobs.run("renew", work, lambda _: action(folder), queue=FILES))
