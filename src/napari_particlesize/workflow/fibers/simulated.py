"""Simulated pulp with its true classes, and the classifier that serves the sample stack alone."""

from functools import cache

import numpy as np
import pandas as pd
import shapely

from napari_particlesize.core.calibration import Calibration
from napari_particlesize.core.micrograph import Micrograph
from napari_particlesize.measure.table import measure
from napari_particlesize.methods.fibers.classify import Classifier, train_classifier
from napari_particlesize.simulate.fibers import SIMULATED, Suspension, simulate_pulp
from napari_particlesize.workflow.fibers import analyze_fibers


def labelled_objects(scene: Suspension, *, seed: int = 0) -> tuple[pd.DataFrame, np.ndarray]:
    """Simulate frames and measure them. Return the rows that count, and each one's true class."""
    frames, truth = simulate_pulp(scene, seed=seed)
    result = analyze_fibers(Micrograph(frames, calibration=SIMULATED))
    found, table = result.particles, measure(result)
    rows, true = shapely.STRtree(truth.outlines).query(shapely.point_on_surface(found.outlines), "dwithin", 3)
    same = (found["frame"][rows] == truth["frame"][true]) & (table["status"].to_numpy()[rows] == "ok")
    return table.iloc[rows[same]].reset_index(drop=True), truth["kind"][true[same]]


def is_sample(calibration: Calibration | None) -> bool:
    return calibration == SIMULATED


@cache
def sample_classifier() -> Classifier:
    """Train on other simulated frames than the sample's. It knows nothing of real pulp."""
    scene = Suspension(frames=6, per_frame=48, shares=(1, 1.5, 1.5, 1.5, 0.7, 1))
    return train_classifier(*labelled_objects(scene, seed=11))
