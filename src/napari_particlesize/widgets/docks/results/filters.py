"""The Results dock's filters: dragged on a histogram, typed, or by class."""

from collections.abc import Callable
from typing import Any

import numpy as np
from qtpy.QtWidgets import QLineEdit, QListWidget, QVBoxLayout, QWidget

from napari_particlesize.core.conditions import CLASS, parse_conditions
from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.settings.filters import Filters
from napari_particlesize.measure.conditions import check_columns
from napari_particlesize.measure.descriptors import column_label
from napari_particlesize.measure.statistics.bins import bin_edges
from napari_particlesize.measure.statistics.moments import Distribution
from napari_particlesize.measure.statistics.population import Population
from napari_particlesize.measure.wording import rounded
from napari_particlesize.widgets.panels.dock import Dock
from napari_particlesize.widgets.parts.layout import choices, folded, row, set_choices
from napari_particlesize.widgets.parts.plot_view import PlotView

_SWITCHES = ["isolated_only", "include_border", "include_occluded", "doubtful"]


class ClassList(QWidget):
    """Counts one class or all. It shows once there are classes."""

    def __init__(self, dock: Dock) -> None:
        super().__init__(dock)
        self._workspace = dock.workspace
        self.box = choices("Count only one class. The shares stay those of all particles.", self._chosen)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.box)
        dock.workspace.measuring.changed.connect(self._follow)
        self._follow()

    def _chosen(self) -> None:
        self._workspace.settings.replace_conditions(CLASS, filter(None, [self.box.currentData()]))

    def _follow(self) -> None:
        shown, keep = self._workspace.measuring.shown, self._workspace.recipe.filters.keep
        names = [each.name for each in shown.overview.summary.classes] if shown else []
        offered = {"All classes": ""} | {f"Only {name}": f"{CLASS} = {name}" for name in names}
        current = next((text for text in keep if parse_conditions(text)[0].column == CLASS), "")
        set_choices(
            self.box, offered if current in offered.values() else offered | {current: current}, current
        )
        self.setVisible(len(names) > 1 or bool(current))


class FiltersPanel(QWidget):
    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self._workspace = workspace = dock.workspace
        self.column, self.view = choices("The column to filter by.", self._draw), PlotView(workspace.viewer)
        self.view.setFixedHeight(170)
        self.view.setToolTip("Drag over the range to keep. Grey bars are particles that a filter leaves out.")
        self.conditions = QListWidget(toolTip="A particle counts only if it meets all of these.")
        self.conditions.setFixedHeight(62)
        self.entry = QLineEdit(
            placeholderText="Or type: mean_intensity < 120",
            toolTip="Any column of the table, such as 20 nm < length < 60 nm or class = rod. Press Enter.",
        )
        remove = dock.button("Remove", "Take away the selected condition, or else the last.", self._remove)
        limits = [name for name in Filters.model_fields if name not in (*_SWITCHES, "keep")]
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 2, 0, 0)
        layout.setSpacing(3)
        for widget in (
            self.column,
            self.view,
            self.conditions,
            row(self.entry, remove),
            dock.form("filters", _SWITCHES),
            folded(
                "Limits of size and shape", "The commonest filters, as fields.", dock.form("filters", limits)
            ),
        ):
            layout.addWidget(widget)
        self.view.jobs.failed.connect(dock.complain)
        self.view.dragged.connect(
            lambda left, right, *_: dock.jobs.attempt(lambda: self._dragged(left, right))
        )
        self.entry.returnPressed.connect(lambda: dock.jobs.attempt(self._typed))
        workspace.measuring.changed.connect(self._follow)
        workspace.recipe_changed.connect(self._list)
        self._list()
        self._follow()

    def _list(self) -> None:
        self.conditions.clear()
        self.conditions.addItems(self._workspace.recipe.filters.keep)

    def _follow(self) -> None:
        if (shown := self._workspace.measuring.shown) and len(
            (population := shown.overview.population).table
        ):
            columns = [population.column(name) for name in population.columns]
            current = self.column.currentData() or population.column("ecd")
            set_choices(self.column, {column_label(name): name for name in columns}, current)
        self._draw()

    def _draw(self) -> None:
        shown, column = self._workspace.measuring.shown, self.column.currentData()
        ready = shown and column in shown.overview.population.table
        self.view.show_plot(_drawing(shown.overview.population, column) if shown and ready else None)

    def _dragged(self, left: float, right: float) -> None:
        if not left < right or self.view.value is None:
            return
        # A drag past the last particle leaves that side open, for the images still to come.
        column, (least, most) = self.column.currentData(), self.view.value
        digits = 3 + max(0, int(np.log10(max(abs(left), abs(right)) / (right - left))))
        low = f"{rounded(left, digits)} <= " if left > least else ""
        high = f" <= {rounded(right, digits)}" if right < most else ""
        text = f"{low}{column}{high}" if high else f"{column} >= {rounded(left, digits)}"
        self._workspace.settings.replace_conditions(column, [text] if low or high else [])

    def _typed(self) -> None:
        if text := self.entry.text().strip():
            shown, keep = self._workspace.measuring.shown, self._workspace.recipe.filters.keep
            parse_conditions(text)
            check_columns(Filters(keep=(text,)), shown.table.columns if shown else ())
            self._workspace.settings.update_section("filters", keep=tuple(dict.fromkeys([*keep, text])))
            self.entry.clear()

    def _remove(self) -> None:
        if not (keep := list(self._workspace.recipe.filters.keep)):
            raise ParticleSizeError("There is no condition to remove.")
        del keep[self.conditions.currentRow()]
        self._workspace.settings.update_section("filters", keep=tuple(keep))


def _drawing(population: Population, column: str) -> Callable[[Any, Any], tuple[float, float] | None]:
    def draw(axes: Any, theme: Any) -> tuple[float, float] | None:
        from napari_particlesize.report.figures import finish

        values = population.values(column)
        candidates = Distribution.of(
            values[population.well_measured | (population.table["status"] == "filtered")]
        )
        edges = bin_edges([candidates])
        for sizes, colour in ((candidates.sizes, "#888888"), (values[population.ok], theme.series[0])):
            axes.stairs(np.histogram(sizes, edges)[0], edges, fill=True, color=colour, linewidth=0)
        finish(axes, column_label(column), "Count", theme)
        return (candidates.sizes[0], candidates.sizes[-1]) if len(candidates) else None

    return draw
