"""What is printed over a picture: a data bar, a scale bar and lettering."""

from napari_particlesize.io.printed.blank import blank_annotations
from napari_particlesize.io.printed.survey import read_printed, unread_bar

__all__ = ["blank_annotations", "read_printed", "unread_bar"]
