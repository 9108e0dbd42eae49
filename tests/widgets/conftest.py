import gc
import os
import sys

import numpy as np
import pytest
import qtpy
from npe2 import PluginManifest
from qtpy.QtCore import QEvent, QPointF, Qt
from qtpy.QtGui import QMouseEvent
from qtpy.QtWidgets import QApplication, QTabWidget
from superqt import QCollapsible

from napari_particlesize.io.tiff_out import write_tiff
from napari_particlesize.widgets.launch import open_docks
from napari_particlesize.widgets.parts.background import Jobs
from napari_particlesize.widgets.window.placing import show_dock

LEFT, NONE = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton
PLAIN = Qt.KeyboardModifier.NoModifier


class User:
    """Works a real napari window with mouse and key events. Positions are (x, y) in the image's pixels."""

    def __init__(self, viewer, qtbot, folder):
        self.viewer, self.qtbot, self.folder = viewer, qtbot, folder
        self.docks = open_docks(viewer)
        self.find, self.correct, self.results = (self.docks[name] for name in ("Find", "Correct", "Results"))
        self.workspace = self.find.workspace
        self.canvas = viewer.window._qt_viewer.canvas.native
        viewer.window.resize(1366, 740)

    @property
    def session(self):
        return self.workspace.session

    @property
    def table(self):
        self.settle()
        return self.workspace.measuring.shown.table

    def show(self, name):
        self.docks[name] = show_dock(self.viewer, name)
        return self.docks[name]

    def close(self, name):
        """Press the cross of a dock."""
        self.docks.pop(name).parentWidget().title.close_button.click()

    @property
    def messages(self):
        return " ".join(dock.status.label.text() for dock in self.workspace.docks)

    def settle(self):
        def idle():
            jobs = self.viewer.window._qt_window.findChildren(Jobs)
            return self.workspace.measuring.up_to_date and not any(job.busy for job in jobs)

        for _ in range(2):
            self.qtbot.wait(40)
            self.qtbot.waitUntil(idle, timeout=180_000)

    def open(self, pixels, calibration=None, name="image.tif"):
        write_tiff(self.folder / name, pixels, calibration, labels=False)
        self.viewer.open(self.folder / name, plugin="napari-particlesize")
        self.settle()

    def press(self, text, dock=None):
        dock = dock or next(dock for dock in self.docks.values() if text in dock.buttons)
        dock.parentWidget().raise_()
        for tabs in dock.findChildren(QTabWidget):
            for index in range(tabs.count()):
                if tabs.widget(index).isAncestorOf(dock.buttons[text]):
                    tabs.setCurrentIndex(index)
        for section in dock.findChildren(QCollapsible):
            if section.isAncestorOf(dock.buttons[text]):
                section.expand(animate=False)
        self.qtbot.waitUntil(lambda: dock.buttons[text].height() > 10)
        self.qtbot.wait(20)
        self.qtbot.mouseClick(dock.buttons[text], LEFT)
        assert "unexpected" not in self.messages

    def drop(self, path):
        self.viewer.open(path, plugin="napari-particlesize")
        self.settle()

    def choose(self, box, text):
        box.setCurrentIndex(box.findText(text))
        box.activated.emit(box.currentIndex())
        self.settle()

    def click_cell(self, view, row, column=0, modifier=PLAIN):
        view.scrollTo(index := view.model().index(row, column))
        self.qtbot.mouseClick(view.viewport(), LEFT, modifier, view.visualRect(index).center())
        self.settle()

    def find_particles(self, method="threshold"):
        self.workspace.settings.update(method=method)
        self.press("Find particles")
        self.settle()

    def type(self, field, text):
        field.clear()
        field.insert(text)
        self.qtbot.keyClick(field, Qt.Key.Key_Return)

    def key(self, key, modifier=PLAIN):
        self.qtbot.keyClick(self.canvas, key, modifier)

    def undo(self):
        self.key(Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)

    def drag(self, *points, modifier=PLAIN):
        """Click one point, or drag through several."""
        self.drag_on(self.canvas, [self._on_canvas(*point) for point in points], modifier)

    click = drag

    def drag_on(self, widget, places, modifier=PLAIN):
        def send(kind, at, button, held):
            QApplication.sendEvent(
                widget, QMouseEvent(kind, at, widget.mapToGlobal(at), button, held, modifier)
            )
            self.qtbot.wait(15)

        send(QEvent.Type.MouseButtonPress, places[0], LEFT, LEFT)
        for at in places[1:]:
            send(QEvent.Type.MouseMove, at, NONE, LEFT)
        send(QEvent.Type.MouseButtonRelease, places[-1], LEFT, NONE)

    def _on_canvas(self, x, y):
        image, camera = self.session.image, self.viewer.scene.camera
        world = image.data_to_world([0, y, x][-image.ndim :])[-2:]
        down, across = np.subtract(world, camera.center[-2:]) * camera.zoom
        return QPointF(self.canvas.width() / 2 + across, self.canvas.height() / 2 + down)


@pytest.fixture(autouse=True)
def _quick_collections():
    """napari collects garbage for each layer that it removes, which would take much of the tests' time.

    An automatic collection can run in a worker, where destroying a widget is not safe.
    """
    gc.freeze()
    gc.disable()
    yield
    gc.collect()
    gc.enable()
    gc.unfreeze()


@pytest.fixture
def new_viewer(request):
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs a display: run scripts/test")
    make_viewer = request.getfixturevalue("make_napari_viewer")
    request.getfixturevalue("npe2pm").register(PluginManifest.from_distribution("napari-particlesize"))
    viewers = []

    def make():
        viewers.append(make_viewer(show=True))
        return viewers[-1]

    yield make
    # PySide6 keeps a window until Qt has deleted it, which is too late for napari's check for leaks.
    for viewer in viewers if qtpy.PYSIDE6 else []:
        viewer.window._qt_window._save_current_window_settings = lambda: None
        viewer.close()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


@pytest.fixture
def new_user(new_viewer, qtbot, tmp_path):
    users = []

    def make():
        users.append(User(new_viewer(), qtbot, tmp_path))
        return users[-1]

    yield make
    for user in users:
        user.settle()
        assert "unexpected" not in user.messages


@pytest.fixture
def user(new_user):
    return new_user()
