import imageio.v3 as iio
import numpy as np
import pytest
from napari.layers import Image, Labels

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.plugin import samples
from napari_particlesize.plugin.layers import micrograph_of
from napari_particlesize.plugin.reader import read_layers
from napari_particlesize.plugin.writer import write_binary, write_indexed


def saved(write, path, labels):
    data, meta, _ = Labels(labels, scale=(0.25, 0.25), units="nm").as_layer_data_tuple()
    return write(str(path), data, meta)[0]


def test_seventy_thousand_ids_survive_and_a_narrow_format_is_refused(tmp_path):
    labels = (np.arange(360_000, dtype=np.int32) % 70_001).reshape(600, 600)
    ((data, options, kind),) = read_layers(saved(write_indexed, tmp_path / "a.tif", labels))
    assert np.array_equal(data, labels)
    assert (kind, options["scale"]) == ("labels", (0.25, 0.25))
    with pytest.raises(ParticleSizeError, match="TIFF"):
        saved(write_indexed, tmp_path / "a.png", labels)


def test_png_holds_indexed_and_binary_masks(tmp_path):
    labels = np.array([[0, 300], [7, 0]], np.int32)
    assert iio.imread(saved(write_indexed, tmp_path / "a.png", labels)).tolist() == [[0, 300], [7, 0]]
    assert iio.imread(saved(write_binary, tmp_path / "b.png", labels)).tolist() == [[0, 255], [255, 0]]


def test_another_readers_layer_is_calibrated_only_by_a_unit_of_length():
    pixels = np.zeros((8, 8))
    assert micrograph_of(Image(pixels, scale=(0.1, 0.2))).calibration is None
    calibration = micrograph_of(Image(pixels, scale=(0.1, 0.2), units="um")).calibration
    assert (calibration.y_nm, calibration.x_nm) == pytest.approx((100, 200))


@pytest.mark.parametrize("sample", [samples.spheres, samples.rods_and_cubes, samples.touching_dark_field])
def test_each_sample_has_its_truth_on_top_of_it(sample):
    (labels, truth, _), (pixels, image, _) = sample()
    assert truth["scale"] == image["scale"]
    assert abs(pixels[labels > 0].mean() - pixels[labels == 0].mean()) > pixels[labels == 0].std()
