"""The list of a folder's images, each with its thumbnail, the reasons to look at it, and two ticks."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from qtpy.QtCore import QAbstractTableModel, QRect, QSize, Qt, Signal
from qtpy.QtGui import QColor, QImage
from qtpy.QtWidgets import QAbstractItemView, QHeaderView, QTableView

from napari_particlesize.widgets.parts.pictures import Pictures
from napari_particlesize.workflow.folder.entries import image_folder
from napari_particlesize.workflow.folder.images import OVERLAY
from napari_particlesize.workflow.folder.review import ReviewItem

_SIDE, _TICK_WIDTH = 56, 38
_TICKS = {1: "reviewed", 2: "left_out"}
_HEADINGS = {
    "Image, and why look": "The most doubtful come first. Click one to open it.",
    "Seen": "You have reviewed this image. Next ticks it.",
    "Leave\nout": "No particle of this image counts. Its files stay.",
}
_Role = Qt.ItemDataRole


def _text(item: ReviewItem) -> str:
    why = ["corrected"] if item.corrected else item.reasons
    count = "left out" if item.left_out else f"{item.count:,} counted"
    return f"{item.name}\n{'; '.join([count, *why])}"


class _Model(QAbstractTableModel):
    def __init__(self, parent: ImageList) -> None:
        super().__init__(parent)
        self.items: list[ReviewItem] = []

    def rowCount(self, parent: Any = None) -> int:
        return len(self.items)

    def columnCount(self, parent: Any = None) -> int:
        return len(_HEADINGS)

    def headerData(self, section: int, orientation: Any, role: int = _Role.DisplayRole) -> Any:
        if orientation == Qt.Orientation.Horizontal and role in (_Role.DisplayRole, _Role.ToolTipRole):
            return list(_HEADINGS.items())[section][role == _Role.ToolTipRole]
        return None

    def data(self, index: Any, role: int = _Role.DisplayRole) -> Any:
        item = self.items[index.row()]
        if tick := _TICKS.get(index.column()):
            state = Qt.CheckState.Checked if getattr(item, tick) else Qt.CheckState.Unchecked
            return state if role == _Role.CheckStateRole else None
        match role:
            case _Role.DisplayRole:
                return _text(item)
            case _Role.ToolTipRole:
                return _text(item).replace("<", "‹")  # Tooltips read markup.
            case _Role.DecorationRole:
                return self.parent().picture_of(item.name)
            case _Role.ForegroundRole if item.left_out:
                return QColor("grey")
        return None


class ImageList(QTableView):
    picked = Signal(str)
    ticked = Signal(str, str, bool)
    """An image's name, `reviewed` or `left_out`, and the new state."""

    def __init__(self) -> None:
        super().__init__(toolTip=next(iter(_HEADINGS.values())), showGrid=False, minimumHeight=130)
        self._model, self._pictures, self._folder = _Model(self), Pictures(self, _SIDE, _maker), Path()
        self._showing: str | None = None
        self.setModel(self._model)
        self.setIconSize(QSize(_SIDE, _SIDE))
        self.setStyleSheet(
            "* { font-size: 8pt } QHeaderView::section, QTableView::item { padding: 0 } "
            "QTableView::indicator:unchecked { border: 1px solid grey; width: 11px; height: 11px }"
        )
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setVerticalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # The keys stay with the image.
        self.verticalHeader().hide()
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        for column in _TICKS:
            header.resizeSection(column, _TICK_WIDTH)
        header.sectionResized.connect(self._fit_rows)
        self.clicked.connect(self._clicked)

    def show_items(self, folder: Path, items: Sequence[ReviewItem], showing: str | None) -> None:
        scrolled, moved = self.verticalScrollBar().value(), showing != self._showing
        self._model.beginResetModel()
        self._folder, self._model.items, self._showing = folder, list(items), showing
        self._model.endResetModel()
        self._fit_rows()
        self.updateGeometries()
        self.verticalScrollBar().setValue(scrolled)
        for row in (row for row, item in enumerate(items) if item.name == showing):
            self.setAutoScroll(moved)
            self.selectRow(row)

    def picture_of(self, name: str) -> Any:
        file = image_folder(self._folder, name) / OVERLAY
        return self._pictures.get((file, file.stat().st_mtime_ns if file.exists() else 0))

    def _fit_rows(self) -> None:
        room, metrics = QRect(0, 0, max(60, self.columnWidth(0) - _SIDE - 18), 0), self.fontMetrics()
        for row, item in enumerate(self._model.items):
            text = metrics.boundingRect(room, Qt.TextFlag.TextWordWrap, _text(item))
            self.setRowHeight(row, max(_SIDE, text.height()) + 6)

    def _clicked(self, index: Any) -> None:
        item = self._model.items[index.row()]
        if tick := _TICKS.get(index.column()):
            self.ticked.emit(item.name, tick, not getattr(item, tick))
        else:
            self.picked.emit(item.name)


def _maker(keys: Sequence[tuple[Path, int]]) -> Callable[[], dict[Any, QImage]]:
    def work() -> dict[Any, QImage]:
        whole, fit = QImage(str(keys[0][0])), Qt.AspectRatioMode.KeepAspectRatio
        return (
            {}
            if whole.isNull()
            else {
                keys[0]: whole.scaled(2 * _SIDE, 2 * _SIDE, fit, Qt.TransformationMode.SmoothTransformation)
            }
        )

    return work
