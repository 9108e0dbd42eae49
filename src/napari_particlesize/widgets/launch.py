"""Opening napari with the docks in place."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import napari
from qtpy.QtCore import Qt

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.widgets.batch_dock import BatchDock
from napari_particlesize.widgets.compare_dock import CompareDock
from napari_particlesize.widgets.correct_dock import CorrectDock
from napari_particlesize.widgets.find_dock import FindDock
from napari_particlesize.widgets.results_dock import ResultsDock

PLUGIN = "napari-particlesize"
_TABS = {"Find": FindDock, "Correct": CorrectDock, "Batch": BatchDock, "Compare": CompareDock}


def open_docks(viewer: "napari.Viewer") -> dict[str, Any]:
    """Put the steps in tabs on the right, and the results under the image. Returns the docks by name."""
    docks = {name: viewer.window.dock_widgets.get(name) for name in (*_TABS, "Results")}
    for name, kind in (_TABS | {"Results": ResultsDock}).items():
        if docks[name] is None:
            docks[name] = kind(viewer)
            area = "right" if name in _TABS else "bottom"
            viewer.window.add_dock_widget(
                docks[name], name=name, area=area, tabify=True, add_vertical_stretch=False
            )
    find, results = docks["Find"].parentWidget(), docks["Results"].parentWidget()
    window = find.parentWidget()
    window.resizeDocks([find], [290], Qt.Orientation.Horizontal)
    window.resizeDocks([results], [270], Qt.Orientation.Vertical)
    find.raise_()
    return docks


def launch(paths: Sequence[Path]) -> None:
    viewer = napari.Viewer(title="Particle size")
    docks = open_docks(viewer)
    for path in paths:
        try:
            viewer.open(path, plugin=PLUGIN)
        except (ParticleSizeError, ValueError) as error:
            docks["Find"].status.complain(str(error))
    if not paths:
        viewer.open_sample(PLUGIN, "spheres")
    napari.run()
