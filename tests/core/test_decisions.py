import pytest

from napari_particlesize.core.decisions import choose_polarity
from napari_particlesize.core.imaging import imaging_mode


@pytest.mark.parametrize(
    ("votes", "polarity"),
    [([], None), ([0, 0], None), ([-20, 3, 0], "dark"), ([1, 2, -1], "bright"), ([-20, 12], "each")],
)
def test_a_sample_has_one_polarity_unless_its_images_clearly_differ(votes, polarity):
    assert choose_polarity(votes) == polarity


@pytest.mark.parametrize(
    ("detector", "mode"),
    [
        ("InLens", "sem"),
        ("SE2", "sem"),
        ("SE(UL)", "sem"),
        ("HAADF", "dark-field"),
        ("DF4", "dark-field"),
        ("BM-Ceta", "bright-field"),
        ("Sensor", None),
        ("", None),
    ],
)
def test_the_detector_names_the_imaging_mode(detector, mode):
    assert imaging_mode({"Detector": detector}) == mode
