"""One open image: its document, and the layers that show it."""

from dataclasses import replace
from typing import Any

import numpy as np
import shapely

from napari_particlesize.core.recipe import Recipe
from napari_particlesize.core.result import Result
from napari_particlesize.io.printed import read_printed
from napari_particlesize.plugin.layers import micrograph_of
from napari_particlesize.widgets.layers.centre_lines import CentreLines
from napari_particlesize.widgets.layers.guides import MOST_LINES, Guides, bracket
from napari_particlesize.widgets.layers.labels import LabelsView
from napari_particlesize.widgets.layers.neighbours import lay_on, masks_of, restore_units
from napari_particlesize.widgets.layers.outlines import OutlinesView
from napari_particlesize.widgets.layers.regions import LOOKS, RegionsView
from napari_particlesize.widgets.layers.stage import Stage
from napari_particlesize.widgets.layers.tracks import TracksView
from napari_particlesize.widgets.parts.background import PICTURES, Jobs
from napari_particlesize.widgets.state.image import Opened, OpenImage
from napari_particlesize.widgets.state.measured import Tints
from napari_particlesize.workflow import analysis
from napari_particlesize.workflow.document import Edit
from napari_particlesize.workflow.recovery import Recovery


def open_layer(layer: Any, recipe: Recipe) -> Opened:
    """Read an image layer's scale and first frame. This runs in a worker."""
    micrograph = micrograph_of(layer)
    if (result := layer.metadata.get("result")) is None:
        # A size typed for a batch says nothing about the next image that is opened.
        recipe = recipe.model_copy(update={"pixel_size": None, "override_metadata": False})
        micrograph = analysis.calibrate(read_printed(micrograph), recipe)
        result = analysis.empty_result(micrograph, recipe, name="" if micrograph.path else layer.name)
    recovery = Recovery(micrograph.grey(), micrograph.frames)
    saved = layer.metadata
    return Opened(
        micrograph,
        result,
        analysis.picture(micrograph),
        recovery,
        was_saved="result" in saved,
        folder=saved.get("folder"),
        image_folder=saved.get("image_folder"),
    )


def _beside_labels(result: Result, frame: int) -> dict[str, Any]:
    """Return what labels leave out: calipers, cores, the support, and what is no specimen."""
    particles = result.particles.where((result.particles["frame"] == frame) & ~result.particles["rejected"])
    return {
        "calipers": particles["caliper"][shapely.is_geometry(particles["caliper"])],
        "parts": particles.outlines[particles["role"] == "core"],
        "support": [r.outline for r in result.regions if (r.role, r.frame) == ("support", frame)],
        "not_specimen": [r.outline for r in result.regions if (r.role, r.frame) == ("not_specimen", frame)],
    }


