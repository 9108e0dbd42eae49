"""The Overlapping dock: whole outlines from the binary DoG."""

from typing import Any

import numpy as np
import shapely
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QCheckBox

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.progress import Progress
from napari_particlesize.core.recipe import validated
from napari_particlesize.core.settings.binary_dog import BinaryDogSettings
from napari_particlesize.plugin.layers import placement
from napari_particlesize.widgets.dock import Dock
from napari_particlesize.widgets.find_dock import find_particles
from napari_particlesize.widgets.outline_layers import EditableOutlines, ExtraLayer
from napari_particlesize.widgets.parts import folded, row, scrolling, text_label

_SIGN_COLOURS = {None: "transparent", 0: "transparent", 1: "black", 2: "white"}


class OverlappingDock(Dock):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        workspace = self.workspace
        self.outlines, self.sign = EditableOutlines(self), ExtraLayer(self)
        self.all_frames = QCheckBox(
            "All frames", toolTip="Analyse the whole stack, not only the frame in view."
        )
        self.as_shapes = QCheckBox(
            "Outlines as a Shapes layer", checked=True, toolTip="Move, reshape, add or delete them there."
        )
        fit = self.button(
            "Fit outlines", "Find every particle's whole outline. Your corrections are kept.", self.fit
        )
        fit.setStyleSheet("font-weight: bold; padding: 8px")
        self.facts, self.source = text_label(), text_label()
        self.lay_out(
            scrolling(
                self.all_frames,
                fit,
                self.facts,
                self.as_shapes,
                self.button(
                    "Show the binary DoG",
                    "Black lies just inside an edge, white just outside.",
                    self._toggle_sign,
                ),
                self.source,
                self.form("binary_dog", ["shape", "width"]),
                text_label("Or outline one particle of each kind, and select them."),
                row(
                    self.button(
                        "Use selected", "Fit the shapes of the selected outlines.", self._use_selected
                    ),
                    self.button(
                        "Forget them", "Learn the shapes from the image again.", lambda: self._use(())
                    ),
                ),
                folded("Fit settings", self.form("binary_dog", ["polarity", "min_score"])),
            )
        )
        self._soon = QTimer(self, singleShot=True, interval=30, timeout=self._refresh)
        for signal in (workspace.changed, workspace.recipe_changed, self.as_shapes.toggled):
            signal.connect(self._schedule)
        self._schedule()

    def fit(self) -> None:
        self.workspace.update_recipe(method="binary-dog")
        find_particles(self, all_frames=self.all_frames.isChecked())

    def _schedule(self) -> None:
        self._soon.start()

    def _refresh(self) -> None:
        session, drawn = self.workspace.current, len(self.workspace.recipe.binary_dog.drawn)
        self.all_frames.setVisible(bool(session and session.micrograph.is_stack))
        self.source.setText(
            f"Fitting {drawn} of your own outlines."
            if drawn
            else "Shapes are learnt from the particles that lie alone, unless you pick one."
        )
        self.buttons["Forget them"].setEnabled(bool(drawn))
        if self.sign.session is not session:
            self.sign.remove()
        if session is None or "fit_score" not in session.result.particles.table:
            self.facts.setText("")
            self.outlines.remove()
            return
        table = session.result.particles.where(session.result.particles.in_labels).table
        scores = table[table["template"].fillna("") != ""].groupby("template")["fit_score"]
        lines = [f"{name}: {len(score):,}, median fit score {score.median():.2f}" for name, score in scores]
        doubtful = int((table["occluded"] & ~table["border"]).sum())
        self.facts.setText("\n".join(lines + [f"{doubtful:,} too hidden to count."] * bool(doubtful)))
        self.outlines.show(session) if self.as_shapes.isChecked() else self.outlines.remove()

    def _toggle_sign(self) -> None:
        session, settings = self.workspace.session, self.workspace.recipe.binary_dog
        if self.sign.existing is not None:
            self.sign.remove()
            return
        session.require_pixels()
        frame = session.frame()

        def work(progress: Progress) -> Any:
            from napari_particlesize.methods.binary_dog import binary_dog

            return binary_dog(frame.image, settings, calibration=frame.result.calibration, progress=progress)

        def done(found: Any) -> None:
            if session is self.workspace.current:
                place = placement(session.image)
                scale = np.multiply(place["scale"], found.step)
                shift = place["translate"] + place["rotate"] @ (scale - place["scale"]) / 2
                # Labels, not an image: the docks would take an image layer for another micrograph.
                signs = (found.sign % 3).astype(np.uint8)
                layer = self.sign.add(
                    session,
                    "labels",
                    signs,
                    "binary DoG",
                    scale=scale,
                    translate=shift,
                    colormap=_SIGN_COLOURS,
                )
                layer.editable = False
                self.status.say("The Gaussians are {:.1f} and {:.1f} px wide.".format(*found.widths_px))

        self.jobs.run("sign", work, done)

    def _use_selected(self) -> None:
        result = (session := self.workspace.session).result
        outlines = result.particles.with_ids([*session.selection, *self.outlines.selected()]).outlines
        hulls = shapely.simplify(shapely.convex_hull(outlines[shapely.area(outlines) > 0]), 0.1)
        if not len(hulls):
            raise ParticleSizeError("First outline a particle with the Correct dock's tools, and select it.")
        pixel_nm = result.calibration and result.calibration.nm
        self._use(
            [
                {"points": shapely.get_coordinates(hull)[:-1].round(2).tolist(), "pixel_nm": pixel_nm}
                for hull in hulls
            ]
        )

    def _use(self, drawn: Any) -> None:
        settings = validated(BinaryDogSettings, dict(self.workspace.recipe.binary_dog) | {"drawn": drawn})
        self.workspace.update_recipe(binary_dog=settings)
