import pytest
import torch
from safetensors.torch import save

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.models.detector import load
from napari_particlesize.models.network import fused

BASE = load().weights["judge.0.bias"]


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
