"""A napari window of our own, with the docks open."""

import gc
import json
import os
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import napari
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QDockWidget, QTabWidget, QWidget

from napari_particlesize.io.read import SUFFIXES
from napari_particlesize.widgets.window.placing import MAIN_DOCKS, show_dock

PLUGIN = "napari-particlesize"
_ACROSS, _DOWN = Qt.Orientation.Horizontal, Qt.Orientation.Vertical


def open_docks(viewer: Any) -> dict[str, QWidget]:
    """Lay out a window of our own, in which the image has the full height even on a laptop."""
    tools = show_dock(viewer, "Find", area="left").parentWidget()
    window = tools.parentWidget()
    layers, controls = (window.findChild(QDockWidget, name) for name in ("layer list", "layer controls"))
    window.splitDockWidget(tools, layers, _DOWN)
    window.setTabPosition(Qt.DockWidgetArea.AllDockWidgetAreas, QTabWidget.TabPosition.North)
    docks = {name: show_dock(viewer, name, on_top=name == "Find") for name in MAIN_DOCKS}
    results = docks["Results"].parentWidget()
    window.tabifyDockWidget(results, controls)
    controls.show()
    show_dock(viewer, "Results")

    def share_the_room() -> None:
        window.resizeDocks([tools, results], [320, max(385, window.width() // 4)], _ACROSS)
        window.resizeDocks([tools, layers], [window.height() - 300, 220], _DOWN)

    QTimer(window, singleShot=True, timeout=share_the_room).start(100)  # Once the window has its size.
    return docks


def new_window() -> tuple[Any, dict[str, QWidget]]:
    """Return the viewer and the docks of a process that is ours alone."""
    _prefer_our_reader()
    viewer = napari.Viewer(title="Particle size")
    docks = open_docks(viewer)
    # Qt asks Python hundreds of times to draw a table, and by default waits 5 ms each time for a busy worker.
    sys.setswitchinterval(1e-4)
    # By default, measuring a large image sets off a full collection, which stops every thread for 0.3 s.
    gc.set_threshold(50_000)
    # All this lives to the end, and Python's collector would stop the window to go through it time and again.
    gc.freeze()
    return viewer, docks


def _prefer_our_reader() -> None:
    """Spare the question of which reader opens a file. napari never saves what the environment sets."""
    patterns = ["*/", *(f"*{case(suffix)}" for suffix in SUFFIXES for case in (str.lower, str.upper))]
    os.environ.setdefault("NAPARI_PLUGINS_EXTENSION2READER", json.dumps(dict.fromkeys(patterns, PLUGIN)))


def launch(paths: Sequence[Path]) -> None:
    viewer, docks = new_window()
    docks["Find"].window().showMaximized()

    def open_paths() -> None:
        for path in paths:
            docks["Find"].jobs.attempt(partial(viewer.open, path, plugin=PLUGIN))
        if not paths:
            viewer.open_sample(PLUGIN, "spheres")

    QTimer.singleShot(300, open_paths)  # The view is fitted to the canvas, so that must have its size first.
    napari.run()
