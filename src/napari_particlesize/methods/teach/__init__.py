"""Teach: adapt the detector to a material from a few corrected images."""

from napari_particlesize.methods.teach.adapt import Report, teach

__all__ = ["Report", "teach"]
