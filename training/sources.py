"""The mixture of real and simulated examples that the network is trained on."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import public_data
import scenes
from joblib import Memory

from napari_particlesize.methods.teach.crops import Example


def real(data: Path, split: str) -> tuple[list[Example], list[Example]]:
    return (
        [public_data.emps_example(image, labels) for _, image, labels in public_data.emps(data, split)],
        [
            public_data.catalyst_example(image, boxes)
            for _, image, boxes in public_data.catalysts(data, split)
        ],
    )


def simulated(kind: str, count: int, seed: int) -> list[Example]:
    return [getattr(scenes, kind)(np.random.default_rng([seed, n])) for n in range(count)]


def collages(data: Path, split: str, rounds: int) -> list[Example]:
    rng = np.random.default_rng(0)
    made = (scenes.collage(source, rng) for source in real(data, split)[0] * rounds)
    return [example for example in made if example]


def sources(data: Path, splits: list[str], cache: Path) -> list[tuple[float, list[Example]]]:
    """Return each kind of example with its share of the views. They are made once, and kept in `cache`."""
    kept = Memory(cache, verbose=0).cache
    emps, catalysts, crowds = [], [], []
    for split in splits:
        outlined, boxed = kept(real)(data, split)
        emps += outlined
        catalysts += [replace(e, faint=True) for e in boxed]
        crowds += kept(collages)(data, split, 4)
    return [
        (0.47, emps),
        (0.13, catalysts),
        (0.07, crowds),
        (0.14, kept(simulated)("general", 1100, 1)),
        (0.16, kept(simulated)("catalyst", 1300, 2)),
        (0.03, kept(simulated)("pile", 250, 3)),
    ]
