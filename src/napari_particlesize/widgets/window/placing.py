"""The docks by name, and where each one opens."""

from importlib import import_module
from typing import Any

from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QTabBar

MAIN_DOCKS = {
    "Find": "find:FindDock",
    "Correct": "correct:CorrectDock",
    "Batch": "batch.dock:BatchDock",
    "Results": "results.dock:ResultsDock",
}
MORE_DOCKS = {
    "Shape classes": "shapes:ShapesDock",
    "Overlapping": "overlapping.dock:OverlappingDock",
    "Core and shell": "core_shell:CoreShellDock",
    "Fibres": "fibers.dock:FibersDock",
    "Agglomerates": "agglomerates:AgglomeratesDock",
    "Compare": "compare:CompareDock",
}
_DOWN = Qt.Orientation.Vertical


def show_dock(viewer: Any, name: str, *, on_top: bool = True, area: str = "right") -> Any:
    """Return a dock, adding it unless it is open: as a tab of our other docks, or else in `area`.

    Results has a place of its own: on the right if those leave it free, and else under the image.
    """
    module, kind = (MAIN_DOCKS | MORE_DOCKS)[name].split(":")
    make = getattr(import_module(f"napari_particlesize.widgets.docks.{module}"), kind)
    dock = next((dock for dock in viewer.window.dock_widgets.values() if type(dock) is make), None)
    if dock is None:
        dock = make(viewer)
        window = dock.workspace.parent()
        frames = [other.parentWidget() for other in dock.workspace.docks if other.is_tool]
        tabs = next((frame for frame in frames if frame and not frame.isFloating()), None)
        if name == "Results":
            left = tabs and window.dockWidgetArea(tabs) == Qt.DockWidgetArea.LeftDockWidgetArea
            area, tabs = "right" if left else "bottom", None
        frame = viewer.window.add_dock_widget(dock, name=name, area=area, add_vertical_stretch=False)
        if tabs:
            window.tabifyDockWidget(tabs, frame)
        elif area == "bottom":
            window.setCorner(Qt.Corner.BottomLeftCorner, Qt.DockWidgetArea.LeftDockWidgetArea)
            later = QTimer(window, singleShot=True, timeout=lambda: window.resizeDocks([frame], [280], _DOWN))
            later.start(50)  # Until the dock has its width, it asks for the height of its upright layout.
        QTimer(window, singleShot=True, timeout=lambda: _spell_out_tabs(window)).start()
    if on_top:
        dock.parentWidget().show()
        # Qt makes the tabs, and puts the newest on top, only once it is back in its event loop.
        timer = QTimer(dock, singleShot=True, timeout=dock.parentWidget().raise_)
        timer.start()
    return dock


def _spell_out_tabs(window: Any) -> None:
    """Have the tabs of our docks scroll when they are many, where Qt would cut each to a letter or two."""
    for bar in window.findChildren(QTabBar, options=Qt.FindChildOption.FindDirectChildrenOnly):
        if any(bar.tabText(index) in MAIN_DOCKS | MORE_DOCKS for index in range(bar.count())):
            bar.setElideMode(Qt.TextElideMode.ElideNone)
            bar.setUsesScrollButtons(True)
            bar.setStyleSheet("QTabBar::tab { padding: 3px 4px; min-width: 0 }")
