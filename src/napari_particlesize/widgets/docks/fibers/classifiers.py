"""Comparing classifiers on the user's labels, and keeping one."""

from html import escape
from typing import TYPE_CHECKING, Any

import pandas as pd
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QTableWidget, QTableWidgetItem, QTextBrowser, QVBoxLayout, QWidget

from napari_particlesize.core.calibration import length_nm
from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.measure.descriptors import column_label
from napari_particlesize.widgets.docks.fibers.objects import Objects
from napari_particlesize.widgets.panels.dock import Dock
from napari_particlesize.widgets.parts.dialogs import MODEL_FILES, ask_new_file
from napari_particlesize.widgets.parts.layout import folded, row, text_label

if TYPE_CHECKING:
    from napari_particlesize.methods.fibers.classify import Comparison, Score

_COLUMNS = {
    "classifier": "Classifier",
    "transform": "Transform",
    "balanced_accuracy": "Bal.",
    "accuracy": "Acc.",
    "attenuation_gain": "Gain",
}
_TIP = (
    "Percentages from five-fold cross-validation. Bal.: the mean of the classes' sensitivities. Acc.: the "
    "share of right answers. Gain: how much of that is owed to light attenuation."
)


class ModelPanel(QWidget):
    saved = Signal(object)

    def __init__(self, dock: Dock, objects: Objects) -> None:
        super().__init__()
        self._dock, self._objects = dock, objects
        self.comparison: Comparison | None = None
        self.scores = QTableWidget(0, len(_COLUMNS), toolTip=_TIP, minimumHeight=140, showGrid=False)
        self.scores.setHorizontalHeaderLabels(_COLUMNS.values())
        self.scores.setStyleSheet(
            "* { font-size: 7pt } QHeaderView::section, QTableView::item { padding: 0 }"
        )
        self.scores.horizontalHeader().setMinimumSectionSize(24)
        self.scores.verticalHeader().hide()
        self.scores.verticalHeader().setDefaultSectionSize(18)
        self.scores.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
        self.scores.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
        self.scores.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.details = QTextBrowser(
            minimumHeight=150, toolTip="How the selected classifier does on each class."
        )
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 2, 0, 0)
        layout.setSpacing(3)
        for widget in (
            dock.button("Compare classifiers", "Test each on labels that it has not seen.", self.compare),
            self.scores,
            row(
                dock.button("Save and use…", "Train the selected one, or Lasso, on all labels.", self._keep),
                dock.button("Export…", "Write the comparison as a table.", self._export),
            ),
            self.details,
            folded("Settings", "The classifier in use.", dock.form("fibers", ["model", "unsure_below"])),
            text_label("The gallery offers hard cases, so these scores are lower than for a random sample."),
        ):
            layout.addWidget(widget)
        self.scores.itemSelectionChanged.connect(self._show_details)

    def compare(self) -> None:
        table, names, options = self._examples()

        def work(progress: Any) -> Comparison:
            from napari_particlesize.methods.fibers.classify import compare_classifiers

            return compare_classifiers(table, names, progress=progress, **options)

        def done(comparison: Comparison) -> None:
            self.show_comparison(comparison)
            self._dock.status.say(
                f"Compared on {comparison.scores[0].confusion.sum():,} labels; the best is first."
            )

        self._dock.jobs.run("compare", work, done)

    def show_comparison(self, comparison: Comparison | None) -> None:
        self.scores.setRowCount(0)
        self.comparison = comparison
        if comparison is not None:
            self.scores.setRowCount(len(comparison.scores))
            for line, values in enumerate(comparison.table()[list(_COLUMNS)].itertuples(index=False)):
                for column, value in enumerate(values):
                    text = value if isinstance(value, str) else "" if pd.isna(value) else f"{100 * value:.1f}"
                    self.scores.setItem(line, column, QTableWidgetItem(text))
            self.scores.resizeColumnsToContents()
            self.scores.selectRow(0)
        self._show_details()

    def _examples(self) -> tuple[pd.DataFrame, Any, dict[str, Any]]:
        collection, labels = self._objects.required()
        fines_um = length_nm(self._dock.workspace.recipe.fibers.fines_length) / 1000
        return *collection.examples(labels), {"fines_um": fines_um}

    def _selected(self) -> Score | None:
        line = self.scores.currentRow()
        return self.comparison.scores[line] if self.comparison and line >= 0 else None

    def _keep(self) -> None:
        from napari_particlesize.methods.fibers import classify

        (table, names, options), score = self._examples(), self._selected()
        if score and score.kind not in classify.KINDS:
            raise ParticleSizeError("That row is only the baseline: select a classifier.")
        options |= {"kind": score.kind, "transform": score.transform} if score else {}
        path = ask_new_file(self, "Save the classifier", "classifier.safetensors", MODEL_FILES)
        if path is None:
            return

        def work(_: Any) -> None:
            classify.save_classifier(classify.train_classifier(table, names, **options), path)

        self._dock.jobs.run("train", work, lambda _: self.saved.emit(path))

    def _export(self) -> None:
        from napari_particlesize.io.exports.spreadsheets import write_xlsx

        if (comparison := self.comparison) is None:
            raise ParticleSizeError("Press Compare classifiers first.")
        path = ask_new_file(self, "Export the scores", "classifiers.xlsx", "Excel (*.xlsx)")
        self._dock.write(path, lambda path, _: write_xlsx(comparison.sheets(), path))

    def _show_details(self) -> None:
        score, comparison = self._selected(), self.comparison
        if score is None or comparison is None:
            self.details.setHtml("")
            return
        classes = list(comparison.classes)
        rates = pd.DataFrame({"Sensitivity": score.sensitivity, "Specificity": score.specificity}, classes)
        self.details.setHtml(
            _html("By class", rates, ".0%")
            + _html(
                "True class (rows) against the answer", pd.DataFrame(score.confusion, classes, classes), "d"
            )
            + _html("Lasso's coefficients", comparison.coefficients.rename(index=column_label), ".2g")
        )


def html_table(header: list[str], rows: list[list[str]]) -> str:
    lines = "".join(
        "<tr>"
        + "".join(
            f'<td align="{"right" if at else "left"}">{escape(cell)}</td>' for at, cell in enumerate(line)
        )
        + "</tr>"
        for line in [header, *rows]
    )
    return f'<table width="100%" style="font-size: 7pt">{lines}</table>'


def _html(title: str, table: pd.DataFrame, style: str) -> str:
    rows = [[name, *(format(value, style) for value in values)] for name, *values in table.itertuples()]
    return f"<b>{title}</b>{html_table(['', *table], rows)}<br>"
