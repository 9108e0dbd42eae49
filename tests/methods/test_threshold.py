import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_particlesize.core.calibration import Calibration
from napari_particlesize.core.errors import Cancelled, ParticleSizeError
from napari_particlesize.measure.descriptors import diameters
from napari_particlesize.measure.scores import outline_f1
from napari_particlesize.methods.threshold.find import detect
from napari_particlesize.methods.threshold.settings import ThresholdSettings
from napari_particlesize.simulate.particles import Scene, simulate


def found(image, **settings):
    return detect(image.astype(np.float32), ThresholdSettings(**settings)).outlines


@pytest.mark.parametrize("mode", ["bright-field", "dark-field"])
@pytest.mark.parametrize(
    "settings",
    [
        {"size": 8},
        {"size": 150, "count": 3},
        {"size": 300, "count": 1, "spread": 1},
        {"size": 12, "count": 1, "shape": (1500, 1500)},
        {"noise": 0},
        {"noise": 0.8},
        {"uneven": 1.0},
        {"uneven": 1.0, "noise": 0.01},
        {"uneven": 0.5, "count": 2},
        {"spread": 1.6},
        {"texture": 0.15, "kinds": ("sphere",)},
        {"diffraction": 0.3, "kinds": ("twinned", "core-shell")},
        {"kinds": ("rod", "round-rod"), "size": 12, "aspect": 6},
        {"kinds": ("disc", "sphere"), "layout": "touching"},
        {"kinds": ("hexagon",), "layout": "packed", "gap": 1.5, "spread": 1.02},
        {"layout": "packed", "count": 400, "gap": 1, "spread": 1.02, "shape": (300, 300)},
    ],
    ids=str,
)
def test_finds_every_particle(settings, mode):
    image, truth = simulate(Scene(**settings, mode=mode), seed=21)
    assert outline_f1(found(image), truth.outlines) >= 0.96


@given(seed=st.integers(0, 10_000), dose=st.sampled_from([0.5, 5, 1000]), slope=st.sampled_from([0, 0.5]))
def test_noise_holds_no_particle(seed, dose, slope):
    image = np.random.default_rng(seed).poisson(dose * (1 + slope * np.linspace(0, 1, 200)), (160, 200))
    assert len(found(image)) == 0


@pytest.mark.parametrize("shape", [(128, 128), (1, 1), (9, 300), (300, 8)])
def test_blank_frame_or_ramp_holds_no_particle(shape):
    assert len(found(np.full(shape, 128))) == len(found(np.indices(shape).sum(axis=0))) == 0


def test_number_type_hot_pixel_and_inversion_do_not_matter():
    image, truth = simulate(Scene(), seed=22)
    unit = (image - image.min()) / np.ptp(image)
    hot = (1000 + 400 * unit).round()
    hot[3, 3] = 65535
    copies = [(255 * unit).round(), hot, unit * 0.005 - 0.002, 1 - unit]
    kept = hot.copy()
    sizes = [np.sort(diameters(found(copy))) for copy in copies]
    assert [len(some) for some in sizes] == [len(truth)] * 4
    assert np.ptp(sizes, axis=0).max() < 0.1
    assert np.array_equal(hot, kept)


def test_polarity_and_splitting_can_be_set():
    image, truth = simulate(Scene(layout="touching"), seed=23)
    assert len(found(image, polarity="dark")) == len(truth)
    assert outline_f1(found(image, polarity="bright"), truth.outlines) < 0.1
    assert len(found(image, split_touching=False)) < 0.6 * len(truth)


def test_fourier_filter_removes_lattice_fringes():
    image, truth = simulate(Scene(size=50, count=15, mode="dark-field"), seed=24)
    image += 1.5 * np.sin(np.indices(image.shape).sum(axis=0) * 0.3) * (image > 0.4)
    settings = ThresholdSettings(fourier_filter="2 nm")
    particles = detect(image, settings, calibration=Calibration(0.1, 0.1, "typed"))
    assert outline_f1(particles.outlines, truth.outlines) > 0.95 > outline_f1(found(image), truth.outlines)
    with pytest.raises(ParticleSizeError, match="no pixel size"):
        detect(image, settings)


def test_detection_can_be_cancelled_between_particles():
    def cancel(fraction, *_):
        if fraction > 0.5:
            raise Cancelled

    with pytest.raises(Cancelled):
        detect(simulate(Scene())[0], ThresholdSettings(), progress=cancel)
