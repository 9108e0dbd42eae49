"""The Results dock: plots, statistics and the table, which follow every edit."""

from html import escape
from typing import Any

import numpy as np
import pandas as pd
from qtpy.QtCore import QSize, Qt, QTimer
from qtpy.QtWidgets import QLabel, QSplitter, QTabWidget, QTextBrowser

from napari_particlesize.core.progress import Progress
from napari_particlesize.measure.descriptors import column_label
from napari_particlesize.measure.statistics.summary import Summary
from napari_particlesize.widgets import saving
from napari_particlesize.widgets.dock import Dock
from napari_particlesize.widgets.gallery import Gallery
from napari_particlesize.widgets.jobs import DISPLAY, Jobs
from napari_particlesize.widgets.parts import (
    choices,
    column,
    row,
    scrolling,
    set_choices,
    swatches,
    text_label,
)
from napari_particlesize.widgets.plots_panel import PlotsPanel
from napari_particlesize.widgets.table_view import TableView
from napari_particlesize.workflow import edits
from napari_particlesize.workflow.overview import Overview, overview

_SETTLE_MS = 40
_ANALYSIS = ["weighting", "solid", "border_correction", "metal", "min_mean", "max_mean", "max_cv"]


class ResultsDock(Dock):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        workspace = self.workspace
        self.shown: Overview | None = None
        self.measuring = Jobs(self)
        self._soon = QTimer(self, singleShot=True, interval=_SETTLE_MS, timeout=self._measure)
        self.plots, self.table, self.gallery = PlotsPanel(self), TableView(), Gallery()
        self.statistics = QTextBrowser()
        self.scope = choices(
            "Which particles the plots and statistics cover.",
            self._schedule,
            ("This image", "Its whole sample"),
        )
        self.colour = choices("The column that colours the overlay.", self._schedule)
        self.order = choices("The column that sorts the thumbnails.", self._show_gallery)
        self._legend = QLabel(textFormat=Qt.TextFormat.RichText, minimumWidth=1)
        set_choices(self.colour, {"Status": "status"}, "status")
        self.tabs = QTabWidget()
        self.tabs.addTab(self.statistics, "Statistics")
        self.tabs.addTab(column(self.table, self._verdict_buttons("rows")), "Table")
        self.tabs.addTab(
            column(self.gallery, row(self.order, self._verdict_buttons("thumbnails"))), "Gallery"
        )
        self.tabs.addTab(scrolling(self.form("filters")), "Filters")
        self.tabs.addTab(scrolling(self.plots.options, self.form("statistics", _ANALYSIS)), "Options")
        halves = self._halves = QSplitter(Qt.Orientation.Vertical)
        halves.addWidget(self.plots)
        halves.addWidget(self.tabs)
        halves.setSizes([1000, 1100])
        export = self.button("Export", "Tables, figures and ImageJ ROIs.", lambda: None)
        export.setMenu(saving.export_menu(self))
        save = self.button(
            "Save",
            "Write labels, table and report to a folder that reopens.",
            lambda: saving.save(self, workspace.session),
        )
        top = row(text_label("Colour"), self.colour, self._legend, self.scope, export, save)
        top.layout().setStretch(2, 1)
        self.lay_out(top, halves)
        self.measuring.failed.connect(self._failed)
        self._fault = ""
        self.table.picked.connect(self._picked)
        self.gallery.picked.connect(self._picked)
        self.tabs.currentChanged.connect(self._show_gallery)
        self.tabs.currentChanged.connect(self._show_selection)
        workspace.changed.connect(self._schedule)
        workspace.recipe_changed.connect(self._schedule)
        workspace.selection_changed.connect(self._show_selection)
        self._schedule()

    @property
    def up_to_date(self) -> bool:
        return not (self._soon.isActive() or self.measuring.busy)

    def sizeHint(self) -> QSize:
        return QSize(420, 240)

    def resizeEvent(self, event: Any) -> None:
        wide = self.width() > self.height()
        self._halves.setOrientation(Qt.Orientation.Horizontal if wide else Qt.Orientation.Vertical)

    def _verdict_buttons(self, what: str) -> Any:
        def judge(rejected: bool) -> None:
            session = self.workspace.session
            session.document.apply(edits.reject(session.result, session.selection, rejected=rejected))

        buttons = [self.button("Reject", f"Leave the selected {what} out.", lambda: judge(True))]
        if what == "rows":
            buttons.append(self.button("Bring back", "Count rejected rows again.", lambda: judge(False)))
            buttons.append(self.button("Copy", "Copy the selected rows, or all of them.", self.table.copy))
        return row(*buttons)

    def _schedule(self) -> None:
        self.measuring.cancel()
        self._soon.start()

    def _measure(self) -> None:
        session, recipe = self.workspace.current, self.workspace.recipe
        self.scope.setVisible(bool(session and session.folder))
        self.buttons["Save"].setText("Save •" if session and session.unsaved else "Save")
        if session is None:
            self._show(None)
            return
        result, colour = session.result, self.colour.currentData()
        pooled = session.folder if self.scope.currentIndex() else None
        saved_in = session.image_folder

        def work(progress: Progress) -> Overview:
            return overview(
                result, recipe, colour=colour, folder=pooled, saved_in=saved_in, progress=progress
            )

        def quick_done(quick: Overview) -> None:
            self._show(quick)
            session.labels.colour(
                quick.colouring.colours, quick.table.index[quick.table["status"] != "rejected"]
            )
            self.measuring.run(
                "intervals", lambda _: quick.with_intervals(recipe), self._show_statistics, queue=DISPLAY
            )

        self.measuring.run("measure", work, quick_done, queue=DISPLAY)

    def _failed(self, sentence: str) -> None:
        """Numbers that no longer follow the settings must not stay on show."""
        self._show(None)
        self._fault = sentence
        self.status.complain(sentence)

    def _show(self, shown: Overview | None) -> None:
        if self._fault and self.status.label.text() == self._fault:
            self.status.say("")
        table = shown.table if shown else pd.DataFrame()
        self._show_statistics(shown)
        self.table.show_table(_sizes_first(table))
        self.plots.show_population(
            shown.population if shown else None, shown.own if shown else np.zeros(0, bool)
        )
        self._legend.setText(swatches(shown.colouring.legend) if shown else "")
        if shown and len(table):
            names = {column_label(name): name for name in table if name not in ("sample", "image")}
            set_choices(self.colour, names, self.colour.currentData())
            set_choices(self.order, names, self.order.currentData() or f"ecd_{shown.population.unit}")
        self._show_gallery()

    def _show_statistics(self, shown: Overview | None) -> None:
        self.shown = shown
        scrolled = self.statistics.verticalScrollBar().value()
        self.statistics.setHtml(_statistics_page(shown.summary) if shown else "")
        self.statistics.verticalScrollBar().setValue(scrolled)

    def _show_gallery(self) -> None:
        if self.gallery.isVisible():
            table, order = self.shown.table if self.shown else pd.DataFrame(), self.order.currentData()
            self.gallery.show_particles(
                self.workspace.current, table.sort_values(order) if len(table) else table, order
            )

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
    return table[[*table.columns.drop(["sample", "image", *last]), *last]]


def _statistics_page(summary: Summary) -> str:
    """Return the few statistics that matter first, then the notes, then the rest."""

    def lines(main: bool) -> str:
        return "".join(
            f'<tr><td width="38%">{escape(row.label)}</td><td><b>{escape(row.value)}</b>'
            f"{f' &nbsp;(95%: {row.interval})' if row.interval else ''}</td></tr>"
            for row in summary.rows
            if row.main == main and row.value
        )

    notes = [*summary.notes, "Intervals show sampling error only."]
    remarks = "".join(f'<tr><td colspan="2"><i>{escape(note)}</i></td></tr>' for note in notes)
    return f'<table width="100%">{lines(True)}{remarks}{lines(False)}</table>'
