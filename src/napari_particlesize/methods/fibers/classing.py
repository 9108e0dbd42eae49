"""Giving particles their classes: the user's label first, then the classifier's, else fines by length."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from napari_particlesize.core.calibration import length_nm
from napari_particlesize.core.result import Result
from napari_particlesize.measure.table import measure
from napari_particlesize.methods.fibers import Fibers
from napari_particlesize.methods.fibers.classes import CLASS, FINES, NO_CLASS
from napari_particlesize.methods.fibers.labels import LABELS, Labels, object_keys, stored_labels
from napari_particlesize.methods.fibers.settings import FiberSettings

if TYPE_CHECKING:
    from napari_particlesize.methods.fibers.classify import Classifier


def classifier_of(settings: FiberSettings) -> Classifier | None:
    from napari_particlesize.methods.fibers.classify import load_classifier

    return load_classifier(settings.model) if settings.model else None


def classified(
    result: Result,
    settings: FiberSettings = FiberSettings(),  # noqa: B008
    classifier: Classifier | None = None,
    *,
    labels: Mapping[str, str] | None = None,
    fines: str = FINES,
) -> Result:
    """Return a result with each particle's class: its label, else the classifier's, else fines by length.

    Parameters
    ----------
    result : Result
        One image's particles.
    settings : FiberSettings, optional
        A recipe's `fibers`, for `fines_length` and `unsure_below`.
    classifier : Classifier, optional
        From `train_classifier` or `load_classifier`.
    labels : mapping, optional
        Further labels, by the keys of a folder's `class-labels.json`.
    fines : str, optional
        The name of the class of short objects.

    Examples
    --------
    >>> api.measure(api.classified(result, classifier=classifier))["particle_class"]
    """
    rows = result.measured()
    if not len(rows.particles):
        return result
    table = measure(rows) if classifier else rows.particles.table
    given = stored_labels(rows) | dict(labels or {})
    columns = class_columns(
        table,
        np.array([given.get(key, "") for key in object_keys(rows)], dtype=object),
        np.where(are_fines(rows, settings), fines, ""),
        classifier,
        settings,
    ).set_axis(rows.particles.ids)
    whole = {
        name: columns[name].reindex(result.particles.ids, fill_value=NO_CLASS[name]) for name in NO_CLASS
    }
    return replace(result, particles=result.particles.with_columns(**whole))


def class_columns(
    table: pd.DataFrame,
    labels: np.ndarray,
    by_length: np.ndarray,
    classifier: Classifier | None,
    settings: FiberSettings,
) -> pd.DataFrame:
    """Return the columns of `NO_CLASS` for a measured table; `labels` and `by_length` are empty for none."""
    names, probability = classifier.predict(table) if classifier else (by_length, np.full(len(table), np.nan))
    own = labels != ""
    source = np.select([own, names != ""], ["label", "model" if classifier else "length"], "")
    probability = np.where(own, np.nan, probability)
    values = np.where(own, labels, names), source, probability, probability < settings.unsure_below
    return pd.DataFrame(dict(zip(NO_CLASS, values, strict=True)), table.index).astype({CLASS: str})


def are_fines(result: Result, settings: FiberSettings) -> np.ndarray:
    """Say which objects are whole and short. In a frame too small for a longer one, as in TEM, none is."""
    particles, limit = result.particles, length_nm(settings.fines_length)
    if result.calibration is None or "centre_length_px" not in particles.table:
        return np.zeros(len(particles), bool)
    has_room = result.method != Fibers.name or max(result.shape) * result.calibration.nm > limit
    short = particles["centre_length_px"] * result.calibration.nm < limit
    return short & has_room & ~particles["border"] & ~particles["occluded"]


def classing(settings: FiberSettings, folder: Path | None) -> Callable[[Result], Result]:
    """Return `classified` with the settings' classifier, and with the labels of a result folder."""
    step = partial(classified, settings=settings, classifier=classifier_of(settings))
    if folder is None:
        return step
    labels = Labels(folder / LABELS)
    return partial(step, labels=labels.given, fines=labels.fines)
