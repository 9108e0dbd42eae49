import numpy as np
import pandas as pd
import PIL.Image
import pytest
from qtpy.QtCore import Qt

from napari_particlesize.core.calibration import Calibration
from napari_particlesize.methods.fibers import classify
from napari_particlesize.methods.fibers.classify import comparison
from napari_particlesize.methods.fibers.labels import Labels
from napari_particlesize.simulate.fibers import Suspension, simulate_pulp
from napari_particlesize.widgets.docks.fibers import classifiers

SCENE = Suspension(frames=4, shape=(400, 480), per_frame=16)


def settle(user, dock):
    for _ in range(2):
        user.settle()
        user.qtbot.waitUntil(lambda: dock.up_to_date, timeout=180_000)


def label_page(user, dock):
    """Press 1 for long objects and 4 for short ones."""
    panel = dock.label_panel
    for position in list(panel.rows):
        long = dock.objects.collection.table.at[position, "length_um"] > 200
        user.qtbot.keyClick(panel.thumbnails, Qt.Key.Key_1 if long else Qt.Key.Key_4)
    settle(user, dock)


def test_from_a_stack_to_a_saved_classifier(user, monkeypatch, tmp_path):
    user.open(simulate_pulp(SCENE)[0], Calibration(6000, 6000, "metadata"))
    dock = user.show("Fibres")
    user.press("Find fibres", dock)
    settle(user, dock)
    table = user.table
    assert set(table["particle_class"]) == {"", "fines"}
    lines = user.viewer.layers["image centre lines"]
    assert lines.shape_type == ["path"] * (table["frame"] == user.session.frame_index).sum()

    dock.tabs.setCurrentIndex(1)
    first = list(dock.label_panel.rows)
    label_page(user, dock)
    assert not set(first) & set(dock.label_panel.rows)
    assert (user.table["class_source"] == "label").sum() == 12
    user.qtbot.keyClick(dock.label_panel.thumbnails, Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    settle(user, dock)
    assert dock.label_panel.rows[0] == first[-1]
    assert sum(map(bool, Labels(dock.objects.labels.path).given.values())) == 11
    label_page(user, dock)
    user.type(dock.label_panel.names, "long, fines, ribbon, short")
    settle(user, dock)
    assert set(user.table.query("class_source == 'label'")["particle_class"]) == {"long", "short"}

    monkeypatch.setitem(comparison.compare_classifiers.__kwdefaults__, "kinds", ("lasso",))
    monkeypatch.setattr(classifiers, "ask_new_file", lambda *_: tmp_path / "model.safetensors")
    dock.tabs.setCurrentIndex(2)
    user.press("Compare classifiers", dock)
    settle(user, dock)
    assert dock.model_panel.scores.item(3, 0).text() == "Majority class"
    user.press("Save and use…", dock)
    settle(user, dock)
    assert classify.load_classifier(tmp_path / "model.safetensors").classes == ("long", "short")
    table = user.table
    assert set(table["class_source"]) == {"label", "model"}
    assert ((table["length_um"] > 200) == (table["particle_class"] == "long")).mean() > 0.85

    user.close("Fibres")
    user.viewer.dims.set_current_step(0, 3)
    user.settle()
    on_frame = table.query("frame == 3")
    assert len(lines.data) == len(on_frame)
    assert np.array([line.mean(axis=0) for line in lines.data]) == pytest.approx(
        on_frame[["y_px", "x_px"]], abs=15
    )


def test_a_folder_of_frames_is_labelled_as_one(user, tmp_path):
    (frames := tmp_path / "frames").mkdir()
    for index, frame in enumerate(simulate_pulp(SCENE)[0]):
        PIL.Image.fromarray(frame).save(frames / f"{index}.png")
    dock = user.show("Fibres")
    dock.run_files([frames], tmp_path / "out", "6 µm")
    settle(user, dock)
    dock.tabs.setCurrentIndex(1)
    label_page(user, dock)
    user.press("Update the folder", dock)
    settle(user, dock)
    labelled = pd.read_csv(tmp_path / "out/particles.csv").query("class_source == 'label'")
    assert len(labelled) == 12
    assert labelled["image"].nunique() > 1
    assert ((labelled["length_um"] > 200) == (labelled["particle_class"] == "fiber")).all()
