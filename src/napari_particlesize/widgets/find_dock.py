"""The Find dock: the pixel size, the one button, and ways to make it do better."""

from dataclasses import replace
from typing import Any

import numpy as np
import shapely
from qtpy.QtWidgets import QCheckBox, QComboBox, QMenu

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.progress import Progress
from napari_particlesize.core.result import Result
from napari_particlesize.core.settings.detector import DetectorSettings
from napari_particlesize.widgets.dock import Dock
from napari_particlesize.widgets.image_panel import ImagePanel
from napari_particlesize.widgets.launch import MAIN_DOCKS, MORE_DOCKS, show_dock
from napari_particlesize.widgets.parts import ask_new_file, column, folded, row, scrolling, text_label
from napari_particlesize.widgets.session import Session
from napari_particlesize.workflow import analysis, edits
from napari_particlesize.workflow.document import Edit

METHOD_NAMES = {
    "auto": "Any particles",
    "supported": "Particles on a support",
    "threshold": "By brightness (threshold)",
    "agglomerate": "Agglomerates: every primary",
    "agglomerate-ann": "Agglomerates: up to five (ANN)",
    "binary-dog": "Overlapping (binary DoG)",
    "sam-grid": "SAM grid (slow)",
}
_DOUBTFUL_BELOW = 0.8


def find_particles(dock: Dock, *, all_frames: bool) -> None:
    """Run the recipe's method on the current image, as one of the dock's jobs."""
    workspace, session = dock.workspace, dock.workspace.session
    session.require_pixels()
    # A choice made from a click or two gives way to one made from the whole image.
    model = workspace.edge_model(session, settled=True)
    recipe = workspace.recipe.model_copy(update={"edge_model": model or "auto"})
    frames = None if all_frames else [session.frame_index]
    start = session.result
    micrograph = replace(
        session.micrograph,
        calibration=analysis.corrected_by(start.calibration, 1 / start.correction_factor),
    )
    so_far: list[Any] = []

    def partial(found: Particles) -> None:
        if frames and session.is_open:
            so_far.extend(found.outlines)
            session.guides.show(found=so_far)

    def done(found: Result) -> None:
        if not session.is_open:
            dock.status.say("The image was closed or changed, so its particles were dropped.")
            return
        session.found_with = recipe
        session.document.apply(edits.adopt(session.result, found), by_hand=False)
        workspace.remember_edge_model(session)
        edge = f" Edge model: {found.edge_model}." if found.edge_model not in (None, "none") else ""
        dock.status.say(f"Found {len(found.measured().particles):,} particles.{edge}")

    dock.jobs.run(
        "find",
        lambda progress: analysis.analyze(micrograph, recipe, frames=frames, start=start, progress=progress),
        done,
        partial=partial,
    )


