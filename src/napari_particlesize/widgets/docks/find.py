"""The Find dock: the pixel size, the one button, and ways to make it do better."""

from typing import Any

import numpy as np
import shapely
from qtpy.QtWidgets import QMenu

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.method_table import detectors
from napari_particlesize.core.progress import Progress
from napari_particlesize.core.settings.base import typed_fields
from napari_particlesize.core.settings.detector import DetectorSettings
from napari_particlesize.widgets.panels.controls import AllFrames, MethodList
from napari_particlesize.widgets.panels.dock import Dock
from napari_particlesize.widgets.panels.image_panel import ImagePanel
from napari_particlesize.widgets.panels.search import find_particles
from napari_particlesize.widgets.panels.teach_list import TeachList
from napari_particlesize.widgets.parts.dialogs import MODEL_FILES, ask_new_file
from napari_particlesize.widgets.parts.layout import folded, row, scrolling, text_label
from napari_particlesize.widgets.window.placing import MAIN_DOCKS, MORE_DOCKS, show_dock
from napari_particlesize.workflow.document import Edit

_UNSURE_BELOW = 0.8


class FindDock(Dock):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        workspace = self.workspace
        self.image_panel = ImagePanel(self)
        self.teach_list = TeachList(workspace)
        self.all_frames = AllFrames(self)
        sections = {name: kind for method in detectors().values() for name, kind in method.settings.items()}
        self._method_forms = {
            name: self.form(name, list(typed_fields(kind))) for name, kind in sections.items()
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
        self._reviewed: set[tuple[int, int]] = set()
        self.lay_out(
            scrolling(
                self.image_panel,
                row(
                    MethodList(self, "How particles are found. The first suits most images."), self.all_frames
                ),
                self.button(
                    "Find particles",
                    "Outline every particle. Your corrections are kept.",
                    self.search,
                    main=True,
                ),
                self._forget,
                row(
                    self.button(
                        "Next unsure",
                        "Show the counted particle that the method is least sure of.",
                        self._next_unsure,
                    ),
                    more,
                ),
                folded(
                    "Regions",
                    "Count only the particles in a part of the image.",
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
                    "Show the detector what you are looking for.",
                    text_label("Select or outline a few right particles, and delete a few wrong ones."),
                    self.button(
                        "Find more like these", "Keep only particles like the marked ones.", self._more
                    ),
                    text_label("Or correct one to five images completely, and keep them open:"),
                    self.teach_list,
                    self.button(
                        "Teach…", "Adapt the detector to the corrected images in about a minute.", self._teach
                    ),
                ),
                folded(
                    "Settings",
                    "The polarity, the edge model, and the chosen method's own settings.",
                    self.form(None, ["polarity", "edge_model", "correction_factor"]),
                    *self._method_forms.values(),
                    self.button(
                        "Remove all particles", "Start this image afresh. Undo brings them back.", self._clear
                    ),
                ),
            )
        )
        workspace.recipe_changed.connect(self._refresh)
        self._refresh()

    def next_step(self) -> str:
        session = self.workspace.session
        if len(session.result.particles):
            if session.frame_index in session.result.analysed_frames or not session.micrograph.is_stack:
                return "Mend wrong outlines in the Correct dock, then press Save."
        elif session.frame_index in session.result.analysed_frames:
            return "Try another method, or click particles with SAM in the Correct dock."
        return "Press Find particles."

    def search(self) -> None:
        find_particles(self, self.workspace.session, all_frames=self.all_frames.isChecked())

    def _refresh(self) -> None:
        recipe = self.workspace.recipe
        self._forget.setVisible(recipe.detector.like is not None)
        for section, form in self._method_forms.items():
            form.setVisible(section in detectors()[recipe.method].settings)

    def _region(self, role: Any) -> None:
        self.workspace.session.regions[role].start_drawing()
        self.status.say("Drag a rectangle, or choose another shape in the layer's controls.")

    def _clear(self) -> None:
        session = self.workspace.session
        session.document.apply(Edit(before=session.result.particles))

    def _next_unsure(self) -> None:
        session = self.workspace.session
        table = session.result.particles.table
        shown = self.workspace.measuring.shown
        counts = table.index.isin(shown.table.index[shown.table["status"] == "ok"] if shown else [])
        unsure = table[counts & (table["confidence"] < _UNSURE_BELOW) & (table["origin"] == "found")]
        waiting = [
            id_
            for id_ in unsure["confidence"].sort_values().index
            if (id(session), id_) not in self._reviewed
        ]
        if not waiting:
            self._reviewed.clear()
            self.status.say("No unsure particle is left.")
            return
        self._reviewed.add((id(session), waiting[0]))
        session.reveal(waiting[0], zoom=True)
        confidence = unsure.at[waiting[0], "confidence"]
        self.status.say(f"Confidence {confidence:.0%}; {len(waiting) - 1} more. Wrong? Press the Delete key.")

    def _more(self) -> None:
        session = self.workspace.session
        session.require_pixels()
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

        def done(learnt: DetectorSettings) -> None:
            self._use(learnt)
            find_particles(self, session, all_frames=self.all_frames.isChecked())

        self.run_on(session, "find", learn, done)

    def _unlike(self) -> None:
        self._use(self.workspace.recipe.detector.model_copy(update={"like": None}))
        self.search()

    def _use(self, settings: DetectorSettings) -> None:
        method = self.workspace.recipe.method
        self.workspace.settings.update(
            detector=settings, method=method if "detector" in detectors()[method].settings else "auto"
        )

    def _teach(self) -> None:
        corrected = [(session.micrograph, session.result) for session in self.teach_list.sessions()]
        if not corrected:
            raise ParticleSizeError(
                "First correct an image, so that every particle in it is right, and tick it in the list."
            )
        out = ask_new_file(self, "Save the taught model", "taught.safetensors", MODEL_FILES)
        if out is None:
            return
        recipe = self.workspace.recipe

        def teach(progress: Progress) -> Any:
            from napari_particlesize.workflow.teaching import teach_from

            return teach_from(
                corrected,
                out,
                supported=recipe.method == "supported",
                device=recipe.detector.device,
                progress=progress,
            )

        def done(report: Any) -> None:
            self.workspace.settings.update_section("detector", model=out)
            self.status.say(f"{report} Find particles now uses {out.name}.")

        self.jobs.run("teach", teach, done)
