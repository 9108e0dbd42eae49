"""The Fibres dock's numbers and plots."""

from functools import partial
from typing import Any

import pandas as pd
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QLabel, QVBoxLayout, QWidget

from napari_particlesize.measure.descriptors import column_label
from napari_particlesize.methods.fibers.classes import default_features
from napari_particlesize.methods.fibers.composition import size_column
from napari_particlesize.widgets.docks.fibers.classifiers import html_table
from napari_particlesize.widgets.panels.dock import Dock
from napari_particlesize.widgets.parts.layout import choices, row, set_choices
from napari_particlesize.widgets.parts.plot_view import PlotView


class ResultPanel(QWidget):
    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self._dock, self._table = dock, pd.DataFrame()
        self.numbers = QLabel(textFormat=Qt.TextFormat.RichText, minimumWidth=1, wordWrap=True)
        self.plot = PlotView(dock.workspace.viewer)
        self.plot.setMinimumHeight(180)
        self.plot.jobs.failed.connect(dock.complain)
        self.x = choices("The feature to plot, or the composition.", self._show_plot)
        self.y = choices(
            "Its density in each class, or a second feature for a scatter plot.", self._show_plot
        )
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 2, 0, 0)
        layout.setSpacing(3)
        for widget in (row(self.x, self.y), self.plot, self.numbers):
            layout.addWidget(widget)
        layout.addStretch()

    def show_table(self, table: pd.DataFrame) -> None:
        self._table = table
        self.numbers.setText("")
        if len(table):
            from napari_particlesize.methods.fibers.report import composition_rows, summary_lines

            lines = [list(line) for line in summary_lines(table, self._dock.workspace.recipe.fibers)]
            self.numbers.setText(html_table([], lines) + html_table(*composition_rows(table)))
            sizes = [size_column(table, "length"), size_column(table, "width"), "curl", "kinks"]
            names = {column_label(name): name for name in (*sizes, *default_features(table)) if name in table}
            set_choices(self.x, {"Composition": ""} | names, self.x.currentData())
            set_choices(self.y, {"Density": ""} | names, self.y.currentData())
        self._show_plot()

    def _show_plot(self) -> None:
        x, y, table = self.x.currentData(), self.y.currentData(), self._table
        self.y.setEnabled(bool(x))
        if not len(table):
            self.plot.show_plot(None)
            return
        from napari_particlesize.methods.fibers.report import composition_bars, densities, scatter

        draw: Any = (
            (partial(scatter, x=x, y=y) if y else partial(densities, column=x)) if x else composition_bars
        )
        self.plot.show_plot(lambda axes, theme: draw(axes, table=table, theme=theme))
