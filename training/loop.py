"""The training loop of both networks. Stop it at any time: it resumes from its checkpoint."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from napari_particlesize.models.device import has_bfloat16

_SAVE_EVERY = 200


def train(
    network: nn.Module,
    error: Callable[[int, np.random.Generator], Tensor],
    checkpoint: Path,
    *,
    steps: int,
    rate: float,
) -> None:
    """Lower the `error` of each step's batch. The learning rate holds at first, and then falls to zero."""
    network.to(memory_format=torch.channels_last)
    average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(0.997), use_buffers=True)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, betas=(0.9, 0.99), fused=True)
    parts = {"network": network, "average": average, "optimiser": optimiser}
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, weights_only=True)
        done = saved["step"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])
    rng = np.random.default_rng(done)
    losses, start = [], time.monotonic()
    for step in range(done + 1, steps + 1):
        optimiser.param_groups[0]["lr"] = rate * min(1, step / 100, 1.6 * (1 - (step - 1) / steps))
        with torch.autocast("cpu", enabled=has_bfloat16(torch.device("cpu"))):
            loss = error(step, rng)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimiser.step()
        average.update_parameters(network)
        losses.append(loss.item())
        if step % _SAVE_EVERY == 0 or step == steps:
            seconds = time.monotonic() - start
            print(f"step {step}  loss {np.mean(losses[-_SAVE_EVERY:]):.4f}  {seconds:.0f} s", flush=True)
            scratch = checkpoint.with_suffix(".partial")
            torch.save({"step": step} | {name: part.state_dict() for name, part in parts.items()}, scratch)
            scratch.replace(checkpoint)


def averaged[Module: nn.Module](network: Module, checkpoint: Path) -> Module:
    """Give a network a checkpoint's averaged weights."""
    average = torch.load(checkpoint, weights_only=True)["average"]
    network.load_state_dict({k.removeprefix("module."): v for k, v in average.items() if k != "n_averaged"})
    return network
