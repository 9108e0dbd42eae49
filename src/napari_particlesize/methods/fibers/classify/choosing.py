"""Which objects to label next."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from napari_particlesize.core.arrays import Floats, Ints
from napari_particlesize.methods.fibers.classes import default_features
from napari_particlesize.methods.fibers.classify import lasso
from napari_particlesize.methods.fibers.classify.model import feature_values, label_names
from napari_particlesize.methods.fibers.classify.transforms import apply_transform, fit_transform

STRATA = 12
FIRST_SAMPLE = 2 * STRATA
_MOST_FITTED = 4000
_PENALTY = 0.004
"""Of the Lasso that tells which objects are doubtful."""


def next_to_label(
    table: pd.DataFrame,
    labels: Sequence[str] | np.ndarray,
    count: int = STRATA,
    *,
    features: Sequence[str] | None = None,
    seed: int = 0,
) -> Ints:
    """Return the positions of the rows that are most worth labelling next.

    The first 24 are a stratified sample. Then come those between two classes, taken from each pair of classes
    in turn, so that the many doubts about common classes do not crowd out a rare one.

    Parameters
    ----------
    table : DataFrame
        One row an object, as from `measure`.
    labels : sequence of str
        A class for each row, or an empty name.
    count : int, optional
        The most rows to return.
    features : sequence of str, optional
        The columns to learn from; by default the paper's, an analyser's or any particle's.
    seed : int, optional
        Of the stratified sample.

    Examples
    --------
    >>> table.iloc[api.next_to_label(table, labels)]
    """
    features = tuple(features or default_features(table))
    values = feature_values(table, features)
    rows = np.flatnonzero(np.isfinite(values).all(axis=1))
    names = label_names(labels)[rows]
    if (known := names != "").all():
        return rows[:0]
    values = values[rows]
    few = values[:: len(values) // _MOST_FITTED + 1]
    values = apply_transform(values, fit_transform(few, features, "yeo-johnson", fines_um=np.nan))
    found, classes = np.unique(names[known], return_inverse=True)
    if known.sum() < FIRST_SAMPLE or len(found) < 2:
        order = stratified_sample(values, seed=seed)
        return rows[order[~known[order]][:count]]
    shares = lasso.predict(lasso.fit(values[known], classes, penalty=_PENALTY), values[~known])
    second, first = np.argsort(shares, axis=1)[:, -2:].T
    margin = np.diff(np.sort(shares, axis=1)[:, -2:]).ravel()
    pair = np.minimum(first, second) * len(found) + np.maximum(first, second)
    return rows[~known][np.argsort(margin + 0.25 * _turns(pair, margin), kind="stable")[:count]]


def stratified_sample(values: Floats, *, seed: int = 0) -> Ints:
    """Order all rows so that any first part holds equally many, at random, from each of 12 k-means strata."""
    from sklearn.cluster import KMeans

    few = np.unique(values[:: len(values) // _MOST_FITTED + 1], axis=0)
    strata = KMeans(min(STRATA, len(few)), n_init=2, random_state=seed).fit(few).predict(values)
    return np.lexsort((strata, _turns(strata, np.random.default_rng(seed).random(len(values)))))


def _turns(groups: Ints, keys: Floats) -> Ints:
    """Return each row's rank by key within its group."""
    return pd.Series(keys).groupby(groups).rank(method="first").to_numpy(np.int64) - 1
