"""The detector's weights: the shipped file, and those that Teach writes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from scipy.special import expit
from torch import Tensor, nn

from napari_particlesize.core.arrays import Floats, Image
from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.files import replacing
from napari_particlesize.models.device import choose_device, has_bfloat16
from napari_particlesize.models.inspector import Inspector
from napari_particlesize.models.network import Network, fused, layout

SHIPPED = Path(__file__).with_name("weights") / "detector.safetensors"
FORMAT_1_BASE = SHIPPED.with_stem("detector-0.2")
"""The first network of version 0.2.0. A model taught with it holds only its changes to these weights."""
_PREFIXES: dict[type, str] = {Network: "network", Inspector: "inspector"}


@dataclass(frozen=True, eq=False)
class Model:
    """Two networks, and after each a perceptron that weighs its answers.

    Their weights are under `network.` and `judge.`, and under `inspector.` and `arbiter.`.
    """

    weights: dict[str, Tensor]
    device: str = "auto"

    def network(self) -> Network:
        """Return a new, trainable copy of the first network, on the CPU."""
        return self._built(Network)

    def inspector(self) -> Inspector:
        """Return a new, trainable copy of the second network, on the CPU."""
        return self._built(Inspector)

    def _built[Module: nn.Module](self, kind: type[Module]) -> Module:
        with torch.device("meta"):
            network = kind()
        own = {
            name: self.weights[f"{_PREFIXES[kind]}.{name}"].to(like.dtype, copy=True)
            for name, like in network.state_dict().items()
        }
        network.load_state_dict(own, assign=True)
        return network

    def with_network(self, network: nn.Module) -> Model:
        """Return the model with this network's weights, rounded as they are stored."""
        stored = {
            # Variances span too many decades for half precision.
            f"{_PREFIXES[type(network)]}.{name}": value.to(
                "cpu", torch.float16 if value.ndim > 1 else value.dtype, copy=True
            ).contiguous()
            for name, value in network.state_dict().items()
        }
        return Model(self.weights | stored, self.device)

    def emboldened(self, log_odds: float) -> Model:
        """Return the model with this much added to the log odds of every confidence."""
        shifted = {
            name: self.weights[name] + torch.tensor([log_odds, 0.0])
            for name in ("judge.2.bias", "arbiter.2.bias")
        }
        return Model(self.weights | shifted, self.device)

    @property
    def polarity(self) -> float:
        """The sign that a taught model gives to every image; 0 where bright and dark count alike."""
        return float(self.weights.get("polarity", 0))

    def with_polarity(self, polarity: float) -> Model:
        return Model(self.weights | {"polarity": torch.tensor(polarity)}, self.device)

    @cached_property
    def _runner(self) -> Network:
        return self._for_inference(self.network())

    @cached_property
    def _inspector(self) -> Inspector:
        return self._for_inference(self.inspector())

    def _for_inference[Module: nn.Module](self, network: Module) -> Module:
        device = choose_device(self.device)
        precision = torch.bfloat16 if halves_precision(device) else torch.float32
        return fused(network).to(device, precision, memory_format=layout(device))  # type: ignore[call-overload]

    def maps(self, picture: Image, head: int, *, twice: bool = False) -> Image:
        """Return one head's maps of a standardised picture: the log thickness, and probabilities.

        With `twice` they are the mean of the picture's and of those of a copy, turned by half a turn and,
        unless the model has a polarity, inverted.
        """
        x = torch.from_numpy(np.ascontiguousarray(picture))[None, None].to(self._runner.head.weight.device)
        x = torch.cat([x, x.flip(2, 3) * (1 if self.polarity else -1)]) if twice else x
        with _inference():
            maps = self._runner(x, slice(head, head + 1))[:, 0].float()
            maps[:, :3].sigmoid_()
            maps[:, 4].sigmoid_()
            return ((maps[0] + maps[1].flip(1, 2)) / 2 if twice else maps[0]).cpu().numpy()

    def inspect(self, close_ups: Image) -> tuple[Image, Image]:
        """Return the logits of the second network's masks and verdicts."""
        with _inference():
            masks, verdicts = self._inspector(
                torch.from_numpy(close_ups).to(self._inspector.head.weight.device)
            )
            return masks.cpu().numpy(), verdicts.cpu().numpy()

    def judge(self, features: Floats) -> Floats:
        """Return, for each candidate, the chance of a true particle and the expected overlap with it."""
        return self._perceptron("judge", features)

    def arbitrate(self, features: Floats) -> Floats:
        """Return, for each inspected candidate, the chances of a true particle and of a right outline."""
        return self._perceptron("arbiter", features)

    def _perceptron(self, prefix: str, features: Floats) -> Floats:
        first, first_bias, last, last_bias = (
            self.weights[f"{prefix}.{name}"].double().numpy()
            for name in ("0.weight", "0.bias", "2.weight", "2.bias")
        )
        return expit(np.maximum(features @ first.T + first_bias, 0) @ last.T + last_bias)

    def write(self, path: Path) -> None:
        """Write all the weights to one file."""
        with replacing(path) as scratch:
            scratch.write_bytes(save(self.weights))


