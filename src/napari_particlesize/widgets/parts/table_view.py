"""A sortable table of any size that copies to the clipboard."""

import textwrap
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from qtpy.QtCore import QAbstractTableModel, QItemSelection, QItemSelectionModel, Qt, Signal
from qtpy.QtGui import QColor, QGuiApplication, QKeySequence
from qtpy.QtWidgets import QAbstractItemView, QTableView

from napari_particlesize.io.exports.spreadsheets import as_text
from napari_particlesize.measure.descriptors import DESCRIPTIONS, column_label, split_unit
from napari_particlesize.widgets.parts.background import FILES, Jobs

_DISPLAY, _TIP, _BACKGROUND = (
    Qt.ItemDataRole.DisplayRole,
    Qt.ItemDataRole.ToolTipRole,
    Qt.ItemDataRole.BackgroundRole,
)
_MARK = QColor(255, 230, 0, 60)
_MOST_SELECTED = 100
"""Qt takes seconds over thousands of scattered selected rows, so more than these are only tinted."""


def cell_text(value: Any) -> str:
    if isinstance(value, float) and not np.isnan(value):
        return f"{value:.0f}" if 1e4 < abs(value) < 1e12 else f"{value:.5g}"
    return "" if pd.isna(value) else str(value)


class _Model(QAbstractTableModel):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        self.table = pd.DataFrame()
        self.marked = np.zeros(0, bool)

    def rowCount(self, parent: Any = None) -> int:
        return len(self.table)

    def columnCount(self, parent: Any = None) -> int:
        return self.table.shape[1]

    def data(self, index: Any, role: int = _DISPLAY) -> Any:
        if role == _BACKGROUND:
            return _MARK if index.row() < len(self.marked) and self.marked[index.row()] else None
        if role not in (_DISPLAY, _TIP):
            return None
        value = self.table.iat[index.row(), index.column()]
        text = cell_text(value)
        return text if role == _DISPLAY else text.replace("<", "‹")  # Tooltips read markup.

    def headerData(self, section: int, orientation: Any, role: int = _DISPLAY) -> Any:
        if orientation != Qt.Orientation.Horizontal or section >= self.table.shape[1]:
            return None
        name = self.table.columns[section]
        if role == _TIP and (known := DESCRIPTIONS.get(split_unit(name)[0])):
            return known.definition
        title = column_label(name) if name.islower() else name
        return textwrap.fill(title, 15, break_long_words=False) if role == _DISPLAY else None


class TableView(QTableView):
    """Rows are known by the table's index, which survives sorting."""

    picked = Signal(object)
    """The user selected these rows."""

    def __init__(self, tip: str, *, sortable: bool = True) -> None:
        super().__init__(toolTip=tip)
        self._jobs = Jobs(self)
        self._model, self._quiet, self._picking = _Model(self), False, False
        self._table = pd.DataFrame()
        self._keys: list[Any] = []
        self.setModel(self._model)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setWordWrap(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(20)
        header = self.horizontalHeader()
        header.setResizeContentsPrecision(20)
        header.setStretchLastSection(True)
        header.setHighlightSections(False)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setSortIndicatorShown(sortable)
        if sortable:
            header.sortIndicatorChanged.connect(lambda: self.show_table(self._table))
        self.selectionModel().selectionChanged.connect(self._selection_changed)

    @property
    def shown(self) -> pd.DataFrame:
        return self._model.table

    def show_table(self, table: pd.DataFrame) -> None:
        header, scrolled = self.horizontalHeader(), self.verticalScrollBar().value()
        new_columns = not table.columns.equals(self._table.columns) or not len(self._table)
        self._table = table
        if header.isSortIndicatorShown() and 0 <= (column := header.sortIndicatorSection()) < table.shape[1]:
            ascending = header.sortIndicatorOrder() == Qt.SortOrder.AscendingOrder
            table = table.sort_values(table.columns[column], ascending=ascending, kind="stable")
        self._model.beginResetModel()
        self._model.table = table
        self._model.endResetModel()
        if new_columns:
            self.resizeColumnsToContents()
        self.select_keys(self._keys, scroll=False)
        self.verticalScrollBar().setValue(scrolled)

    def select_keys(self, keys: Iterable[Any], *, scroll: bool = True) -> None:
        """Show a selection that was made elsewhere."""
        if self._picking:
            return
        self._keys = list(keys)
        rows = np.flatnonzero(self.shown.index.isin(self._keys))
        selection, last, few = QItemSelection(), self.shown.shape[1] - 1, len(rows) <= _MOST_SELECTED
        for row in rows.tolist() if few else []:
            selection.select(self._model.index(row, 0), self._model.index(row, last))
        self._model.marked = np.isin(np.arange(len(self.shown)), [] if few else rows)
        self.viewport().update()
        self._quiet = True
        self.selectionModel().select(selection, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        self._quiet = False
        if scroll and len(rows) and not self.hasFocus():
            self.scrollTo(self._model.index(int(rows[0]), max(0, self.columnAt(0))))

    def copy(self) -> None:
        """Copy the selected rows if there are several, or else all, with tabs between the cells."""
        rows = self.shown[self.shown.index.isin(self._keys)]
        table, clipboard = rows if len(rows) > 1 else self.shown, QGuiApplication.clipboard()
        self._jobs.run(
            "copy", lambda _: as_text(table).to_csv(sep="\t", index=False), clipboard.setText, queue=FILES
        )

    def keyPressEvent(self, event: Any) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy()
        elif event.key() == Qt.Key.Key_H:
            event.ignore()  # It hides the outlines.
        else:
            super().keyPressEvent(event)

    def _selection_changed(self) -> None:
        if not self._quiet:
            ranges = self.selectionModel().selection()
            self._keys = [key for part in ranges for key in self.shown.index[part.top() : part.bottom() + 1]]
            self._model.marked = self._model.marked[:0]
            self._picking = True
            self.picked.emit(self._keys)
            self._picking = False
