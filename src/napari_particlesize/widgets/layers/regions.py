"""The Shapes layers in which the user draws regions to include or leave out."""

from typing import Any, Literal

import numpy as np
import shapely

from napari_particlesize.core.result import Region
from napari_particlesize.widgets.layers.overlay import Overlay
from napari_particlesize.widgets.layers.stage import Stage
from napari_particlesize.workflow.document import Edit

Role = Literal["include", "exclude"]
LOOKS: dict[Role, tuple[str, str]] = {
    "include": ("regions to include", "#2e9bff"),
    "exclude": ("regions to leave out", "#ff3b30"),
}


class RegionsView(Overlay):
    """The regions of one role."""

    def __init__(self, stage: Stage, role: Role) -> None:
        super().__init__(stage, LOOKS[role][0])
        self._role: Role = role
        self._syncing = False

    def start_drawing(self) -> None:
        def start() -> None:
            self._sync()
            self._stage.viewer.layers.selection.active = self._layer
            self._layer.mode = "add_rectangle"

        self.once_shapes_are_quick(start)

    def show(self) -> None:
        """Make the layer match the document."""
        if not self._syncing and (self._rings() or self.existing is not None):
            self.once_shapes_are_quick(self._sync)

    def _rings(self) -> list[np.ndarray]:
        outlines = [region.outline for region in self._state.result.regions if region.role == self._role]
        return [np.array(part.exterior.coords)[:-1, ::-1] for part in shapely.get_parts(outlines)]

    def _sync(self) -> None:
        if self.existing is None:
            colour, width = LOOKS[self._role][1], 2 * self._stage.screen_pixel()
            self.add("shapes", ndim=2, edge_color=colour, face_color=f"{colour}30", edge_width=width)
            self._layer.events.data.connect(self._drawn)
        self._syncing = True
        try:
            self._layer.data = []
            self._layer.add_polygons(self._rings())
        finally:
            self._syncing = False

    def _drawn(self, event: Any) -> None:
        if self._syncing or event.action not in ("added", "changed", "removed"):
            return
        layer, role = self._layer, self._role
        outlines = [outline_of(*shape) for shape in zip(layer.data, layer.shape_type, strict=True)]
        others = [region for region in self._state.result.regions if region.role != role]
        regions = (*others, *(Region(role, outline) for outline in outlines if outline.area))
        self._syncing = True
        try:
            self._state.document.apply(Edit(fields={"regions": regions}))
        finally:
            self._syncing = False


def outline_of(vertices: np.ndarray, kind: str) -> Any:
    xy = vertices[:, ::-1].astype(float)
    if kind == "ellipse":  # napari stores the corners of its bounding rectangle.
        angles = np.linspace(0, 2 * np.pi, 64, endpoint=False)[:, None]
        xy = xy.mean(axis=0) + (np.cos(angles) * (xy[1] - xy[0]) + np.sin(angles) * (xy[3] - xy[0])) / 2
    return shapely.make_valid(
        shapely.Polygon(xy if len(xy) > 2 else None), method="structure", keep_collapsed=False
    )
