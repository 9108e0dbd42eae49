import weakref

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from napari_particlesize.core.errors import Cancelled
from napari_particlesize.core.method import Frames
from napari_particlesize.measure.filters import median_3x3
from napari_particlesize.methods.fibers.settings import FiberSettings
from napari_particlesize.methods.fibers.stack import Stack, find_fibers
from napari_particlesize.simulate.fibers_bands import Bands, simulate_bands


def small(**changes):
    return simulate_bands(
        Bands(**{"shape": (300, 340), "per_frame": 5, "length": (60, 180)} | changes), seed=4
    )


def assert_matches(found, truth):
    assert np.bincount(found["frame"]).tolist() == np.bincount(truth["frame"]).tolist()
    assert np.sort(found["centre_length_px"]) == pytest.approx(np.sort(truth["true_length_px"]), rel=0.02)
    assert np.sort(found["centre_width_px"]) == pytest.approx(np.sort(truth["true_width_px"]), rel=0.08)
    assert not (found["border"] | found["occluded"]).any()


@pytest.mark.parametrize(
    ("frames", "ends"), [(1, "flat"), (2, "round"), (3, "flat"), (4, "round"), (9, "flat")]
)
def test_any_number_of_frames_under_an_uneven_lamp(frames, ends):
    pixels, truth = small(frames=frames, ends=ends)
    assert_matches(find_fibers(pixels), truth)


@pytest.mark.parametrize("encode", [lambda p: 255 - p, lambda p: p * 1e-5 - 0.002, lambda p: p * 2.0 + 1000])
def test_bright_fibres_and_other_intensity_units(encode):
    pixels, truth = small(frames=3)
    assert_matches(find_fibers(encode(pixels)), truth)


def test_fixed_dirt_and_a_flickering_flash_are_background():
    pixels, truth = small(frames=7)
    pixels = pixels * np.linspace(0.9, 1.1, 7)[:, None, None]
    pixels[:, 1:4, 100:140] *= 0.5
    assert_matches(find_fibers(pixels), truth)


@pytest.mark.parametrize("frames", [1, 5])
@pytest.mark.parametrize("noise", [0, 4])
def test_empty_frames_hold_nothing(frames, noise):
    lamp = np.linspace(150, 200, 200) + np.random.default_rng(0).normal(0, noise, (frames, 150, 200))
    assert len(find_fibers(lamp.round())) == 0


@pytest.mark.parametrize("shape", [(1, 1, 1), (4, 2, 3), (3, 1, 50)])
def test_tiny_frames_hold_nothing(shape):
    assert len(find_fibers(np.full(shape, 7))) == 0


def test_an_object_needs_the_high_threshold_and_extends_to_the_low_one():
    frame = np.full((120, 200), 200.0)
    frame[10:18, 20:120] -= 100
    frame[50:56, 20:120] -= 6
    frame[90:96, 20:120] -= 6
    frame[90:96, 20:30] -= 6
    assert find_fibers([frame])["centre_length_px"] == pytest.approx([100, 100], rel=0.02)
    assert len(find_fibers([frame], FiberSettings(high_threshold=0.05))) == 3


def test_frames_are_streamed_and_work_can_be_cancelled():
    pixels, _ = small(frames=2, shape=(100, 120), per_frame=1, length=(40, 60))
    alive, most = weakref.WeakValueDictionary(), []

    def read(index):
        frame = alive[len(most)] = np.roll(pixels[index % 2], index, axis=0).astype(np.float32)
        most.append(len(alive))
        return frame

    def stop(fraction, message=""):
        if fraction > 0.5:
            raise Cancelled

    with pytest.raises(Cancelled):
        list(Stack(Frames(read, 60, None), FiberSettings()).frames(progress=stop))
    assert max(most) <= 2


@settings(max_examples=15, deadline=None)
@given(st.integers(1, 70), st.integers(1, 9))
def test_the_median_filter_is_scipys(rows, columns):
    image = np.random.default_rng(rows).random((rows, columns), np.float32)
    assert np.array_equal(median_3x3(image), ndimage.median_filter(image, 3, mode="nearest"))
