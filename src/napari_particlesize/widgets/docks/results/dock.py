"""The Results dock: plots, statistics and the table, which follow every edit."""

from pathlib import Path
from typing import Any, cast

import pandas as pd
from qtpy.QtCore import QSize, Qt
from qtpy.QtWidgets import QBoxLayout, QLabel, QSplitter, QTabWidget, QTextBrowser

from napari_particlesize.measure.conditions import class_column
from napari_particlesize.measure.descriptors import column_label
from napari_particlesize.widgets.docks.results.doubts import Doubts
from napari_particlesize.widgets.docks.results.export_menu import export_menu
from napari_particlesize.widgets.docks.results.figure import FigureDialog
from napari_particlesize.widgets.docks.results.filters import ClassList, FiltersPanel
from napari_particlesize.widgets.docks.results.gallery import ODDNESS, Gallery
from napari_particlesize.widgets.docks.results.plots import PlotsPanel
from napari_particlesize.widgets.docks.results.statistics import statistics_page
from napari_particlesize.widgets.docks.results.verdicts import Verdicts
from napari_particlesize.widgets.panels.controls import ScopeList
from napari_particlesize.widgets.panels.dock import Dock
from napari_particlesize.widgets.panels.save_result import open_report, save
from napari_particlesize.widgets.parts.layout import (
    choices,
    column,
    labelled,
    row,
    scrolling,
    set_choices,
    swatches,
)
from napari_particlesize.widgets.parts.table_view import TableView

_ANALYSIS = ["weighting", "solid", "border_correction", "metal", "min_mean", "max_mean", "max_cv"]


