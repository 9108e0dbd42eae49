"""Support vector machines, chosen from the paper's grid. Prediction needs only the stored arrays."""

from itertools import combinations, product
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from napari_particlesize.core.arrays import Floats, Ints
from napari_particlesize.methods.fibers.classify.folds import class_weights, held_out
from napari_particlesize.methods.fibers.classify.transforms import Arrays

GRID = tuple(product((0.1, 1.0, 10.0, 100.0), (0.0, 0.01, 0.1, 1.0)))
"""Pairs of C and γ. A γ of 0 stands for the linear kernel, which has none."""

_ODDS_AT_MARGIN = 3.0
"""The log odds of one class against another for an object on the margin."""


def fit(values: Floats, classes: Ints) -> Arrays:
    """Take the pair with the best balanced accuracy in three folds of these rows."""
    weights, scores = class_weights(classes), np.zeros(len(GRID))
    for test in (test for test in held_out(classes, 3) if np.ptp(classes[~test])):
        for index, pair in enumerate(GRID):
            right = _machine(values[~test], classes[~test], *pair).predict(values[test]) == classes[test]
            scores[index] += weights[test] @ right
    cost, gamma = GRID[scores.argmax()]
    machine, count = _machine(values, classes, cost, gamma), classes.max() + 1
    # scikit-learn packs the pairwise machines into count - 1 rows, and turns the sign for two classes.
    owner, sign = classes[machine.support_], -1 if count == 2 else 1
    pairs = [
        machine.dual_coef_[other - 1] * (owner == one) + machine.dual_coef_[one] * (owner == other)
        for one, other in combinations(range(count), 2)
    ]
    return {
        "vectors": machine.support_vectors_,
        "pairs": sign * np.transpose(pairs),
        "intercepts": sign * machine.intercept_,
        "grid": np.array([cost, gamma, count], np.float64),
    }


def predict(fitted: Arrays, values: Floats) -> Floats:
    """Couple the pairwise odds into one share for each class."""
    _, gamma, count = fitted["grid"]
    vectors = fitted["vectors"]
    kernel = np.exp(-gamma * cdist(values, vectors, "sqeuclidean")) if gamma else values @ vectors.T
    odds = np.exp((_ODDS_AT_MARGIN * (kernel @ fitted["pairs"] + fitted["intercepts"])).clip(-50, 50))
    against = np.ones((len(values), int(count)))
    for (one, other), column in zip(combinations(range(int(count)), 2), odds.T, strict=True):
        against[:, one] += 1 / column
        against[:, other] += column
    return 1 / against / (1 / against).sum(axis=1, keepdims=True)


def _machine(values: Floats, classes: Ints, cost: float, gamma: float) -> Any:
    from sklearn.svm import SVC

    kernel = "rbf" if gamma else "linear"
    return SVC(C=cost, kernel=kernel, gamma=gamma or 1, class_weight="balanced", tol=0.01).fit(
        values, classes
    )
