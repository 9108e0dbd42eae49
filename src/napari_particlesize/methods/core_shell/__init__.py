"""The cores of core-shell particles, and the cavities of hollow ones."""

from napari_particlesize.methods.core_shell.cores import with_cores

__all__ = ["with_cores"]
