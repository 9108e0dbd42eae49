"""Layers and docks that change under a running job, and saves that fail."""

import errno
import threading
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely

from napari_particlesize.core.calibration import Calibration
from napari_particlesize.core.particles import Particles
from napari_particlesize.io.exports.rois import write_rois
from napari_particlesize.io.tiff_out import write_tiff
from napari_particlesize.widgets.docks.results import export_menu
from napari_particlesize.widgets.panels import save_result
from napari_particlesize.widgets.parts import background
from napari_particlesize.workflow.document import Edit

THREE = [(40, 40, 18), (110, 45, 14), (50, 110, 22)]
MICRON = Calibration(1000, 1000, "metadata")


@contextmanager
def held(queue):
    """Keep the jobs that are started in the block from finishing until it ends."""
    release = threading.Event()
    queue.submit(release.wait, 60)
    try:
        yield
    finally:
        release.set()


def with_particles(user):
    outlines = [shapely.Point(x, y).buffer(radius) for x, y, radius in THREE]
    user.session.document.apply(Edit(after=Particles.from_outlines(outlines)), by_hand=False)


def prepare_labels(user, monkeypatch):
    user.viewer.add_labels(np.pad(np.ones((20, 20), int), 70), scale=(1000, 1000), units="nm")
    user.settle()


def import_rois(user, monkeypatch):
    write_rois(Particles.from_outlines([shapely.box(5, 5, 20, 20)]), user.folder / "rois.zip", stack=False)
    monkeypatch.setattr(export_menu, "ask_file", lambda *_: user.folder / "rois.zip")
    user.results.buttons["Export"].menu().actions()[-1].trigger()


JOBS = {
    "Find": ("Find particles", None),
    "Correct": ("Use", prepare_labels),
    "Overlapping": ("Fit outlines", None),
    "Agglomerates": ("Find primaries", None),
    "Core and shell": ("Find cores", lambda user, _: with_particles(user)),
    "Fibres": ("Find fibres", None),
    "Results": (import_rois, None),
}


@pytest.mark.parametrize("name", JOBS)
def test_a_job_survives_whatever_happens_to_its_image_or_its_dock(user, discs, monkeypatch, name):
    action, prepare = JOBS[name]
    dock, layers, pixels = user.show(name), user.viewer.layers, discs(THREE, (160, 160))
    user.workspace.settings.update(method="threshold")

    @contextmanager
    def running():
        layers.clear()
        user.open(pixels, MICRON)
        if prepare:
            prepare(user, monkeypatch)
            user.settle()
        session = user.session
        with held(background.FILES if callable(action) else background.MODELS):
            action(user, monkeypatch) if callable(action) else user.press(action, dock)
            assert dock.jobs.busy
            yield session, session.result
        user.settle()
        assert "unexpected" not in user.messages

    with running() as (session, before):
        session.image.name = "renamed"
        for layer in session.stage.layers:
            layers.remove(layer)
        user.viewer.add_image(pixels[::-1], name="other", scale=(1000, 1000), units="nm")
    assert session.result is not before
    assert (user.session.image.name, len(user.table)) == ("other", 0)
    assert not any(layer.visible for layer in session.stage.layers)
    layers.selection.active = session.image
    assert len(user.table)
    assert all(layer.visible and layer.name.startswith("renamed") for layer in session.stage.layers)

    with running() as (session, before):
        session.image.data = pixels[:100]
    assert session.result is before
    assert "closed or replaced" in dock.status.label.text()
    assert (user.session.result.shape, len(user.table), session.stage.layers) == ((100, 160), 0, [])

    with running() as (session, before):
        layers.clear()
    assert not layers

    with running() as (session, before):
        user.close(name)
    assert session.result is before
    assert user.show(name).status.hint.text()


def test_shape_classes_and_sam_follow_their_own_image(user, discs):
    user.open(discs(THREE), name="first.tif")
    first = user.session
    with_particles(user)
    user.show("Shape classes")
    user.press("SAM")
    with held(background.MODELS), held(background.NUMBERS):
        user.press("Sort by shape")
        user.click((200, 200))
        user.close("Shape classes")
        user.viewer.add_image(discs(THREE, seed=1))
    assert user.table.empty
    assert user.workspace.tools.prompting.preview is None
    user.workspace.tools.put_down()
    user.viewer.layers.selection.active = first.image
    assert list(user.table["shape_class"]) == ["sphere"] * 3


def test_a_closed_dock_stops_its_batch_but_finishes_its_save(user, discs, tmp_path, monkeypatch):
    write_tiff(tmp_path / "in/a.tif", discs(THREE), MICRON, labels=False)
    batch, compare = user.docks["Batch"], user.show("Compare")
    batch.inputs.setText(str(tmp_path / "in"))
    batch.out.setText(str(tmp_path / "batch"))
    user.open(discs(THREE))
    with_particles(user)
    monkeypatch.setattr(save_result, "ask_folder", lambda *_: tmp_path / "out")
    compare.add(tmp_path / "out")
    with held(background.MODELS), held(background.FILES):
        for text in ("Analyse the folder", "Save", "Compare"):
            user.press(text)
        for name in list(user.docks):
            user.close(name)
        user.qtbot.wait(20)
    user.settle()
    assert not (tmp_path / "batch").exists()
    assert len(pd.read_csv(tmp_path / "out/particles.csv")) == 3
    assert not user.session.unsaved


def test_a_failed_save_says_why_and_the_work_can_be_saved_elsewhere(user, discs, tmp_path, monkeypatch):
    user.open(discs(THREE))
    with_particles(user)
    monkeypatch.setattr(save_result, "ask_folder", lambda *_: tmp_path / "out")
    user.press("Save")
    user.settle()
    user.press("Delete")
    user.click(THREE[0][:2])
    faults = {
        "disk is full": OSError(errno.ENOSPC, ""),
        "read-only": OSError(errno.EROFS, ""),
        "memory": MemoryError(),
    }
    replace = Path.replace
    for words, fault in faults.items():

        def failing(path, target, fault=fault):
            if Path(target).is_relative_to(tmp_path / "out"):
                raise fault
            return replace(path, target)

        monkeypatch.setattr(Path, "replace", failing)
        user.press("Save")
        user.settle()
        assert words in user.results.status.label.text()
        assert user.session.unsaved
    user.qtbot.waitUntil(lambda: any((tmp_path / "unsaved").glob("[!.]*.geojson")))
    monkeypatch.setattr(save_result, "ask_folder", lambda *_: tmp_path / "elsewhere")
    user.results.buttons["Export"].menu().actions()[0].trigger()
    user.settle()
    assert list(pd.read_csv(tmp_path / "elsewhere/particles.csv")["status"]) == ["rejected", "ok", "ok"]
    assert list(pd.read_csv(tmp_path / "out/particles.csv")["status"]) == ["ok"] * 3
