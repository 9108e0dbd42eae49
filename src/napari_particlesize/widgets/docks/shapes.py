"""The Shape classes dock: soft classes, their pictures and their names."""

from typing import Any

import numpy as np
import pandas as pd
from qtpy.QtWidgets import QLineEdit

from napari_particlesize.core.conditions import CLASS
from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.measure.wording import counted
from napari_particlesize.methods.shapes import Shapes
from napari_particlesize.widgets.panels.dock import Dock
from napari_particlesize.widgets.panels.plot_list import PlotList
from napari_particlesize.widgets.parts.layout import (
    choices,
    column,
    folded,
    row,
    scrolling,
    set_choices,
    text_label,
)
from napari_particlesize.widgets.parts.table_view import TableView

_SCOPES = {"All images saved with this one": "folder", "This image alone": "image", "All open images": "open"}


class ShapesDock(Dock):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        measuring = self.workspace.measuring
        self.shapes: Any = None
        """The `PooledShapes` on show; the current image is its first."""
        self.scope = choices(
            "Which particles are sorted together. Save always sorts the whole result folder.",
            lambda: measuring.set_class_scope(self.scope.currentData()),
        )
        set_choices(self.scope, _SCOPES, measuring.class_scope)
        self.table = TableView("Mean ± SD. Click a class to select its particles.", sortable=False)
        self.table.setFixedHeight(100)
        self.remarks, self.method, self.plots = text_label(), text_label(), PlotList(self)
        self.plots.view.setToolTip("Drag over points of the scatter to select them in the image.")
        self.which = choices("The class to rename.", lambda: None)
        self.name = QLineEdit(
            placeholderText="New name", toolTip="Type a name and press Enter; none restores it."
        )
        only = self.button(
            "Count only the selected",
            "Keep these classes in the statistics. With none selected, all count.",
            self._restrict,
        )
        self._chosen: list[str] = []
        self._classes = column(self.table, only, row(self.which, self.name), self.remarks)
        self.lay_out(
            scrolling(
                self.button(
                    "Sort by shape", "Give each well-measured particle a shape class.", self.sort, main=True
                ),
                self.plots,
                self._classes,
                folded(
                    "Settings",
                    "What tells shapes apart, and how many classes there are.",
                    self.scope,
                    self.form("shapes", ["descriptors", "classes", "moments", "enabled"]),
                    self.method,
                ),
            )
        )
        self.name.returnPressed.connect(lambda: self.jobs.attempt(self._rename))
        self.table.picked.connect(self._picked)
        self.plots.view.dragged.connect(self._dragged)
        measuring.changed.connect(self._show)
        measuring.summarised.connect(self._show_table)
        self._show()
        self._show_table()

    def next_step(self) -> str:
        measuring = self.workspace.measuring
        if not len(self.workspace.session.result.particles):
            return "Press Find particles in the Find dock first."
        if measuring.shown and measuring.shown.classes:
            return "Name the classes if you wish, then press Save."
        return measuring.classes_fault or "Press Sort by shape."

    def sort(self) -> None:
        if not len(self.workspace.session.result.particles):
            raise ParticleSizeError("First find the particles, or import a Labels layer in the Correct dock.")
        self.workspace.settings.update_section("shapes", enabled=True)
        self.workspace.measuring.set_colour(Shapes.class_column)

    def _show(self) -> None:
        shown = self.workspace.measuring.shown
        before, self.shapes = self.shapes, shown.classes if shown else None
        self._classes.setHidden((shapes := self.shapes) is None)
        if shapes is None:
            self.plots.offer({})
            self.method.setText("")
        elif shapes is not before:
            from napari_particlesize.methods.shapes import report

            self.plots.offer(report.plots(shapes))
            set_choices(
                self.which, {name: name for name in shapes.classes.suggested}, self.which.currentData()
            )
            method, *remarks = report.sentences(shapes, self.workspace.recipe.shapes)
            self.method.setText(method)
            self.remarks.setText(" ".join(remarks))
            self.remarks.setHidden(not remarks)

    def _rename(self) -> None:
        name = self.name.text().strip()
        if set(name) & set("=;"):
            raise ParticleSizeError("A name cannot hold = or ;.")
        names = self.workspace.recipe.shapes.renamed | {self.which.currentData(): name}
        self.workspace.settings.update_section(
            "shapes", names="; ".join(f"{old}={new}" for old, new in names.items() if new)
        )
        self.name.clear()

    def _show_table(self) -> None:
        if (summary := self.workspace.measuring.summary) and summary.classes:
            from napari_particlesize.report.classes import class_rows

            header, rows = class_rows(summary.classes, summary.length_unit)
            texts = [[text for text, _ in cells] for cells in rows]
            self.table.show_table(pd.DataFrame(texts, [cells[0] for cells in texts], header))

    def _picked(self, names: list[str]) -> None:
        self._chosen = names
        self._select(self.shapes.classes.columns()[Shapes.class_column].isin(names).to_numpy())

    def _restrict(self) -> None:
        chosen = [f"{CLASS} = {' or '.join(self._chosen)}"] if self._chosen else []
        self.workspace.settings.replace_conditions(CLASS, chosen)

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
            self.status.say(f"Selected {counted(len(session.selection), 'particle')} in this image.")
