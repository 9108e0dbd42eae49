"""The Results dock's plots, linked to the selection."""

from typing import Any

import numpy as np
from qtpy.QtWidgets import QCheckBox, QLineEdit, QVBoxLayout, QWidget

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.measure import edges
from napari_particlesize.measure.descriptors import column_label
from napari_particlesize.measure.repeats.tracks import is_film
from napari_particlesize.measure.statistics.population import pool
from napari_particlesize.widgets.layers.guides import SELECTED
from napari_particlesize.widgets.panels.dock import Dock
from napari_particlesize.widgets.parts.layout import choices, column, labelled, row, set_choices
from napari_particlesize.widgets.parts.plot_view import Draw, PlotView
from napari_particlesize.widgets.state.measured import Measured
from napari_particlesize.workflow.edits import Frame

_RODS, _LENGTH_WIDTH = "Rod sizes", "Length, width"
_KINDS = ("Histogram", "Cumulative", "Scatter", _LENGTH_WIDTH, "Enough?", "Edge profile")
_IN_TIME = ("Size in time", "Count in time")
_MOST_MARKS = 2000


class PlotsPanel(QWidget):
    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self._dock, self._workspace = dock, dock.workspace
        self._measuring = dock.workspace.measuring
        self.view = PlotView(dock.workspace.viewer)
        self.kind = choices("Which plot to show.", self._kind_chosen)
        self._kind = ""
        """The user's own choice; until then, the first plot that suits the sample."""
        self.quantity = choices("The column that is the size, here and in the statistics.", self._size_chosen)
        self.other = choices("The column on the vertical axis.", self.redraw)
        self.percent = QCheckBox("Percent, not count", toolTip="Scale the histogram's bars to add up to 100.")
        self.percent.toggled.connect(self.redraw)
        self.limits = [
            QLineEdit(placeholderText=end, toolTip="The plot's axis, in the unit of the size: nm, or px.")
            for end in ("from", "to")
        ]
        self._limits: tuple[float | None, float | None] = (None, None)
        for limit in self.limits:
            limit.editingFinished.connect(lambda: dock.jobs.attempt(self._limits_typed))
        self.options = column(
            dock.form("statistics", ["bin_width", "log_axis", "fit", "seconds_per_frame"]),
            labelled("Range", *self.limits),
            self.percent,
        )
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addWidget(lists := row(self.kind, self.quantity, self.other))
        for index in (1, 2):
            lists.layout().setStretch(index, 1)
        layout.addWidget(self.view, 1)
        self.view.setToolTip("Drag over the plot to select those particles.")
        self.view.dragged.connect(self._select)
        self.view.jobs.failed.connect(dock.complain)
        self._workspace.selection_changed.connect(self.redraw)
        self._measuring.changed.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        shown = self._measuring.shown
        kinds = [_RODS, *_KINDS] if shown and shown.overview.summary.rods else _KINDS
        kinds = [*kinds, *_IN_TIME] if shown and is_film(shown.images[0]) else kinds
        set_choices(self.kind, {kind: kind for kind in kinds}, self._kind)
        self.quantity.setEnabled(bool(shown and len(shown.table)))
        if shown and len((population := shown.overview.population).table):
            names = {column_label(population.column(name)): name for name in population.columns}
            size = self._workspace.recipe.statistics.size  # It may carry a unit, as length_um does.
            set_choices(self.quantity, names | {column_label(population.column(size)): size}, size)
            set_choices(self.other, names, self.other.currentData() or "aspect_ratio")
        self.redraw()

    def _kind_chosen(self) -> None:
        self._kind = self.kind.currentText()
        self.redraw()

    def redraw(self) -> None:
        self.quantity.setHidden(self.kind.currentText() in (_RODS, _LENGTH_WIDTH))
        self.other.setVisible(self.kind.currentText() == "Scatter")
        shown = self._measuring.shown
        self.view.show_plot(self.drawing(shown, marked=True) if shown and self._workspace.current else None)

    def drawing(self, shown: Measured, *, marked: bool = False) -> Draw:
        """Return a function that draws the plot as it is now, in any thread; `marked` shows the selection."""
        population, session = shown.overview.population, self._workspace.session
        kind, settings = self.kind.currentText(), self._workspace.recipe.statistics
        other, percent, limits = self.other.currentData() or "ecd", self.percent.isChecked(), self._limits
        selection = session.selection
        frame = session.frame() if kind == "Edge profile" else None

        def draw(axes: Any, theme: Any) -> Any:
            from napari_particlesize.report import classes, figures, profile

            chosen = np.flatnonzero(
                shown.overview.own & np.isin(population.table.get("id", []), selection) & marked
            )
            chosen = chosen[:: 1 + len(chosen) // _MOST_MARKS]
            sizes = population.values(settings.size)[chosen]
            if kind == "Histogram":
                bins = figures.histogram(
                    axes, population, settings, limits=limits, percent=percent, theme=theme
                )
                rug = {"transform": axes.get_xaxis_transform(), "scalex": False, "scaley": False}
                axes.plot(sizes, np.full(len(sizes), 0.04), "|", color=SELECTED, markersize=12, **rug)
                return bins
            if kind == "Cumulative":
                figures.cumulative(axes, population, settings, limits=limits, theme=theme)
            elif kind == "Scatter":
                figures.scatter(axes, population, settings.size, other, theme=theme)
                axes.plot(sizes, population.values(other)[chosen], "o", color=SELECTED, markersize=3.5)
            elif kind == _LENGTH_WIDTH:
                classes.length_against_width(axes, population, theme=theme)
                marks = (population.values(size)[chosen] for size in ("width", "length"))
                axes.plot(*marks, "o", color=SELECTED, markersize=3.5)
            elif kind == _RODS and (rods := shown.overview.summary.rods):
                classes.rod_histogram(axes, population, rods, settings, theme=theme)
            elif kind in _IN_TIME:
                from napari_particlesize.methods.films.report import PLOTS, by_frame

                PLOTS[kind](axes, by_frame(pool(shown.images[:1], settings), settings), theme=theme)
            elif kind == "Enough?":
                figures.convergence(axes, population, settings, theme=theme)
            elif frame and (outline := _outline(frame, selection)):
                edge = edges.edge_profile(frame.image, outline, frame.result.edge_model or "flat")
                profile.profile(axes, edge, theme=theme)
            else:
                axes.set_axis_off()
                axes.text(0.5, 0.5, "Select a particle", color=theme.foreground, ha="center")
            return None

        return draw

    def _size_chosen(self) -> None:
        for limit in self.limits:
            limit.clear()
        self._limits = (None, None)
        self._workspace.settings.update_section(
            "statistics", size=self.quantity.currentData(), bin_width=None
        )

    def _limits_typed(self) -> None:
        try:
            low, high = (
                float(text.replace(",", ".")) if (text := limit.text().strip()) else None
                for limit in self.limits
            )
        except ValueError as error:
            raise ParticleSizeError("The range takes plain numbers, in the unit of the size.") from error
        if low is not None and high is not None and not low < high:
            raise ParticleSizeError("The range must end above its start.")
        self._limits = (low, high)
        self.redraw()

    def _select(self, left: float, right: float, bottom: float, top: float) -> None:
        shown, session, kind = self._measuring.shown, self._workspace.current, self.kind.currentText()
        if shown is None or session is None or kind in (*_KINDS[-2:], *_IN_TIME) or not len(shown.table):
            return
        population = shown.overview.population
        if kind == "Histogram" and (bins := self.view.value) is not None:
            padded = np.r_[-np.inf, bins, np.inf]
            left, right = padded[np.searchsorted(padded, [left, right], "right") - [1, 0]]
        size = self._workspace.recipe.statistics.size
        across, up = {"Scatter": (size, self.other.currentData()), _LENGTH_WIDTH: ("width", "length")}.get(
            kind, (size, None)
        )

        def between(name: str, low: float, high: float) -> np.ndarray:
            return (population.values(name) >= low) & (population.values(name) <= high)

        if kind == _RODS:
            within = between("length", left, right) | between("width", left, right)
        else:
            within = between(across, left, right) & (between(up, bottom, top) if up else True)
        within &= population.ok & shown.overview.own
        session.select(population.table["id"][within])


def _outline(frame: Frame, selection: np.ndarray) -> Any:
    """Return the first selected particle's outline, if it has one on this frame."""
    one = frame.result.particles.with_ids(selection[:1])
    return one.outlines[0] if len(one) and one["frame"][0] == frame.index else None
