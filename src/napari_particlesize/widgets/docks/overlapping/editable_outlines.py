"""One image's outlines as shapes that can be edited."""

from typing import Any

import numpy as np
import pandas as pd
import shapely

from napari_particlesize.core.particles import Particles
from napari_particlesize.widgets.layers.overlay import MOST_SHAPES, Overlay
from napari_particlesize.widgets.layers.regions import outline_of
from napari_particlesize.widgets.layers.stage import Stage
from napari_particlesize.widgets.parts.background import PICTURES
from napari_particlesize.workflow import edits

_CLEAR = "#00000001"  # The outlines layer draws them, with its dashes; these only take the mouse.
_AT_A_TIME = 10  # napari takes milliseconds to fill a polygon that is not convex.


class EditableOutlines(Overlay):
    """The frame's particles in a Shapes layer. Moving, reshaping, adding and deleting there are edits."""

    def __init__(self, stage: Stage) -> None:
        super().__init__(stage, "editable outlines")
        self._shown: dict[bytes, int] = {}
        self._outlines: list[tuple[int, Any]] = []
        """The id and the document's outline of each shape, in the layer's order."""
        self._syncing = False

    def show(self) -> None:
        if not self._syncing:
            self.once_shapes_are_quick(self._draw)

    def _draw(self) -> None:
        state = self._state
        particles = state.result.particles
        polygon = shapely.get_type_id(particles.outlines) == shapely.GeometryType.POLYGON
        here = particles.in_labels & (particles["frame"] == state.frame_index)
        rows = particles.table[here & polygon & ~shapely.is_empty(particles.outlines)]
        rows = rows.iloc[self._stage.nearest_the_middle(rows["outline"].to_numpy(), MOST_SHAPES)]
        if self.existing is None:
            self.add("shapes", ndim=2, face_color=_CLEAR, opacity=1.0)
            self._layer.events.data.connect(self._changed)
            self._outlines = []
        wanted = rows["outline"].to_dict()
        gone = [n for n, (id_, outline) in enumerate(self._outlines) if wanted.get(id_) is not outline]
        kept = [id_ for id_, outline in self._outlines if wanted.get(id_) is outline]
        new = rows.drop(kept)[:_AT_A_TIME]
        if not (gone or len(new)):
            return
        rings = shapely.get_exterior_ring(shapely.simplify(new["outline"].to_numpy(), 0.05))
        self._syncing = True
        try:
            if gone:
                self._layer.remove(gone)
            if len(new):
                self._layer.add_polygons(
                    [shapely.get_coordinates(ring)[:-1, ::-1] for ring in rings],
                    edge_color=_CLEAR,
                    face_color=_CLEAR,
                    edge_width=1.5 * self._stage.screen_pixel(),
                )
        finally:
            self._syncing = False
        self._remember([*kept, *new.index.tolist()])
        # The window has its turn before the next few.
        self._stage.jobs.run(self._suffix, lambda _: None, lambda _: self._draw(), queue=PICTURES)

    def selected(self) -> list[int]:
        layer = self.existing
        return [] if layer is None else [self._shown.get(_key(layer.data[n]), 0) for n in layer.selected_data]

    def _remember(self, ids: list[int]) -> None:
        particles = self._state.result.particles
        self._shown = {_key(vertices): id_ for vertices, id_ in zip(self._layer.data, ids, strict=True)}
        facts = particles.table.reindex(index=ids, columns=["outline", "template", "fit_score"])
        self._outlines = list(facts["outline"].items())
        self._layer.features = pd.DataFrame(
            {
                "id": ids,
                "class": facts["template"].to_numpy(object),
                "fit_score": facts["fit_score"].to_numpy(float),
            }
        )

    def _changed(self, event: Any) -> None:
        if not self._syncing and event.action in ("added", "changed", "removed"):
            self._stage.jobs.attempt(lambda: self._adopt(event.action))

    def _adopt(self, action: str) -> None:
        layer, state = self._layer, self._state
        keys, frame = [_key(vertices) for vertices in layer.data], state.frame()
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
            state.document.apply(
                edits.add(frame, new, replacing=gone) if drawn else edits.reject(frame.result, gone.ids)
            )
        finally:
            self._syncing = False
        self._remember([ids.get(n) or self._shown.get(key, 0) for n, key in enumerate(keys)])


def _key(vertices: np.ndarray) -> bytes:
    return np.asarray(vertices, np.float32).tobytes()