class FindDock(Dock):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        workspace = self.workspace
        self.image_panel = ImagePanel(self)
        self.method = QComboBox(toolTip="How particles are found.")
        for method, name in METHOD_NAMES.items():
            self.method.addItem(name, method)
        self.method.activated.connect(lambda: workspace.update_recipe(method=self.method.currentData()))
        self.all_frames = QCheckBox(
            "All frames", toolTip="Analyse the whole stack, not only the frame in view."
        )
        find = self.button("Find particles", "Outline every particle. Your corrections are kept.", self.find)
        find.setStyleSheet("font-weight: bold; padding: 8px")
        self._method_forms = {
            "detector": self.form("detector", ["min_confidence", "model", "device"]),
            "threshold": self.form("threshold"),
            "sam_grid": self.form("sam_grid"),
            "sam": self.form("sam"),
        }
        self._forget = self.button(
            "Find all kinds again", "Forget what the marked particles looked like.", self._unlike
        )
        more = self.button(
            "Other docks", "Other methods, corrections, batches and comparisons.", lambda: None
        )
        more.setMenu(menu := QMenu(more))
        for name in (*MORE_DOCKS, *list(MAIN_DOCKS)[1:]):
            menu.addAction(name, lambda name=name: show_dock(workspace.viewer, name))
        self._searching: Session | None = None
        self._reviewed: set[tuple[int, int]] = set()
        self.lay_out(
            scrolling(
                self.image_panel,
                row(self.method, self.all_frames),
                find,
                self._forget,
                self.button(
                    "Next doubtful",
                    "Show the particle that the method is least sure of.",
                    self._next_doubtful,
                ),
                more,
                folded(
                    "Regions",
                    row(
                        self.button(
                            "Include", "Draw where particles count.", lambda: self._region("include")
                        ),
                        self.button(
                            "Leave out", "Draw where particles do not count.", lambda: self._region("exclude")
                        ),
                    ),
                ),
                folded(
                    "Improve the detection",
                    column(
                        text_label("Select or outline a few right particles, and delete a few wrong ones."),
                        self.button(
                            "Find more like these", "Keep only particles like the marked ones.", self._more
                        ),
                        text_label("Or correct one to five images completely, and keep them open."),
                        self.button(
                            "Teach…",
                            "Adapt the detector to the corrected images in about a minute.",
                            self._teach,
                        ),
                    ),
                ),
                folded(
                    "Settings",
                    self.form(None, ["edge_model", "correction_factor"]),
                    *self._method_forms.values(),
                    self.button(
                        "Remove all particles", "Start this image afresh. Undo brings them back.", self._clear
                    ),
                ),
            )
        )
        workspace.changed.connect(self._refresh)
        workspace.recipe_changed.connect(self._refresh)
        workspace.jobs.failed.connect(self.status.complain)
        self.jobs.busy_changed.connect(self._end_preview)
        self._refresh()

    def find(self) -> None:
        self._searching = self.workspace.session
        find_particles(self, all_frames=self.all_frames.isChecked())

    def _refresh(self) -> None:
        session, recipe = self.workspace.current, self.workspace.recipe
        self.all_frames.setVisible(bool(session and session.micrograph.is_stack))
        self.method.setCurrentIndex(self.method.findData(recipe.method))
        self._forget.setVisible(recipe.detector.like is not None)
        for section, form in self._method_forms.items():
            form.setVisible(section in analysis.METHODS[recipe.method][1])

    def _end_preview(self, busy: bool) -> None:
        if not busy and self._searching and self._searching.is_open:
            self._searching.guides.show(found=[])

    def _region(self, role: Any) -> None:
        self.workspace.session.regions.start_drawing(role)
        self.status.say("Drag a rectangle, or choose another shape in the layer's controls.")

    def _clear(self) -> None:
        session = self.workspace.session
        session.document.apply(Edit(before=session.result.particles))

    def _next_doubtful(self) -> None:
        session = self.workspace.session
        table = session.result.particles.table
        unsure = table[
            (table["confidence"] < _DOUBTFUL_BELOW) & (table["origin"] == "found") & ~table["rejected"]
        ]
        waiting = [
            id_
            for id_ in unsure["confidence"].sort_values().index
            if (id(session), id_) not in self._reviewed
        ]
        if not waiting:
            self._reviewed.clear()
            self.status.say("No doubtful particle is left.")
            return
        self._reviewed.add((id(session), waiting[0]))
        session.reveal(waiting[0], zoom=True)
        confidence = unsure.at[waiting[0], "confidence"]
        self.status.say(
            f"Confidence {confidence:.0%}; {len(waiting) - 1} more. Press Delete if it is no particle."
        )

    def _more(self) -> None:
        session = self.workspace.session
        frame, settings = session.frame(), self.workspace.recipe.detector
        particles = session.result.particles
        here = (particles["frame"] == frame.index) & (shapely.area(particles.outlines) > 0)
        marked = np.isin(particles.ids, session.selection) | (particles["origin"] != "found")
        wanted, unwanted = (
            particles.where(here & marked & ~particles["rejected"]),
            particles.where(here & particles["rejected"]),
        )
        if not len(wanted):
            raise ParticleSizeError("First select a few right particles with Shift-click, or outline them.")

        def learn(progress: Progress) -> DetectorSettings:
            from napari_particlesize.methods import similar

            return similar.learn(
                frame.image,
                wanted,
                unwanted,
                settings,
                calibration=frame.result.calibration,
                progress=progress,
            )

        self.jobs.run("find", learn, self._find_with)

    def _unlike(self) -> None:
        self._find_with(self.workspace.recipe.detector.model_copy(update={"like": None}))

    def _find_with(self, settings: DetectorSettings) -> None:
        method = self.workspace.recipe.method
        self.workspace.update_recipe(detector=settings, method=method if method == "supported" else "auto")
        self.find()

    def _teach(self) -> None:
        corrected = [(s.micrograph, s.result) for s in self.workspace.sessions if s.result.corrected]
        if not corrected:
            raise ParticleSizeError("First correct an image, so that every particle in it is right.")
        out = ask_new_file(self, "Save the taught model", "taught.safetensors", "Models (*.safetensors)")
        if out is None:
            return
        recipe = self.workspace.recipe

        def teach(progress: Progress) -> Any:
            from napari_particlesize.workflow.teaching import teach_from

            return teach_from(corrected, out, supported=recipe.method == "supported", progress=progress)

        def done(report: Any) -> None:
            self.workspace.update_recipe(
                detector=self.workspace.recipe.detector.model_copy(update={"model": out})
            )
            self.status.say(f"{report} Find particles now uses {out.name}.")

        self.jobs.run("teach", teach, done)
