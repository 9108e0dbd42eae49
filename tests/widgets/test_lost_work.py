"""The window loses no saved work, shows no stale pixels, and follows a film's particles."""

import numpy as np
import pandas as pd
import pytest
from napari.layers import Tracks

from napari_particlesize import api
from napari_particlesize.core.calibration import Calibration
from napari_particlesize.widgets.panels import save_result
from napari_particlesize.workflow import edits

CIRCLES = [(30, 35, 9), (85, 28, 12), (130, 50, 8), (45, 90, 11), (100, 85, 10), (70, 135, 13), (135, 125, 9)]


def test_a_batch_takes_up_what_was_corrected_and_saved(user, discs, tmp_path, monkeypatch):
    user.folder = tmp_path / "images"
    user.open(discs(CIRCLES, (160, 160)))
    user.find_particles()
    user.session.document.apply(edits.reject(user.session.result, [1]))
    monkeypatch.setattr(save_result, "ask_folder", lambda *_: user.folder)
    user.press("Save")
    user.settle()
    assert user.results.next_step().startswith("All is saved")
    user.workspace.settings.update(filters=api.Filters(smallest="17 px"))
    assert "Not saved" in user.results.status.label.text() + user.results.next_step()
    user.press("Save")
    user.settle()
    user.viewer.layers.clear()
    user.workspace.settings.replace(api.Recipe())
    user.settle()
    user.docks["Batch"].take_folder(user.folder)
    user.press("Analyse the folder")
    user.settle()
    statuses = pd.read_csv(user.folder / "particle results/particles.csv")["status"]
    assert statuses.value_counts().to_dict() == {"ok": 5, "rejected": 1, "too_small": 1}
    assert user.workspace.recipe.filters.smallest == "17 px"
    assert not (tmp_path / "images results").exists()


def test_pixels_changed_in_place_are_the_ones_that_tools_see(user, discs):
    layer = user.viewer.add_image(discs(CIRCLES, (160, 160)))
    user.settle()
    first = user.session
    layer.refresh()
    assert user.session is first
    layer.data[:] = (new := discs(CIRCLES[:2], (160, 160)))
    layer.refresh()
    user.settle()
    assert np.array_equal(user.session.frame().image, new)


def test_a_film_gets_tracks_and_plots_against_time(user, discs):
    frames = [discs([(x + 2 * n, y, r + n / 2) for x, y, r in CIRCLES], (160, 170), n) for n in range(4)]
    user.open(np.array(frames), Calibration(0.5, 0.5, "typed"))
    user.find.all_frames.setChecked(True)
    user.find_particles()
    (tracks,) = (layer for layer in user.viewer.layers if isinstance(layer, Tracks))
    assert np.bincount(tracks.data[:, 0].astype(int)).tolist() == [0] + [4] * 7
    assert tracks.scale == pytest.approx(user.session.image.scale)
    assert user.workspace.measuring.summary.count == 7
    for kind in ("Size in time", "Count in time"):
        user.choose(user.results.plots.kind, kind)
        assert user.results.plots.kind.currentText() == kind
