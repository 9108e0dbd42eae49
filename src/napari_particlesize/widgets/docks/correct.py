"""The Correct dock: prompts, edits and measuring by hand."""

from dataclasses import replace
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Points, Shapes

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.progress import Progress
from napari_particlesize.core.prompt import Prompt
from napari_particlesize.io.masks import as_labels
from napari_particlesize.measure.wording import counted
from napari_particlesize.widgets.layers.neighbours import LIES_ON
from napari_particlesize.widgets.panels.controls import ToolButtons, history_buttons
from napari_particlesize.widgets.panels.dock import Dock
from napari_particlesize.widgets.parts.layout import choices, folded, row, scrolling, set_choices, text_label
from napari_particlesize.widgets.window.session import Session
from napari_particlesize.workflow import edits

_GROUPS = {
    "Point at particles": ("SAM", "Select"),
    "Correct": ("Delete", "Split", "Merge", "Brush", "Eraser", "Move", "Resize"),
    "Measure by hand": ("Caliper", "Circle", "Ellipse", "Polygon"),
}


class CorrectDock(Dock):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        workspace, tools = self.workspace, self.workspace.tools
        self.layers = choices(
            "Points and shapes serve as prompts. Labels and masks are copied as they are.", lambda: None
        )
        self.lay_out(
            scrolling(
                *(
                    part
                    for title, names in _GROUPS.items()
                    for part in (text_label(title), ToolButtons(self, names))
                ),
                text_label("Any tool"),
                row(
                    *history_buttons(self),
                    self.button("Accept", "Add the previewed outline (Enter).", tools.accept),
                ),
                folded(
                    "From a layer of your own",
                    "Take particles from points, shapes, labels or a binary mask.",
                    row(
                        self.layers,
                        self.button("Use", "Add the particles that this layer marks.", self._use_layer),
                    ),
                ),
                folded("Settings", "Which SAM model answers the clicks.", self.form("sam")),
            )
        )
        self.status.follow(tools.jobs)
        self.status.cancelled.connect(tools.clear)
        workspace.layers_changed.connect(self._list_layers)
        self._list_layers()

    def next_step(self) -> str:
        return "SAM adds a missed particle, and Delete removes a wrong one. Hold H to hide the outlines."

    def _list_layers(self) -> None:
        ours = [layer for session in self.workspace.sessions for layer in session.stage.layers]
        layers = reversed(self.workspace.viewer.layers)
        names = [
            layer.name
            for layer in layers
            if (isinstance(layer, Points | Shapes | Labels) or LIES_ON in layer.metadata)
            and layer not in ours
        ]
        set_choices(self.layers, {name: name for name in names}, self.layers.currentData())

    def _use_layer(self) -> None:
        session, name = self.workspace.session, self.layers.currentText()
        if name not in session.viewer.layers:
            raise ParticleSizeError("Add a Points, Shapes or Labels layer first.")
        layer = session.viewer.layers[name]
        if isinstance(layer, Labels | Image):
            self._import(session, layer)
        elif prompts := _prompts(session, layer):
            session.require_pixels()
            self.workspace.tools.prompting.add_all(prompts)
        else:
            raise ParticleSizeError(f"{name} marks nothing on the frame in view.")

    def _import(self, session: Session, layer: Any) -> None:
        data = layer.data[0] if layer.multiscale else layer.data
        result, micrograph, frame = session.result, session.micrograph, session.frame_index
        if layer.ndim > 2 and data.shape != (result.frames, *result.shape):
            raise ParticleSizeError(
                f"{layer.name} is not the size of the image: select the image that it belongs to."
            )

        def trace(progress: Progress) -> Particles:
            pages = {frame: data} if layer.ndim == 2 else dict(enumerate(data))
            labels = {index: as_labels(page, result.shape) for index, page in pages.items()}
            return edits.import_labels(micrograph, labels, progress)

        def done(particles: Particles) -> None:
            session.document.apply(edits.take(session.result, particles))
            if isinstance(layer, Image):
                layer.visible = False  # It would veil the particles.
            self.status.say(f"Copied {counted(len(particles), 'particle')} from {layer.name}.")

        self.run_on(session, "import", trace, done)


def _prompts(session: Session, layer: Any) -> list[Prompt]:
    """Return a prompt for each point or shape on the frame in view."""
    marks = [np.atleast_2d(mark) for mark in layer.data]
    worlds = [np.array([layer.data_to_world(vertex) for vertex in mark]) for mark in marks]
    here = [layer.ndim < 3 or session.stage.frame_at(world[0]) == session.frame_index for world in worlds]
    spots = [np.array([session.stage.to_pixels(vertex) for vertex in world]) for world in worlds]
    if isinstance(layer, Shapes):
        return [
            Prompt(box=(*xy.min(axis=0), *xy.max(axis=0)))
            for xy, seen in zip(spots, here, strict=True)
            if seen
        ]
    # Other SAM plugins mark points outside the particle with a "label" feature of "negative".
    negative = [label == "negative" for label in layer.features.get("label", [""] * len(spots))]
    points = [((xy[0, 0], xy[0, 1]), no) for xy, no, seen in zip(spots, negative, here, strict=True) if seen]
    prompts = [Prompt(inside=(point,)) for point, no in points if not no]
    for point in (point for point, no in points if no and prompts):
        nearest = int(np.argmin([np.hypot(*np.subtract(prompt.inside[0], point)) for prompt in prompts]))
        prompts[nearest] = replace(prompts[nearest], outside=(*prompts[nearest].outside, point))
    return prompts
