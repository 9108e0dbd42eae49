"""Whole outlines of overlapping particles, from known shapes and the sign of a difference of Gaussians."""

from napari_particlesize.methods.binary_dog.find import binary_dog, detect
from napari_particlesize.methods.binary_dog.rims import refine

__all__ = ["DETECTION_LIMIT_PX", "WHOLE_OUTLINES", "binary_dog", "detect", "refine"]

DETECTION_LIMIT_PX = 6.0
WHOLE_OUTLINES = True
