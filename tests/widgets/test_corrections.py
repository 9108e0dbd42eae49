import numpy as np
import pytest
import shapely
from napari._qt.utils import QImg2array
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QApplication

from napari_particlesize.core.calibration import Calibration
from napari_particlesize.workflow.store import frame_labels

THREE_AND_TWO_CUT = [(60, 60, 20), (180, 70, 14), (70, 180, 25), (2, 120, 15), (200, 254, 15)]


@pytest.fixture
def found(user, discs):
    user.open(discs(THREE_AND_TWO_CUT), Calibration(0.5, 0.5, "metadata"))
    user.find_particles()
    return user


def at(user, x, y):
    return int(user.session.labels.layer.data[y, x])


def in_step(user):
    user.settle()
    return np.array_equal(user.session.labels.layer.data, frame_labels(user.session.result, 0))


def test_cut_particles_are_left_out_until_the_user_includes_them(found):
    assert "3 measured, 2 excluded" in found.results.statistics.toPlainText()
    switches, filters = (form for section, form in found.results.forms if section == "filters")
    switches.controls["include_border"].native.click()
    found.settle()
    assert found.workspace.measuring.summary.count == 5
    found.type(filters.controls["smallest"].native, "19,5 nm")
    assert (found.table["status"] == "ok").sum() == 2
    found.type(filters.controls["smallest"].native, "big")
    assert "not a length" in filters.fault.text()
    assert filters.controls["smallest"].value == "19,5 nm"


def test_brush_eraser_and_hand_tools_share_one_history(found):
    before, first = found.session.labels.layer.data.copy(), at(found, 60, 60)
    found.click((60, 60))
    found.press("Brush")
    found.drag((75, 60), (90, 60), (100, 60))
    assert at(found, 98, 60) == first
    found.press("Eraser")
    found.drag((70, 150), (70, 165))
    assert at(found, 70, 160) == 0
    found.press("Caliper")
    found.drag((130, 130), (150, 130), (170, 130))
    found.press("Ellipse")
    found.drag((130, 200), (160, 200), (190, 200))
    found.click((160, 185))
    found.press("Polygon")
    for corner in [(210, 120), (240, 120), (240, 150), (210, 150)]:
        found.click(corner)
    found.key(Qt.Key.Key_Return)
    caliper, ellipse, square = (row for _, row in found.table.tail(3).iterrows())
    assert caliper["ecd_nm"] == pytest.approx(20, rel=0.04)
    assert (ellipse["length_nm"], ellipse["width_nm"]) == pytest.approx((30, 15), rel=0.06)
    assert square["area_nm2"] == pytest.approx(225, rel=0.08)
    assert in_step(found)

    after = found.session.labels.layer.data.copy()
    for _ in range(5):
        found.undo()
    assert np.array_equal(found.session.labels.layer.data, before)
    for _ in range(5):
        found.press("Redo")
    assert np.array_equal(found.session.labels.layer.data, after)


def test_finding_again_keeps_corrections(found):
    found.press("Delete")
    found.drag((150, 40), (210, 40), (210, 100), (150, 100))
    found.press("Split")
    found.drag((70, 145), (70, 180), (70, 215))
    found.find_particles()
    assert found.table["origin"].value_counts().to_dict() == {"found": 4, "drawn": 2}
    assert sorted(found.table.query("origin == 'found'")["status"]) == ["border", "border", "ok", "rejected"]
    found.press("Merge")
    found.drag((60, 180), (70, 180), (80, 180))
    assert found.table["ecd_nm"].iloc[-1] == pytest.approx(25, rel=0.02)
    assert in_step(found)


def test_particle_row_and_histogram_select_each_other(found):
    results, large = found.results, at(found, 70, 180)
    found.click((70, 180))
    assert [
        results.table.shown.index[row.row()] for row in results.table.selectionModel().selectedRows()
    ] == [large]
    results.tabs.setCurrentIndex(1)
    results.table.sortByColumn(list(results.table.shown).index("ecd_nm"), Qt.SortOrder.DescendingOrder)
    results.table.selectRow(1)
    assert list(found.session.selection) == [at(found, 60, 60)]
    found.settle()
    view = results.plots.view
    found.drag_on(
        view, [view.position_of(view.value[0] + 0.01, 0.5), view.position_of(view.value[-1] - 0.01, 0.6)]
    )
    assert len(found.session.selection) == 3
    found.qtbot.keyClick(results.table, Qt.Key.Key_C, Qt.KeyboardModifier.ControlModifier)
    found.settle()
    assert len(QApplication.clipboard().text().splitlines()) == 4


def test_every_plot_and_colouring_draws(found):
    results = found.results
    found.click((70, 180))
    pictures = set()
    for index in range(results.plots.kind.count()):
        results.plots.kind.setCurrentIndex(index)
        results.plots.redraw()
        found.settle()
        pictures.add(QImg2array(results.plots.view.grab().toImage()).tobytes())
    assert len(pictures) == results.plots.kind.count()
    assert not results.status.label.text()
    found.session.select([])
    results.colour.setCurrentIndex(index := results.colour.findData("ecd_nm"))
    results.colour.activated.emit(index)
    found.settle()
    layer = found.session.labels.layer
    assert len({tuple(layer.get_color(at(found, x, y))) for x, y, _ in THREE_AND_TWO_CUT[:3]}) == 3


def test_gallery_rejects_the_picked_thumbnail(found):
    results = found.results
    results.tabs.setCurrentIndex(2)
    found.settle()
    gallery = results.gallery
    results.order.setCurrentIndex(results.order.findData("ecd_nm"))
    results.order.activated.emit(results.order.currentIndex())
    found.settle()
    last = gallery.model().index(4)
    gallery.scrollTo(last)
    found.qtbot.mouseClick(
        gallery.viewport(), Qt.MouseButton.LeftButton, pos=gallery.visualRect(last).center()
    )
    found.press("Delete", results)
    assert found.table.loc[found.table["ecd_nm"].idxmax(), "status"] == "rejected"
    assert gallery.model().rowCount() == 4


def test_regions_decide_what_counts_and_undo(found):
    found.press("Leave out")
    found.settle()
    found.drag((30, 30), (60, 60), (100, 100))
    assert found.table.loc[at(found, 60, 60), "status"] == "outside_region"
    found.undo()
    assert found.table.loc[at(found, 60, 60), "status"] == "ok"
    assert not found.session.regions["exclude"].existing.data


def test_own_uint8_labels_are_copied_and_the_next_id_is_256(user):
    user.viewer.add_image(np.zeros((200, 200), np.uint8))
    own = np.zeros((200, 200), np.uint8)
    own[4:64, 4:72] = np.arange(1, 256).reshape(15, 17).repeat(4, 0).repeat(4, 1)
    layer = user.viewer.add_labels(own.copy())
    user.settle()
    user.press("Use")
    user.settle()
    user.press("Circle")
    user.drag((100, 150), (120, 150), (140, 150))
    assert at(user, 120, 150) == 256
    assert np.array_equal(user.session.labels.layer.data[:100], own[:100])
    assert np.array_equal(layer.data, own)


def test_keys_work_when_a_guide_is_older_than_the_labels(user, discs):
    user.open(discs(THREE_AND_TWO_CUT))
    user.session.guides.show(scale_bar=[shapely.LineString([(10, 240), (60, 240)])])
    user.press("Polygon")
    for corner in [(210, 120), (240, 120), (240, 150)]:
        user.click(corner)
    user.key(Qt.Key.Key_Return)
    assert len(user.table) == 1
