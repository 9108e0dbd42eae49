"""The Overlapping dock: whole outlines from the binary DoG."""

from typing import Any

import numpy as np
import shapely
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QCheckBox

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.progress import Progress
from napari_particlesize.widgets.docks.overlapping.editable_outlines import EditableOutlines
from napari_particlesize.widgets.layers.overlay import Overlay
from napari_particlesize.widgets.panels.controls import AllFrames
from napari_particlesize.widgets.panels.dock import Dock
from napari_particlesize.widgets.panels.search import find_particles
from napari_particlesize.widgets.parts.layout import folded, row, scrolling, text_label
from napari_particlesize.widgets.window.session import Session

_SIGN_COLOURS = ["transparent", "black", "white"]


class OverlappingDock(Dock):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        workspace = self.workspace
        self._session: Session | None = None
        self.outlines: EditableOutlines | None = None
        self.sign: Overlay | None = None
        self.all_frames = AllFrames(self)
        self.as_shapes = QCheckBox(
            "Outlines as a Shapes layer", checked=True, toolTip="Move, reshape, add or delete them there."
        )
        self.facts, self.source = text_label(), text_label()
        self.lay_out(
            scrolling(
                self.all_frames,
                self.button(
                    "Fit outlines",
                    "Find every particle's whole outline. Your corrections are kept.",
                    self.fit,
                    main=True,
                ),
                self.facts,
                self.as_shapes,
                self.button(
                    "Show the binary DoG",
                    "Black lies just inside an edge, white just outside.",
                    self._toggle_sign,
                ),
                self.source,
                folded(
                    "Choose the shapes",
                    "For when the shapes are learnt wrongly.",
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
                ),
                folded(
                    "Settings",
                    "The particles' contrast, and which fits count.",
                    self.form("binary_dog", ["polarity", "min_score"]),
                ),
            )
        )
        self._soon = QTimer(self, singleShot=True, interval=30, timeout=self._refresh)
        for signal in (
            workspace.changed,
            workspace.recipe_changed,
            workspace.view_rested,
            self.as_shapes.toggled,
        ):
            signal.connect(self._schedule)
        self.closed.connect(self._soon.stop)
        self.closed.connect(self._leave_image)
        self._refresh()

    def next_step(self) -> str:
        if self.workspace.session.result.method == "binary-dog":
            return "Select the editable outlines layer to move or reshape one, then press Save."
        return "Press Fit outlines."

    def fit(self) -> None:
        self.workspace.settings.update(method="binary-dog")
        find_particles(self, self.workspace.session, all_frames=self.all_frames.isChecked())

    def _schedule(self) -> None:
        self._soon.start()

    def _leave_image(self) -> None:
        for view in filter(None, (self.outlines, self.sign)):
            view.remove()
        self._session = self.outlines = self.sign = None

    def _refresh(self) -> None:
        session, drawn = self.workspace.current, len(self.workspace.recipe.binary_dog.drawn)
        self.source.setText(f"Fitting {drawn} of your own outlines.")
        self.source.setHidden(not drawn)
        self.buttons["Forget them"].setEnabled(bool(drawn))
        if session is not self._session:
            self._leave_image()
            if session is not None:
                self._session, self.outlines, self.sign = (
                    session,
                    EditableOutlines(session.stage),
                    Overlay(session.stage, "binary DoG"),
                )
        self.facts.setText("")
        if session is None or self.outlines is None:
            return
        if "fit_score" not in session.result.particles.table:
            self.outlines.remove()
            return
        table = session.result.particles.where(session.result.particles.in_labels).table
        scores = table[table["template"].fillna("") != ""].groupby("template")["fit_score"]
        lines = [f"{name}: {len(score):,}, median fit score {score.median():.2f}" for name, score in scores]
        doubtful = int((table["occluded"] & ~table["border"]).sum())
        self.facts.setText("\n".join(lines + [f"{doubtful:,} too hidden to count."] * bool(doubtful)))
        self.outlines.show() if self.as_shapes.isChecked() else self.outlines.remove()

    def _toggle_sign(self) -> None:
        session, settings, sign = self.workspace.session, self.workspace.recipe.binary_dog, self.sign
        if sign and sign.existing is not None:
            sign.remove()
            return
        session.require_pixels()
        frame = session.frame()

        def work(progress: Progress) -> tuple[np.ndarray, Any]:
            from napari_particlesize.methods.binary_dog.find import binary_dog

            found = binary_dog(frame.image, settings, calibration=frame.result.calibration, progress=progress)
            nearest = (
                ((np.arange(side) + 0.5) / found.step).astype(int).clip(0, most - 1)
                for side, most in zip(frame.image.shape, found.sign.shape, strict=True)
            )
            return (found.sign % 3).astype(np.uint8)[np.ix_(*nearest)], found.widths_px

        def done(found: tuple[np.ndarray, Any]) -> None:
            if sign and sign is self.sign and sign.existing is None:
                # Labels, not an image: the docks would take an image layer for another micrograph.
                sign.add("labels", found[0], colormap=_SIGN_COLOURS).editable = False
                self.status.say("The Gaussians are {:.1f} and {:.1f} px wide.".format(*found[1]))

        self.run_on(session, "sign", work, done)

    def _use_selected(self) -> None:
        result = (session := self.workspace.session).result
        outlines = result.particles.with_ids(
            [*session.selection, *(self.outlines.selected() if self.outlines else ())]
        ).outlines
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
        self.workspace.settings.update_section("binary_dog", drawn=drawn)
