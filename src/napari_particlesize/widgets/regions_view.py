"""The Shapes layers in which the user draws regions to include or leave out."""

from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import shapely

from napari_particlesize.core.result import Region
from napari_particlesize.plugin.layers import placement
from napari_particlesize.workflow.document import Edit

if TYPE_CHECKING:
    from napari_particlesize.widgets.session import Session

Role = Literal["include", "exclude"]
_LOOKS: dict[Role, tuple[str, str]] = {
    "include": ("regions to include", "#2e9bff"),
    "exclude": ("regions to leave out", "#ff3b30"),
}


class RegionsView:
    def __init__(self, session: "Session") -> None:
        self._session = session
        self.layers: dict[Role, Any] = {}
        self._syncing = False

    def start_drawing(self, role: Role) -> None:
        layer = self._layer(role)
        self._session.viewer.layers.selection.active = layer
        layer.mode = "add_rectangle"

    def show(self) -> None:
        """Make the layers match the document."""
        if self._syncing:
            return
        for role in _LOOKS:
            if self._rings(role) or self.layers.get(role) in self._session.viewer.layers:
                layer = self._layer(role)
                self._syncing = True
                layer.data = []
                layer.add_polygons(self._rings(role))
                self._syncing = False

    def _rings(self, role: Role) -> list[np.ndarray]:
        outlines = [region.outline for region in self._session.result.regions if region.role == role]
        return [np.array(part.exterior.coords)[:-1, ::-1] for part in shapely.get_parts(outlines)]

    def _layer(self, role: Role) -> Any:
        session = self._session
        if self.layers.get(role) not in session.viewer.layers:
            name, colour = _LOOKS[role]
            layer = self.layers[role] = session.viewer.add_shapes(
                self._rings(role) or None,
                ndim=2,
                shape_type="polygon",
                name=name,
                edge_color=colour,
                face_color=f"{colour}30",
                edge_width=2 * session.screen_pixel(),
                **placement(session.image),
            )
            layer.events.data.connect(lambda event: self._drawn(role, event.action))
            layer.bind_key("Control-Z", lambda _: session.document.undo(), overwrite=True)
            layer.bind_key("Control-Shift-Z", lambda _: session.document.redo(), overwrite=True)
        return self.layers[role]

    def _drawn(self, role: Role, action: str) -> None:
        if self._syncing or action not in ("added", "changed", "removed"):
            return
        layer = self.layers[role]
        outlines = [outline_of(*shape) for shape in zip(layer.data, layer.shape_type, strict=True)]
        others = [region for region in self._session.result.regions if region.role != role]
        regions = (*others, *(Region(role, outline) for outline in outlines if outline.area))
        self._syncing = True
        try:
            self._session.document.apply(Edit(fields={"regions": regions}))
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
