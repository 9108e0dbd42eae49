"""Where networks run, and at which precision."""

import warnings
from collections.abc import Callable
from functools import cache

import torch

from napari_particlesize.core import notices
from napari_particlesize.core.errors import NoModel


@cache
def choose_device(name: str = "auto") -> torch.device:
    """Return the named device, or for `auto` the first that works of CUDA, MPS and the CPU.

    The choice is posted once as a notice, with the reason if a GPU was passed over.
    """
    present: dict[str, Callable[[], bool]] = {
        "cuda": torch.cuda.is_available,
        "mps": torch.backends.mps.is_available,
        "cpu": lambda: True,
    }
    faults = []
    for kind in present if name == "auto" else [name]:
        if not present[kind]():
            continue
        device = torch.device(kind)
        if fault := _fault(device):
            faults.append(fault)
            continue
        notices.post(", as ".join([f"Networks run on {_describe(device)}", *faults]) + ".")
        return device
    cause = faults[0] if faults else f"this computer, or its build of torch, has no {name} device"
    raise NoModel(f"Networks cannot run on {name}, as {cause}: set the device to auto.")


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware computes in bfloat16; emulating it is many times slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities: dict = getattr(torch.cpu, "get_capabilities", dict)()  # Older torch does not tell.
    native = device.type == "cpu" and capabilities.get("avx512_bf16")
    # ONEDNN_MAX_CPU_ISA can forbid instructions that the processor has.
    return bool(native and torch.ops.mkldnn._is_mkldnn_bf16_supported())


def _describe(device: torch.device) -> str:
    if device.type == "cuda":
        return f"the {torch.cuda.get_device_name(device)} (CUDA)"
    return "Apple's GPU (MPS)" if device.type == "mps" else "the CPU"


def _fault(device: torch.device) -> str | None:
    """Try a GPU: torch calls one available even if it has no kernels for it, or no free memory."""
    if device.type == "cpu":
        return None
    try:
        with warnings.catch_warnings(action="ignore"):  # torch's own advice about an old card fills a screen.
            ones = torch.ones(1, 1, 4, 4, device=device)
            torch.nn.functional.conv2d(ones, ones).item()
    except RuntimeError as error:
        return f"this build of torch cannot use the GPU ({str(error).partition('\n')[0]})"
    return None
