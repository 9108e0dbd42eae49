"""What all docks have in common."""

import numpy as np
import pytest
import shapely
from qtpy.QtCore import QPoint, QPointF, Qt
from qtpy.QtGui import QWheelEvent
from qtpy.QtWidgets import (
    QAbstractItemView,
    QApplication,
    QCheckBox,
    QComboBox,
    QHeaderView,
    QLineEdit,
    QPushButton,
    QScrollArea,
)
from superqt import QCollapsible

from napari_particlesize.core.particles import Particles
from napari_particlesize.widgets.launch import PLUGIN
from napari_particlesize.widgets.panels.controls import MethodList
from napari_particlesize.widgets.window.placing import MORE_DOCKS, show_dock
from napari_particlesize.workflow.document import Edit

THREE_AND_ONE_CUT = [(60, 60, 20), (180, 70, 14), (70, 180, 25), (2, 120, 15)]


def controls(dock):
    """Every control but the inner parts of others."""
    found = [w for kind in (QPushButton, QCheckBox, QComboBox, QLineEdit) for w in dock.findChildren(kind)]
    views = dock.findChildren(QAbstractItemView)
    return found + [
        view for view in views if not isinstance(view, QHeaderView) and view.window() is dock.window()
    ]


def test_every_dock_explains_itself_and_fits_a_small_screen(user, discs):
    docks = {**user.docks, **{name: user.show(name) for name in MORE_DOCKS}}
    hints = {name: [dock.status.hint.text()] for name, dock in docks.items()}
    user.open(discs(THREE_AND_ONE_CUT[:1]))
    for name, dock in docks.items():
        hints[name].append(dock.status.hint.text())
    user.find_particles()
    assert user.find.status.label.text().startswith("Found 1 particle.")
    assert len({*hints["Find"], user.find.status.hint.text()}) == 3

    for name, dock in docks.items():
        assert all(hints[name]), name
        assert [control for control in controls(dock) if not control.toolTip()] == [], name
        assert sum("bold" in button.styleSheet() for button in dock.buttons.values()) == (name != "Correct")
        assert not any(section.isExpanded() for section in dock.findChildren(QCollapsible)), name
        for area in dock.findChildren(QScrollArea):
            assert area.widget().minimumSizeHint().width() <= (370 if name == "Results" else 310), name
        for _, form in dock.forms:
            for field, control in form.controls.items():
                if "AfterValidator" in str(type(form.settings).model_fields[field].annotation):  # A length.
                    assert any(unit in control.tooltip for unit in (" nm", " µm", " px")), field
    window = user.viewer.window._qt_window
    assert window.minimumSizeHint().width() <= 1366
    assert window.minimumSizeHint().height() <= 700


def test_keys_work_from_the_table_and_escape_puts_a_tool_down(user, discs):
    user.open(discs(THREE_AND_ONE_CUT))
    user.find_particles()
    table = user.results.table
    user.results.tabs.setCurrentIndex(1)
    table.selectRow(0)
    user.qtbot.keyClick(table, Qt.Key.Key_Delete)
    assert user.table["status"].iloc[0] == "rejected"
    user.qtbot.keyClick(table, Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    assert "rejected" not in set(user.table["status"])

    user.press("Delete")
    assert user.find.status.hint.text().startswith("Delete:")
    user.key(Qt.Key.Key_Escape)
    user.click((60, 60))
    user.press("Delete")
    user.close("Correct")
    user.click((180, 70))
    assert "rejected" not in set(user.table["status"])


def test_a_button_finishes_the_typing_and_gives_the_keys_to_the_image(user, discs):
    user.open(discs(THREE_AND_ONE_CUT))
    user.find.activateWindow()
    entry = user.find.image_panel.entry
    entry.setFocus()
    user.qtbot.waitUntil(entry.hasFocus)
    user.qtbot.keyClicks(entry, "2 nm")
    user.find_particles()
    assert user.table["ecd_nm"].max() == pytest.approx(100, rel=0.02)
    assert user.canvas.hasFocus()


def test_scrolling_a_dock_changes_no_setting(user):
    box = user.find.findChild(MethodList).box
    at, plain = QPointF(5, 5), Qt.KeyboardModifier.NoModifier
    turn = QWheelEvent(
        at, at, QPoint(), QPoint(0, -120), Qt.MouseButton.NoButton, plain, Qt.ScrollPhase.NoScrollPhase, False
    )
    QApplication.sendEvent(box, turn)
    assert (box.currentData(), user.workspace.recipe.method) == ("auto", "auto")


def test_colours_follow_filters_without_the_results_dock_and_with_large_ids(user, discs):
    def colours():
        user.settle()
        layer = user.session.labels.layer
        return [tuple(layer.get_color(layer.data[y, x])) for x, y, _ in THREE_AND_ONE_CUT]

    user.open(discs(THREE_AND_ONE_CUT))
    user.find_particles()
    green, *_, orange = before = colours()
    assert before == [green] * 3 + [orange] != [green] * 4
    user.close("Results")
    user.workspace.settings.update_section("filters", smallest="30 px")
    assert colours() == [green, orange, green, orange]
    particles = user.session.result.particles
    user.session.document.apply(Edit(particles, particles.renumbered(70_000)))
    assert colours() == [green, orange, green, orange]


def test_a_large_selection_is_coloured_and_copied(user):
    user.open(np.zeros((300, 300), np.uint8))
    centres = shapely.points(np.mgrid[10:290:10, 10:290:10].reshape(2, -1).T)
    user.session.document.apply(Edit(after=Particles.from_outlines(shapely.buffer(centres, 3))))
    user.settle()
    user.session.select(range(1, 700, 2))
    layer = user.session.labels.layer
    assert tuple(layer.get_color(1)) == tuple(layer.get_color(699)) != tuple(layer.get_color(2))
    user.results.table.copy()
    user.settle()
    assert len(QApplication.clipboard().text().splitlines()) == 351
    user.session.select([])
    assert tuple(layer.get_color(1)) == tuple(layer.get_color(2))


def test_docks_from_the_plugins_menu_share_one_workspace(new_viewer, qtbot):
    viewer = new_viewer()
    frame, find = viewer.window.add_plugin_dock_widget(PLUGIN, "Find particles")
    viewer.open_sample(PLUGIN, "spheres")
    qtbot.waitUntil(lambda: find.workspace.current is not None, timeout=60_000)
    find.workspace.settings.update(method="threshold")
    find.buttons["Find particles"].click()
    qtbot.waitUntil(lambda: "Results" in viewer.window.dock_widgets, timeout=60_000)
    results, correct = viewer.window.dock_widgets["Results"], show_dock(viewer, "Correct")
    qtbot.waitUntil(lambda: "measured" in results.statistics.toPlainText(), timeout=60_000)
    qtbot.waitUntil(lambda: find.workspace.measuring.up_to_date, timeout=60_000)
    assert correct.parentWidget() in frame.parentWidget().tabifiedDockWidgets(frame)
