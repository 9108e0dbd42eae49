"""Accuracy of SAM prompts on the EMPS validation images: one box for each true particle.

Usage: python benchmarks/prompts.py DATA_FOLDER
"""

import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "training"))
from public_data import emps

from napari_particlesize import api
from napari_particlesize.core.raster import trace_labels
from napari_particlesize.measure.scores import outline_f1

scores = []
for name, image, labels in emps(Path(sys.argv[1]), "validation"):
    _, truth = trace_labels(labels)
    result = api.segment(api.Micrograph(image), [api.Prompt(box=outline.bounds) for outline in truth])
    scores.append(outline_f1(result.particles.outlines, truth))
    print(f"{name}: {len(truth)} boxes, {len(result.particles)} outlines, F1 {scores[-1]:.3f}", flush=True)
print(f"Mean F1 over {len(scores)} images: {np.mean(scores):.3f}")