class ResultsDock(Dock):
    is_tool = False

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        workspace = self.workspace
        measuring = self._measuring = workspace.measuring
        self._fault = ""
        self.setMinimumWidth(340)  # Or the wide layout, which it has at first, would claim its own width.
        self.plots, self.gallery = PlotsPanel(self), Gallery(workspace)
        self.filters, self.classes = FiltersPanel(self), ClassList(self)
        self.figure: FigureDialog | None = None
        self.table = TableView("Click a row to see its particle, and a heading to sort. Ctrl+C copies.")
        self.statistics = QTextBrowser(toolTip="The counted particles. Intervals show sampling error only.")
        self.colour = choices(
            "The column that colours the particles.", lambda: measuring.set_colour(self.colour.currentData())
        )
        self.order = choices("The column that sorts the thumbnails.", self._show_gallery)
        self._legend = QLabel(textFormat=Qt.TextFormat.RichText, minimumWidth=1, wordWrap=True)
        set_choices(self.colour, {"Status": "status"}, "status")
        self.tabs = QTabWidget()
        self.tabs.addTab(self.statistics, "Statistics")
        self.tabs.addTab(self.table, "Table")
        self.tabs.addTab(column(self.gallery, labelled("Sort by", self.order)), "Gallery")
        self.tabs.addTab(
            scrolling(self.filters),
            "Filters",
        )
        self.tabs.addTab(scrolling(self.plots.options, self.form("statistics", _ANALYSIS)), "Settings")
        self.doubts = Doubts(self)
        self.verdicts = Verdicts(self, self.gallery)
        self._halves = QSplitter(Qt.Orientation.Vertical)
        self._halves.addWidget(self.plots)
        self._halves.addWidget(column(self.doubts, self.tabs, self.verdicts))
        self._halves.setSizes([1000, 1250])
        export = self.button("Export", "Tables, figures and ImageJ ROIs.", lambda: None)
        export.setMenu(export_menu(self, self.table, self.plots))
        saving = self.button(
            "Save", "Write labels, table and report to a folder that reopens.", self._save, main=True
        )
        report = self.button("Report", "Save, and open the report in your browser.", self._report)
        figure = self.button("Figure", "The micrograph with its histogram, for a paper.", self._figure)
        self._top = column(
            row(saving, report, figure, export),
            row(ScopeList(self), self.classes),
            labelled("Colour", self.colour, self._legend),
        )
        self.lay_out(self._top, self._halves)
        self.table.picked.connect(self._picked)
        self.gallery.picked.connect(self._picked)
        self.gallery.jobs.failed.connect(self.complain)
        self.tabs.currentChanged.connect(self._show_tab)
        workspace.selection_changed.connect(self._show_selection)
        measuring.scope_changed.connect(self._show_tab)
        workspace.switched.connect(self._show_tab)
        workspace.changed.connect(self.status.forget_news)
        measuring.changed.connect(self._show)
        measuring.summarised.connect(self._show_statistics)
        measuring.coloured.connect(self._show_colours)
        for show in (self._show, self._show_statistics, self._show_colours, self._show_tab):
            show()

    def next_step(self) -> str:
        session = self.workspace.session
        if not session.is_saved_as(self.workspace.recipe):
            return "Not saved yet: press Save."
        return (
            "All is saved. Press Report to read it."
            if session.folder
            else "The numbers appear with the first particle."
        )

    def sizeHint(self) -> QSize:
        return QSize(385, 260)

    def resizeEvent(self, event: Any) -> None:
        wide, directions = self.width() > self.height(), QBoxLayout.Direction
        self._halves.setOrientation(Qt.Orientation.Horizontal if wide else Qt.Orientation.Vertical)
        self._top.layout().setDirection(directions.LeftToRight if wide else directions.TopToBottom)

    def _save(self) -> None:
        save(self, self.workspace.session)

    def _report(self) -> None:
        session = self.workspace.session
        save(self, session, then=lambda: open_report(cast(Path, session.folder)))

    def _figure(self) -> None:
        self._measuring.required()
        self.figure = self.figure or FigureDialog(self)
        self.figure.show()
        self.figure.raise_()

    def _show(self) -> None:
        shown, fault = self._measuring.shown, self._measuring.fault
        if fault or self.status.label.text() == self._fault:
            self.status.say(fault, fault=bool(fault))
        self._fault = fault
        table = shown.table if shown else pd.DataFrame()
        self.table.show_table(_sizes_first(table))
        self.table.resizeColumnToContents(1)  # The status.
        if shown and len(table):
            names = {column_label(name): name for name in table if name not in ("sample", "image")}
            set_choices(self.colour, names, self.colour.currentData())
            set_choices(self.order, {"Oddest first": ODDNESS} | names, self.order.currentData())
        self._show_gallery()

    def _show_colours(self) -> None:
        name = column_label(self._measuring.colour)  # The list beside the legend says that already.
        legend = {text.removeprefix(f"{name} "): colour for text, colour in self._measuring.legend.items()}
        self._legend.setText(swatches(legend))
        chosen = self.colour.findData(self._measuring.colour)
        self.colour.setCurrentIndex(chosen if chosen >= 0 else self.colour.findData("status"))

    def _show_statistics(self) -> None:
        summary, shown, bar = (
            self._measuring.summary,
            self._measuring.shown,
            self.statistics.verticalScrollBar(),
        )
        scrolled = bar.value()
        self.statistics.setHtml(
            statistics_page(summary) if summary and shown and len(shown.overview.population.table) else ""
        )
        bar.setValue(scrolled)

    def _show_tab(self) -> None:
        """The filters have a plot of their own, and a sample's gallery needs the room."""
        tab = self.tabs.tabText(self.tabs.currentIndex())
        session = self.workspace.current
        many = bool(session and session.folder and self._measuring.whole_sample)
        self.plots.setHidden(tab == "Filters" or (tab == "Gallery" and many))
        self._show_gallery()
        self._show_selection()

    def _show_gallery(self) -> None:
        if self.gallery.isVisible():
            self.gallery.show_particles(self._measuring.shown, self.order.currentData())

    def _show_selection(self) -> None:
        session = self.workspace.current
        self.table.select_keys(session.selection if session else [])

    def _picked(self, ids: list[int]) -> None:
        if session := self.workspace.current:
            ids = session.result.particles.with_ids(ids).ids.tolist()
            session.reveal(ids[0]) if len(ids) == 1 else session.select(ids)


def _sizes_first(table: pd.DataFrame) -> pd.DataFrame:
    """Move where a particle lies behind what it measures, as the dock is too narrow for both."""
    if table.empty:
        return table.drop(columns=["sample", "image"], errors="ignore")
    last = ["ecd_px" if table["ecd_nm"].notna().any() else "ecd_nm", "x_px", "y_px", "frame"]
    first = ["id", "status", *filter(None, [class_column(table)])]
    return table[[*first, *table.columns.drop(["sample", "image", *first, *last]), *last]]
