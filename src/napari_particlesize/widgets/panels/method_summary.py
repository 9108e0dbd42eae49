"""One method's own numbers and plots, drawn from the shared measurements."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QVBoxLayout, QWidget

from napari_particlesize.core.recipe import Recipe
from napari_particlesize.measure.statistics.population import Population
from napari_particlesize.widgets.panels.controls import ScopeList
from napari_particlesize.widgets.panels.dock import Dock
from napari_particlesize.widgets.panels.plot_list import PlotList, Plots
from napari_particlesize.widgets.parts.background import NUMBERS, Jobs
from napari_particlesize.widgets.parts.layout import text_label


class Found(NamedTuple):
    facts: Mapping[str, str]
    plots: Plots
    notes: Sequence[str] = ()
    value: Any = None


NOTHING = Found({}, {})


class Findings(QWidget):
    """Shows what `describe` makes, in a worker, of the population that the Results dock shows."""

    changed = Signal()

    def __init__(self, dock: Dock, describe: Callable[[Population, Recipe], Found]) -> None:
        super().__init__()
        self._workspace, self._describe = dock.workspace, describe
        self.found, self.jobs = NOTHING, Jobs(self)
        self.facts, self.plots = text_label(), PlotList(dock)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(3)
        for widget in (ScopeList(dock), self.facts, self.plots):
            layout.addWidget(widget)
        self.jobs.failed.connect(self._failed)
        dock.workspace.measuring.changed.connect(self._follow)
        dock.workspace.recipe_changed.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        shown, recipe, describe = self._workspace.measuring.shown, self._workspace.recipe, self._describe
        if shown is None:
            self.jobs.cancel()
            self._show(NOTHING)
        else:
            self.jobs.run(
                "describe", lambda _: describe(shown.overview.population, recipe), self._show, queue=NUMBERS
            )

    def _failed(self, sentence: str) -> None:
        self._show(NOTHING._replace(notes=[sentence]))

    def _show(self, found: Found) -> None:
        self.found = found
        self.facts.setText(
            "\n".join([*(f"{label}: {value}" for label, value in found.facts.items()), *found.notes])
        )
        self.facts.setHidden(not self.facts.text())
        self.plots.offer(found.plots)
        self.changed.emit()
