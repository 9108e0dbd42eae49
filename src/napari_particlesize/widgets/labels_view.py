"""The Labels layer that shows a document's frame, and turns brush strokes into edits."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely
from napari.utils.colormaps import DirectLabelColormap

from napari_particlesize.core.particles import Particles
from napari_particlesize.plugin.layers import placement
from napari_particlesize.report.colours import COUNTED
from napari_particlesize.workflow import edits
from napari_particlesize.workflow.document import Edit
from napari_particlesize.workflow.store import frame_labels

if TYPE_CHECKING:
    from napari_particlesize.widgets.session import Session

_OUTLINED_UP_TO = 1500  # On a larger frame, napari's contours vanish when all of it is in view.
_PATCHED_UP_TO = 12  # More changed particles than this are drawn with the whole frame.


class LabelsView:
    """Only this class writes to the layer. It is made on first need, and again if the user deletes it."""

    def __init__(self, session: "Session") -> None:
        self._session = session
        self._layer: Any = None
        self._colours: dict[int, str] = {}
        self._writing = False

    @property
    def existing(self) -> Any:
        return self._layer if self._layer in self._session.viewer.layers else None

    @property
    def layer(self) -> Any:
        if self.existing is None:
            session = self._session
            side = max(session.result.shape)
            self._layer = layer = session.viewer.add_labels(
                self._drawn(),
                name=f"{session.image.name} particles",
                metadata={"document": session.document},
                opacity=1.0 if side <= _OUTLINED_UP_TO else 0.45,
                colormap=self._colormap(),
                **placement(session.image),
            )
            layer.contour = 0 if side > _OUTLINED_UP_TO else 1 + side // 500
            layer.brush_size = 5
            if (guides := session.guides.existing) is not None:
                layers = session.viewer.layers
                layers.move(layers.index(guides), len(layers))
            # napari's undo keys call these.
            layer.undo, layer.redo = session.document.undo, session.document.redo
            layer.events.paint.connect(self._painted)
            layer.events.data.connect(self._replaced)
        return self._layer

    def show_edit(self, edit: Edit) -> None:
        outlines = np.concatenate([self._in_view(edit.before), self._in_view(edit.after)])
        if self.existing is None:
            if len(edit.after):
                _ = self.layer
        elif len(outlines) > _PATCHED_UP_TO:
            self.show_frame()
        elif len(outlines):
            for x0, y0, x1, y1 in shapely.bounds(
                shapely.get_parts(shapely.union_all(shapely.envelope(outlines)))
            ):
                self._patch(*self._slices(y0, y1 + 1, x0, x1 + 1))

    def show_frame(self) -> None:
        if self.existing is not None:
            self._layer.data[...] = self._drawn()
            self._layer.refresh()

    def colour(self, colours: Mapping[int, str], ids: Any) -> None:
        """Colour the particles `ids`; those that `colours` does not name look counted."""
        # A new colour map redraws the whole layer, so most edits must not need one.
        if any(self._colours.get(id_) != colours.get(id_) for id_ in ids):
            self._colours = dict(colours)
            if self.existing is not None:
                self._layer.colormap = self._colormap()

    def _colormap(self) -> Any:
        # napari ignores a colour map that names no label, hence the unused -1.
        always: dict[Any, str] = {None: COUNTED, 0: "transparent", -1: COUNTED}
        return DirectLabelColormap(color_dict=always | self._colours)

    def _drawn(self) -> np.ndarray:
        return frame_labels(self._session.result, self._session.frame_index)

    def _in_view(self, particles: Particles) -> np.ndarray:
        outlines = particles.outlines[particles["frame"] == self._session.frame_index]
        return outlines[~shapely.is_empty(outlines)]

    def _slices(self, top: float, bottom: float, left: float, right: float) -> tuple[slice, slice]:
        rows, columns = self._session.result.shape
        top, bottom, left, right = np.clip([top, bottom, left, right], 0, [rows, rows, columns, columns])
        return slice(int(top), int(bottom)), slice(int(left), int(right))

    def _patch(self, rows: slice, columns: slice) -> None:
        """Make a part of the layer match the document; only that part is sent to the screen."""
        wanted = self._session.frame().labels(rows, columns)
        y, x = np.nonzero(wanted != self._layer.data[rows, columns])
        self._writing = True
        try:
            with self._layer.block_history():
                for value in np.unique(wanted[y, x]):
                    its = wanted[y, x] == value
                    self._layer.data_setitem((y[its] + rows.start, x[its] + columns.start), value)
        finally:
            self._writing = False

    def _painted(self, event: Any) -> None:
        if self._writing:
            return
        # A stroke is a list of boxes (from the brush) or of index arrays (from other plugins).
        spans = np.array(
            [
                [(a.start, a.stop) if isinstance(a, slice) else (a.min(), a.max() + 1) for a in atom[0]]
                for atom in event.value
            ]
        )
        (top, left), (bottom, right) = spans[:, :, 0].min(axis=0), spans[:, :, 1].max(axis=0)
        self._adopt(*self._slices(top, bottom, left, right))

    def _replaced(self) -> None:
        """Someone assigned new data to the layer: take it as one large stroke, if it fits."""
        rows, columns = self._session.result.shape
        data = self._layer.data
        if data.shape == (rows, columns) and data.dtype == np.int32:
            self._adopt(slice(0, rows), slice(0, columns))
        else:
            self._layer.data = self._drawn()

    def _adopt(self, rows: slice, columns: slice) -> None:
        layer, session = self._layer, self._session
        edit = edits.paint(session.frame(), layer.data[rows, columns], (rows.start, columns.start))
        session.document.apply(edit)
        if len(new := np.setdiff1d(edit.after.ids, edit.before.ids)):
            layer.selected_label = int(new[0])
