import numpy as np
import pytest

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.io.masks import as_labels


def mask():
    pixels = np.zeros((40, 50), np.uint8)
    pixels[5:10, 5:10] = pixels[10:15, 10:15] = pixels[20:40, 30:50] = pixels[2, 40] = 255
    return pixels


@pytest.mark.parametrize(
    "saved", [lambda m: m, lambda m: 255 - m, lambda m: m > 0, lambda m: np.dstack([m] * 3)]
)
def test_each_part_of_a_binary_mask_is_a_particle_and_crumbs_are_none(saved):
    labels = as_labels(saved(mask()), (45, 50))
    assert labels.shape == (45, 50)
    assert np.bincount(labels.ravel())[1:].tolist() == [25, 25, 400]


def test_grains_that_fill_the_picture_stay_the_particles():
    pixels = np.full((41, 41), 255, np.uint8)
    pixels[20] = pixels[:, 20] = 0
    assert np.bincount(as_labels(pixels, (41, 41)).ravel())[1:].tolist() == [400] * 4


def test_labels_keep_their_ids_and_another_size_is_refused():
    labels = mask().astype(int)
    labels[20:, 30:] = 7
    assert np.array_equal(as_labels(labels, (40, 50)), labels)
    with pytest.raises(ParticleSizeError, match="not the size"):
        as_labels(labels, (40, 60))
