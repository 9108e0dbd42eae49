"""Multinomial regression with an L1 penalty (Eqs. 30 and 31)."""

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.special import log_softmax, softmax

from napari_particlesize.core.arrays import Floats, Ints
from napari_particlesize.methods.fibers.classify.folds import class_weights, held_out
from napari_particlesize.methods.fibers.classify.transforms import Arrays

_PENALTIES = (0.02, 0.006, 0.002, 0.0006)


def fit(values: Floats, classes: Ints, *, penalty: float | None = None) -> Arrays:
    """Unless it is given, the penalty is the one with the least loss in three folds of these rows."""
    count = int(classes.max()) + 1
    if penalty is None:
        weights, losses = class_weights(classes), np.zeros(len(_PENALTIES))
        for test in held_out(classes, 3):
            for index, tried in enumerate(_PENALTIES):
                shares = predict(_solve(values[~test], classes[~test], count, tried), values[test])
                losses[index] -= weights[test] @ np.log(shares[np.arange(test.sum()), classes[test]] + 0.01)
        penalty = _PENALTIES[losses.argmin()]
    return _solve(values, classes, count, penalty)


def predict(fitted: Arrays, values: Floats) -> Floats:
    return softmax(values @ fitted["slopes"] + fitted["intercepts"], axis=1)


def _solve(values: Floats, classes: Ints, count: int, penalty: float) -> Arrays:
    """Each slope is the difference of two parts that cannot be negative, which makes the penalty smooth.

    On 300 rows of 8 features this takes a fifth of the time of SAGA, the only solver for it in
    scikit-learn, and a comparison of classifiers makes 400 such fits.
    """
    weights, wanted, size = class_weights(classes)[:, None], np.eye(count)[classes], values.shape[1] * count

    def unpacked(flat: Floats) -> tuple[Floats, Floats]:
        return (flat[:size] - flat[size : 2 * size]).reshape(-1, count), flat[2 * size :]

    def loss(flat: Floats) -> tuple[float, Floats]:
        slopes, intercepts = unpacked(flat)
        logs = log_softmax(values @ slopes + intercepts, axis=1)
        errors = weights * (np.exp(logs) - wanted)
        gradient = (values.T @ errors).ravel()
        total = penalty * flat[: 2 * size].sum() - (weights * wanted * logs).sum()
        return total, np.concatenate([penalty + gradient, penalty - gradient, errors.sum(axis=0)])

    bounds = Bounds(np.repeat([0, -np.inf], [2 * size, count]), np.inf)
    found = minimize(loss, np.zeros(2 * size + count), jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-5)
    slopes, intercepts = unpacked(found.x)
    return {"slopes": slopes, "intercepts": intercepts}
