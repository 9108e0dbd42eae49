"""The mixture of real and simulated examples that the network is trained on."""

from pathlib import Path

import numpy as np
import public_data
import scenes
from joblib import Memory

from napari_particlesize.methods.teach.crops import Example


def real(data: Path) -> tuple[list[Example], list[Example]]:
    return (
        [public_data.emps_example(*row[1:]) for row in public_data.emps(data, "train")],
        [public_data.catalyst_example(*row[1:]) for row in public_data.catalysts(data, "train")],
    )


def simulated(kind: str, count: int, seed: int) -> list[Example]:
    return [getattr(scenes, kind)(np.random.default_rng([seed, n])) for n in range(count)]


def collages(data: Path) -> list[Example]:
    rng = np.random.default_rng(0)
    return [made for source in real(data)[0] * 4 if (made := scenes.collage(source, rng))]


def sources(data: Path, cache: Path, *, with_design: bool) -> list[tuple[float, list[Example]]]:
    """Return each kind of example with its share of the views. They are made once, and kept in `cache`."""
    kept = Memory(cache, verbose=0).cache
    emps, catalysts = kept(real)(data)
    if with_design:
        # Twice over, since the network has not seen them yet.
        emps += 2 * [public_data.emps_example(*row[1:]) for row in public_data.emps(data, "design")]
        catalysts += 2 * [
            public_data.catalyst_example(*row[1:]) for row in public_data.catalysts(data, "design")
        ]
    crowds = kept(collages)(data)
    return [
        (0.46, emps),
        (0.13, catalysts),
        (0.06, crowds),
        (0.12, kept(simulated)("general", 1100, 1)),
        (0.14 - 0.06 * with_design, kept(simulated)("catalyst", 1300, 2)),
        (0.06 * with_design, kept(simulated)("decorated", 200, 6)),
        (0.03, kept(simulated)("bars", 300, 5)),
        (0.03, kept(simulated)("hollow", 250, 4)),
        (0.03, kept(simulated)("pile", 250, 3)),
    ]
