"""The whole job in a real window, with real weights."""

import numpy as np
import pandas as pd
import pytest
import shapely
import tifffile
from qtpy.QtCore import Qt

from napari_particlesize.core.calibration import Calibration
from napari_particlesize.widgets.panels import save_result

HALF_NM = Calibration(0.5, 0.5, "metadata")
SHIFT = Qt.KeyboardModifier.ShiftModifier


def prompt(user, *points):
    user.drag(*points)
    user.settle()
    user.key(Qt.Key.Key_Return)
    user.settle()


def test_open_click_correct_undo_save_reopen(new_user, discs, tmp_path, monkeypatch):
    user = new_user()
    user.open(discs([(60, 60, 20), (180, 70, 14), (70, 180, 25)]), HALF_NM)
    assert user.find.image_panel.scale.text().startswith("0.5 nm/px (metadata")
    assert user.viewer.canvas.overlays.scale_bar.visible

    user.press("SAM")
    user.click((60, 60))
    user.settle()
    assert len(user.workspace.tools.prompting.preview[0]) == 1
    assert len(user.session.result.particles) == 0
    user.key(Qt.Key.Key_Return)
    prompt(user, (162, 52), (180, 70), (198, 88))
    user.click((70, 180))
    user.key(Qt.Key.Key_Return)  # before the preview has come
    assert list(user.table["ecd_nm"]) == pytest.approx([20, 14, 25], rel=0.02)
    assert user.table.loc[1, "area_nm2"] == pytest.approx(314.16, rel=0.02)

    user.press("Delete")
    user.click((180, 70))
    assert list(user.table["status"]) == ["ok", "rejected", "ok"]
    user.press("Split")
    user.drag((70, 145), (70, 180), (70, 215))
    assert list(user.table.index) == [1, 2, 4, 5]
    user.undo()
    assert list(user.table.index) == [1, 2, 3]

    monkeypatch.setattr(save_result, "ask_folder", lambda *_: tmp_path / "out")
    user.press("Save")
    user.settle()
    assert not user.session.unsaved
    saved = pd.read_csv(tmp_path / "out/particles.csv", encoding="utf-8-sig")
    assert list(saved["ecd_nm"]) == pytest.approx(list(user.table["ecd_nm"]))
    labels = user.session.labels.layer.data
    assert np.array_equal(tifffile.imread(tmp_path / "out/images/image.tif/labels.tif"), labels)

    later = new_user()
    later.viewer.open(tmp_path / "out", plugin="napari-particlesize")
    pd.testing.assert_frame_equal(later.table, user.table, check_exact=True)
    assert np.array_equal(later.session.labels.layer.data, labels)
    later.press("Circle")
    later.drag((150, 200), (170, 200), (190, 200))
    assert list(later.table.index) == [1, 2, 3, 6]


def test_click_lands_on_the_same_pixels_under_a_transform(user, discs):
    user.viewer.add_image(discs([(150, 100, 20), (50, 200, 20)]), scale=(0.1, 0.1), translate=(50, 20))
    user.settle()
    user.press("SAM")
    prompt(user, (150, 100))
    labels = user.session.labels.layer
    y, x = np.nonzero(labels.data)
    assert (y.mean(), x.mean(), len(y)) == pytest.approx((100, 150, np.pi * 400), rel=0.02)
    assert labels.data_to_world((100, 150)) == user.session.image.data_to_world((100, 150))
    assert user.table["ecd_nm"].isna().all()


def test_box_around_a_group_outlines_each_and_prompting_again_counts_none_twice(user, discs):
    user.open(discs([(60, 60, 15), (105, 65, 18), (80, 110, 12), (200, 200, 15)]))
    user.press("SAM")
    prompt(user, (30, 30), (80, 80), (135, 135))
    assert sorted(user.table["ecd_px"]) == pytest.approx([24, 30, 36], rel=0.03)
    prompt(user, (60, 60))
    assert len(user.table) == 3


def test_negative_point_takes_a_neighbour_out(user, discs):
    user.open(discs([(100, 128, 30), (156, 128, 30)]))
    user.press("SAM")
    user.click((95, 128))
    user.click((165, 128), modifier=SHIFT)
    user.settle()
    (outline,) = user.workspace.tools.prompting.preview[0].outlines
    assert outline.contains(shapely.Point(95, 128))
    assert outline.area == pytest.approx(np.pi * 900, rel=0.1)
    user.key(Qt.Key.Key_Escape)
    assert user.workspace.tools.prompting.preview is None


def test_own_points_and_shapes_are_prompts_and_stay_as_they_were(user, discs):
    user.open(discs([(60, 60, 20), (180, 70, 14), (70, 180, 25)]), HALF_NM)
    points = user.viewer.add_points([[30, 30], [31, 29], [35, 90]], units="nm", name="mine")
    user.viewer.add_shapes([[[150, 40], [210, 100]]], scale=(0.5, 0.5), units="nm", name="boxes")
    for name in ("mine", "boxes"):
        user.settle()
        user.correct.layers.setCurrentText(name)
        user.press("Use")
    assert sorted(user.table["ecd_nm"]) == pytest.approx([14, 20, 25], rel=0.02)
    assert len(points.data) == 3
