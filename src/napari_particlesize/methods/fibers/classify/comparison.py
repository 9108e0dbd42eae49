"""Every classifier with every transform, by cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from napari_particlesize.core.arrays import Floats, Ints
from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.progress import Progress, silent
from napari_particlesize.methods.fibers.classes import ATTENUATION, default_features
from napari_particlesize.methods.fibers.classify.folds import held_out
from napari_particlesize.methods.fibers.classify.model import KINDS, examples, train_classifier
from napari_particlesize.methods.fibers.classify.transforms import TRANSFORMS, binary_features

MAJORITY = "majority"


@dataclass(frozen=True, eq=False)
class Score:
    """`confusion` counts true classes in rows and predicted ones in columns.

    `blind` is the same classifier's score without the light attenuation, where that is a feature.
    """

    kind: str
    transform: str
    confusion: Ints
    blind: Score | None = None

    @classmethod
    def of(
        cls, kind: str, transform: str, true: np.ndarray, found: np.ndarray, classes: Sequence[str]
    ) -> Score:
        from sklearn.metrics import confusion_matrix

        return cls(kind, transform, confusion_matrix(true, found, labels=list(classes)))

    @property
    def accuracy(self) -> float:
        return float(np.trace(self.confusion) / self.confusion.sum())

    @property
    def sensitivity(self) -> Floats:
        return np.diag(self.confusion) / self.confusion.sum(axis=1)

    @property
    def specificity(self) -> Floats:
        mistaken = self.confusion.sum(axis=0) - np.diag(self.confusion)
        return 1 - mistaken / (self.confusion.sum() - self.confusion.sum(axis=1))

    @property
    def balanced_accuracy(self) -> float:
        """The mean sensitivity, which giving up a rare class lowers as much as giving up a common one."""
        return float(self.sensitivity.mean())


@dataclass(frozen=True, eq=False)
class Comparison:
    """`scores` start with the best balanced accuracy, and end with always naming the commonest class.

    `coefficients` are the Lasso's on standardised features, with features in rows and classes in columns.
    """

    classes: tuple[str, ...]
    scores: list[Score]
    coefficients: pd.DataFrame

    def table(self) -> pd.DataFrame:
        """Return one row for each score, in shares of 1."""
        return pd.DataFrame(
            {
                "classifier": KINDS[score.kind].title if score.kind in KINDS else "Majority class",
                "transform": TRANSFORMS.get(score.transform, ""),
                "balanced_accuracy": score.balanced_accuracy,
                "accuracy": score.accuracy,
                "attenuation_gain": score.accuracy - score.blind.accuracy if score.blind else np.nan,
                **{f"sensitivity_{name}": v for name, v in zip(self.classes, score.sensitivity, strict=True)},
                **{f"specificity_{name}": v for name, v in zip(self.classes, score.specificity, strict=True)},
            }
            for score in self.scores
        )

    def sheets(self) -> dict[str, pd.DataFrame]:
        """Return the scores, all confusion matrices and the coefficients, as tables by title."""
        table, answers = self.table(), [f"found_{name}" for name in self.classes]
        confusions = {
            (row.classifier, row.transform): pd.DataFrame(score.confusion, list(self.classes), answers)
            for row, score in zip(table.itertuples(), self.scores, strict=True)
        }
        return {
            "Scores": table,
            "Confusion": pd.concat(confusions, names=["classifier", "transform", "true_class"]).reset_index(),
            "Lasso": self.coefficients.rename_axis("Feature").reset_index(),
        }


def compare_classifiers(
    table: pd.DataFrame,
    labels: Sequence[str] | np.ndarray,
    *,
    features: Sequence[str] | None = None,
    kinds: Sequence[str] = tuple(KINDS),
    folds: int = 5,
    test: tuple[pd.DataFrame, Sequence[str] | np.ndarray] | None = None,
    fines_um: float = 200.0,
    progress: Progress = silent,
) -> Comparison:
    """Score every classifier with every transform.

    Transforms, the SVM's grid and the Lasso's penalty are fitted without the rows that they are scored on.

    Parameters
    ----------
    table : DataFrame
        One row an object, as from `measure`.
    labels : sequence of str
        A class for each row, or an empty name.
    features : sequence of str, optional
        The columns to learn from; by default the paper's, an analyser's or any particle's.
    kinds : sequence of str, optional
        Some of lasso, svm, ffnn and rnn.
    folds : int, optional
        Of the stratified cross-validation.
    test : (DataFrame, labels), optional
        Objects to score on, in place of folds.
    fines_um : float, optional
        Objects shorter than this, in µm, are fines.
    progress : callable, optional
        As for `analyze`.

    Examples
    --------
    >>> api.compare_classifiers(table, labels).table()
    """
    features = tuple(features or default_features(table))
    table, names, classes = examples(table, labels, features)
    true = np.take(names, classes)
    if test is None:
        if np.count_nonzero(np.bincount(classes) > 1) < 2:
            raise ParticleSizeError("Cross-validation needs two classes with two labels each: label more.")
        splits = [(~out, table[out], true[out]) for out in held_out(classes, folds)]
    else:
        rows, tested, indices = examples(*test, features)
        if tested != names:
            raise ParticleSizeError("The test table must have the same classes as the training table.")
        splits = [(np.ones(len(true), bool), rows, np.take(names, indices))]
    wanted = np.concatenate([truth for _, _, truth in splits])
    transforms = [name for name in TRANSFORMS if name != "binary" or binary_features(features)]
    blind = [name for name in features if name != ATTENUATION]
    scores: list[Score] = []

    def scored(kind: str, transform: str, used: Sequence[str]) -> Score:
        found = []
        for train, rows, _ in splits:
            progress(len(scores) / (len(kinds) * len(transforms)), f"Testing {KINDS[kind].title}")
            classifier = train_classifier(
                table[train], true[train], kind=kind, transform=transform, features=used, fines_um=fines_um
            )
            found.append(classifier.predict(rows)[0])
        return Score.of(kind, transform, wanted, np.concatenate(found), names)

    for kind, transform in product(kinds, transforms):
        without = scored(kind, transform, blind) if 0 < len(blind) < len(features) else None
        scores.append(Score(kind, transform, scored(kind, transform, features).confusion, without))
    scores.sort(key=lambda score: (-score.balanced_accuracy, -score.accuracy))
    commonest = np.full(len(wanted), names[np.bincount(classes).argmax()])
    slopes = train_classifier(table, true, transform="none", features=features).fitted["slopes"]
    return Comparison(
        names,
        [*scores, Score.of(MAJORITY, "", wanted, commonest, names)],
        pd.DataFrame(slopes, index=list(features), columns=list(names)),
    )
