"""A Vectors layer of straight pieces, which is far quicker to renew than Shapes."""

import numpy as np

from napari_particlesize.core.arrays import Floats
from napari_particlesize.widgets.layers.overlay import Overlay


class Lines(Overlay):
    def draw(self, pieces: Floats, colours: np.ndarray, width: float) -> None:
        """Show pieces, given as (piece, end, x or y), each in its colour. `width` is in pixels."""
        if self.existing is None:
            self.add("vectors", ndim=2, vector_style="line", opacity=1.0, edge_width=width)
            self._layer._max_vectors_thumbnail = 16  # napari draws its thumbnail in a Python loop.
        layer, start = self._layer, pieces[:, 0, ::-1]
        # Otherwise napari would build its mesh anew after each of these changes.
        with layer.events.set_data.blocker(), layer.events.edge_color.blocker():
            if layer.edge_width != width:
                layer.edge_width = width
            layer.data = np.stack([start, pieces[:, 1, ::-1] - start], axis=1)
            if len(pieces):
                layer.edge_color = colours
        layer.events.set_data()
