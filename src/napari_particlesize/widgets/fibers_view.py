"""What is shown of fibres and classes: centre lines over the image, and the dock's numbers and plots."""

from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd
import shapely
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QLabel, QVBoxLayout, QWidget

from napari_particlesize.measure.descriptors import column_label
from napari_particlesize.methods.fibers.classes import CLASS, default_features
from napari_particlesize.methods.fibers.composition import UNLABELLED, size_column
from napari_particlesize.plugin.layers import placement
from napari_particlesize.widgets.fibers_models import html_table
from napari_particlesize.widgets.parts import choices, row, set_choices
from napari_particlesize.widgets.plot_view import PlotView
from napari_particlesize.widgets.session import Session

if TYPE_CHECKING:
    from napari_particlesize.widgets.fibers_dock import FibersDock

_MARK = "centre lines"


def show_centre_lines(viewer: Any, session: Session | None) -> None:
    """Draw the lines of the frame in view as paths in a Shapes layer, in their classes' colours."""
    layer = next((layer for layer in viewer.layers if _MARK in layer.metadata), None)
    table = session.result.particles.table if session else pd.DataFrame()
    if session is None or "centre_line" not in table:
        if layer is not None:
            viewer.layers.remove(layer)
        return
    from napari_particlesize.report.fibers import class_colours

    if layer is None:
        active = viewer.layers.selection.active
        layer = viewer.add_shapes(
            ndim=2, name=_MARK, opacity=1.0, metadata={_MARK: True}, **placement(session.image)
        )
        viewer.layers.selection.active = active
    for name, value in placement(session.image).items():
        if value is not None:
            setattr(layer, name, value)
    classes = table[CLASS].fillna("") if CLASS in table else pd.Series("", table.index)
    shown = (table["frame"] == session.frame_index) & ~table["rejected"] & table["centre_line"].notna()
    lines = shapely.from_wkt(table["centre_line"][shown].to_numpy(object))
    drawn, colours = shapely.length(lines) > 0, class_colours(classes.unique())
    layer.data = []
    if drawn.any():
        layer.add_paths(
            [shapely.get_coordinates(line)[:, ::-1] for line in lines[drawn]],
            edge_color=[colours[name or UNLABELLED] for name in classes[shown][drawn]],
            edge_width=2,
        )
    layer.editable = False


class ResultPanel(QWidget):
    def __init__(self, dock: "FibersDock") -> None:
        super().__init__()
        self._dock, self._table = dock, pd.DataFrame()
        self.numbers = QLabel(textFormat=Qt.TextFormat.RichText, minimumWidth=1, wordWrap=True)
        self.plot = PlotView(dock.workspace.viewer)
        self.plot.setMinimumHeight(200)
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
            from napari_particlesize.report.fibers import composition_rows, summary_lines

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
        from napari_particlesize.report.fibers import composition_bars, densities, scatter

        draw: Any = (
            (partial(scatter, x=x, y=y) if y else partial(densities, column=x)) if x else composition_bars
        )
        self.plot.show_plot(lambda axes, theme: draw(axes, table=table, theme=theme))
