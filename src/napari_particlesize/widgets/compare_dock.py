"""The Compare dock: samples side by side, two runs, or agreement with manual measurements."""

from pathlib import Path
from typing import Any

import pandas as pd
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QListWidget, QListWidgetItem

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.progress import Progress
from napari_particlesize.io.tables import TableOptions
from napari_particlesize.widgets.dock import Dock
from napari_particlesize.widgets.forms import SettingsForm
from napari_particlesize.widgets.jobs import FILES
from napari_particlesize.widgets.parts import (
    ask_file,
    ask_folder,
    choices,
    folded,
    row,
    scrolling,
    set_choices,
    text_label,
)
from napari_particlesize.widgets.plot_view import PlotView
from napari_particlesize.widgets.table_view import TableView

_TABLES = "Tables (*.csv *.tsv *.txt *.xls *.xlsx)"


class CompareDock(Dock):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.comparison: Any = None
        self._options = TableOptions()
        self.sources = QListWidget(toolTip="The first is the reference.", maximumHeight=70)
        self.plot, self.table, self.notes = (
            PlotView(self.workspace.viewer),
            TableView(sortable=False),
            text_label(),
        )
        self.plot.setFixedHeight(180)
        self.table.setMinimumHeight(130)
        self._plots, self._tables = (
            choices("Which plot to show.", self._show),
            choices("Which table to show.", self._show),
        )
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
                        lambda: self.add(ask_file(self, "Add a table", _TABLES)),
                    ),
                    self.button(
                        "Manual…",
                        "Add one analyst's measurements of the same images.",
                        lambda: self.add(ask_file(self, "Add manual measurements", _TABLES), manual=True),
                    ),
                ),
                self.sources,
                folded("Reading tables", SettingsForm(self._options, self._set_options)),
                row(
                    self.button("Compare", "Uses the size and weighting of the Results dock.", self.run),
                    self.button("Clear", "Empty the list.", self.sources.clear),
                    self.button("Report…", "Write the report and figures to a folder.", self._write),
                ),
                row(self._plots, self._tables),
                self.plot,
                self.table,
                self.notes,
            )
        )

    def add(self, path: Path | None, *, manual: bool = False) -> None:
        if path:
            item = QListWidgetItem(f"{path.name} (manual)" if manual else path.name, self.sources)
            item.setData(Qt.ItemDataRole.UserRole, (str(path), manual))

    def run(self) -> None:
        listed = [
            self.sources.item(index).data(Qt.ItemDataRole.UserRole) for index in range(self.sources.count())
        ]
        paths, manual = ([Path(path) for path, kind in listed if kind == wanted] for wanted in (False, True))
        settings, options = self.workspace.recipe.statistics, self._options

        def work(progress: Progress) -> Any:
            from napari_particlesize.workflow.compare import compare

            return compare(paths, manual=manual, settings=settings, options=options, progress=progress)

        def done(comparison: Any) -> None:
            self.comparison = comparison
            set_choices(self._plots, {title: key for key, title in comparison.plots.items()}, None)
            set_choices(self._tables, {table.title: table.key for table in comparison.tables}, None)
            self.notes.setText("\n".join(comparison.notes))
            self.status.say(comparison.title)
            self._show()

        self.jobs.run("compare", work, done, queue=FILES)

    def _set_options(self, options: TableOptions) -> None:
        self._options = options

    def _show(self) -> None:
        comparison, plot = self.comparison, self._plots.currentData()
        table = comparison.tables[self._tables.currentIndex()]
        self.plot.show_plot(lambda axes, theme: comparison.draw(axes, plot, theme=theme))
        self.table.show_table(pd.DataFrame(table.rows, columns=table.header))

    def _write(self) -> None:
        if (comparison := self.comparison) is None:
            raise ParticleSizeError("Press Compare first.")
        from napari_particlesize.workflow.compare import write_comparison

        if folder := ask_folder(self, "Choose a folder for the report"):
            self.jobs.run(
                "report",
                lambda _: write_comparison(comparison, folder),
                lambda path: self.status.say(f"Wrote {path}."),
                queue=FILES,
            )
