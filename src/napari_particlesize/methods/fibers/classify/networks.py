"""The paper's two networks (its section 4.2.3 and Table 5).

An object has no order in time, so it enters the recurrent network as a sequence of one step. From a state
of zero, the forget and reset gates and the recurrent weights then have no effect, and are left out.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from napari_particlesize.core.arrays import Floats, Ints
from napari_particlesize.methods.fibers.classify.folds import class_weights
from napari_particlesize.methods.fibers.classify.transforms import Arrays

LAYERS = {
    "ffnn": (("dense", 64), ("dense", 128)),
    "rnn": (("lstm", 124), ("gru", 32), ("gru", 16)),
}
_GATES = {"dense": 1, "lstm": 3, "gru": 2, "out": 1}
_STEPS, _BATCH, _RATE, _JITTER = 240, 96, 0.01, 0.15
"""Adam's steps, batch size and first learning rate, and the noise added to standardised features."""


def fit(kind: str, values: Floats, classes: Ints) -> Arrays:
    """Train with Adam, on batches that hold each class equally often."""
    import torch

    rng, inputs, weights = np.random.default_rng(0), values.shape[1], {}
    for index, (cell, units) in enumerate([*LAYERS[kind], ("out", int(classes.max()) + 1)]):
        start = rng.normal(0, inputs**-0.5, (inputs, units * _GATES[cell]))
        weights[f"weights{index}"] = torch.tensor(start, dtype=torch.float32, requires_grad=True)
        weights[f"biases{index}"] = torch.zeros(start.shape[1], requires_grad=True)
        inputs = units
    rows = rng.choice(len(values), (_STEPS, _BATCH), p=class_weights(classes))
    # Noise keeps the network from learning the few examples of a rare class by heart.
    batches = torch.tensor(values[rows] + rng.normal(0, _JITTER, values[rows].shape), dtype=torch.float32)
    optimiser = torch.optim.Adam(weights.values(), _RATE, weight_decay=1e-3, fused=True)
    with torch.enable_grad():
        for step, (batch, wanted) in enumerate(zip(batches, torch.tensor(classes[rows]), strict=True)):
            optimiser.param_groups[0]["lr"] = _RATE * (1 - step / _STEPS)
            optimiser.zero_grad()
            scores = _scores(kind, weights, batch, torch.sigmoid, torch.tanh)
            torch.nn.functional.cross_entropy(scores, wanted).backward()
            optimiser.step()
    return {name: tensor.detach().numpy() for name, tensor in weights.items()}


def predict(kind: str, fitted: Arrays, values: Floats) -> Floats:
    return softmax(_scores(kind, fitted, values, expit, np.tanh), axis=1)


def _scores(kind: str, weights: dict[str, Any], values: Any, sigmoid: Callable, tanh: Callable) -> Any:
    """Run the network on torch's tensors or on NumPy's arrays, so that applying it needs no torch."""
    for index, (cell, units) in enumerate([*LAYERS[kind], ("out", 0)]):
        values = values @ weights[f"weights{index}"] + weights[f"biases{index}"]
        if cell == "dense":
            values = values.clip(0)
        elif cell == "lstm":  # Input gate × candidate × output gate, with ReLU.
            gates = sigmoid(values[:, units:])
            values = gates[:, :units] * values[:, :units].clip(0) * gates[:, units:]
        elif cell == "gru":  # Update gate × candidate.
            values = sigmoid(values[:, units:]) * tanh(values[:, :units])
    return values
