"""Networks of one hidden tanh layer, trained in full batches with early stopping, and their files."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save
from scipy import optimize, special

from napari_particlesize.core.arrays import Floats
from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.files import replacing
from napari_particlesize.core.progress import Progress, silent

FORMAT = 1
_MOST_EPOCHS, _PATIENCE = 600, 50


class Perceptron(NamedTuple):
    """Each layer is a matrix whose last row holds the biases."""

    hidden: np.ndarray
    output: np.ndarray

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return self.activations(features) @ self.output[:-1] + self.output[-1]

    def activations(self, features: np.ndarray) -> np.ndarray:
        return np.tanh(features @ self.hidden[:-1] + self.hidden[-1])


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
    # Whitening suits the optimiser; it is folded into the first layer afterwards.
    mean = features[~validating].mean(axis=0)
    variances, axes = np.linalg.eigh(np.cov(features[~validating].T))
    whiten = axes / np.sqrt(variances + 1e-4 * variances.max())
    inputs, wanted = ((features - mean) @ whiten).astype(np.float32), targets.astype(np.float32)
    training, validation = ((inputs[rows], wanted[rows]) for rows in (~validating, validating))
    first_layer = (inputs.shape[1] + 1) * neurons

    def unpack(weights: Floats) -> Perceptron:
        hidden, output = np.split(weights.astype(np.float32), [first_layer])
        return Perceptron(hidden.reshape(-1, neurons), output.reshape(neurons + 1, -1))

    def cost_and_slope(weights: Floats) -> tuple[float, Floats]:
        network, (x, y) = unpack(weights), training
        active = network.activations(x)
        cost, by_output = _cost(active @ network.output[:-1] + network.output[-1], y, classify)
        by_hidden = (by_output @ network.output[:-1].T) * (1 - active * active)
        slopes = [x.T @ by_hidden, by_hidden.sum(axis=0), active.T @ by_output, by_output.sum(axis=0)]
        return cost, np.concatenate(slopes, axis=None, dtype=float)

    costs: list[tuple[float, float]] = []
    best = np.random.default_rng(0).normal(0, 0.2, first_layer + (neurons + 1) * wanted.shape[1])
    best[first_layer:] *= 0.1

    def after_epoch(intermediate_result: Any) -> None:
        nonlocal best
        progress(len(costs) / _MOST_EPOCHS)
        outputs = unpack(intermediate_result.x)(validation[0])
        costs.append((intermediate_result.fun, _cost(outputs, validation[1], classify)[0]))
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


def _cost(outputs: np.ndarray, targets: np.ndarray, classify: bool) -> tuple[float, np.ndarray]:
    """Return the mean cost and its slope by the outputs."""
    if classify:
        logs = special.log_softmax(np.asfortranarray(outputs), axis=1)
        return -(logs * targets).sum(dtype=float) / len(targets), (np.exp(logs) - targets) / len(targets)
    errors = outputs - targets
    return (errors**2).mean(dtype=float), errors * (2 / errors.size)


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
