"""The mouse and keys on the image: one tool at a time turns gestures into edits."""

from collections.abc import Callable, Iterator
from typing import Any
from weakref import WeakSet

import shapely
from napari.layers import Shapes
from qtpy.QtCore import QObject, Signal

from napari_particlesize.core.particles import Particles
from napari_particlesize.core.prompt import Point
from napari_particlesize.widgets.parts.background import Jobs
from napari_particlesize.widgets.window.images import OpenImages
from napari_particlesize.widgets.window.prompting import Prompting
from napari_particlesize.widgets.window.session import Session
from napari_particlesize.workflow import edits

HINTS = {
    "Select": "Click a particle to select it, or Shift-click several. The Delete key deletes them.",
    "SAM": "Click a particle, or drag a box around one or a group. Shift-click what does not belong. "
    "Enter accepts, Esc starts again.",
    "Delete": "Click a particle, or draw a loop around several.",
    "Split": "Draw a stroke right across a particle.",
    "Merge": "Draw a stroke from one particle into the others.",
    "Brush": "Paint onto the selected particle, or else a new one. [ and ] change the size.",
    "Eraser": "Rub out parts of particles. [ and ] change the size.",
    "Move": "Drag a particle. Where several overlap, the selected one moves.",
    "Resize": "Drag a particle's rim inwards or outwards. Where several overlap, select it first.",
    "Caliper": "Drag across a particle: the line's length is its size.",
    "Circle": "Drag along a diameter.",
    "Ellipse": "Drag along one axis, then click on the rim beside it.",
    "Polygon": "Click the corners and press Enter, or drag once around the particle.",
    "Scale bar": "Drag from one end of the scale bar to the other, then type its length.",
}
_NAPARI_MODES = {"Brush": "paint", "Eraser": "erase"}
_CLICK_SLOP = 4  # screen pixels


