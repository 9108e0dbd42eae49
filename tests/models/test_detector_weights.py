from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.settings.detector import DetectorSettings
from napari_particlesize.measure.scores import outline_f1
from napari_particlesize.methods.detector.detection import detect
from napari_particlesize.models.detector import FORMAT_1_BASE, load
from napari_particlesize.models.network import fused
from napari_particlesize.simulate.particles import Scene, simulate

BASE = load_file(FORMAT_1_BASE)["judge.0.bias"]


def test_folding_the_normalisations_changes_no_answer():
    network, image = load().network().eval(), torch.randn(1, 1, 45, 70, generator=torch.manual_seed(0))
    with torch.no_grad():
        assert torch.allclose(fused(network)(image), network(image), atol=1e-2)


@pytest.mark.parametrize(
    "content",
    [
        None,
        b"",
        b"not a model",
        save({"other.weight": torch.zeros(2)}),
        save({"base": BASE, "network.head.bias": torch.zeros(2)}),
        save({"base": BASE + 1}),
        save({"base": BASE, "network.head.bias": torch.full((32,), torch.nan)}),
    ],
    ids=["missing", "empty", "text", "another model", "another shape", "another release", "not finite"],
)
def test_a_bad_model_file_is_named(content, tmp_path):
    if content is not None:
        (tmp_path / "gold.safetensors").write_bytes(content)
    with pytest.raises(ParticleSizeError, match=r"gold\.safetensors"):
        load(tmp_path / "gold.safetensors")


def test_a_model_taught_in_format_1_still_finds_its_particles():
    """It was taught to find rods and to leave the discs among them."""
    taught = Path(__file__).parents[1] / "stored/format-1/taught-rods.safetensors"
    image, truth = simulate(Scene(shape=(320, 320), kinds=("rod", "disc"), size=13, count=56), seed=1)
    rods = truth.outlines[truth["kind"] == "rod"]
    before, after = (
        outline_f1(detect(image, DetectorSettings(model=m)).outlines, rods) for m in (None, taught)
    )
    assert before < 0.75 < 0.9 < after
