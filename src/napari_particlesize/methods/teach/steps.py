"""Batches and the loss, which Teach shares with the training of the shipped weights."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from napari_particlesize.methods.teach.crops import Example, degraded, pick_scale, targets, view


def batch(
    pick: Callable[[], Example], side: int, count: int, rng: np.random.Generator, *, teaching: bool = False
) -> tuple[Tensor, Tensor, Tensor]:
    """Return `count` pictures of `side` pixels, their targets, and which heads each one trains.

    When `teaching` one material, they are degraded less, and never inverted.
    """
    pictures, answers, heads = [], [], []
    for _ in range(count):
        # Prefer an image that fills the view at the scale that suits it.
        for _ in range(4):
            example = pick()
            scale, label = pick_scale(example, rng)
            if scale * min(example.labels.shape) > 0.7 * side:
                break
        planes, labels, thickness = view(example, side, scale, label, rng)
        pictures.append(
            degraded(
                planes[0], rng, strength=0.5 if teaching else 1, faint=example.faint, invert=not teaching
            )
        )
        answers.append(targets(planes, labels, thickness, faint=example.faint))
        heads.append(example.heads)
    return (
        torch.from_numpy(np.stack(pictures)[:, None]),
        torch.from_numpy(np.stack(answers)),
        torch.tensor(heads),
    )


def loss(maps: Tensor, answers: Tensor, heads: Tensor) -> Tensor:
    """Return the weighted error of the network's maps."""
    rows = heads.nonzero()[:, 0]
    inside, depth, rim, size = maps[heads][:, :4].float().unbind(1)
    true_inside, true_depth, true_rim, true_size, _, weight = answers[rows].unbind(1)
    entropy = functional.binary_cross_entropy_with_logits
    errors = (
        entropy(inside, true_inside, reduction="none")
        + 3 * entropy(depth, true_depth, reduction="none")
        + entropy(rim, true_rim, reduction="none")
        + 0.2 * true_inside * functional.smooth_l1_loss(size, true_size, reduction="none", beta=0.5)
    )
    # Both heads map the field, whichever the example has particles for.
    obstructed = entropy(maps[:, :, 4].float(), answers[:, None, 4].expand(-1, 2, -1, -1))
    return (errors * weight).mean() + 0.7 * obstructed
