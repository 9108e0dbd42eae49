"""The open images of one viewer, and which of them is the current one."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Image, Labels
from qtpy.QtCore import QObject, QTimer, Signal

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.widgets.layers.neighbours import adopt_mask, agree_on_units, in_pixels, masks_of
from napari_particlesize.widgets.layers.overlay import COVERED, OVERLAY
from napari_particlesize.widgets.parts.background import FILES, Jobs
from napari_particlesize.widgets.parts.host import canvas_widget, main_window
from napari_particlesize.widgets.state.image import Opened
from napari_particlesize.widgets.state.settings import SharedSettings
from napari_particlesize.widgets.window.session import Session, open_layer
from napari_particlesize.workflow.analysis import corrected_by
from napari_particlesize.workflow.document import Edit


class OpenImages(QObject):
    """Keeps a session for each image layer that has been looked at, and follows the selected one."""

    changed = Signal()
    """The current image, its document or its frame in view changed."""
    switched = Signal()
    """Another image became the current one."""
    selection_changed = Signal()
    recipe_changed = Signal()
    layers_changed = Signal()
    view_rested = Signal()
    said = Signal(str)
    edited = Signal(object)
    opened = Signal(object)
    """Carries a new session."""

    def __init__(self, viewer: Any) -> None:
        super().__init__(main_window(viewer))
        self.viewer, self.canvas = viewer, canvas_widget(viewer)
        self.settings = SharedSettings()
        self.settings.changed.connect(self._follow_recipe)
        self.sessions: list[Session] = []
        self.current: Session | None = None
        self.jobs = Jobs(self)
        self._opening: Any = None
        self._closed: list[Session] = []
        self._physical, self._holding = False, ExitStack()
        self._field = np.zeros((2, 2))
        self.watched = False
        """Images are opened, and the mouse is ours, only while some dock exists."""
        self.saved_last: Path | None = None
        self._folder: Path | None = None
        self.changed.connect(self._show_scale_bar)
        self._moving = QTimer(self, singleShot=True, interval=120, timeout=self._follow_view)
        # Layers come and go in bursts; look once they have settled.
        self._soon = QTimer(self, singleShot=True, timeout=self._follow_selection)
        viewer.layers.selection.events.changed.connect(self._schedule)
        viewer.layers.events.inserting.connect(self._hold_drawing)
        viewer.layers.events.inserted.connect(self._layer_inserted)
        viewer.layers.events.renamed.connect(self._schedule)
        viewer.layers.events.removing.connect(self._claim_opengl)
        viewer.layers.events.removed.connect(self._layer_removed)
        viewer.events.reset_view.connect(self._view_reset)
        viewer.dims.events.point.connect(self._follow_frame)
        viewer.scene.camera.events.connect(self._view_moved)
        self._schedule()

    @property
    def session(self) -> Session:
        """The current image, for an action that cannot do without one."""
        if self.current is None:
            waiting = self.jobs.busy
            raise ParticleSizeError(
                "The image is still opening: try again." if waiting else "Open an image first."
            )
        return self.current

    @property
    def recipe(self) -> Recipe:
        return self.settings.recipe

    def watch(self) -> None:
        self.watched = True
        self._schedule()

    def close_session(self, session: Session) -> None:
        """Forget an image. Its unsaved corrections stay in the recovery folder."""
        session.close()
        session.image.events.data.disconnect(self._data_replaced)
        session.image.events.set_data.disconnect(self._refreshed)
        self.sessions.remove(session)
        if self.current is session:
            self._set_current(None)
        self._closed.append(session)  # Its overlays go later: napari may be removing layers itself.
        self._schedule()

    def _schedule(self) -> None:
        self._soon.start()

    def _follow_selection(self) -> None:
        while self._closed:
            for view in self._closed.pop().stage.views.values():
                view.remove()
        self.layers_changed.emit()
        layer = self._wanted_image()
        session = next((s for s in self.sessions if s.image is layer), None)
        if session is not None or layer is None or not self.watched:
            self.jobs.cancel("open")
            self._opening = None
            self._set_current(session)
        elif layer is not self._opening:
            self._opening, recipe = layer, self.recipe
            self.jobs.run(
                "open", lambda _: open_layer(layer, recipe), lambda o: self._add(layer, o), queue=FILES
            )
            self._set_current(None)

    def _wanted_image(self) -> Any:
        layers = self.viewer.layers
        active = layers.selection.active
        for session in self.sessions:
            if active in (*session.stage.layers, *masks_of(session.image, layers)):
                return session.image
        if isinstance(active, Image):
            return active
        masks = [mask for session in self.sessions for mask in masks_of(session.image, layers)]
        images = [layer for layer in layers if isinstance(layer, Image) and layer not in masks]
        shown = active.metadata.get("shows") if active else None
        saved = [image for image in images if shown and image.metadata.get("result") is shown]
        if not saved and self.current is not None:
            return self.current.image
        # Labels with no image can still be measured.
        bare = [layer for layer in layers if isinstance(layer, Labels) and "document" not in layer.metadata]
        return next(reversed(saved or images or bare), None)

    def _add(self, layer: Any, opened: Opened) -> None:
        self._opening = None
        if layer not in self.viewer.layers:
            return
        session = Session(Jobs(self), self.viewer, layer, opened)
        self.sessions.append(session)
        layer.events.data.connect(self._data_replaced)
        if isinstance(layer, Image):
            layer.events.set_data.connect(self._refreshed)
        session.changed.connect(lambda: self.changed.emit())
        session.selection_changed.connect(lambda: self.selection_changed.emit())
        session.stage.overlay_added.connect(lambda: self.layers_changed.emit())
        session.edited.connect(self._tell_pixel_size)
        session.edited.connect(lambda edit: self.edited.emit(edit))
        session.unprotected.connect(lambda sentence: self.jobs.failed.emit(sentence))
        session.jobs.failed.connect(self.jobs.failed)
        for other in self.viewer.layers:
            if isinstance(other, Labels) and OVERLAY not in other.metadata:
                adopt_mask(other, layer, session.result.shape)
        session.start()
        self._agree_on_units()
        if recipe := layer.metadata.get("recipe"):
            session.found_with = session.saved_with = recipe
            if session.folder != self._folder:
                # The stored edge model and pixel size belong to that folder's images alone.
                self.settings.replace(
                    recipe.model_copy(
                        update={
                            "edge_model": "auto",
                            "polarity": "auto",
                            "pixel_size": None,
                            "override_metadata": False,
                        }
                    )
                )
            self._folder = session.folder
        self._set_current(session)
        self.opened.emit(session)

    def _follow_recipe(self, old: Recipe) -> None:
        session, factor = self.current, self.recipe.correction_factor
        if session and factor not in (old.correction_factor, session.result.correction_factor):
            calibration = corrected_by(session.result.calibration, factor / session.result.correction_factor)
            session.document.apply(Edit(fields={"calibration": calibration, "correction_factor": factor}))
        self.recipe_changed.emit()

    def _tell_pixel_size(self, edit: Edit) -> None:
        """One Ctrl+Z too many must not change every size unnoticed."""
        if self.current and "calibration" in edit.fields:
            self._agree_on_units()
            self.said.emit(f"The pixel size is now {self.current.result.calibration or 'unknown'}.")

    def _set_current(self, session: Session | None) -> None:
        if session is self.current:
            return
        self.current = session
        for each in self.sessions:
            each.is_current = each is session
        if session and self.watched:
            self._uncover(session)
            self._fit(session)
        self.switched.emit()
        self.changed.emit()
        self.selection_changed.emit()

    def _uncover(self, session: Session) -> None:
        """Hide other images and their overlays where they would show in place of this one."""
        layers = self.viewer.layers
        others = [
            layer
            for other in self.sessions
            if other is not session
            for layer in (other.image, *other.stage.layers, *masks_of(other.image, layers))
        ]
        if session.stage.layers or len(self.sessions) > 1:
            others += [
                layer for layer in layers[layers.index(session.image) + 1 :] if isinstance(layer, Image)
            ]
        others = [layer for layer in others if layer not in masks_of(session.image, layers)]
        for layer in [] if self.viewer.canvas.grid.enabled else others:
            layer.metadata[COVERED] = layer.visible or layer.metadata.get(COVERED, False)
        for layer in others:  # Only now, as hiding the labels hides their outlines too.
            if layer.visible and layer.metadata.get(COVERED):
                layer.visible = False
        for layer in (session.image, *session.stage.layers, *masks_of(session.image, layers)):
            if layer.metadata.pop(COVERED, False):
                layer.visible = True

    def _fit(self, session: Session) -> None:
        """Keep the view between images that cover the same field, such as two detectors'."""
        before, self._field = self._field, session.image.extent.world[:, -2:]
        if not np.allclose(before, self._field) and not self.viewer.canvas.grid.enabled:
            session.stage.fit_view()

    def _show_scale_bar(self) -> None:
        """Beside a layer in pixels, napari drops all units, and its bar would be labelled wrongly."""
        if self.current and self.watched:
            physical = not in_pixels(self.current.image) and self.viewer.layers.extent.units is not None
            if physical != self._physical:
                self._physical = self.viewer.canvas.overlays.scale_bar.visible = physical

    def _claim_opengl(self) -> None:
        """napari frees a layer in whichever OpenGL context is current, and crashes if that is Qt's own."""
        self.canvas.makeCurrent()

    def _agree_on_units(self) -> None:
        layers, images = self.viewer.layers, [session.image for session in self.sessions]
        ours = [layer for layer in layers if layer in images or "micrograph" in layer.metadata]
        ours += [layer for session in self._closed for layer in session.stage.layers]
        following = [mask for image in images for mask in masks_of(image, layers)]
        others = [each for each in layers if each not in ours + following and OVERLAY not in each.metadata]
        agree_on_units([layer for layer in ours if layer not in following] if self.watched else [], others)
        self._show_scale_bar()

    def _hold_drawing(self) -> None:
        """napari would draw a new layer, and warn of its units, before plugins hear of it."""
        if self.sessions and not any(session.stage.adding for session in self.sessions):
            self._holding.enter_context(self.viewer.layers.batched_update())

    def _layer_inserted(self, event: Any) -> None:
        layer, session = event.value, self.current
        with self._holding:
            if OVERLAY in layer.metadata:
                return
            if session and self.watched and adopt_mask(layer, session.image, session.result.shape):
                self.said.emit(
                    f"{layer.name} lies on {session.image.name}. Use, in Correct, takes its particles."
                )
            self._agree_on_units()
        self._schedule()

    def _layer_removed(self, event: Any) -> None:
        for session in [s for s in self.sessions if s.image is event.value]:
            self.close_session(session)
        self._agree_on_units()
        self._schedule()

    def _refreshed(self, event: Any) -> None:
        """`layer.data[:] = new; layer.refresh()` gives another image too, which its file no longer holds."""
        for session in [s for s in self.sessions if s.image == event.source]:
            if session.pixels_changed(session.stage.frame_at(self.viewer.dims.point)):
                session.image.metadata["micrograph"] = replace(session.micrograph, path=None)
                self._data_replaced(event)

    def _data_replaced(self, event: Any) -> None:
        for session in [s for s in self.sessions if s.image == event.source]:
            for key in ("result", "folder", "image_folder", "recipe"):
                session.image.metadata.pop(key, None)
            self.close_session(session)

    def _follow_frame(self) -> None:
        for session in self.sessions:
            session.follow_frame()

    def _view_reset(self) -> None:
        """napari's Home makes room for hidden images too, beside which this one may be a speck."""
        if self.current and any(layer.metadata.get(COVERED) for layer in self.viewer.layers):
            with self.viewer.events.reset_view.blocker():
                self.current.stage.fit_view()

    def _view_moved(self) -> None:
        self._moving.start()

    def _follow_view(self) -> None:
        if self.current:
            self.current.follow_view()
            self.view_rested.emit()
