"""The particles' outlines: thin at any zoom, and dashed where they lie behind another particle."""

from typing import NamedTuple

import numpy as np
import shapely
from psygnal import Signal

from napari_particlesize.core.arrays import Floats, Ints
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.prompt import Point
from napari_particlesize.report.lines import as_lines, dashes_of, segments_of
from napari_particlesize.widgets.layers.lines import Lines
from napari_particlesize.widgets.layers.stage import Stage
from napari_particlesize.widgets.parts.background import PICTURES
from napari_particlesize.widgets.state.measured import Tints

# These are in pixels of the screen.
_WIDTH = 1.5
_TOLERANCE = 0.4
_DASH = 4.0
_SMALLEST_OUTLINED = 6.0
"""The outline of a smaller particle would close up, so the labels fill it."""
_AROUND_THE_VIEW = 1000
"""So many particles out of view are outlined too, the nearest first."""


class View(NamedTuple):
    """The middle of the view and half its longer side, and one pixel of the screen, in the image's pixels."""

    centre: Point
    reach: float
    pixel: float

    def serves(self, other: View) -> bool:
        moved = np.abs(np.subtract(self.centre, other.centre)).max()
        return 0.85 < other.pixel / self.pixel < 1.15 and moved + other.reach <= self.reach


class Traced(NamedTuple):
    """Straight pieces with their particles' ids, the ids that got none, and the view that they serve."""

    pieces: Floats
    ids: Ints
    left: Ints
    view: View


class OutlinesView(Lines):
    """Only what the screen can show is drawn, so the cost does not grow with the number of particles."""

    drawn = Signal(np.ndarray)
    """Carries the ids of the frame's particles that have no line."""

    def __init__(self, stage: Stage) -> None:
        super().__init__(stage, "outlines")
        self._tints = Tints()
        self._traced: Traced | None = None

    def show(self) -> None:
        particles, frame, view = self._state.result.particles, self._state.frame_index, self._view()
        self._stage.jobs.run(
            self._suffix, lambda _: trace(particles, frame, view), self._take, queue=PICTURES
        )

    def follow_view(self) -> None:
        if self._traced is None or not self._traced.view.serves(self._view()):
            self.show()

    def tint(self, tints: Tints) -> None:
        before, self._tints = self._tints, tints
        if self._traced and self.existing is not None:
            colours = tints.of(self._traced.ids)
            if not np.array_equal(colours, before.of(self._traced.ids)):
                self._layer.edge_color = colours

    def _view(self) -> View:
        stage = self._stage
        pixel = stage.screen_pixel()
        centre = stage.to_pixels(stage.viewer.scene.camera.center)
        upright = np.allclose(np.abs(stage.image.rotate).round(), np.abs(stage.image.rotate))
        across = max(stage.viewer.canvas.size) if upright else np.hypot(*stage.viewer.canvas.size)
        return View(centre, across / 2 * pixel, pixel)

    def _take(self, traced: Traced) -> None:
        before, self._traced = self._traced, traced
        if self.existing is None:
            changed = bool(len(traced.pieces))
        else:
            changed = not before or not all(map(np.array_equal, before[:2], traced[:2], strict=True))
            changed |= bool(before and before.view.pixel != traced.view.pixel)
        if changed:
            self.draw(traced.pieces, self._tints.of(traced.ids), _WIDTH * traced.view.pixel)
        self.drawn.emit(traced.left)
        self.follow_view()


def trace(particles: Particles, frame: int, view: View) -> Traced:
    """Return the lines of a frame's particles, as finely as the view shows them."""
    here = particles.in_labels & (particles["frame"] == frame) & ~shapely.is_empty(particles.outlines)
    low, high = particles.bounds[:, :2], particles.bounds[:, 2:]
    across = (high - low).max(axis=1) / view.pixel
    away = np.maximum(low - view.centre, view.centre - high).max(axis=1)
    wanted = here & (across >= _SMALLEST_OUTLINED)
    beyond = np.sort(away[wanted & (away > view.reach)])
    reach = beyond[_AROUND_THE_VIEW] if len(beyond) > _AROUND_THE_VIEW else np.inf
    wanted &= away < reach
    rows = particles.where(wanted)
    shown, hidden = as_lines(rows, view.pixel, tolerance=_TOLERANCE)
    (solid, owner), (dashes, behind) = segments_of(shown), dashes_of(hidden, _DASH * view.pixel)
    return Traced(
        np.concatenate([dashes, solid]),
        rows.ids[np.concatenate([behind, owner])],
        particles.ids[here & ~wanted],
        view._replace(reach=reach),
    )