@contextmanager
def _inference() -> Iterator[None]:
    # TensorFloat-32 would make a GPU's particles differ from a CPU's.
    with (
        torch.inference_mode(),
        torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False),
    ):
        yield


def with_field_map(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """Return format 1's network with the map of the field added, which says that all is specimen."""
    added = {}
    for name, value in (("network.head.weight", 0.0), ("network.head.bias", -6.0)):
        heads = weights[name].unflatten(0, (2, -1))
        added[name] = torch.cat([heads, torch.full_like(heads[:, :4], value)], 1).flatten(0, 1)
    return weights | added


def halves_precision(device: torch.device) -> bool:
    """Whether to compute in bfloat16, as the training did: it doubles a CPU's speed, and a GPU needs none."""
    return device.type == "cpu" and has_bfloat16(device)


def load(taught: Path | None = None, *, device: str = "auto") -> Model:
    """Return the shipped model, or the one that a file from Teach makes of it."""
    if taught is not None and not taught.is_file():
        raise ParticleSizeError(f"The model {taught} is missing: choose a file made by Teach, or none.")
    return _load(taught, taught and taught.stat().st_mtime_ns, device)


@lru_cache(maxsize=3)
def _load(taught: Path | None, _changed_at: int | None, device: str) -> Model:
    if taught is None:
        return Model(load_file(SHIPPED), device).with_polarity(0.0)
    refusal = ParticleSizeError(f"{taught} is damaged, or was made by another version of Teach: teach again.")
    try:
        # The copies let go of the file, which Windows could not otherwise replace.
        weights = {name: value.clone() for name, value in load_file(taught).items()}
    except SafetensorError as error:
        raise refusal from error
    shipped = load(device=device).weights
    if "base" in weights:
        base = Model(load_file(FORMAT_1_BASE)).with_polarity(0.0).weights
        if not weights.pop("base").float().equal(base["judge.0.bias"]) or not _fits(weights, base):
            raise refusal
        weights = shipped | with_field_map(base | weights) | _deferring(shipped)
    if weights.keys() != shipped.keys() or not _fits(weights, shipped):
        raise refusal
    return Model(weights, device)


def _fits(weights: dict[str, Tensor], like: dict[str, Tensor]) -> bool:
    return all(k in like and v.shape == like[k].shape and v.isfinite().all() for k, v in weights.items())


def _deferring(shipped: dict[str, Tensor]) -> dict[str, Tensor]:
    """Return an arbiter that leaves it to the judge what a particle is, for a judge that was taught alone."""
    arbiter = {
        name: torch.zeros_like(value) for name, value in shipped.items() if name.startswith("arbiter.")
    }
    # Its first input is the judge's log odds, and its third the second network's on the whole outline.
    for output, feature in enumerate((0, 2)):
        units = slice(2 * output, 2 * output + 2)
        arbiter["arbiter.0.weight"][units, feature] = arbiter["arbiter.2.weight"][output, units] = (
            torch.tensor([1, -1])
        )
    return arbiter
