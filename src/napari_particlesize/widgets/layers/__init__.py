"""The napari layers that show an image's particles."""
