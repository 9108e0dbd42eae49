"""Samples side by side, two runs on the same images, and agreement with manual measurements."""

from napari_particlesize.io.tables import TableOptions
from napari_particlesize.workflow.compare.comparison import (
    Comparison,
    compare,
    default_settings,
    write_comparison,
)
from napari_particlesize.workflow.compare.sources import Table

__all__ = ["Comparison", "Table", "TableOptions", "compare", "default_settings", "write_comparison"]
