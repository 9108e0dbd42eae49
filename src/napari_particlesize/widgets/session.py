"""One open image: its document, and the layers that show it."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from qtpy.QtCore import QObject, QTimer, Signal

from napari_particlesize.core.arrays import Image
from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.micrograph import Micrograph
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.prompt import Point
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.core.result import Result
from napari_particlesize.io.printed import read_printed
from napari_particlesize.methods.agglomerates.membership import hidden_rims
from napari_particlesize.plugin.layers import micrograph_of, placement
from napari_particlesize.widgets.guides import Guides, bracket
from napari_particlesize.widgets.labels_view import LabelsView
from napari_particlesize.widgets.regions_view import RegionsView
from napari_particlesize.workflow import analysis, edits
from napari_particlesize.workflow.document import Document, Edit
from napari_particlesize.workflow.recovery import Recovery


@dataclass(frozen=True)
class Opened:
    """All that a session needs and that is slow to get."""

    micrograph: Micrograph
    result: Result
    first_picture: Image
    recovery: Recovery


def open_layer(layer: Any, recipe: Recipe) -> Opened:
    """Read an image layer's scale and first frame. This runs in a worker."""
    micrograph = micrograph_of(layer)
    if (result := layer.metadata.get("result")) is None:
        # A size typed for a batch says nothing about the next image that is opened.
        recipe = recipe.model_copy(update={"pixel_size": None, "override_metadata": False})
        micrograph = analysis.calibrate(read_printed(micrograph), recipe)
        result = analysis.empty_result(micrograph, recipe, name="" if micrograph.path else layer.name)
    recovery = Recovery(micrograph.grey(), micrograph.frames)
    return Opened(micrograph, result, analysis.picture(micrograph), recovery)


def _parts_beside_labels(particles: Particles) -> list[Any]:
    """Return what labels leave out: cores, and the rims of primaries that lie under others."""
    cores = (particles["role"] == "core") & ~particles["rejected"]
    primaries = particles.in_labels & (particles["parent"] > 0)
    return [*particles.outlines[cores], *hidden_rims(particles.outlines[primaries])]


