"""The Compare dock: samples side by side, two runs, or agreement with manual measurements."""

from pathlib import Path
from typing import Any

import pandas as pd
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QListWidget, QListWidgetItem

from napari_particlesize.core.progress import Progress
from napari_particlesize.io.tables import TableOptions
from napari_particlesize.measure.descriptors import DESCRIPTIONS, column_label
from napari_particlesize.widgets.panels.dock import Dock
from napari_particlesize.widgets.panels.plot_list import PlotList
from napari_particlesize.widgets.parts.background import FILES
from napari_particlesize.widgets.parts.dialogs import TABLE_FILES, ask_file, ask_folder
from napari_particlesize.widgets.parts.forms import SettingsForm
from napari_particlesize.widgets.parts.layout import (
    choices,
    column,
    folded,
    labelled,
    row,
    scrolling,
    set_choices,
    text_label,
)
from napari_particlesize.widgets.parts.plot_view import Draw
from napari_particlesize.widgets.parts.table_view import TableView


class CompareDock(Dock):
    needs_image = False

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.comparison: Any = None
        self._options = TableOptions()
        self.sources = QListWidget(toolTip="What is compared. The first is the reference.")
        self.sources.setFixedHeight(55)
        self.size_list = choices(
            "What is compared. The weighting is the first folder's.", lambda: self._show(None)
        )
        sizes = {column_label(name): name for name in DESCRIPTIONS}
        set_choices(self.size_list, {"As the first folder was saved": None} | sizes, None)
        self.plots, self.notes = PlotList(self), text_label()
        self.table = TableView("Ctrl+C copies the table.", sortable=False)
        self.table.setMinimumHeight(130)
        self._tables = choices("Which table to show.", self._show_table)
        report = self.button("Report…", "Write the report and figures to a folder.", self._write)
        self._outcome = column(self._tables, self.table, self.notes, report)
        self._outcome.hide()
        self.lay_out(
            scrolling(
                row(
                    self.button(
                        "Results…",
                        "Add a result folder.",
                        lambda: self.add(ask_folder(self, "Add a result folder")),
                    ),
                    self.button(
                        "Table…",
                        "Add a table of sizes as a sample.",
                        lambda: self.add(ask_file(self, "Add a table", TABLE_FILES)),
                    ),
                    self.button(
                        "Manual…",
                        "Add one analyst's measurements of the same images.",
                        lambda: self.add(ask_file(self, "Add manual measurements", TABLE_FILES), manual=True),
                    ),
                    self.button("Clear", "Empty the list.", self._clear),
                ),
                self.sources,
                labelled("Size", self.size_list),
                self.button(
                    "Compare", "Each folder keeps the filters that it was saved with.", self.run, main=True
                ),
                self.plots,
                self._outcome,
                folded(
                    "Settings",
                    "For tables whose headings do not say enough.",
                    SettingsForm(self._options, self._set_options),
                ),
            )
        )

    def next_step(self) -> str:
        if self.comparison is not None:
            return "Report… writes these plots and tables to a folder."
        return "Press Compare." if self.sources.count() else "Add result folders or tables of sizes."

    def add(self, path: Path | None, *, manual: bool = False) -> None:
        if path:
            item = QListWidgetItem(f"{path.name} (manual)" if manual else path.name, self.sources)
            item.setData(Qt.ItemDataRole.UserRole, [str(path), manual])
            item.setToolTip(str(path))
            self._show(None)

    def run(self) -> None:
        listed = [
            self.sources.item(index).data(Qt.ItemDataRole.UserRole) for index in range(self.sources.count())
        ]
        paths, manual = ([Path(path) for path, kind in listed if kind == wanted] for wanted in (False, True))
        size, options = self.size_list.currentData(), self._options

        def work(progress: Progress) -> Any:
            from napari_particlesize.workflow.compare import compare, default_settings

            settings = default_settings(paths)
            if size:
                settings = settings.model_copy(update={"size": size, "bin_width": None})
            return compare(paths, manual=manual, settings=settings, options=options, progress=progress)

        self.jobs.run("compare", work, self._show, queue=FILES)

    def _clear(self) -> None:
        self.sources.clear()
        self._show(None)

    def _set_options(self, options: TableOptions) -> None:
        self._options = options

    def _show(self, comparison: Any) -> None:
        self.jobs.cancel()
        self.comparison = comparison
        self._outcome.setHidden(comparison is None)
        self.show_hint()
        if comparison is None:
            self.plots.offer({})
            return
        self.plots.offer({title: _plot(comparison, key) for key, title in comparison.plots.items()})
        set_choices(self._tables, {table.title: table.key for table in comparison.tables}, None)
        self.notes.setText("\n".join([comparison.title, *comparison.notes]))
        self._show_table()

    def _show_table(self) -> None:
        table = self.comparison.tables[self._tables.currentIndex()]
        self.table.show_table(pd.DataFrame(table.rows, columns=table.header))

    def _write(self) -> None:
        from napari_particlesize.workflow.compare import write_comparison

        comparison, folder = self.comparison, ask_folder(self, "Choose a folder for the report")
        self.write(
            folder and folder / "comparison.html", lambda path, _: write_comparison(comparison, path.parent)
        )


def _plot(comparison: Any, key: str) -> Draw:
    return lambda axes, theme: comparison.draw(axes, key, theme=theme)
