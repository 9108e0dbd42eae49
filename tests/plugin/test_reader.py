import numpy as np
import pytest
import tifffile
from napari.components import ViewerModel
from napari.layers import Labels, Layer

from napari_particlesize.core.calibration import Calibration
from napari_particlesize.io.tiff_out import write_tiff
from napari_particlesize.plugin.reader import get_reader


def opened(path):
    viewer = ViewerModel()
    for data in get_reader(str(path))(str(path)):
        viewer.add_layer(Layer.create(*data))
    return viewer


def test_other_files_are_left_to_other_readers(tmp_path):
    assert get_reader(str(tmp_path / "table.csv")) is None


@pytest.mark.parametrize("colours", [(), (3,)])
def test_a_lazy_stack_shows_its_frames_in_nanometres(tmp_path, colours):
    stack = np.random.default_rng(0).integers(0, 256, (5, 20, 30, *colours), np.uint8)
    tifffile.imwrite(
        tmp_path / "a.tif",
        stack,
        imagej=True,
        resolution=(4, 2),
        metadata={"unit": "nm", "axes": "TYXS"[: stack.ndim]},
    )
    viewer = opened(tmp_path / "a.tif")
    (layer,) = viewer.layers
    viewer.dims.set_current_step(0, 3)
    assert list(layer.scale) == [1, 0.5, 0.25]
    assert [str(unit) for unit in layer.units] == ["pixel", "nanometer", "nanometer"]
    np.testing.assert_array_equal(layer.get_value((3, 4, 5)), stack[3, 4, 5])
    assert layer.metadata["micrograph"].data is layer.data


def test_a_hot_pixel_does_not_set_the_contrast(tmp_path):
    pixels = np.random.default_rng(0).integers(1000, 1400, (64, 64), np.uint16)
    pixels[5, 5] = 65535
    tifffile.imwrite(tmp_path / "a.tif", pixels)
    (layer,) = opened(tmp_path / "a.tif").layers
    assert 1000 <= layer.contrast_limits[0] < layer.contrast_limits[1] <= 1400
    assert str(layer.units[0]) == "pixel"


def test_saved_labels_reopen_as_labels(tmp_path):
    labels = np.arange(360_000).reshape(600, 600) % 70_001
    write_tiff(tmp_path / "a.tif", labels, Calibration(0.25, 0.25, "typed"))
    (layer,) = opened(tmp_path / "a.tif").layers
    assert isinstance(layer, Labels)
    assert list(layer.scale) == [0.25, 0.25]
    np.testing.assert_array_equal(layer.data, labels)


def test_each_detector_is_a_layer_and_the_default_is_selected(shared_data):
    layers = opened(shared_data / "formats" / "velox_4_detectors.emd").layers
    assert (len(layers), layers.selection.active.name) == (4, "velox_4_detectors HAADF")


def test_a_diffraction_pattern_opens_for_viewing_only(shared_data):
    (layer,) = opened(shared_data / "formats" / "dm_diffraction.dm3").layers
    assert list(layer.metadata) == ["refusal"]
    assert list(layer.scale) == [1, 1]
