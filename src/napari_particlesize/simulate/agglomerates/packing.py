"""Agglomeration in three dimensions: spheres joined at random points of their surfaces."""

import numpy as np

from napari_particlesize.core.arrays import Floats

PAPER_AREAS_PX = (500.0, 6500.0)
_TRIES = 4


def class_counts(label: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """Draw primary counts for one of the paper's classes: 1 to 5, or 6 for six to ten."""
    return rng.integers(6, 11, size) if label == 6 else np.full(size, label)


def paper_radii(shape: int | tuple[int, ...], rng: np.random.Generator) -> Floats:
    """Draw radii in pixels whose projected areas are spread evenly over the paper's range."""
    return np.sqrt(rng.uniform(*PAPER_AREAS_PX, shape) / np.pi)


def mixed_radii(shape: tuple[int, int], rng: np.random.Generator) -> Floats:
    """Draw rows of radii around 32 px: half as in the paper, half log-normal, from narrow to wide."""
    spread = rng.uniform(0.02, 0.42, (shape[0], 1))
    log_normal = 32 * np.exp(spread * rng.normal(size=shape).clip(-2.2, 2.2))
    return np.where(rng.random((shape[0], 1)) < 0.5, paper_radii(shape, rng), log_normal)


def join_spheres(
    radii: Floats, rng: np.random.Generator, *, sintering: float = 0.0, chaining: float = 0.0
) -> Floats:
    """Build one agglomerate from each row of `radii`, as (agglomerates, spheres, [x, y, z, radius]).

    With `sintering`, neighbours sink into each other by about that share of their distance. `chaining`
    is the chance that a sphere joins the latest one, facing outwards, which opens the structure.
    """
    rows, count = radii.shape
    centres = np.zeros((rows, count, 3))
    for new in range(1, count):
        waiting = np.arange(rows)
        while len(waiting):
            tries = (len(waiting), _TRIES)
            chained = rng.random(tries) < chaining
            host = waiting[:, None], np.where(chained, new - 1, rng.integers(0, new, tries))
            placed = centres[waiting, :new]
            outwards = _unit(centres[host] - placed.mean(axis=1, keepdims=True))
            direction = _unit(rng.normal(size=(*tries, 3)) + chained[..., None] * outwards)
            own = radii[waiting, new, None]
            reach = (radii[host] + own) * (1 - sintering * rng.uniform(0.5, 1.3, tries))
            spots = centres[host] + direction * reach[..., None]
            gaps = np.linalg.norm(spots[:, :, None] - placed[:, None], axis=-1)
            least = (radii[waiting, :new] + own) * (1 - 1.3 * sintering) - 1e-9
            free = (gaps >= least[:, None]).all(axis=-1)
            centres[waiting, new] = spots[np.arange(len(waiting)), free.argmax(axis=1)]
            waiting = waiting[~free.any(axis=1)]
    return np.concatenate([centres, radii[..., None]], axis=-1)


def _unit(vectors: Floats) -> Floats:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12)
