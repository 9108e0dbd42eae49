"""Soft shape classes from Hu moments (HuSC) or Fourier descriptors."""

from napari_particlesize.methods.shapes.classes import ShapeClasses, classify

__all__ = ["ShapeClasses", "classify"]
