"""A trained classifier, and the file that holds it."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import safetensors.numpy

from napari_particlesize.core.arrays import Floats, Ints
from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.files import replacing
from napari_particlesize.methods.fibers.classes import default_features
from napari_particlesize.methods.fibers.classify import lasso, networks, svm
from napari_particlesize.methods.fibers.classify.transforms import (
    TRANSFORMS,
    Arrays,
    apply_transform,
    fit_transform,
)

FORMAT = 1
_KEY = "particlesize-classifier"
_CHUNK = 4096


class Kind(NamedTuple):
    title: str
    fit: Callable[[Floats, Ints], Arrays]
    predict: Callable[[Arrays, Floats], Floats]


KINDS = {
    "lasso": Kind("Lasso", lasso.fit, lasso.predict),
    "svm": Kind("SVM", svm.fit, svm.predict),
    "ffnn": Kind("Feed-forward", partial(networks.fit, "ffnn"), partial(networks.predict, "ffnn")),
    "rnn": Kind("LSTM-GRU-GRU", partial(networks.fit, "rnn"), partial(networks.predict, "rnn")),
}


@dataclass(frozen=True, eq=False)
class Classifier:
    """`scaling` holds the transform's parameters, and `fitted` those of the model of that `kind`."""

    kind: str
    transform: str
    features: tuple[str, ...]
    classes: tuple[str, ...]
    scaling: Arrays
    fitted: Arrays

    def __str__(self) -> str:
        return f"{KINDS[self.kind].title} (transform: {TRANSFORMS[self.transform]})"

    def probabilities(self, table: pd.DataFrame) -> Floats:
        """Return one column for each class, as if all were equally common; NaN where a feature is missing."""
        values = feature_values(table, self.features)
        shares = np.full((len(values), len(self.classes)), np.nan)
        known = np.flatnonzero(np.isfinite(values).all(axis=1))
        for start in range(0, len(known), _CHUNK):
            rows = known[start : start + _CHUNK]
            shares[rows] = KINDS[self.kind].predict(self.fitted, apply_transform(values[rows], self.scaling))
        return shares

    def predict(self, table: pd.DataFrame) -> tuple[np.ndarray, Floats]:
        """Return each row's class and its probability; an empty name and NaN where a feature is missing."""
        shares = self.probabilities(table)
        best = shares.max(axis=1)
        return np.where(np.isnan(best), "", np.take(self.classes, shares.argmax(axis=1))), best


def train_classifier(
    table: pd.DataFrame,
    labels: Sequence[str] | np.ndarray,
    *,
    kind: str = "lasso",
    transform: str = "yeo-johnson",
    features: Sequence[str] | None = None,
    fines_um: float = 200.0,
) -> Classifier:
    """Learn classes from the rows that have a label and all their features.

    Parameters
    ----------
    table : DataFrame
        One row an object, as from `measure`.
    labels : sequence of str
        A class for each row, or an empty name.
    kind : {"lasso", "svm", "ffnn", "rnn"}, optional
        The classifier.
    transform : {"none", "yeo-johnson", "binary"}, optional
        What is done to the features first.
    features : sequence of str, optional
        The columns to learn from; by default the paper's, an analyser's or any particle's.
    fines_um : float, optional
        Objects shorter than this, in µm, are fines.

    Examples
    --------
    >>> classifier = api.train_classifier(table, labels, kind="svm")
    """
    if kind not in KINDS or transform not in TRANSFORMS:
        raise ParticleSizeError(
            f"Choose a kind among {', '.join(KINDS)} and a transform among {', '.join(TRANSFORMS)}."
        )
    features = tuple(features or default_features(table))
    table, names, classes = examples(table, labels, features)
    values = feature_values(table, features)
    scaling = fit_transform(values, features, transform, fines_um=fines_um)
    fitted = KINDS[kind].fit(apply_transform(values, scaling), classes)
    return Classifier(kind, transform, features, names, scaling, fitted)


def examples(
    table: pd.DataFrame, labels: Sequence[str] | np.ndarray, features: Sequence[str]
) -> tuple[pd.DataFrame, tuple[str, ...], Ints]:
    """Return the usable rows, the names of their classes, and each row's index among those."""
    names = label_names(labels)
    usable = (names != "") & np.isfinite(feature_values(table, features)).all(axis=1)
    found, classes = np.unique(names[usable], return_inverse=True)
    if len(found) < 2:
        raise ParticleSizeError("A classifier needs examples of at least two classes: label more objects.")
    return table[usable], tuple(found.tolist()), classes


def label_names(labels: Any) -> np.ndarray:
    """Return labels as text, which is empty where there is none."""
    return np.array(["" if pd.isna(label) else str(label) for label in labels], dtype=str)


def feature_values(table: pd.DataFrame, features: Sequence[str]) -> Floats:
    if missing := [name for name in features if name not in table]:
        raise ParticleSizeError(
            f"These objects have no {missing[0]}, which the classifier needs: set their pixel size, or use a "
            "classifier that was trained on the same kind of data."
        )
    return table[list(features)].to_numpy(np.float64, na_value=np.nan)


def save_classifier(classifier: Classifier, path: Path | str) -> None:
    """Write a classifier as plain arrays and text.

    Parameters
    ----------
    classifier : Classifier
        From `train_classifier`.
    path : path
        A file that ends in .safetensors.

    Examples
    --------
    >>> api.save_classifier(api.train_classifier(table, labels), "classifier.safetensors")
    """
    facts = {name: getattr(classifier, name) for name in ("kind", "transform", "features", "classes")}
    arrays = {
        f"{part}.{name}": np.ascontiguousarray(array)
        for part in ("scaling", "fitted")
        for name, array in getattr(classifier, part).items()
    }
    with replacing(Path(path)) as scratch:
        scratch.write_bytes(safetensors.numpy.save(arrays, {_KEY: json.dumps({"format": FORMAT} | facts)}))


def load_classifier(path: Path | str) -> Classifier:
    """Read a classifier.

    Parameters
    ----------
    path : path
        A file from `save_classifier` or the Fibres dock.

    Examples
    --------
    >>> classes, probabilities = api.load_classifier("classifier.safetensors").predict(table)
    """
    try:
        with safetensors.safe_open(path, "numpy") as file:
            facts = json.loads(file.metadata()[_KEY])
            parts: dict[str, Arrays] = {"scaling": {}, "fitted": {}}
            for key in file.keys():  # noqa: SIM118
                parts[key.split(".")[0]][key.split(".")[1]] = file.get_tensor(key)
        if facts["format"] > FORMAT:
            raise ParticleSizeError(f"{path} was saved by a newer napari-particlesize: update the plugin.")
        names = tuple(facts["features"]), tuple(facts["classes"])
        classifier = Classifier(facts["kind"], facts["transform"], names[0], names[1], **parts)
        classifier.predict(pd.DataFrame(1.0, index=[0], columns=list(names[0])))
    except FileNotFoundError as error:
        raise ParticleSizeError(f"The classifier {path} is missing: choose its file again.") from error
    except (safetensors.SafetensorError, ValueError, LookupError, TypeError) as error:
        raise ParticleSizeError(
            f"{path} is not a classifier: choose one saved from the Fibres dock."
        ) from error
    return classifier
