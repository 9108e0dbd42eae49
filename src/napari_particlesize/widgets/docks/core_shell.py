"""The Core and shell dock: cores, cavities and the thickness around them."""

from typing import Any

from napari_particlesize.core.recipe import Recipe
from napari_particlesize.measure.statistics.population import Population
from napari_particlesize.measure.wording import counted
from napari_particlesize.widgets.panels.controls import ToolButtons
from napari_particlesize.widgets.panels.dock import Dock
from napari_particlesize.widgets.panels.method_summary import Findings, Found
from napari_particlesize.widgets.parts.layout import folded, row, scrolling
from napari_particlesize.workflow import core_shell as cores
from napari_particlesize.workflow.document import Edit


class CoreShellDock(Dock):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.findings = Findings(self, _describe)
        self.lay_out(
            scrolling(
                self.button(
                    "Find cores",
                    "Outline the core or cavity of every particle, in violet.",
                    self.search,
                    main=True,
                ),
                self.findings,
                folded(
                    "Correct",
                    "Remove wrong cores, and draw missed ones.",
                    ToolButtons(self, ("Select", "Circle", "Ellipse", "Polygon")),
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
                ),
                folded("Settings", "How cores are looked for.", self.form("core_shell")),
            )
        )

    def next_step(self) -> str:
        table = self.workspace.session.result.particles.table
        if not len(table):
            return "Press Find particles in the Find dock first."
        return "Check the violet cores, then press Save." if "interior" in table else "Press Find cores."

    def search(self) -> None:
        session = self.workspace.session
        session.require_pixels()
        result = session.result
        settings = self.workspace.recipe.core_shell.model_copy(update={"enabled": True})

        def done(edit: Edit) -> None:
            if session.result.particles is not result.particles:
                self.complain("The particles changed meanwhile: press Find cores again.")
                return
            self.workspace.settings.update(core_shell=settings)
            if session.found_with:
                session.found_with = session.found_with.model_copy(update={"core_shell": settings})
            session.document.apply(edit, by_hand=False)
            self.status.say(f"Found {counted((edit.after['role'] == 'core').sum(), 'core')}.")

        self.run_on(
            session,
            "cores",
            lambda progress: cores.search(result, session.micrograph, settings, progress=progress),
            done,
        )

    def _correct(self, correction: Any) -> None:
        session = self.workspace.session
        session.document.apply(correction(session.result, session.selection))


def _describe(population: Population, _: Recipe) -> Found:
    from napari_particlesize.methods.core_shell import report as shells

    return Found(shells.facts(population), shells.plots(population))
