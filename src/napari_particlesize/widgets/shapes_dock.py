"""The Shapes dock: soft shape classes, their pictures and their names."""

from typing import Any

import numpy as np
import pandas as pd
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QLineEdit

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.progress import Progress
from napari_particlesize.core.recipe import validated
from napari_particlesize.core.settings.shapes import ShapeSettings
from napari_particlesize.widgets.dock import Dock
from napari_particlesize.widgets.jobs import DISPLAY
from napari_particlesize.widgets.outline_layers import ColouredOutlines
from napari_particlesize.widgets.parts import choices, folded, row, scrolling, set_choices, text_label
from napari_particlesize.widgets.plot_list import PlotList
from napari_particlesize.widgets.table_view import TableView

_SCOPES = ("This image", "All open images", "Its result folder")


class ShapesDock(Dock):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        workspace = self.workspace
        self.shapes: Any = None
        """The `PooledShapes` on show; the current image is its first."""
        self.outlines = ColouredOutlines(self)
        self.scope = choices("Which particles are sorted together.", self._schedule, _SCOPES)
        sort = self.button(
            "Sort by shape", "Classify the counted particles; Save then adds shape_class.", self.sort
        )
        sort.setStyleSheet("font-weight: bold; padding: 8px")
        self.table, self.notes, self.plots = (
            TableView(sortable=False),
            text_label(),
            PlotList(workspace.viewer),
        )
        self.table.setFixedHeight(110)
        self.plots.view.setToolTip("Drag over points of the scatter to select them in the image.")
        self.which = choices("The class to rename.", lambda: None)
        self.name = QLineEdit(
            placeholderText="New name", toolTip="Type a name and press Enter; none restores it."
        )
        self.lay_out(
            scrolling(
                row(self.scope, sort),
                self.plots.list,
                self.plots.view,
                self.table,
                self.form("shapes", ["descriptors", "classes"]),
                row(self.which, self.name),
                folded("Details", self.form("shapes", ["moments", "enabled"]), self.notes),
            )
        )
        self._soon = QTimer(self, singleShot=True, interval=80, timeout=self._classify)
        self.name.returnPressed.connect(lambda: self.jobs.attempt(self._rename))
        self.table.picked.connect(self._picked)
        self.plots.view.dragged.connect(self._dragged)
        self.jobs.failed.connect(self._show)
        workspace.changed.connect(self._schedule)
        workspace.recipe_changed.connect(self._schedule)
        self._show()

    def sort(self) -> None:
        if not len(self.workspace.session.result.particles):
            raise ParticleSizeError("First find the particles, or import a Labels layer in the Correct dock.")
        self._change(enabled=True)
        self._classify()

    def showEvent(self, event: Any) -> None:
        self._schedule()

    def _change(self, **changes: Any) -> None:
        self.workspace.update_recipe(
            shapes=validated(ShapeSettings, dict(self.workspace.recipe.shapes) | changes)
        )

    def _schedule(self) -> None:
        self.jobs.cancel()
        self._soon.start()

    def _classify(self) -> None:
        self._soon.stop()
        session, recipe = self.workspace.current, self.workspace.recipe
        if session is None or not recipe.shapes.enabled:
            self._show()
            return
        scope = self.scope.currentIndex()
        if scope == 2 and session.folder is None:
            self._show()
            self.status.complain("This image is in no result folder yet: press Save in the Results dock.")
            return
        results = [
            session.result,
            *(s.result for s in self.workspace.sessions if scope == 1 and s is not session),
        ]
        folder, saved_in = (session.folder, session.image_folder) if scope == 2 else (None, None)

        def work(progress: Progress) -> Any:
            from napari_particlesize.workflow.shapes import shapes_of

            return shapes_of(results, recipe, folder=folder, saved_in=saved_in, progress=progress)

        self.jobs.run("classes", work, lambda shapes: self._show(shapes=shapes), queue=DISPLAY)

    def _show(self, _failure: str = "", *, shapes: Any = None) -> None:
        self.shapes = shapes
        for widget in (self.table, self.which, self.name):
            widget.setHidden(shapes is None)
        if shapes is None:
            self.table.show_table(pd.DataFrame())
            self.plots.show({})
            self.notes.setText("")
            self.outlines.remove()
            return
        from napari_particlesize.report import shapes as report

        session, classes, rows = self.workspace.session, shapes.classes, shapes.rows
        self.table.show_table(report.class_table(shapes))
        self.plots.show(report.plots(shapes))
        set_choices(self.which, {name: name for name in classes.suggested}, self.which.currentData())
        method, *remarks = report.sentences(shapes, self.workspace.recipe.shapes)
        self.notes.setText(method)
        self.status.say(" ".join(remarks))
        here = ((rows["image"] == 0) & (rows["frame"] == session.frame_index)).to_numpy()
        outlines = session.result.particles.table.loc[rows["id"][here], "outline"].to_numpy()
        self.outlines.show(session, outlines, report.blended(classes.responsibilities[here]))

    def _rename(self) -> None:
        name = self.name.text().strip()
        if set(name) & set("=;"):
            raise ParticleSizeError("A name cannot hold = or ;.")
        names = self.workspace.recipe.shapes.renamed | {self.which.currentData(): name}
        self._change(names="; ".join(f"{old}={new}" for old, new in names.items() if new) or None)
        self.name.clear()

    def _picked(self, classes: list[int]) -> None:
        self._select(np.isin(self.shapes.classes.labels, classes))

    def _dragged(self, left: float, right: float, bottom: float, top: float) -> None:
        if self.shapes is None or self.plots.list.currentIndex():
            return
        eta = self.shapes.classes.eta
        if (left, bottom) == (right, top):
            distances = np.hypot(*((eta - [left, bottom]) / (np.ptp(eta, axis=0) + 0.002)).T)
            self._select(distances == min(distances.min(), 0.05))
        else:
            self._select(((eta >= [left, bottom]) & (eta <= [right, top])).all(axis=1))

    def _select(self, chosen: np.ndarray) -> None:
        if session := self.workspace.current:
            rows = self.shapes.rows
            session.select(rows["id"][chosen & (rows["image"] == 0)])
            self.status.say(f"{len(session.selection):,} selected in this image.")