class Session(OpenImage):
    """An open image with the layers that show it."""

    def __init__(self, jobs: Jobs, viewer: Any, image: Any, opened: Opened) -> None:
        super().__init__(opened)
        self.jobs, self.viewer, self.image = jobs, viewer, image
        self.stage = stage = Stage(self, viewer, image, jobs)
        self.frame_index = stage.frame_at(viewer.dims.point)
        self.labels, self.guides, self.centre_lines = LabelsView(stage), Guides(stage), CentreLines(stage)
        self.outlines, self.tracks = OutlinesView(stage), TracksView(stage)
        self.outlines.drawn.connect(self.labels.fill)
        self.regions = {role: RegionsView(stage, role) for role in LOOKS}
        self.edited.connect(self._show)
        self.selection_changed.connect(self._show_selection)

    def start(self) -> None:
        """Show the document, in the labels that a reader made of it unless they hold a whole stack."""
        for layer in [layer for layer in self.viewer.layers if layer.metadata.get("shows") is self.result]:
            del layer.metadata["shows"]
            self.labels.take_over(layer) if layer.ndim == 2 else self.viewer.layers.remove(layer)
        undrawn = Edit(after=self.result.particles) if self.labels.existing is None else Edit()
        self._show(replace(undrawn, fields=dict.fromkeys(("calibration", "regions"))))
        for event in self._image_events():
            event.connect(self._follow_image)

    def close(self) -> None:
        super().close()
        self.jobs.cancel()
        for event in self._image_events():
            event.disconnect(self._follow_image)

    def reveal(self, id_: int, *, zoom: bool = False) -> None:
        """Select a particle and bring it into view."""
        row = self.result.particles.table.loc[id_]
        position = [row["frame"], row["y_px"], row["x_px"]][-self.image.ndim :]
        world = self.image.data_to_world(position)
        if self.micrograph.is_stack:
            self.viewer.dims.set_point(self.viewer.dims.ndim - 3, world[0])
        camera, across = self.viewer.scene.camera, min(self.viewer.canvas.size)
        if zoom:
            camera.zoom *= across * self.stage.screen_pixel() / max(8 * np.sqrt(row["outline"].area), 150)
        if zoom or np.abs(np.subtract(camera.center[-2:], world[-2:])).max() * camera.zoom > across / 2:
            camera.center = world[-2:]
        self.select([id_])

    def tint(self, tints: Tints) -> None:
        for view in (self.labels, self.outlines, self.centre_lines):
            view.tint(tints)

    def follow_view(self) -> None:
        self.outlines.follow_view()
        self.guides.follow_view()
        if self.centre_lines.existing is not None:
            self.centre_lines.show()

    def follow_frame(self) -> None:
        if (index := self.stage.frame_at(self.viewer.dims.point)) != self.frame_index:
            self.frame_index = index
            self.labels.follow_frame()
            self._show_lines()
            self.changed.emit()

    def _show(self, edit: Edit) -> None:
        self.labels.show_edit(edit)
        if "calibration" in edit.fields:
            self._show_calibration()
        if "regions" in edit.fields:
            for view in self.regions.values():
                view.show()
        self._show_lines()

    def _show_lines(self) -> None:
        result, frame = self.result, self.frame_index

        def show(lines: dict[str, Any]) -> None:
            bar = self.micrograph.scale_bar
            from_bar = result.calibration and result.calibration.source == "scale bar"
            self._show_selection(**lines, scale_bar=[bracket(bar.start, bar.end)] if bar and from_bar else [])
            self.centre_lines.show()

        self.outlines.show()
        self.jobs.run("lines", lambda _: _beside_labels(result, frame), show, queue=PICTURES)

    def _show_selection(self, **other_guides: Any) -> None:
        """Colour the selected particles, and if they are few, draw their whole outlines too."""
        particles, many = self.result.particles, len(self.selection) > MOST_LINES // 4
        outlined = np.isin(particles.ids, [] if many else self.selection) & (
            particles["frame"] == self.frame_index
        )
        self.labels.mark(self.selection)
        self.guides.show(selection=particles.geometries[outlined], **other_guides)

    def _show_calibration(self) -> None:
        calibration, image = self.result.calibration, self.image
        restore_units(image)
        was_physical = str(image.units[-1]) != "pixel"
        if calibration is None and not was_physical:
            return
        scale = (calibration.y_nm, calibration.x_nm) if calibration else (1.0, 1.0)
        unit = "nanometer" if calibration else "pixel"
        if str(image.units[-1]) != unit or not np.allclose(image.scale[-2:], scale, rtol=1e-9, atol=0):
            image.translate = (*image.translate[:-2], *(image.translate[-2:] / image.scale[-2:] * scale))
            image.scale = (*image.scale[:-2], *scale)
            image.units = (*image.units[:-2], unit, unit)
            if self.is_current:
                self.stage.fit_view()

    def _image_events(self) -> list[Any]:
        return [
            self.image.events[name] for name in ("scale", "translate", "rotate", "affine", "units", "name")
        ]

    def _follow_image(self) -> None:
        for view in self.stage.views.values():
            view.follow_image()
        for mask in masks_of(self.image, self.viewer.layers):
            lay_on(mask, self.image)