class Tools(QObject):
    tool_changed = Signal(str)
    bar_drawn = Signal(object, object)

    def __init__(self, images: OpenImages) -> None:
        super().__init__(images)
        self._images = images
        self.jobs = Jobs(self)
        self.prompting = Prompting(images, self.jobs)
        self.tool = "Select"
        self._session: Session | None = None
        self._frame = 0
        self._corners: list[Point] = []
        self._panning = False
        self._unhide: Callable[[], Any] = lambda: None
        self._bound: WeakSet[Any] = WeakSet()
        images.viewer.mouse_drag_callbacks.append(self._drag)
        images.viewer.mouse_move_callbacks.append(self._hover)
        images.changed.connect(self._follow_image)
        images.layers_changed.connect(self._bind_keys)

    def choose(self, tool: str) -> None:
        session = self._images.session
        if tool == "SAM":
            session.require_pixels()
        self.clear()
        layer = session.labels.layer
        session.viewer.layers.selection.active = layer
        layer.events.mode.connect(self._follow_mode)
        self._announce(tool)
        layer.mode = _NAPARI_MODES.get(tool, "pan_zoom")
        if tool == "Brush":
            selected = len(session.selection) == 1
            layer.selected_label = int(session.selection[0]) if selected else session.result.next_id
        if tool == "SAM":
            self.prompting.look_ahead()

    def accept(self) -> None:
        session = self._images.session
        if self.tool == "Polygon" and len(self._corners) > 2:
            outline = shapely.Polygon(self._corners)
            self.clear()
            session.document.apply(edits.draw(session.frame(), outline))
        elif self.tool == "SAM":
            self.prompting.accept()

    def put_down(self) -> None:
        """Go back to selecting."""
        self.clear()
        self._announce("Select")
        if self._session and (layer := self._session.labels.existing) is not None:
            layer.mode = "pan_zoom"

    def clear(self) -> None:
        """Drop the gesture or prompt in progress."""
        self._corners = []
        self.prompting.clear()
        if self._session:
            self._session.guides.show(gesture=[])

    def reject_selection(self) -> None:
        session = self._images.session
        session.document.apply(edits.reject(session.result, session.selection))
        session.select([])

    def _escape(self) -> None:
        self.clear() if self._corners or self.prompting.prompt else self.put_down()
        self._images.said.emit("")

    def _announce(self, tool: str) -> None:
        self.tool = tool
        self.prompting.in_use = tool == "SAM"
        self.tool_changed.emit(tool)

    def _follow_image(self) -> None:
        session = self._images.current
        frame = session.frame_index if session else 0
        if (session, frame) != (self._session, self._frame):
            # A brush belongs to one layer; the other tools carry over.
            self.put_down() if session is not self._session and self.tool in _NAPARI_MODES else self.clear()
            self._session, self._frame = session, frame
            self.prompting.look_ahead()
        self._bind_keys()

    def _follow_mode(self, event: Any) -> None:
        """Keep the buttons true when the user picks one of napari's own modes."""
        if event.mode != _NAPARI_MODES.get(self.tool, "pan_zoom") and not self._panning:
            self._announce(
                next((tool for tool, mode in _NAPARI_MODES.items() if mode == event.mode), "Select")
            )

    def _bind_keys(self) -> None:
        images = self._images
        if (session := images.current) is None:
            return
        history: dict[str, Callable[[], Any]] = {
            "Control-Z": lambda: images.session.document.undo(),
            "Control-Shift-Z": lambda: images.session.document.redo(),
            "Control-Y": lambda: images.session.document.redo(),
        }
        editing = {
            "Enter": self.accept,
            "Escape": self._escape,
            "Delete": self.reject_selection,
            "Backspace": self.reject_selection,
        }
        for layer in {session.image, *session.stage.layers} - {*self._bound}:
            self._bound.add(layer)
            # Shapes that the user can edit need the other keys themselves.
            own_keys = isinstance(layer, Shapes) and layer is not session.centre_lines.existing
            for key, action in (history if own_keys else history | editing).items():
                layer.bind_key(key, lambda _, action=action: self.jobs.attempt(action), overwrite=True)
            layer.bind_key("H", self._hide_while_held, overwrite=True)
            if not own_keys:
                layer.bind_key("Space", self._pan_while_held, overwrite=True)

    def _pan_while_held(self, layer: Any) -> Iterator[None]:
        self._panning, mode = True, layer.mode
        layer.mode = "pan_zoom"
        yield
        layer.mode = mode
        self._panning = False

    def _hide_while_held(self, _: Any) -> Iterator[None]:
        self._unhide()  # The last release may have gone to another window.
        # Making a layer invisible would put its tool down, and slice it anew afterwards.
        opacities = {layer: layer.opacity for layer in self._images.session.stage.layers}
        for layer in opacities:
            layer.opacity = 0.0

        def unhide() -> None:
            while opacities:
                layer, opacity = opacities.popitem()
                layer.opacity = opacity

        self._unhide = unhide
        yield
        self._unhide()

    def _ours(self) -> Session | None:
        """Return the current image, unless the mouse belongs to napari."""
        viewer = self._images.viewer
        active = viewer.layers.selection.active
        free = (
            viewer.dims.ndisplay == 2 and not self._panning and (active is None or active.mode == "pan_zoom")
        )
        return self._images.current if free and self._images.watched else None

    def _hover(self, viewer: Any, event: Any) -> None:
        if (session := self._ours()) is None:
            return
        point = session.stage.to_pixels(event.position)
        if self.tool == "SAM":
            self.prompting.look_ahead(point)
        elif self._corners:
            session.guides.show(gesture=[self._sketch(session, [point])])

    def _drag(self, viewer: Any, event: Any) -> Iterator[None]:
        if (session := self._ours()) is None or event.button != 1:
            return
        stroke, shift = [session.stage.to_pixels(event.position)], "Shift" in event.modifiers
        camera, panned = viewer.scene.camera, viewer.scene.camera.mouse_pan
        camera.mouse_pan = panned and self.tool == "Select"
        start, moved = event.pos.copy(), False
        try:
            yield
            while event.type == "mouse_move":
                stroke.append(session.stage.to_pixels(event.position))
                moved |= abs(event.pos - start).max() > _CLICK_SLOP
                if moved and self.tool == "SAM":
                    self.prompting.box(stroke[0], stroke[-1], final=False)
                elif moved and self.tool != "Select":
                    session.guides.show(gesture=[self._sketch(session, stroke)])
                yield
        finally:
            camera.mouse_pan = panned
        stroke = [*stroke, session.stage.to_pixels(event.position)] if moved else stroke[:1]
        if session is self._images.current:
            self.jobs.attempt(lambda: self.finish(session, stroke, shift=shift))

    def _sketch(self, session: Session, stroke: list[Point]) -> Any:
        """Return what the gesture so far would draw."""
        start, end = stroke[0], stroke[-1]
        if self.tool in ("Move", "Resize"):
            rows = self._dragged(session, start, end)[1]
            return rows.outlines[0] if len(rows) else shapely.Polygon()
        if self.tool == "Circle":
            return edits.ellipse(session.result, start, end)
        if self.tool == "Ellipse" and self._corners:
            return edits.ellipse(session.result, self._corners[0], self._corners[1], end)
        straight = self.tool in ("Caliper", "Ellipse", "Scale bar")
        return shapely.LineString([start, end] if straight else [*self._corners, *stroke, end])

    def _dragged(self, session: Session, start: Point, end: Point) -> tuple[Particles, Particles]:
        reach = 2 * _CLICK_SLOP * session.stage.screen_pixel()
        return edits.dragged(
            session.frame(), start, end, resize=self.tool == "Resize", selected=session.selection, reach=reach
        )

    def finish(self, session: Session, stroke: list[Point], *, shift: bool) -> None:
        """Do what the tool does with a click, which is one point, or with a drag."""
        frame, apply = session.frame(), session.document.apply
        start, end, dragged = stroke[0], stroke[-1], len(stroke) > 1
        sketch = self._sketch(session, stroke)
        reach = _CLICK_SLOP * session.stage.screen_pixel()
        if self.tool != "SAM":
            session.guides.show(gesture=[])
        if self.tool not in ("SAM", "Select"):
            self._images.said.emit("")
        match self.tool:
            case "Select" | "Move" | "Resize" if not dragged:
                picked = edits.pick(frame, stroke, reach=reach)
                session.select({*session.selection} ^ {*picked} if shift else picked)
            case "SAM" if dragged:
                self.prompting.box(start, end, final=True)
            case "SAM":
                self.prompting.point(start, inside=not shift)
            case "Delete":
                apply(edits.reject(session.result, edits.pick(frame, stroke, reach=reach)))
            case "Split":
                apply(edits.split(frame, stroke))
            case "Merge":
                apply(edits.merge(frame, stroke))
            case "Move" | "Resize":
                apply(edits.reshape(frame, *self._dragged(session, start, end)))
            case "Caliper":
                apply(edits.caliper(frame, start, end))
            case "Ellipse" if not self._corners:
                self._corners = [start, end] if dragged else []
                session.guides.show(gesture=[sketch])
            case "Circle" | "Ellipse":
                self._corners = []
                apply(edits.draw(frame, sketch))
            case "Polygon":
                freehand = dragged and not self._corners
                self._corners += stroke
                session.guides.show(gesture=[sketch])
                if freehand:
                    self.accept()
            case "Scale bar" if dragged:
                self.choose("Select")
                session.guides.show(gesture=[sketch])
                self.bar_drawn.emit(start, end)
