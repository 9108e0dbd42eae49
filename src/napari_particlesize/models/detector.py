"""The detector's weights: the shipped file, and the small files that Teach writes on top of it."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from napari_particlesize.core.arrays import Floats, Image
from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.files import replacing
from napari_particlesize.models.device import choose_device, has_bfloat16
from napari_particlesize.models.network import Network, fused

SHIPPED = Path(__file__).with_name("weights") / "detector.safetensors"
_BASES = (SHIPPED, SHIPPED.with_stem("detector-1"))
"""Every release's weights, since a user's taught file holds only its changes to one of them."""
_FINGERPRINT = "judge.0.bias"
"""Differs between releases of the weights, and no teaching changes it."""


@dataclass(frozen=True, eq=False)
class Model:
    """The network's weights, under `network.`, and those of the judge of its candidates, under `judge.`."""

    weights: dict[str, Tensor]
    device: str = "auto"

    def network(self) -> Network:
        """Return a new, trainable network on the CPU."""
        with torch.device("meta"):
            network = Network()
        own = {
            name: self.weights[f"network.{name}"].to(like.dtype, copy=True)
            for name, like in network.state_dict().items()
        }
        network.load_state_dict(own, assign=True)
        return network

    def with_network(self, network: Network) -> Model:
        """Return the model with this network's weights, rounded as they are stored."""
        stored = {
            # Variances span too many decades for half precision.
            f"network.{name}": value.to(
                "cpu", torch.float16 if value.ndim > 1 else value.dtype, copy=True
            ).contiguous()
            for name, value in network.state_dict().items()
        }
        return Model(self.weights | stored, self.device)

    def emboldened(self, log_odds: float) -> Model:
        """Return the model with this much added to the log odds of every confidence."""
        bias = self.weights["judge.2.bias"] + torch.tensor([log_odds, 0.0])
        return Model(self.weights | {"judge.2.bias": bias}, self.device)

    @property
    def polarity(self) -> float:
        """The sign that a taught model gives to every image; 0 where bright and dark count alike."""
        return float(self.weights.get("polarity", 0))

    def with_polarity(self, polarity: float) -> Model:
        return Model(self.weights | {"polarity": torch.tensor(polarity)}, self.device)

    @cached_property
    def _runner(self) -> Network:
        device = choose_device(self.device)
        return fused(self.network()).to(device, torch.bfloat16 if halves_precision(device) else torch.float32)

    def maps(self, picture: Image, head: int, *, twice: bool = False) -> Image:
        """Return one head's maps of a standardised picture: three probabilities and the log thickness.

        With `twice` they are the mean of the picture's and of those of a copy, turned by half a turn and,
        unless the model has a polarity, inverted.
        """
        x = torch.from_numpy(np.ascontiguousarray(picture))[None, None].to(self._runner.head.weight.device)
        x = torch.cat([x, x.flip(2, 3) * (1 if self.polarity else -1)]) if twice else x
        # TensorFloat-32 would make a GPU's particles differ from a CPU's.
        with (
            torch.inference_mode(),
            torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False),
        ):
            maps = self._runner(x, slice(head, head + 1))[:, 0].float()
            maps[:, :3].sigmoid_()
            return ((maps[0] + maps[1].flip(1, 2)) / 2 if twice else maps[0]).cpu().numpy()

    def judge(self, features: Floats) -> Floats:
        """Return, for each row, the chance of a true particle and the expected overlap with it."""
        first, first_bias, last, last_bias = (
            self.weights[f"judge.{name}"].double().numpy()
            for name in ("0.weight", "0.bias", "2.weight", "2.bias")
        )
        logits = np.maximum(features @ first.T + first_bias, 0) @ last.T + last_bias
        return 0.5 + 0.5 * np.tanh(logits / 2)

    def write(self, path: Path, *, beyond: Model | None = None) -> None:
        """Write the weights, or only those that differ from another model's."""
        kept = {k: v for k, v in self.weights.items() if beyond is None or not v.equal(beyond.weights[k])}
        if beyond is not None:
            kept["base"] = beyond.weights[_FINGERPRINT]
        with replacing(path) as scratch:
            scratch.write_bytes(save(kept))


def halves_precision(device: torch.device) -> bool:
    """Whether to compute in bfloat16, as the training did: it doubles a CPU's speed, and a GPU needs none."""
    return device.type == "cpu" and has_bfloat16(device)


def load(taught: Path | None = None, *, device: str = "auto") -> Model:
    """Return the shipped model, or the one that a file from Teach makes of it."""
    if taught is not None and not taught.is_file():
        raise ParticleSizeError(f"The model {taught} is missing: choose a file made by Teach, or none.")
    return _load(taught, taught and taught.stat().st_mtime_ns, device)


@lru_cache(maxsize=2)
def _load(taught: Path | None, _changed_at: int | None, device: str) -> Model:
    if taught is None:
        return _shipped(SHIPPED, device)
    refusal = ParticleSizeError(f"{taught} is damaged, or was made by a later version of Teach: teach again.")
    try:
        changes = load_file(taught)
    except SafetensorError as error:
        raise refusal from error
    fingerprint = changes.pop("base", torch.empty(0)).float()
    bases = (_shipped(path, device).weights for path in _BASES)
    weights = next((base for base in bases if base[_FINGERPRINT].equal(fingerprint)), None)
    if weights is None or not all(
        k in weights and v.shape == weights[k].shape and v.isfinite().all() for k, v in changes.items()
    ):
        raise refusal
    # The copies let go of the file, which Windows could not otherwise replace.
    return Model(weights | {name: value.clone() for name, value in changes.items()}, device)


def _shipped(path: Path, device: str) -> Model:
    return Model(load_file(path), device).with_polarity(0.0)
