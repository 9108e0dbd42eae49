"""Running a method on an image, for every dock that has such a button."""

from collections import deque
from dataclasses import replace
from typing import Any

from napari_particlesize.core.method_table import declared
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.result import Result
from napari_particlesize.measure.wording import counted
from napari_particlesize.widgets.layers.guides import MOST_LINES
from napari_particlesize.widgets.panels.dock import Dock
from napari_particlesize.widgets.window.session import Session
from napari_particlesize.workflow import analysis, edits


def find_particles(dock: Dock, session: Session, *, all_frames: bool) -> None:
    """Run the recipe's method as one of the dock's jobs, and show the outlines as they come."""
    workspace = dock.workspace
    session.require_pixels()
    # A choice made from a click or two gives way to one made from the whole image.
    recipe = workspace.settings.decisions(session.result, settled=True).into(workspace.recipe)
    frames = None if all_frames else [session.frame_index]
    start = session.result
    micrograph = replace(
        session.micrograph,
        calibration=analysis.corrected_by(start.calibration, 1 / start.correction_factor),
    )
    latest: deque[Any] = deque(maxlen=MOST_LINES)

    def partial(found: Particles) -> None:
        latest.extend(found.outlines)
        session.guides.show(found=latest if frames == [session.frame_index] else [])

    def done(found: Result) -> None:
        session.found_with = recipe
        session.document.apply(edits.adopt(session.result, found), by_hand=False)
        workspace.settings.remember_decisions(session.result)
        workspace.settings.replace(declared(found.method).presented(workspace.recipe, found))
        where = "" if session.is_current else f" in {session.image.name}"
        edge = f" Edge model: {found.edge_model}." if found.edge_model not in (None, "none") else ""
        noun = f"{found.polarity} particle" if found.polarity in ("dark", "bright") else "particle"
        dock.status.say(f"Found {counted((found.particles['role'] == 'particle').sum(), noun)}{where}.{edge}")

    dock.run_on(
        session,
        "find",
        lambda progress: analysis.analyze(micrograph, recipe, frames=frames, start=start, progress=progress),
        done,
        partial=partial,
        ended=lambda: session.guides.show(found=[]),
    )
