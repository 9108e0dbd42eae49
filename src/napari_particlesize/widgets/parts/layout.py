"""Small pieces that all docks are built from."""

from collections.abc import Callable, Iterable, Mapping
from html import escape
from typing import Any

from qtpy.QtCore import QEvent, QObject, Qt
from qtpy.QtGui import QIcon, QPixmap
from qtpy.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)
from superqt import QCollapsible

FAULT_STYLE = "color: #e8710a"


def text_label(text: str = "") -> QLabel:
    """Return a wrapping label that never reads a user's text as markup."""
    label = QLabel(text, wordWrap=True, textFormat=Qt.TextFormat.PlainText)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    label.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    label.setMinimumWidth(1)
    return label


def button(text: str, tip: str, action: Callable[[], Any]) -> QPushButton:
    """Return a button that leaves the keyboard with the image."""
    widget = QPushButton(text, toolTip=tip, focusPolicy=Qt.FocusPolicy.TabFocus)
    widget.clicked.connect(lambda _=False: action())
    return widget


def choices(tip: str, chosen: Callable[[], Any], texts: Iterable[str] = ()) -> QComboBox:
    """Return a list to choose from, which takes no more room than it is given."""
    box = QComboBox(toolTip=tip, minimumContentsLength=7, maxVisibleItems=30)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.view().setMinimumWidth(220)
    box.addItems(texts)
    box.activated.connect(lambda _: chosen())
    return box


def set_choices(box: QComboBox, values: Mapping[str, Any], current: Any) -> None:
    """Offer `values` under their texts, and show `current` or else the first."""
    if [(box.itemText(index), box.itemData(index)) for index in range(box.count())] != list(values.items()):
        box.clear()
        for text, value in values.items():
            box.addItem(text, value)
    box.setCurrentIndex(max(0, box.findData(current)))


def swatches(legend: Mapping[str, str]) -> str:
    """Return the markup of a legend."""
    return " ".join(
        f'<span style="color: {colour}">■</span>&nbsp;{escape(text)}' for text, colour in legend.items()
    )


def row(*widgets: QWidget) -> QWidget:
    return _holding(QHBoxLayout, widgets)


def labelled(text: str, *widgets: QWidget) -> QWidget:
    """Return a row whose label takes no more room than it needs."""
    holder = row(QLabel(text), *widgets)
    for index in range(len(widgets)):
        holder.layout().setStretch(index + 1, 1)
    return holder


def column(*widgets: QWidget) -> QWidget:
    return _holding(QVBoxLayout, widgets)


def folded(title: str, tip: str, *widgets: QWidget) -> QCollapsible:
    """Return a section that starts closed."""
    # superqt's own arrows are black in every theme.
    blank = QPixmap(1, 1)
    blank.fill(Qt.GlobalColor.transparent)
    section = QCollapsible(f"▸ {title}", expandedIcon=QIcon(blank), collapsedIcon=QIcon(blank))
    section.setDuration(0)
    section.toggleButton().setToolTip(tip)
    section.toggleButton().setFocusPolicy(Qt.FocusPolicy.TabFocus)
    section.layout().setContentsMargins(0, 0, 0, 0)
    section.layout().setSpacing(0)
    section.content().layout().setContentsMargins(4, 3, 0, 3)
    section.addWidget(column(*widgets))

    def toggled(opened: bool) -> None:
        section.setText(f"{'▾' if opened else '▸'} {title}")
        # superqt freezes the height on opening, which would squeeze a form that appears later.
        section.content().setMaximumHeight(16_777_215 * opened)

    section.toggled.connect(toggled)
    return section


class _NoWheel(QObject):
    """Scrolling a dock must not change the settings that pass under the cursor."""

    def eventFilter(self, watched: Any, event: Any) -> bool:
        if wheel := event.type() == QEvent.Type.Wheel:
            event.ignore()
        return bool(wheel)


def scrolling(*widgets: QWidget) -> QScrollArea:
    """Stack widgets in an area that scrolls on a small screen."""
    content = column(*widgets)
    content.layout().addStretch()
    area = QScrollArea(widgetResizable=True, frameShape=QFrame.Shape.NoFrame)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(content)
    no_wheel = _NoWheel(area)
    for box in content.findChildren(QComboBox):
        box.installEventFilter(no_wheel)
    return area


def _holding(kind: type[QBoxLayout], widgets: tuple[QWidget, ...]) -> QWidget:
    holder = QWidget()
    layout = kind(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for widget in widgets:
        layout.addWidget(widget)
    return holder
