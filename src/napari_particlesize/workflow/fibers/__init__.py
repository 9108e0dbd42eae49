"""Fibres from their frames to a result folder, and classes for any particles."""

from napari_particlesize.methods.fibers.classify import (
    compare_classifiers,
    load_classifier,
    next_to_label,
    save_classifier,
    train_classifier,
)
from napari_particlesize.methods.fibers.composition import composition, fiber_statistics
from napari_particlesize.workflow.fibers.analysis import analyze_fibers, import_table
from napari_particlesize.workflow.fibers.classes import classified, classify_folder
from napari_particlesize.workflow.fibers.run import run_fibers

__all__ = [
    "analyze_fibers",
    "classified",
    "classify_folder",
    "compare_classifiers",
    "composition",
    "fiber_statistics",
    "import_table",
    "load_classifier",
    "next_to_label",
    "run_fibers",
    "save_classifier",
    "train_classifier",
]
