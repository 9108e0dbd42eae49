"""Labelling: a page of thumbnails, and one key for each class."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import shapely
from qtpy.QtCore import QEvent, QPointF, QSize, Qt, Signal
from qtpy.QtGui import QColor, QIcon, QImage, QKeySequence, QPainter, QPen, QPixmap, QPolygonF
from qtpy.QtWidgets import QGridLayout, QLineEdit, QListWidget, QListWidgetItem, QVBoxLayout, QWidget

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.measure.descriptors import split_unit
from napari_particlesize.methods.fibers.composition import size_column
from napari_particlesize.widgets.docks.fibers.objects import Objects
from napari_particlesize.widgets.panels.dock import Dock
from napari_particlesize.widgets.parts.background import FILES
from napari_particlesize.widgets.parts.layout import button, labelled, row, text_label

if TYPE_CHECKING:
    from napari_particlesize.workflow.fibers.collection import Thumbnail

PAGE = 12
_SIDE = 56


class _Thumbnails(QListWidget):
    digit = Signal(int)
    undo = Signal()

    def __init__(self) -> None:
        super().__init__(viewMode=QListWidget.ViewMode.IconMode, resizeMode=QListWidget.ResizeMode.Adjust)
        self.setToolTip(
            "Select objects and press their class's number. A double click shows one in the image."
        )
        self.setMovement(QListWidget.Movement.Static)
        self.setIconSize(QSize(_SIDE, _SIDE))
        self.setGridSize(QSize(_SIDE + 4, _SIDE + 18))
        self.setFixedHeight(3 * (_SIDE + 18) + 8)
        self.setSelectionMode(QListWidget.SelectionMode.ExtendedSelection)
        self.setStyleSheet("QListWidget { font-size: 8pt } QListWidget::item { padding: 0; margin: 0 }")

    def event(self, event: Any) -> bool:
        # napari's own shortcuts use digits and Ctrl+Z too.
        if event.type() in (QEvent.Type.ShortcutOverride, QEvent.Type.KeyPress):
            digit = event.key() - Qt.Key.Key_1
            undo = event.matches(QKeySequence.StandardKey.Undo) or event.key() == Qt.Key.Key_Backspace
            if undo or 0 <= digit < 9:
                if event.type() == QEvent.Type.KeyPress and not event.isAutoRepeat():
                    self.undo.emit() if undo else self.digit.emit(digit)
                event.accept()
                return True
        return bool(super().event(event))


class LabelPanel(QWidget):
    """`rows` are the positions, in the dock's collection, of the objects on the page."""

    labelled = Signal()
    revealed = Signal(int)

    def __init__(self, dock: Dock, objects: Objects) -> None:
        super().__init__()
        self._dock, self._objects = dock, objects
        self.rows: list[int] = []
        self._skipped: set[int] = set()
        self.thumbnails, self.tally, self._keys = _Thumbnails(), text_label(), QGridLayout()
        self._keys.setSpacing(2)
        self.names = QLineEdit(toolTip="The classes, with commas between them. A new name keeps the labels.")
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 2, 0, 0)
        layout.setSpacing(3)
        layout.addLayout(self._keys)
        layout.addWidget(self.thumbnails)
        layout.addWidget(
            row(
                dock.button("Undo label", "Take the last label back (Backspace).", self._undo),
                dock.button("Next objects", "Pass over these, and show others.", self._skip),
            )
        )
        layout.addWidget(labelled("Classes", self.names))
        layout.addWidget(self.tally)
        layout.addStretch()
        self.thumbnails.digit.connect(lambda index: dock.jobs.attempt(lambda: self.give(index)))
        self.thumbnails.undo.connect(lambda: dock.jobs.attempt(self._undo))
        self.thumbnails.itemDoubleClicked.connect(
            lambda: self.revealed.emit(self.rows[self.thumbnails.currentRow()])
        )
        self.names.editingFinished.connect(lambda: dock.jobs.attempt(self._rename))

    def start(self) -> None:
        """Begin on the dock's new collection."""
        self.rows, self._skipped = [], set()
        self.thumbnails.clear()
        self._show_classes()
        self._turn_page()

    def give(self, index: int) -> None:
        """Give the selected objects a class, and move on."""
        collection, labels = self._objects.required()
        chosen = [self.rows[item.row()] for item in self.thumbnails.selectedIndexes()]
        if index >= len(labels.classes) or not chosen:
            return
        labels.give(collection.table["key"][chosen], labels.classes[index])
        names = self._show_labels()
        waiting = [place for place, name in enumerate(names) if not name]
        if waiting:
            self._select(next((at for at in waiting if at > self.thumbnails.currentRow()), waiting[0]))
        else:
            self._turn_page()
        self.labelled.emit()

    def _undo(self) -> None:
        collection, labels = self._objects.required()
        rows = collection.table.index[collection.table["key"].isin(labels.undo())].tolist()
        if not rows:
            raise ParticleSizeError("There is no label to take back.")
        if set(rows) <= set(self.rows):
            self._dock.jobs.cancel("page")
            self._select(self.rows.index(rows[0]))
        else:
            self._turn_page([*rows, *(each for each in self.rows if each not in rows)][:PAGE])
        self._show_labels()
        self.labelled.emit()

    def _skip(self) -> None:
        self._objects.required()
        self._skipped |= set(self.rows)
        self._turn_page()

    def _rename(self) -> None:
        labels = self._objects.labels
        if labels is not None and self.names.isModified():
            try:
                labels.rename(self.names.text().replace(";", ",").split(","))
            finally:
                self._show_classes()
            self.labelled.emit()

    def _turn_page(self, rows: list[int] | None = None) -> None:
        collection, labels, skipped = self._objects.collection, self._objects.labels, set(self._skipped)
        self.thumbnails.clearSelection()  # A key pressed too early must not change the last label.
        if collection is None or labels is None or not len(collection.table):
            self._dock.jobs.cancel("page")
            return

        def choose(_: Any) -> tuple[list[int], list[Thumbnail]]:
            chosen = rows or collection.to_label(labels, PAGE, skipping=skipped).tolist()
            return chosen, collection.thumbnails(chosen, _SIDE)

        def show(page: tuple[list[int], list[Thumbnail]]) -> None:
            self.rows = page[0]
            self._skipped = self._skipped if self.rows else set()
            self.thumbnails.clear()
            for position, thumbnail in zip(*page, strict=True):
                values = collection.table.loc[position, list(collection.features)]
                item = QListWidgetItem(_icon(thumbnail, values), "")
                item.setToolTip("\n".join(f"{name}: {value:.3g}" for name, value in values.items()))
                self.thumbnails.addItem(item)
            self._show_labels()
            self.thumbnails.setCurrentRow(0)

        self._dock.jobs.run("page", choose, show, queue=FILES)

    def _select(self, place: int) -> None:
        self.thumbnails.clearSelection()
        self.thumbnails.setCurrentRow(place)
        self.thumbnails.item(place).setSelected(True)
        self.thumbnails.setFocus()

    def _show_classes(self) -> None:
        classes = self._objects.labels.classes if self._objects.labels else []
        while item := self._keys.takeAt(0):
            item.widget().deleteLater()
        for index, name in enumerate(classes):
            key = button(
                f"{index + 1} {name}".replace("&", "&&"),
                f"Give the selected objects this class (key {index + 1}).",
                lambda index=index: self._dock.jobs.attempt(lambda: self.give(index)),  # type: ignore[misc]
            )
            key.setStyleSheet("padding: 2px")
            key.setMinimumWidth(1)
            self._keys.addWidget(key, *divmod(index, 3))
        self.names.setText(", ".join(classes))
        self.names.setCursorPosition(0)
        self._show_labels()

    def _show_labels(self) -> list[str]:
        """Caption each thumbnail with its label, or else its length, and return the page's labels."""
        collection, labels = self._objects.collection, self._objects.labels
        if collection is None or labels is None:
            self.tally.setText("")
            return []
        names, column = collection.names(labels), size_column(collection.table, "length")
        for place, position in enumerate(self.rows):
            length = collection.table.at[position, column]
            size = f"{length:.{int(length < 10)}f} {split_unit(column)[1]}"
            self.thumbnails.item(place).setText(f"✓ {names[position]}" if names[position] else size)
        counts = Counter(names[names != ""])
        self.tally.setText(
            f"{counts.total():,} labelled and saved: " + ", ".join(f"{counts[n]} {n}" for n in labels.classes)
            if counts
            else ""
        )
        self.tally.setToolTip(str(labels.path))
        return list(names[self.rows])


def _icon(thumbnail: Thumbnail, values: Any) -> QIcon:
    """Return the picture with the object's outline; without a picture, its first features."""
    pixmap = QPixmap(_SIDE, _SIDE)
    pixmap.fill(QColor("#dddddd"))
    with QPainter(pixmap) as painter:
        if thumbnail.pixels is None:
            painter.setPen(QColor("black"))
            text = "\n".join(f"{value:.4g}" for value in values[:3])
            painter.drawText(pixmap.rect(), Qt.AlignmentFlag.AlignCenter, text)
        else:
            painter.drawImage(
                0, 0, QImage(thumbnail.pixels.data, _SIDE, _SIDE, _SIDE, QImage.Format.Format_Grayscale8)
            )
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(0, 190, 255, 170), 0.8))
            for ring in shapely.get_rings(shapely.get_parts(thumbnail.outline.buffer(3))):
                painter.drawPolyline(QPolygonF([QPointF(*at) for at in ring.coords]))
    icon = QIcon(pixmap)
    icon.addPixmap(pixmap, QIcon.Mode.Selected)  # Qt would tint it, and the shade tells the class.
    return icon
