import numpy as np

from napari_particlesize.measure.statistics.equality import same_distribution
from napari_particlesize.measure.statistics.moments import Distribution


def sample(rng, *, images=6, between=0.08, spread=0.15):
    logs = rng.normal(0, between, (images, 1)) + rng.normal(0, spread, (images, 150))
    return Distribution.of(np.exp(logs).ravel(), fields=np.repeat(np.arange(images), 150))


def test_images_that_differ_by_chance_make_no_difference_between_samples():
    rng = np.random.default_rng(0)
    assert np.mean([same_distribution(sample(rng), sample(rng)) < 0.05 for _ in range(300)]) < 0.07


def test_a_wider_distribution_with_the_same_median_differs():
    rng = np.random.default_rng(1)
    pairs = ((sample(rng, between=0.02), sample(rng, between=0.02, spread=0.23)) for _ in range(50))
    assert np.mean([same_distribution(*pair) < 0.05 for pair in pairs]) > 0.9


def test_one_image_allows_no_test():
    rng = np.random.default_rng(2)
    assert np.isnan(same_distribution(sample(rng, images=1), sample(rng)))
