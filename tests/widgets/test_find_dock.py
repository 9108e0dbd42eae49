from functools import partial

import pytest
from qtpy.QtCore import Qt

from napari_particlesize.core.calibration import Calibration
from napari_particlesize.widgets.docks import find as find_dock
from napari_particlesize.widgets.docks.results import export_menu
from napari_particlesize.workflow.document import Edit

MIXED = [(32 + 64 * i, 32 + 64 * j, 20 if (i + j) % 2 else 7) for i in range(6) for j in range(6)]


@pytest.fixture
def found(user, discs):
    user.open(discs(MIXED, (384, 384)), Calibration(1, 1, "metadata"))
    user.find_particles("auto")
    assert len(user.table) == len(MIXED)
    return user


def test_more_like_these_keeps_one_kind_until_it_is_forgotten(found):
    found.click((96, 32))
    found.click((32, 96), modifier=Qt.KeyboardModifier.ShiftModifier)
    found.press("Find more like these")
    assert list(found.table["ecd_nm"]) == pytest.approx([40] * 18, rel=0.02)
    found.press("Find all kinds again")
    assert len(found.table) == len(MIXED)


def test_one_click_decides_on_doubtful_objects(found):
    assert found.results.doubts.isHidden()
    rows = found.session.result.particles
    found.session.document.apply(
        Edit(rows, rows.with_columns(doubtful=found.table["ecd_nm"].to_numpy() < 20))
    )
    found.settle()
    assert "from 18 to 36" in found.results.doubts.sentence.text()
    assert len(found.results.doubts.gallery.rows) == 18
    found.press("Count them")
    assert (found.table["status"] == "ok").all()
    assert found.results.doubts.isHidden()


def test_unsure_particles_come_up_in_turn_and_the_delete_key_rejects(found):
    rows = found.session.result.particles
    found.session.document.apply(Edit(rows, rows.with_columns(confidence=[0.9] * 34 + [0.6, 0.5])))
    found.settle()
    for expected in (36, 35):
        found.press("Next unsure")
        assert list(found.session.selection) == [expected]
    found.key(Qt.Key.Key_Delete)
    assert list(found.table.query("status == 'rejected'").index) == [35]


def test_teaching_reports_its_score_and_the_recipe_names_the_model(found, tmp_path, monkeypatch):
    from napari_particlesize.workflow import teaching

    monkeypatch.setattr(teaching, "teach", partial(teaching.teach, steps=4))
    monkeypatch.setattr(find_dock, "ask_new_file", lambda *_: tmp_path / "mine.safetensors")
    found.press("Delete")
    found.click((32, 32))
    (listed,) = found.find.teach_list.findItems("", Qt.MatchFlag.MatchContains)
    assert listed.text() == found.workspace.session.image.name
    listed.setCheckState(Qt.CheckState.Unchecked)
    found.press("Teach…")
    assert "tick it" in found.find.status.label.text()
    found.find.teach_list.item(0).setCheckState(Qt.CheckState.Checked)
    found.press("Teach…")
    found.settle()
    assert "F1" in found.find.status.label.text()
    assert found.workspace.recipe.detector.model.is_file()


def test_every_export_is_written_and_rois_come_back(found, tmp_path, monkeypatch):
    monkeypatch.setattr(export_menu, "ask_new_file", lambda _, __, name, ___: tmp_path / "exports" / name)
    monkeypatch.setattr(export_menu, "ask_file", lambda *_: tmp_path / "exports/RoiSet.zip")
    sizes = sorted(found.table["ecd_nm"])
    for action in found.results.buttons["Export"].menu().actions()[1:]:
        action.trigger()
        found.settle()
    written = {file.name for file in (tmp_path / "exports").iterdir()}
    assert written == {"particles.xlsx", "plot.svg", "overlay.png", "RoiSet.zip"}
    assert set(found.table["origin"]) == {"drawn"}
    assert sorted(found.table["ecd_nm"]) == pytest.approx(sizes, rel=1e-4)
