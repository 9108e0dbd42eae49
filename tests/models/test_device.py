import pytest
import torch

from napari_particlesize.core import notices
from napari_particlesize.core.errors import NoModel
from napari_particlesize.models.device import choose_device


@pytest.fixture
def card(monkeypatch):
    """Pretend that torch reports a CUDA card; returns a function that says how its kernels fail."""
    ones = torch.ones

    def plug_in(fault):
        def allocate(*shape, device):
            if fault:
                raise torch.AcceleratorError(fault)
            return ones(*shape)

        monkeypatch.setattr(torch, "ones", allocate)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "NVIDIA GeForce")
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    choose_device.cache_clear()
    yield plug_in
    choose_device.cache_clear()


def test_auto_takes_a_card_that_works_and_says_so_once(card):
    card(None)
    with notices.heard_by((heard := []).append):
        assert [choose_device("auto").type for _ in range(2)] == ["cuda", "cuda"]
    assert heard == ["Networks run on the NVIDIA GeForce (CUDA)."]


def test_a_card_without_kernels_is_passed_over_by_auto_and_refused_by_name(card):
    card("CUDA error: no kernel image is available\nCompile with TORCH_USE_CUDA_DSA")
    with notices.heard_by((heard := []).append):
        assert choose_device("auto").type == "cpu"
    assert heard == [
        "Networks run on the CPU, as this build of torch cannot use the GPU "
        "(CUDA error: no kernel image is available)."
    ]
    with pytest.raises(NoModel, match=r"no kernel image.*set the device to auto"):
        choose_device("cuda")
    with pytest.raises(NoModel, match="no mps device"):
        choose_device("mps")
