"""What lies over the image: outlines, masks, and layers in other units."""

import numpy as np
import pytest
import shapely
import tifffile
from napari.utils.notifications import notification_manager
from qtpy.QtCore import Qt

from napari_particlesize.core.calibration import Calibration
from napari_particlesize.core.particles import Particles
from napari_particlesize.widgets.layers.outlines import View, trace
from napari_particlesize.workflow.document import Edit

HALF_NM = Calibration(0.5, 0.5, "metadata")


def green(user):
    picture = user.viewer.screenshot(canvas_only=True, flash=False).astype(int)
    return picture[..., 1] - picture[..., 0] > 100


def test_touching_particles_on_a_large_frame_have_thin_lines_that_a_key_hides(user):
    user.open(np.full((2000, 2000), 128, np.uint8))
    pair = shapely.buffer(shapely.points([(900, 1000), (1100, 1000)]), 100)
    user.session.document.apply(Edit(after=Particles.from_outlines(pair)))
    for factor in (1, 3):
        user.viewer.scene.camera.zoom *= factor
        user.qtbot.wait(200)
        user.settle()
        on_screen = shapely.length(pair).sum() / user.session.stage.screen_pixel()
        assert 1 < green(user).sum() / on_screen < 2.2
    user.qtbot.keyPress(user.canvas, Qt.Key.Key_H)
    assert not green(user).any()
    user.qtbot.keyRelease(user.canvas, Qt.Key.Key_H)
    assert green(user).any()


def test_the_lines_drawn_depend_on_the_screen_and_not_on_the_count():
    centres = np.indices((150, 150)).reshape(2, -1).T * 30.0
    particles = Particles.from_outlines(shapely.buffer(shapely.points(centres), 10))
    for pixel in (0.2, 1, 3, 5):
        traced = trace(particles, 0, View((2000, 2000), 600 * pixel, pixel))
        assert len(traced.pieces) < 130_000
        assert len(set(traced.ids)) + len(traced.left) == len(particles)
        in_view = particles.ids[np.abs(centres - 2000).max(axis=1) < 600 * pixel]
        assert np.isin(in_view, traced.ids if pixel < 5 else traced.left).all()


def test_a_mask_from_imagej_lies_on_its_image_and_no_units_clash(user, discs, tmp_path):
    pixels = discs([(60, 60, 20), (180, 70, 14), (70, 180, 25)])
    tifffile.imwrite(tmp_path / "mask.tif", (pixels < 135) * np.uint8(255), photometric="miniswhite")
    before = len(notification_manager.records)
    user.open(pixels, HALF_NM)
    (mask,) = user.viewer.open(tmp_path / "mask.tif", plugin="napari-particlesize")
    user.settle()
    assert np.allclose(mask.extent.world, user.session.image.extent.world)
    user.press("Use")
    assert sorted(user.table["ecd_nm"]) == pytest.approx([14, 20, 25], rel=0.02)

    first = user.session
    user.open(pixels, name="no scale.tif")
    assert not user.viewer.canvas.overlays.scale_bar.visible
    user.viewer.layers.remove(user.session.image)
    user.settle()
    assert (str(first.image.units[0]), first.image.scale[0]) == ("nanometer", 0.5)
    assert user.viewer.canvas.overlays.scale_bar.visible
    assert not [note for note in notification_manager.records[before:] if "units" in note.message]
