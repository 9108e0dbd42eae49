"""The paths of a film's particles, as a napari Tracks layer."""

from typing import Any

import numpy as np

from napari_particlesize.core.arrays import Floats
from napari_particlesize.widgets.layers.overlay import Overlay
from napari_particlesize.widgets.layers.stage import Stage

_TAIL_FRAMES = 10


class TracksView(Overlay):
    def __init__(self, stage: Stage) -> None:
        super().__init__(stage, "tracks")

    def show(self, paths: Floats) -> None:
        """Show rows of (track, frame, y, x)."""
        if not len(paths):
            self.remove()
        elif self.existing is None:
            self.add("tracks", paths, tail_length=_TAIL_FRAMES, blending="translucent_no_depth")
        elif not np.array_equal(paths, self._layer.data):
            self._layer.data = paths

    def placement(self) -> dict[str, Any]:
        """Unlike the other overlays, it has the axis of the frames too."""
        names = ("scale", "translate", "rotate", "shear", "affine", "units")
        return {name: getattr(self._stage.image, name) for name in names}
