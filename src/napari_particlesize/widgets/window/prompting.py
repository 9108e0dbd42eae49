"""The SAM tool: the prompt in progress, its live preview, and encoding ahead of the click."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import shapely
from qtpy.QtCore import QObject, QTimer

from napari_particlesize.core.particles import Particles
from napari_particlesize.core.prompt import Point, Prompt
from napari_particlesize.core.result import EdgeModel
from napari_particlesize.widgets.parts.background import Jobs
from napari_particlesize.widgets.window.images import OpenImages
from napari_particlesize.widgets.window.session import Session
from napari_particlesize.workflow import edits

Answer = tuple[Particles, EdgeModel | None]
_RESTING_MS = 250


@cache
def _prompted() -> Any:
    """Import torch on first use, which is always in the models' queue."""
    from napari_particlesize.workflow.prompted import Prompted

    return Prompted()


class Prompting(QObject):
    def __init__(self, images: OpenImages, jobs: Jobs) -> None:
        super().__init__(jobs)
        self._images, self._jobs = images, jobs
        self.in_use = False
        self.prompt = Prompt()
        self.preview: Answer | None = None
        self._session: Session | None = None
        self._accepted = 0
        self._ready: Any = None
        self._cursor: Point | None = None
        self._resting = QTimer(self, singleShot=True, interval=_RESTING_MS, timeout=self._prepare)
        self._dragging = QTimer(self, singleShot=True, interval=_RESTING_MS // 3, timeout=self._ask)
        self._waiting = QTimer(self, singleShot=True, interval=_RESTING_MS // 2, timeout=self._show)
        images.viewer.scene.camera.events.connect(self._view_moved)

    def point(self, point: Point, *, inside: bool) -> None:
        key = "inside" if inside else "outside"
        self._set(replace(self.prompt, **{key: (*getattr(self.prompt, key), point)}))
        self._ask()

    def box(self, start: Point, end: Point, *, final: bool) -> None:
        (x0, x1), (y0, y1) = sorted([start[0], end[0]]), sorted([start[1], end[1]])
        self._set(Prompt(box=(x0, y0, x1, y1)))
        if final:
            self._ask()
        else:
            self._show()
            self._dragging.start()

    def accept(self) -> None:
        """Add the preview to the particles, or if it is still on its way, add it when it comes."""
        session, prompt, preview = self._images.session, self.prompt, self.preview
        self.clear()
        if preview is not None:
            self._add(session, session.frame(), preview)
        elif prompt:
            self.add_all([prompt])

    def add_all(self, prompts: Sequence[Prompt]) -> None:
        """Add the particles that several prompts point at, as one undo step."""
        session = self._images.session
        frame = session.frame()
        self._accepted += 1
        self._outline(f"accept {self._accepted}", prompts, lambda answer: self._add(session, frame, answer))

    def clear(self) -> None:
        self._jobs.cancel("preview")
        self._dragging.stop()
        self._waiting.stop()
        self.prompt, self.preview = Prompt(), None
        if self._session:
            self._session.guides.show(preview=[], inside=[], outside=[], gesture=[])

    def look_ahead(self, cursor: Point | None = None) -> None:
        """Encode under the cursor, or in the middle of the view, once both have come to rest."""
        self._cursor = cursor
        self._resting.start()

    def _view_moved(self) -> None:
        self.look_ahead()

    def _set(self, prompt: Prompt) -> None:
        self.prompt, self.preview, self._session = prompt, None, self._images.session
        self._jobs.cancel("preview")

    def _show(self, **others: Any) -> None:
        session, prompt = self._images.session, self.prompt
        radius = 3 * session.stage.screen_pixel()
        session.guides.show(
            inside=[shapely.Point(point).buffer(radius, 2) for point in prompt.inside],
            outside=[shapely.Point(point).buffer(radius, 2) for point in prompt.outside],
            gesture=[shapely.box(*prompt.box)] if prompt.box else [],
            **others,
        )

    def _ask(self) -> None:
        self._dragging.stop()
        if self.prompt:
            self._outline("preview", [self.prompt], self._previewed)
        # A quick preview draws the prompt too, and drawing it twice would slow the decoder.
        self._waiting.start()

    def _previewed(self, answer: Answer) -> None:
        self.preview, count = answer, len(answer[0])
        self._show(preview=answer[0].outlines)
        found = {
            0: "SAM sees no particle there: drag a box around it.",
            1: "Enter accepts; more clicks correct it.",
        }
        self._images.said.emit(found.get(count, f"Enter accepts these {count} particles."))

    def _outline(self, name: str, prompts: Sequence[Prompt], done: Callable[[Answer], None]) -> None:
        images, session = self._images, self._images.session
        frame, settings = session.frame(), images.recipe.sam
        options = {"model": images.settings.decisions(session.result).edge_model, "view": self._view(session)}
        self._jobs.run(
            name,
            lambda progress: _prompted().outline(frame, settings, prompts, **options, progress=progress),
            done,
        )

    def _add(self, session: Session, frame: edits.Frame, answer: Answer) -> None:
        if session.is_open and len(answer[0]):
            session.document.apply(edits.accept(replace(frame, result=session.result), *answer))
            self._images.said.emit("Added. Click the next particle.")

    def _prepare(self) -> None:
        session, jobs = self._images.current, self._jobs
        if not self.in_use or session is None or jobs.busy or self.prompt:
            return
        frame, settings, view = session.frame(), self._images.recipe.sam, self._view(session)
        centre = self._cursor or session.stage.to_pixels(session.viewer.scene.camera.center)
        if (
            key := (id(frame.image), settings, round(np.log2(view)), *np.floor_divide(centre, 64))
        ) != self._ready:
            self._ready = key
            jobs.run(
                "prepare",
                lambda progress: _prompted().prepare(frame, settings, centre, view, progress),
            )

    @staticmethod
    def _view(session: Session) -> float:
        return max(session.viewer.canvas.size) * session.stage.screen_pixel()
