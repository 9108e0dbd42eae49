"""The Labels layer that shows a document's frame, and turns brush strokes into edits."""

from typing import Any

import numpy as np
import shapely
from napari.utils.colormaps import CyclicLabelColormap
from napari.utils.colormaps.standardize_color import transform_color

from napari_particlesize.core.arrays import Ints, Labels
from napari_particlesize.core.particles import Particles
from napari_particlesize.report.colours import COUNTED
from napari_particlesize.widgets.layers.guides import SELECTED
from napari_particlesize.widgets.layers.overlay import Overlay
from napari_particlesize.widgets.layers.stage import Stage
from napari_particlesize.widgets.parts.background import PICTURES
from napari_particlesize.widgets.state.measured import Tints
from napari_particlesize.workflow import edits
from napari_particlesize.workflow.document import Edit
from napari_particlesize.workflow.store import frame_labels

_SHEER = 0.35  # The opacity of a selected particle, and of all of them under the brush.
_PATCHED_UP_TO = 12  # A worker draws the whole frame for more changed particles than this,
_PATCHED_AREA = 512**2  # or for more pixels.
_MOST_COLOURS = 65_534  # Ids beyond this share their place in napari's colour table.
_COUNTED, _SELECTED, _SHARED = transform_color([COUNTED, SELECTED, "#999999"])


class LabelsView(Overlay):
    """Only this class writes to the layer. Particles that have an outline on the screen are left clear."""

    def __init__(self, stage: Stage) -> None:
        super().__init__(stage, "particles")
        self._tints = Tints()
        self._marked = self._filled = np.zeros(0, np.int64)
        self._writing = False
        self._behind = False
        """The layer is waiting for a whole new picture, and does not match the document."""

    @property
    def layer(self) -> Any:
        if self.existing is None:
            self._make(np.zeros(self._state.result.shape, np.int32))
            if len(self._state.result.particles):
                self.show_frame()
        return self._layer

    def show_edit(self, edit: Edit) -> None:
        outlines = np.concatenate([self._in_view(edit.before), self._in_view(edit.after)])
        if self.existing is None:
            if len(edit.after) or self._behind:
                self.show_frame()
        elif len(outlines) > _PATCHED_UP_TO or (self._behind and len(outlines)):
            self.show_frame()
        elif len(outlines):
            boxes = shapely.envelope(shapely.get_parts(shapely.union_all(shapely.envelope(outlines))))
            if shapely.area(boxes).sum() > _PATCHED_AREA:
                self.show_frame()
                return
            for x0, y0, x1, y1 in shapely.bounds(boxes):
                self._patch(*self._slices(y0, y1 + 1, x0, x1 + 1))

    def follow_frame(self) -> None:
        if self.existing is not None or self._behind:
            self.show_frame()

    def show_frame(self) -> None:
        state = self._state
        result, frame, self._behind = state.result, state.frame_index, True

        def show(labels: Labels) -> None:
            if self.existing is None:
                self._make(labels)
            else:
                self._layer.data[...] = labels
                self._recolour(refresh=True)
            self._behind = False

        self._stage.jobs.run("labels", lambda _: frame_labels(result, frame), show, queue=PICTURES)

    def tint(self, tints: Tints) -> None:
        """Colour the particles; those that are not named look counted."""
        self._tints = tints
        self._recolour()

    def mark(self, ids: Ints) -> None:
        """Give these particles the selection's colour."""
        if not np.array_equal(ids, self._marked):
            self._marked = ids
            self._recolour()

    def fill(self, ids: Ints) -> None:
        """Show these particles filled, in place of an outline."""
        if not np.array_equal(ids, self._filled):
            self._filled = ids
            self._recolour()

    def take_over(self, layer: Any) -> None:
        """Go on with a layer that shows the document already, which is quicker than replacing it."""
        super().take_over(layer)
        with layer._block_refresh():
            self._dress()
        self._recolour(refresh=True)

    def _make(self, labels: Labels) -> None:
        self.add("labels", labels, colormap=CyclicLabelColormap(colors=self._colour_table()))
        self._dress()

    def _dress(self) -> None:
        layer, state = self._layer, self._state
        layer.metadata["document"] = state.document
        layer.opacity = 1.0
        layer.brush_size = 5
        # napari's undo keys call these.
        layer.undo, layer.redo = state.document.undo, state.document.redo
        layer.events.paint.connect(self._painted)
        layer.events.data.connect(self._replaced)
        layer.events.mode.connect(self._follow_mode)
        layer.events.visible.connect(self._follow_eye)

    def _follow_mode(self) -> None:
        self._recolour()

    def _follow_eye(self) -> None:
        """To the user, the outlines are what this layer shows."""
        if (outlines := self._stage.views["outlines"].existing) is not None:
            outlines.visible = self._layer.visible

    def _colour_table(self) -> np.ndarray:
        """Return a colour for each id from 0 up, with room for ids to come."""
        places = min(_MOST_COLOURS, 2 ** max(10, int(self._state.result.next_id).bit_length()))
        table = np.tile(_COUNTED, (places + 1, 1))
        here = self._tints.frames == self._state.frame_index
        at, colours = (self._tints.ids[here] - 1) % places + 1, self._tints.colours[here].astype(table.dtype)
        table[at] = colours
        table[at[(table[at] != colours).any(axis=1)]] = _SHARED
        table[:, 3] = _SHEER if self.existing is not None and self._layer.mode != "pan_zoom" else 0
        table[(self._marked - 1) % places + 1] = (*_SELECTED[:3], _SHEER)
        table[(self._filled - 1) % places + 1, 3] = 1
        table[0] = 0
        return table

    def _recolour(self, *, refresh: bool = False) -> None:
        if (layer := self.existing) is None:
            return
        table, shown = self._colour_table(), layer.colormap.colors
        if not np.array_equal(table, shown):
            # The pixels on the screen are places in this table: while its length holds, they stay true.
            with layer._block_refresh():
                layer.colormap = CyclicLabelColormap(
                    colors=table, use_selection=layer.show_selected_label, selection=layer.selected_label
                )
        if refresh or len(table) != len(shown):
            layer.refresh(extent=False)

    def _in_view(self, particles: Particles) -> np.ndarray:
        outlines = particles.outlines[particles["frame"] == self._state.frame_index]
        return outlines[~shapely.is_empty(outlines)]

    def _slices(self, top: float, bottom: float, left: float, right: float) -> tuple[slice, slice]:
        rows, columns = self._state.result.shape
        top, bottom, left, right = np.clip([top, bottom, left, right], 0, [rows, rows, columns, columns])
        return slice(int(top), int(bottom)), slice(int(left), int(right))

    def _patch(self, rows: slice, columns: slice) -> None:
        """Make a part of the layer match the document; only that part is sent to the screen."""
        wanted = self._state.frame().labels(rows, columns)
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
        if self._writing or self._behind:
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
        rows, columns = self._state.result.shape
        data = self._layer.data
        if data.shape != (rows, columns) or data.dtype != np.int32:
            self.show_frame()
            self._layer.data = np.zeros((rows, columns), np.int32)
        elif not self._behind:
            self._adopt(slice(0, rows), slice(0, columns))

    def _adopt(self, rows: slice, columns: slice) -> None:
        layer, state = self._layer, self._state
        edit = edits.paint(state.frame(), layer.data[rows, columns], (rows.start, columns.start))
        state.document.apply(edit)
        if len(new := np.setdiff1d(edit.after.ids, edit.before.ids)):
            layer.selected_label = int(new[0])
