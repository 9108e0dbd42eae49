"""Train the network that proposes candidates and maps the field, starting from format 1's weights."""

from pathlib import Path

import cyclopts
import numpy as np
from loop import train
from safetensors.torch import load_file
from sources import sources
from torch import Tensor

from napari_particlesize.methods.teach.crops import Example
from napari_particlesize.methods.teach.steps import batch, loss
from napari_particlesize.models.detector import FORMAT_1_BASE, Model, with_field_map

VIEWS = ((128, 12), (96, 20), (192, 6), (128, 12), (64, 32), (160, 8), (256, 4))
"""The side and count of each step's views, in turn."""


def main(data: Path, checkpoint: Path, *, steps: int = 5200) -> None:
    """Train on the public data in `data`, and on simulated frames."""
    network = Model(with_field_map(load_file(FORMAT_1_BASE))).network()
    shares, kinds = zip(*sources(data, checkpoint.parent), strict=True)

    def error(step: int, rng: np.random.Generator) -> Tensor:
        def pick() -> Example:
            kind = kinds[rng.choice(len(kinds), p=shares)]
            return kind[rng.integers(len(kind))]

        pictures, answers, heads = batch(pick, *VIEWS[step % len(VIEWS)], rng)
        return loss(network(pictures), answers, heads)

    train(network, error, checkpoint, steps=steps, rate=6e-4)


if __name__ == "__main__":
    cyclopts.run(main)