class Session(QObject):
    changed = Signal()
    """The document, the frame in view or the saved state changed."""
    selection_changed = Signal()
    unprotected = Signal(object)
    """The copy of unsaved corrections could not be written; carries the error."""

    def __init__(self, viewer: Any, image: Any, opened: Opened) -> None:
        super().__init__()
        self.viewer, self.image = viewer, image
        self.micrograph, self.recovery = opened.micrograph, opened.recovery
        self.document = Document(opened.result)
        self.saved = opened.result
        self.image_folder: Path | None = image.metadata.get("image_folder")
        self.folder: Path | None = image.metadata.get("folder")
        self.found_with: Recipe | None = None
        self.is_open = True
        self.selection = np.zeros(0, np.int64)
        self.frame_index = self.frame_at(self.viewer.dims.point)
        self._picture = (0, opened.first_picture)
        self._parts: tuple[Particles | None, int, list[Any]] = (None, 0, [])
        self.labels, self.guides, self.regions = LabelsView(self), Guides(self), RegionsView(self)
        self._soon = QTimer(self, singleShot=True, timeout=self._show_guides)
        self.document.listeners.append(self._edited)

    def start(self) -> None:
        """Show the document. The labels that a reader made of a saved result give way to editable ones."""
        for layer in [layer for layer in self.viewer.layers if layer.metadata.get("shows") is self.result]:
            self.viewer.layers.remove(layer)
        self._show_calibration()
        self.labels.show_edit(Edit(after=self.result.particles))
        self.regions.show()
        self._show_guides()
        for event in self._placement_events():
            event.connect(self._follow_image)

    def close(self) -> None:
        self.is_open = False
        for event in self._placement_events():
            event.disconnect(self._follow_image)

    @property
    def result(self) -> Result:
        return self.document.result

    @property
    def unsaved(self) -> bool:
        return self.result is not self.saved

    @property
    def source_is_missing(self) -> bool:
        return "result" in self.image.metadata and self.micrograph.path is None

    @property
    def overlays(self) -> list[Any]:
        layers = [self.labels.existing, self.guides.existing, *self.regions.layers.values()]
        return [layer for layer in layers if layer in self.viewer.layers]

    def frame(self) -> edits.Frame:
        """Return a snapshot of the frame in view."""
        if self._picture[0] != self.frame_index:
            self._picture = (self.frame_index, analysis.picture(self.micrograph, self.frame_index))
        return edits.Frame(self.result, *self._picture)

    def require_pixels(self) -> None:
        if self.source_is_missing:
            raise ParticleSizeError("This needs the image: press Locate the image in the Find dock.")

    def mark_saved(self, result: Result, folder: Path, image_folder: Path) -> None:
        self.saved, self.folder, self.image_folder = result, folder, image_folder
        self._protect()
        self.changed.emit()

    def select(self, ids: Iterable[int]) -> None:
        self.selection = np.fromiter(ids, np.int64)
        self._show_guides()
        self.selection_changed.emit()

    def reveal(self, id_: int, *, zoom: bool = False) -> None:
        """Select a particle and bring it into view."""
        row = self.result.particles.table.loc[id_]
        position = [row["frame"], row["y_px"], row["x_px"]][-self.image.ndim :]
        world = self.image.data_to_world(position)
        if self.micrograph.is_stack:
            self.viewer.dims.set_point(self.viewer.dims.ndim - 3, world[0])
        camera, across = self.viewer.scene.camera, min(self.viewer.canvas.size)
        if zoom:
            camera.zoom *= across * self.screen_pixel() / max(8 * np.sqrt(row["outline"].area), 150)
        if zoom or np.abs(np.subtract(camera.center[-2:], world[-2:])).max() * camera.zoom > across / 2:
            camera.center = world[-2:]
        self.select([id_])

    def to_pixels(self, world: Any) -> Point:
        position = np.zeros(self.image.ndim)
        position[-2:] = world[-2:]
        y, x = self.image.world_to_data(position)[-2:]
        return float(x), float(y)

    def screen_pixel(self) -> float:
        """Return how many pixels of the image one pixel of the screen spans."""
        return float(1 / (self.viewer.scene.camera.zoom * np.abs(self.image.scale[-2:]).min()))

    def follow_frame(self) -> None:
        if (index := self.frame_at(self.viewer.dims.point)) != self.frame_index:
            self.frame_index = index
            self.labels.show_frame()
            self._show_guides()
            self.changed.emit()

    def frame_at(self, world: Any) -> int:
        if not self.micrograph.is_stack:
            return 0
        index = round(self.image.world_to_data(world)[0])
        return int(np.clip(index, 0, self.micrograph.frames - 1))

    def _edited(self, edit: Edit) -> None:
        self.labels.show_edit(edit)
        if "calibration" in edit.fields:
            self._show_calibration()
        if "regions" in edit.fields:
            self.regions.show()
        self._protect()
        self._soon.start()
        self.changed.emit()

    def _protect(self) -> None:
        written = self.recovery.keep(self.result if self.unsaved and self.result.corrected else None)
        written.add_done_callback(lambda done: done.exception() and self.unprotected.emit(done.exception()))

    def _show_guides(self) -> None:
        particles = self.result.particles
        here = particles["frame"] == self.frame_index
        shapes = particles.geometries
        bar = self.micrograph.scale_bar
        from_bar = bar and self.result.calibration and self.result.calibration.source == "scale bar"
        if self._parts[:2] != (particles, self.frame_index):
            self._parts = (particles, self.frame_index, _parts_beside_labels(particles.where(here)))
        if self.is_open:
            self.guides.show(
                selection=shapes[here & np.isin(particles.ids, self.selection)],
                calipers=shapes[here & shapely.is_empty(particles.outlines) & ~particles["rejected"]],
                parts=self._parts[2],
                support=[
                    r.outline
                    for r in self.result.regions
                    if (r.role, r.frame) == ("support", self.frame_index)
                ],
                scale_bar=[bracket(bar.start, bar.end)] if bar and from_bar else [],
            )

    def _show_calibration(self) -> None:
        calibration, image = self.result.calibration, self.image
        was_physical = str(image.units[-1]) != "pixel"
        if calibration is None and not was_physical:
            return
        scale = (calibration.y_nm, calibration.x_nm) if calibration else (1.0, 1.0)
        unit = "nanometer" if calibration else "pixel"
        if str(image.units[-1]) != unit or not np.allclose(image.scale[-2:], scale, rtol=1e-9, atol=0):
            image.translate = (*image.translate[:-2], *(image.translate[-2:] / image.scale[-2:] * scale))
            image.scale = (*image.scale[:-2], *scale)
            image.units = (*image.units[:-2], unit, unit)
            self.viewer.reset_view()
        self.viewer.canvas.overlays.scale_bar.visible = calibration is not None

    def _placement_events(self) -> list[Any]:
        return [
            getattr(self.image.events, name) for name in ("scale", "translate", "rotate", "affine", "units")
        ]

    def _follow_image(self) -> None:
        for layer in self.overlays:
            for name, value in placement(self.image).items():
                if value is not None:
                    setattr(layer, name, value)
