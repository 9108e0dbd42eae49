"""Classifiers for any table of particles (the paper's section 3.2)."""

from napari_particlesize.methods.fibers.classify.choosing import next_to_label, stratified_sample
from napari_particlesize.methods.fibers.classify.comparison import Comparison, Score, compare_classifiers
from napari_particlesize.methods.fibers.classify.model import (
    KINDS,
    Classifier,
    load_classifier,
    save_classifier,
    train_classifier,
)
from napari_particlesize.methods.fibers.classify.transforms import TRANSFORMS

__all__ = [
    "KINDS",
    "TRANSFORMS",
    "Classifier",
    "Comparison",
    "Score",
    "compare_classifiers",
    "load_classifier",
    "next_to_label",
    "save_classifier",
    "stratified_sample",
    "train_classifier",
]
