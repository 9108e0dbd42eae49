"""Layers that show one image's outlines as outlines: in colours, or as shapes that can be edited."""

from typing import Any

import numpy as np
import pandas as pd
import shapely

from napari_particlesize.core.arrays import Floats, Outlines
from napari_particlesize.core.particles import Particles
from napari_particlesize.plugin.layers import placement
from napari_particlesize.widgets.dock import Dock
from napari_particlesize.widgets.guides import segments_of
from napari_particlesize.widgets.regions_view import outline_of
from napari_particlesize.widgets.session import Session
from napari_particlesize.workflow import edits

_MOST_POLYGONS = 300
"""napari takes milliseconds to fill a polygon, so more outlines than this are paths."""


class ExtraLayer:
    """A layer over one image, which goes with the dock that keeps it up to date."""

    def __init__(self, dock: Dock) -> None:
        self._viewer = dock.workspace.viewer
        dock.destroyed.connect(lambda: self.remove())
        self._layer: Any = None
        self.session: Session | None = None

    @property
    def existing(self) -> Any:
        return self._layer if self._layer in self._viewer.layers else None

    def add(self, session: Session, kind: str, data: Any, name: str, **options: Any) -> Any:
        self.remove()
        active = self._viewer.layers.selection.active
        options = placement(session.image) | options
        self._layer = getattr(self._viewer, f"add_{kind}")(
            data, name=f"{session.image.name} {name}", **options
        )
        self.session, self._viewer.layers.selection.active = session, active
        return self._layer

    def remove(self) -> None:
        if self.existing is not None:
            self._viewer.layers.remove(self._layer)
        self._layer = self.session = None


class ColouredOutlines(ExtraLayer):
    def show(self, session: Session, outlines: Outlines, colours: Floats) -> None:
        if not len(outlines):
            self.remove()
            return
        parts = [segments_of(outlines[row : row + 1]) for row in range(len(outlines))]
        vectors, colours = np.concatenate(parts), np.repeat(colours, [len(part) for part in parts], axis=0)
        if self.existing is None or session is not self.session:
            self.add(session, "vectors", vectors, "shape classes", vector_style="line", opacity=1.0)
        self._layer.data = vectors
        self._layer.edge_color, self._layer.edge_width = colours, 2.5 * session.screen_pixel()
        # The selection's outline stays on top.
        if (guides := session.guides.existing) is not None:
            layers = self._viewer.layers
            if layers.index(guides) < layers.index(self._layer):
                layers.move(layers.index(self._layer), layers.index(guides))


class EditableOutlines(ExtraLayer):
    """The frame's particles in a Shapes layer. Moving, reshaping, adding and deleting there are edits."""

    def __init__(self, dock: Dock) -> None:
        super().__init__(dock)
        self._jobs = dock.jobs
        self._shown: dict[bytes, int] = {}
        self._state: Any = None
        self._syncing = False

    def show(self, session: Session) -> None:
        particles = session.result.particles
        if self._syncing or (
            self.existing is not None and self._state == (session, particles, session.frame_index)
        ):
            return
        if self.existing is None or session is not self.session:
            layer = self.add(session, "shapes", None, "outlines", ndim=2, face_color="#00000001", opacity=1.0)
            layer.events.data.connect(lambda event: self._jobs.attempt(lambda: self._edited(event.action)))
            layer.bind_key("Control-Z", lambda _: session.document.undo(), overwrite=True)
            layer.bind_key("Control-Shift-Z", lambda _: session.document.redo(), overwrite=True)
        rows = particles.where(particles.in_labels & (particles["frame"] == session.frame_index))
        rows = rows.where(shapely.get_type_id(rows.outlines) == shapely.GeometryType.POLYGON)
        rows = rows.where(shapely.area(rows.outlines) > 0)
        rings = shapely.get_exterior_ring(shapely.simplify(rows.outlines, 0.05))
        filled = len(rows) <= _MOST_POLYGONS
        self._syncing = True
        try:
            self._layer.data = []
            if len(rows):
                self._layer.add(
                    [shapely.get_coordinates(ring)[: -1 if filled else None, ::-1] for ring in rings],
                    shape_type="polygon" if filled else "path",
                    edge_color=np.where(rows["occluded"] | rows["border"], "#ff8c1a", "#00e5ff").tolist(),
                    face_color="#00000001",
                    edge_width=1.5 * session.screen_pixel(),
                )
        finally:
            self._syncing = False
        self._remember(session, rows.ids.tolist())

    def selected(self) -> list[int]:
        layer = self.existing
        return [] if layer is None else [self._shown.get(_key(layer.data[n]), 0) for n in layer.selected_data]

    def _remember(self, session: Session, ids: list[int]) -> None:
        self._shown = {_key(vertices): id_ for vertices, id_ in zip(self._layer.data, ids, strict=True)}
        self._state = (session, session.result.particles, session.frame_index)
        facts = session.result.particles.table.reindex(index=ids, columns=["template", "fit_score"])
        self._layer.features = pd.DataFrame(
            {
                "id": ids,
                "class": facts["template"].to_numpy(object),
                "fit_score": facts["fit_score"].to_numpy(float),
            }
        )

    def _edited(self, action: str) -> None:
        layer, session = self._layer, self.session
        if self._syncing or session is None or action not in ("added", "changed", "removed"):
            return
        keys, frame = [_key(vertices) for vertices in layer.data], session.frame()
        gone = frame.result.particles.with_ids(self._shown[key] for key in self._shown.keys() - set(keys))
        drawn = {
            n: outline_of(layer.data[n], layer.shape_type[n])
            for n, key in enumerate(keys)
            if key not in self._shown
        }
        drawn = {n: outline for n, outline in drawn.items() if outline.area >= 1}
        new = Particles.from_outlines(drawn.values(), origin="drawn")
        if action == "changed":
            new = new.with_columns(template=layer.features["class"].iloc[list(drawn)].to_numpy())
        ids = dict(zip(drawn, range(frame.result.next_id, frame.result.next_id + len(drawn)), strict=True))
        self._syncing = True
        try:
            session.document.apply(
                edits.add(frame, new, replacing=gone) if drawn else edits.reject(frame.result, gone.ids)
            )
        finally:
            self._syncing = False
        self._remember(session, [ids.get(n) or self._shown.get(key, 0) for n, key in enumerate(keys)])


def _key(vertices: np.ndarray) -> bytes:
    return np.asarray(vertices, np.float32).tobytes()
