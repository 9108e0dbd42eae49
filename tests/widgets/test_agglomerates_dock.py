from functools import partial

import numpy as np
import pytest

from napari_particlesize.core.calibration import Calibration
from napari_particlesize.simulate.agglomerates.images import Optics, synthesise
from napari_particlesize.widgets.docks import agglomerates as agglomerates_dock
from napari_particlesize.workflow import agglomerates


@pytest.fixture
def dock(user):
    spheres = np.array([[0, 0, 0, 36.0], [44, 10, 40, 24], [-30, 44, 40, 30]])
    user.open(
        synthesise([spheres], Optics(deformation=0), np.random.default_rng(0))[0], Calibration(1, 1, "typed")
    )
    return user.show("Agglomerates")


def test_primaries_are_found_added_moved_resized_and_deleted_with_undo(user, dock):
    def counts():
        user.settle()
        return dock.structure.table["primaries"].tolist()

    def largest():
        return user.table.loc[1, ["x_px", "y_px", "ecd_nm"]].to_numpy(float)

    user.press("Find primaries", dock)
    user.settle()
    assert counts() == [3]
    x, y, diameter = start = largest()
    user.press("Move", dock)
    user.drag((x - 5, y - 15), (x - 9, y - 17), (x - 15, y - 20))
    assert largest() - start == pytest.approx([-10, -5, 0], abs=0.6)
    user.undo()
    user.press("Resize", dock)
    user.drag((x, y - diameter / 2), (x, y - 33), (x, y - 28))
    assert largest() == pytest.approx([x, y, 56], abs=1.2)
    user.press("Undo")
    assert largest() == pytest.approx(start)
    user.press("Circle", dock)
    user.drag((x - 12, y), (x, y), (x + 12, y))
    assert counts() == [4]
    user.press("Delete", dock)
    user.click((x + 55, y + 12))
    assert counts() == [3]
    user.undo()
    user.undo()
    assert counts() == [3]
    assert user.table["origin"].tolist() == ["found"] * 3


def test_training_shows_its_plots_and_is_used(user, dock, monkeypatch):
    path = user.folder / "mine.safetensors"
    monkeypatch.setattr(agglomerates_dock, "ask_new_file", lambda *_: path)
    monkeypatch.setattr(
        agglomerates, "train_agglomerate_ann", partial(agglomerates.train_agglomerate_ann, per_class=80)
    )
    user.press("Train for my images…", dock)
    user.settle()
    assert list(dock.training_plots.draws)[:3] == ["Learning curve", "Confusion matrix", "Size errors"]
    assert "blur" in dock.conditions.text()
    user.press("Find primaries", dock)
    user.settle()
    assert user.session.found_with.agglomerates.model == path
    assert user.table["ecd_nm"].mean() == pytest.approx(60, rel=0.2)
