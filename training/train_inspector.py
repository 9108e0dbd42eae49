"""Train the second network, on a first network's candidates."""

from itertools import chain
from pathlib import Path

import cyclopts
import numpy as np
import sheets
import torch
from joblib import Memory
from loop import train
from safetensors.torch import load_file
from torch import Tensor

from napari_particlesize.methods.teach.inspections import Sheet, batch, loss
from napari_particlesize.models.detector import FORMAT_1_BASE, Model, with_field_map
from napari_particlesize.models.inspector import Inspector

SHARES = {"frame": 0.63, "emps": 0.24, "scene": 0.07, "boxed": 0.06}
SHEETS, EACH = 10, 5
"""A step takes this many images, and this many candidates of each."""


def gathered(data: Path) -> list[Sheet]:
    """Format 1's network has not seen the frames, and so makes the mistakes that are to be mended."""
    model, rng = Model(with_field_map(load_file(FORMAT_1_BASE))), np.random.default_rng(0)
    cases = chain(sheets.public(data, "train", rng), sheets.simulated(range(2200), rng))
    return [sheet for case in cases if (sheet := sheets.sheet(case, model))]


def fit(every: list[Sheet], checkpoint: Path, steps: int) -> None:
    trust = np.array([sheet.trust for sheet in every])
    odds = np.array([(len(sheet.candidates) + len(sheet.outlines)) ** 0.4 for sheet in every])
    for kind, share in SHARES.items():
        own = trust == sheets.TRUST[kind]
        odds[own] *= share / odds[own].sum()
    torch.manual_seed(0)
    network = Inspector()

    def error(_: int, rng: np.random.Generator) -> Tensor:
        picked = rng.choice(len(every), SHEETS, p=odds / odds.sum())
        planes, masks, facts = batch((every[index] for index in picked), EACH, rng)
        return loss(network(planes), masks, facts)

    train(network, error, checkpoint, steps=steps, rate=2.5e-3)


def main(data: Path, checkpoint: Path, *, steps: int = 18_000) -> None:
    """Train on the public data in `data`, and on simulated frames."""
    fit(Memory(checkpoint.parent, verbose=0).cache(gathered)(data), checkpoint, steps)


if __name__ == "__main__":
    cyclopts.run(main)
