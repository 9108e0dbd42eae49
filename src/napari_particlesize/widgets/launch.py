"""Opening the docks, each in its place."""

from collections.abc import Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import napari
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QWidget

PLUGIN = "napari-particlesize"
MAIN_DOCKS = {
    "Find": "find_dock:FindDock",
    "Correct": "correct_dock:CorrectDock",
    "Batch": "batch_dock:BatchDock",
    "Results": "results_dock:ResultsDock",
}
MORE_DOCKS = {
    "Shapes": "shapes_dock:ShapesDock",
    "Overlapping": "overlapping_dock:OverlappingDock",
    "Core and shell": "core_shell_dock:CoreShellDock",
    "Fibres": "fibers_dock:FibersDock",
    "Agglomerates": "agglomerates_dock:AgglomeratesDock",
    "Compare": "compare_dock:CompareDock",
}


def show_dock(viewer: Any, name: str, *, on_top: bool = True) -> Any:
    """Return a dock, adding it unless it is open: Results under the image, the others on the right."""
    module, kind = (MAIN_DOCKS | MORE_DOCKS)[name].split(":")
    make = getattr(import_module(f"{__package__}.{module}"), kind)
    dock = next((dock for dock in viewer.window.dock_widgets.values() if type(dock) is make), None)
    if dock is None:
        dock, below = make(viewer), name == "Results"
        area = "bottom" if below else "right"
        frame = viewer.window.add_dock_widget(
            dock, name=name, area=area, tabify=True, add_vertical_stretch=False
        )
        window = frame.parentWidget()
        window.setCorner(Qt.Corner.BottomLeftCorner, Qt.DockWidgetArea.LeftDockWidgetArea)
        window.resizeDocks(
            [frame], [240 if below else 290], Qt.Orientation.Vertical if below else Qt.Orientation.Horizontal
        )
    if on_top:
        dock.parentWidget().show()
        # Qt makes the tabs, and puts the newest on top, only once it is back in its event loop.
        timer = QTimer(dock, singleShot=True, timeout=dock.parentWidget().raise_)
        timer.start()
    return dock


def open_docks(viewer: Any) -> dict[str, QWidget]:
    return {name: show_dock(viewer, name, on_top=name == "Find") for name in MAIN_DOCKS}


def launch(paths: Sequence[Path]) -> None:
    viewer = napari.Viewer(title="Particle size")
    docks = open_docks(viewer)
    docks["Find"].window().showMaximized()

    def open_paths() -> None:
        for path in paths:
            docks["Find"].jobs.attempt(partial(viewer.open, path, plugin=PLUGIN))
        if not paths:
            viewer.open_sample(PLUGIN, "spheres")

    QTimer.singleShot(300, open_paths)  # The view is fitted to the canvas, so that must have its size first.
    napari.run()
