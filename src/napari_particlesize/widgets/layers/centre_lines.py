"""The centre lines of long objects, as paths in a Shapes layer."""

from typing import Any

import shapely

from napari_particlesize.widgets.layers.overlay import MOST_SHAPES, Overlay
from napari_particlesize.widgets.layers.stage import Stage
from napari_particlesize.widgets.state.measured import Tints


class CentreLines(Overlay):
    """The lines of the frame in view, in their particles' colours."""

    def __init__(self, stage: Stage) -> None:
        super().__init__(stage, "centre lines")
        self._shown: Any = None
        self._tints = Tints()

    def tint(self, tints: Tints) -> None:
        self._tints = tints
        self.show()

    def show(self) -> None:
        if "centre_line" in self._state.result.particles.table:
            self.once_shapes_are_quick(self._draw)
        else:
            self.remove()

    def _draw(self) -> None:
        state = self._state
        table = state.result.particles.table
        rows = table[
            (table["frame"] == state.frame_index) & ~table["rejected"] & table["centre_line"].notna()
        ]
        rows = rows.iloc[self._stage.nearest_the_middle(rows["outline"].to_numpy(), MOST_SHAPES)]
        lines = shapely.from_wkt(rows["centre_line"].to_numpy(object))
        drawn = shapely.length(lines) > 0
        colours = self._tints.of(rows.index[drawn]).tolist()
        shown, self._shown = self._shown, (rows["centre_line"].tolist(), colours)
        if self.existing is None:
            self.add("shapes", ndim=2, opacity=1.0)
        elif shown == self._shown:
            return
        self._layer.data = []
        if drawn.any():
            paths = [shapely.get_coordinates(line)[:, ::-1] for line in lines[drawn]]
            self._layer.add_paths(paths, edge_color=colours, edge_width=2)
        self._layer.editable = False
