"""Networks of one hidden tanh layer, trained in full batches with early stopping, and their files."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save
from scipy import optimize

from napari_particlesize.core.arrays import Floats
from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.files import replacing
from napari_particlesize.core.progress import Progress, silent

FORMAT = 1
_MOST_EPOCHS, _PATIENCE = 600, 50
"""Training ends after so many epochs, or after so many without a better validation cost."""


class Perceptron(NamedTuple):
    """Each layer is a matrix whose last row holds the biases."""

    hidden: np.ndarray
    output: np.ndarray

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return np.tanh(features @ self.hidden[:-1] + self.hidden[-1]) @ self.output[:-1] + self.output[-1]


@dataclass(frozen=True, eq=False)
class Trained:
    network: Perceptron
    costs: Floats
    """The training and the validation cost of every epoch."""


def train(
    features: Floats,
    targets: Floats,
    validating: np.ndarray,
    *,
    neurons: int,
    classify: bool,
    progress: Progress = silent,
) -> Trained:
    """Minimise the cross-entropy of one-hot `targets`, or else the mean squared error, by L-BFGS.

    The network returned is that of the epoch with the lowest cost on the `validating` rows.
    """
    import torch

    # Whitening suits the optimiser; it is folded into the first layer afterwards.
    mean = features[~validating].mean(axis=0)
    variances, axes = np.linalg.eigh(np.cov(features[~validating].T))
    whiten = axes / np.sqrt(variances + 1e-4 * variances.max())
    inputs, wanted = (
        torch.tensor(each, dtype=torch.float32) for each in ((features - mean) @ whiten, targets)
    )
    training, validation = ((inputs[rows], wanted[rows]) for rows in (~validating, validating))
    first_layer = (inputs.shape[1] + 1) * neurons
    loss = torch.nn.functional.cross_entropy if classify else torch.nn.functional.mse_loss

    def unpack(weights: Any) -> tuple[Any, Any]:
        return weights[:first_layer].reshape(-1, neurons), weights[first_layer:].reshape(neurons + 1, -1)

    def cost(weights: Any, x: Any, y: Any) -> Any:
        hidden, output = unpack(weights.float())
        return loss(torch.addmm(output[-1], torch.addmm(hidden[-1], x, hidden[:-1]).tanh(), output[:-1]), y)

    def cost_and_slope(weights: Floats) -> tuple[float, Floats]:
        with torch.enable_grad():
            value = cost(tracked := torch.tensor(weights, requires_grad=True), *training)
            return value.item(), torch.autograd.grad(value, tracked)[0].numpy()

    costs: list[tuple[float, float]] = []
    best = np.random.default_rng(0).normal(0, 0.2, first_layer + (neurons + 1) * wanted.shape[1])
    best[first_layer:] *= 0.1

    def after_epoch(intermediate_result: Any) -> None:
        nonlocal best
        progress(len(costs) / _MOST_EPOCHS)
        costs.append((intermediate_result.fun, float(cost(torch.tensor(intermediate_result.x), *validation))))
        since_best = len(costs) - 1 - int(np.argmin(costs, axis=0)[1])
        if since_best == 0:
            best = intermediate_result.x.copy()
        elif since_best >= _PATIENCE:
            raise StopIteration

    options = {"maxiter": _MOST_EPOCHS, "maxcor": 20, "ftol": 0, "gtol": 0}
    optimize.minimize(
        cost_and_slope, best, jac=True, method="L-BFGS-B", callback=after_epoch, options=options
    )
    hidden, output = unpack(best)
    weights = whiten @ hidden[:-1]
    return Trained(Perceptron(np.vstack([weights, hidden[-1] - mean @ weights]), output), np.array(costs))


def write_networks(networks: Sequence[Perceptron], path: Path) -> None:
    tensors = {
        f"{index}.{name}": np.ascontiguousarray(layer, np.float32)
        for index, network in enumerate(networks)
        for name, layer in network._asdict().items()
    }
    with replacing(path) as scratch:
        scratch.write_bytes(save(tensors | {"format": np.array([FORMAT])}))


def read_networks(path: Path, sizes: Sequence[tuple[int, int, int]]) -> list[Perceptron]:
    """Read networks that must have these numbers of inputs, hidden neurons and outputs."""
    wrong = ParticleSizeError(
        f"{path} holds no agglomerate networks: choose a file made by Train for my images."
    )
    try:
        tensors = load(path.read_bytes())
        networks = [Perceptron(tensors[f"{i}.hidden"], tensors[f"{i}.output"]) for i in range(len(sizes))]
        newer = tensors["format"].item() > FORMAT
    except (SafetensorError, KeyError, ValueError) as error:
        raise wrong from error
    if newer:
        raise ParticleSizeError(f"{path} was made by a newer napari-particlesize: update the plugin.")
    for (hidden, output), (inputs, neurons, outputs) in zip(networks, sizes, strict=True):
        fits = (hidden.shape, output.shape) == ((inputs + 1, neurons), (neurons + 1, outputs))
        if not (fits and np.isfinite(hidden).all() and np.isfinite(output).all()):
            raise wrong
    return networks
