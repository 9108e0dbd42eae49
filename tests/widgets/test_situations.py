"""What breaks other tools: scales, stacks, slow or failing work, and layers that come and go."""

import threading

import numpy as np
import pytest
from qtpy.QtCore import Qt

from napari_particlesize.core.calibration import Calibration
from napari_particlesize.core.settings.sam import SamSettings
from napari_particlesize.widgets.panels import image_panel, save_result
from napari_particlesize.workflow import analysis

THREE = [(60, 60, 20), (180, 70, 14), (70, 180, 25)]


def test_pixel_size_is_typed_or_measured_on_the_bar(user, discs):
    user.open(discs(THREE))
    panel = user.find.image_panel
    assert "in pixels" in panel.scale.text()
    user.find_particles()
    assert user.table["ecd_nm"].isna().all()
    user.type(panel.entry, "5 Å")
    assert sorted(user.table["ecd_nm"]) == pytest.approx([14, 20, 25], rel=0.02)
    assert list(user.session.labels.layer.scale) == list(user.session.image.scale) == [0.5, 0.5]
    user.press("Measure bar")
    user.drag((100, 230), (150, 230), (200, 231))
    user.type(panel.entry, "0,2 µm")
    assert user.session.result.calibration.nm == pytest.approx(2, rel=0.015)
    user.press("Undo")
    assert "pixel size is now 0.5 nm/px" in user.messages
    assert user.session.image.scale[0] == 0.5
    user.open(discs(THREE, seed=1), name="next.tif")
    assert user.session.result.calibration is None


def test_stack_is_analysed_by_frame_or_whole(user, discs):
    user.open(np.stack([discs(THREE[: 1 + frame % 3], seed=frame) for frame in range(5)]).astype(np.uint16))
    user.viewer.dims.set_current_step(0, 1)
    user.find_particles()
    assert list(user.table["frame"]) == [1, 1]
    user.find.all_frames.setChecked(True)
    user.find_particles()
    assert list(user.table.groupby("frame").size()) == [1, 2, 3, 1, 2]
    user.viewer.dims.set_current_step(0, 2)
    user.settle()
    assert len(np.unique(user.session.labels.layer.data)) == 4


def test_slow_encoder_leaves_the_window_alive_and_cancel_changes_nothing(user, discs, monkeypatch):
    from napari_particlesize.models.sam import Sam

    started, release = threading.Event(), threading.Event()
    monkeypatch.setattr(Sam, "encode", lambda *_: (started.set(), release.wait(10)))
    user.open(discs(THREE))
    user.press("SAM")
    user.click((60, 60))
    user.key(Qt.Key.Key_Return)
    user.qtbot.waitUntil(started.is_set, timeout=120_000)
    status = user.correct.status
    user.qtbot.waitUntil(lambda: status.label.text().endswith("…"))
    user.qtbot.waitUntil(status.cancel_button.isVisible)
    user.qtbot.mouseClick(status.cancel_button, Qt.MouseButton.LeftButton)
    assert not status.cancel_button.isVisible()
    user.press("Select")
    release.set()
    assert user.table.empty


def test_missing_weights_and_no_memory_end_in_a_sentence(user, discs, tmp_path, monkeypatch):
    user.open(discs(THREE))
    user.find_particles()
    user.workspace.settings.update(sam=SamSettings(weights=tmp_path))
    user.press("SAM")
    user.click((60, 60))
    user.settle()
    assert "model.safetensors" in user.correct.status.label.text()

    def exhausted(*_, **__):
        raise RuntimeError("DefaultCPUAllocator: can't allocate memory")

    monkeypatch.setattr(analysis, "analyze", exhausted)
    user.find_particles()
    assert "not enough memory" in user.find.status.label.text()
    assert len(user.table) == 3


def test_unsaved_corrections_are_offered_in_the_next_window(new_user, discs, tmp_path):
    first = new_user()
    first.open(discs(THREE))
    first.find_particles()
    first.press("Delete")
    first.click((60, 60))
    first.qtbot.waitUntil(lambda: any((tmp_path / "unsaved").glob("[!.]*.geojson")))
    second = new_user()
    second.open(discs(THREE))
    assert second.find.image_panel.recovery.isVisible()
    second.press("Restore")
    assert second.table.equals(first.table)
    assert not second.find.image_panel.recovery.isVisible()


def test_results_open_without_their_image_and_ask_for_it(new_user, discs, tmp_path, monkeypatch):
    first = new_user()
    first.open(discs(THREE), Calibration(0.25, 0.25, "metadata"))
    first.find_particles()
    monkeypatch.setattr(save_result, "ask_folder", lambda *_: tmp_path)  # The image's own folder.
    first.press("Save")
    first.settle()
    moved = (tmp_path / "image.tif").rename(tmp_path / "moved.tif")
    second = new_user()
    second.viewer.open(tmp_path / "particle results", plugin="napari-particlesize")
    assert second.table.equals(first.table)
    assert "no longer" in second.find.image_panel.notes.text()
    monkeypatch.setattr(image_panel, "ask_file", lambda *_: moved)
    second.press("Locate the image…")
    assert second.table.equals(first.table)
    assert second.session.image.data.max() > 0


def test_saved_labels_open_alone_with_their_ids_and_sizes(new_user, discs, tmp_path):
    first = new_user()
    first.open(discs(THREE), Calibration(0.25, 0.25, "metadata"))
    first.find_particles()
    first.session.labels.layer.save(str(tmp_path / "labels.tif"), plugin="napari-particlesize")
    second = new_user()
    (layer,) = second.viewer.open(tmp_path / "labels.tif", plugin="napari-particlesize")
    assert (type(layer).__name__, list(layer.scale), str(layer.units[0])) == (
        "Labels",
        [0.25] * 2,
        "nanometer",
    )
    second.settle()
    second.press("Use")
    assert second.table["ecd_nm"].to_dict() == pytest.approx(first.table["ecd_nm"].to_dict(), rel=0.01)


def test_a_bar_with_an_illegible_label_needs_only_its_length(user, discs):
    pixels = discs(THREE, (512, 512))
    pixels[480:486, 30:130] = 255
    user.open(pixels)
    assert user.session.result.calibration is None
    user.press("Measure bar")
    user.settle()
    user.type(user.find.image_panel.entry, "200 nm")
    assert user.session.result.calibration.nm == pytest.approx(2, rel=0.01)


def test_the_image_in_view_is_the_one_that_is_edited(user, discs):
    user.open(discs(THREE), name="first.tif")
    user.find_particles()
    first = user.session
    user.open(discs(THREE[:1]), name="second.tif")
    assert not first.labels.layer.visible
    user.viewer.layers.selection.active = first.image
    assert len(user.table) == 3
    assert [layer.name for layer in user.viewer.layers if layer.visible] == [
        "first",
        "first particles",
        "first outlines",
    ]
    user.viewer.layers.selection.active = user.viewer.layers["second"]
    assert user.table.empty
    assert [layer.name for layer in user.viewer.layers if layer.visible] == ["second"]
