"""The Core and shell dock: cores, cavities and the thickness around them."""

from typing import Any

from qtpy.QtCore import QTimer

from napari_particlesize.core.progress import Progress
from napari_particlesize.widgets.dock import Dock
from napari_particlesize.widgets.jobs import DISPLAY, Jobs
from napari_particlesize.widgets.parts import choices, folded, row, scrolling, text_label
from napari_particlesize.widgets.plot_list import PlotList
from napari_particlesize.workflow import cores
from napari_particlesize.workflow.document import Edit
from napari_particlesize.workflow.overview import pooled


class CoreShellDock(Dock):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        workspace = self.workspace
        find = self.button(
            "Find cores", "Outline the core or cavity of every particle, in violet.", self.find
        )
        find.setStyleSheet("font-weight: bold; padding: 8px")
        self.scope = choices(
            "Which particles the numbers cover.", self._schedule, ("This image", "Its whole sample")
        )
        self.facts, self.plots = text_label(), PlotList(workspace.viewer)
        self.lay_out(
            scrolling(
                find,
                self.scope,
                self.facts,
                self.plots.list,
                self.plots.view,
                row(
                    self.button(
                        "Remove cores",
                        "The selected particles have no core.",
                        lambda: self._correct(cores.remove_cores),
                    ),
                    self.button(
                        "Make it a core",
                        "The selected outline is the core of the particle around it.",
                        lambda: self._correct(cores.make_cores),
                    ),
                ),
                folded("Search settings", self.form("core_shell")),
            )
        )
        self.measuring = Jobs(self)
        self._soon = QTimer(self, singleShot=True, interval=80, timeout=self._measure)
        self.measuring.failed.connect(self.facts.setText)
        workspace.changed.connect(self._schedule)
        workspace.recipe_changed.connect(self._schedule)

    def find(self) -> None:
        session = self.workspace.session
        session.require_pixels()
        result, settings = (
            session.result,
            self.workspace.recipe.core_shell.model_copy(update={"enabled": True}),
        )

        def done(edit: Edit) -> None:
            if not session.is_open or session.result.particles is not result.particles:
                self.status.complain("The particles changed meanwhile: press Find cores again.")
                return
            self.workspace.update_recipe(core_shell=settings)
            if session.found_with:
                session.found_with = session.found_with.model_copy(update={"core_shell": settings})
            session.document.apply(edit, by_hand=False)
            self.status.say(f"Found {(edit.after['role'] == 'core').sum():,} cores.")

        self.jobs.run(
            "cores",
            lambda progress: cores.search(result, session.micrograph, settings, progress=progress),
            done,
        )

    def showEvent(self, event: Any) -> None:
        self._schedule()

    def _correct(self, correction: Any) -> None:
        session = self.workspace.session
        session.document.apply(correction(session.result, session.selection))

    def _schedule(self) -> None:
        self.measuring.cancel()
        if self.isVisible():
            self._soon.start()

    def _measure(self) -> None:
        session, recipe = self.workspace.current, self.workspace.recipe
        self.scope.setVisible(bool(session and session.folder))
        if session is None or "interior" not in session.result.particles.table:
            self._show(({}, {}))
            return
        result, saved_in = session.result, session.image_folder
        folder = session.folder if self.scope.currentIndex() else None

        def work(progress: Progress) -> Any:
            from napari_particlesize.report import shells

            _, population = pooled(result, recipe, folder, saved_in, progress)
            return shells.facts(population), shells.plots(population)

        self.measuring.run("measure", work, self._show, queue=DISPLAY)

    def _show(self, shown: tuple[dict[str, str], dict[str, Any]]) -> None:
        facts, plots = shown
        lines = [f"{label}: {value}" for label, value in facts.items()]
        self.facts.setText("\n".join(lines) or "Find the particles first, then their cores.")
        self.plots.show(plots)
