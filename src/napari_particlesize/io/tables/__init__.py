"""Sizes from tables as ImageJ and Excel save them."""

from napari_particlesize.io.tables.sizes import SizeTable, TableOptions, read_sizes

__all__ = ["SizeTable", "TableOptions", "read_sizes"]
