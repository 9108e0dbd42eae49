import numpy as np
import pytest
import shapely
from scipy import ndimage

from napari_particlesize.core.particles import Particles
from napari_particlesize.core.raster import draw_labels
from napari_particlesize.core.settings.detector import DetectorSettings
from napari_particlesize.measure.scores import outline_f1
from napari_particlesize.methods.detector.detection import detect
from napari_particlesize.methods.detector.support import support_outline
from napari_particlesize.simulate.particles import Scene, simulate

GRAIN = shapely.Point(150, 170).buffer(120)


def catalyst():
    """Return a grain of uneven thickness with lattice fringes, in vacuum, and the particles on it."""
    rng = np.random.default_rng(0)
    signal, truth = simulate(Scene(shape=(320, 320), count=70, size=10, mode="dark-field", noise=0), seed=1)
    truth = truth.where(shapely.contains(GRAIN.buffer(-4), truth.outlines))
    near, grain = (
        draw_labels(g, np.ones(len(g)), (320, 320))
        for g in (shapely.buffer(truth.outlines, 3), np.array([GRAIN]))
    )
    swell = ndimage.gaussian_filter(rng.normal(size=(320, 320)), 18)
    thickness = grain * (1 + 0.2 * swell / swell.std() + 0.1 * np.sin(np.arange(320) * 1.6))
    image = near * (signal - signal.min()) + thickness + rng.normal(0, 0.06, (320, 320))
    return image.astype(np.float32), truth


@pytest.mark.parametrize("sign", [1, -1])
def test_finds_the_particles_and_outlines_the_grain(sign):
    image, truth = catalyst()
    found = detect(sign * image, DetectorSettings(), supported=True)
    assert outline_f1(found.outlines, truth.outlines) >= 0.95
    assert (support_outline(sign * image, found) ^ GRAIN).area < 0.04 * GRAIN.area


@pytest.mark.parametrize(
    "changes", [{}, {"texture": 0.2}, {"uneven": 0.6}, {"count": 0, "noise": 0}], ids=str
)
def test_a_film_that_fills_the_frame_is_all_support(changes):
    image, truth = simulate(Scene(**{"size": 12, "count": 80} | changes), seed=2)
    assert support_outline(image, truth).area == pytest.approx(512**2, rel=0.02)


def test_a_bare_grain_is_outlined_too():
    assert support_outline(catalyst()[0], Particles.from_outlines()).area == pytest.approx(
        GRAIN.area, rel=0.04
    )
