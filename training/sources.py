"""The mixture of real and simulated examples that the network is trained on."""

from pathlib import Path

import frames
import numpy as np
import public_data
import remixes
import scenes
from joblib import Memory

from napari_particlesize.methods.teach.crops import Example


def real(data: Path, split: str = "train") -> tuple[list[Example], list[Example]]:
    return (
        [public_data.emps_example(*row[1:]) for row in public_data.emps(data, split)],
        [public_data.catalyst_example(*row[1:]) for row in public_data.catalysts(data, split)],
    )


def simulated(kind: str, count: int, seed: int) -> list[Example]:
    return [getattr(scenes, kind)(np.random.default_rng([seed, n])) for n in range(count)]


def framed(count: int) -> list[Example]:
    rng = np.random.default_rng(0)
    return [frames.example(*pair, rng) for pair in frames.exposures(range(count))]


def seeded(data: Path) -> list[Example]:
    rng = np.random.default_rng(0)
    return [remixes.seeded(source, rng) for source in real(data)[1] * 40]


def sources(data: Path, cache: Path) -> list[tuple[float, list[Example]]]:
    """Return each kind of example with its share of the views. They are made once, and kept in `cache`."""
    kept = Memory(cache, verbose=0).cache
    emps, catalysts = kept(real)(data)
    return [
        (0.29, emps),
        (0.07, catalysts),
        (0.04, kept(seeded)(data)),
        (0.47, kept(framed)(2200)),
        (0.03, kept(simulated)("general", 400, 11)),
        (0.025, kept(simulated)("raft", 200, 17)),
        (0.035, kept(simulated)("catalyst", 500, 12)),
        (0.01, kept(simulated)("decorated", 100, 16)),
        (0.015, kept(simulated)("bars", 150, 15)),
        (0.015, kept(simulated)("hollow", 150, 14)),
    ]
