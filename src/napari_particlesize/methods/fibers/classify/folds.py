"""Weights and folds that give a rare class the same say as a common one."""

from collections.abc import Iterator

import numpy as np

from napari_particlesize.core.arrays import Floats, Ints, Mask


def class_weights(classes: Ints) -> Floats:
    """Return a weight for each row; they add up to 1, in equal parts for each class."""
    from sklearn.utils.class_weight import compute_sample_weight

    return compute_sample_weight("balanced", classes) / len(classes)


def held_out(classes: Ints, folds: int) -> Iterator[Mask]:
    """Yield each stratified fold.

    `StratifiedKFold` refuses the first labels that a user gives: it raises while every class has fewer rows
    than folds, and warns while any has.
    """
    order = np.lexsort((np.random.default_rng(0).random(len(classes)), classes))
    fold = np.argsort(order) % folds
    return (fold == index for index in range(min(folds, len(classes))))
