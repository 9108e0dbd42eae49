"""Saving an open image into its result folder."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from qtpy.QtCore import QUrl
from qtpy.QtGui import QDesktopServices
from qtpy.QtWidgets import QMessageBox

from napari_particlesize.core.decisions import Decisions
from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.method_table import presentation
from napari_particlesize.core.progress import Progress
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.widgets.panels.dock import Dock
from napari_particlesize.widgets.parts.background import FILES
from napari_particlesize.widgets.parts.dialogs import ask_folder
from napari_particlesize.widgets.window.session import Session


def save(dock: Dock, session: Session, *, ask: bool = False, then: Callable[[], Any] = lambda: None) -> None:
    """Write an image into its result folder, asking for one the first time.

    The save goes on if the dock is closed. `then` follows a save that succeeds, if the dock is still open.
    """
    workspace, source = dock.workspace, session.result.source
    start = session.folder or workspace.saved_last or (source and source.parent)
    folder = (None if ask else session.folder) or _ask_result_folder(dock, start)
    if folder is None:
        return
    result, recipe = session.result, _recipe_of(session, dock.workspace.recipe)
    micrograph = None if session.source_is_missing else session.micrograph
    known = session.image_folder

    def write(progress: Progress, *, replacing: bool) -> Any:
        from napari_particlesize.workflow.folder.corrections import save_into

        return save_into(
            folder, result, micrograph, recipe, known=known, replacing=replacing, progress=progress
        )

    def start_writing(*, replacing: bool) -> None:
        work = partial(write, replacing=replacing)
        dock.writing.run(f"save {id(session)}", work, done, queue=FILES, failed=failed)

    def failed(sentence: str) -> None:
        # Otherwise Save would try the same folder for ever.
        elsewhere = " Export offers Save into another folder." if folder == session.folder else ""
        workspace.tell(f"{sentence} Your work is still in this window.{elsewhere}", fault=True, near=dock)

    def done(saved: Any) -> None:
        if saved is None:
            question = "That folder holds other corrections of this image. Replace them?"
            if (
                QMessageBox.question(workspace.parent(), "Replace corrections?", question)
                == QMessageBox.StandardButton.Yes
            ):
                start_writing(replacing=True)
            return
        workspace.saved_last = folder
        session.mark_saved(result, recipe, folder, saved.image_folder)
        workspace.tell(
            " ".join([f"Saved in {folder}.", *saved.problems]), fault=bool(saved.problems), near=dock
        )
        if dock in workspace.docks:
            then()

    start_writing(replacing=False)


def _ask_result_folder(dock: Dock, start: Path | None) -> Path | None:
    """Results get a folder of their own inside one that holds other things, such as the images."""
    from napari_particlesize.workflow.folder import is_result_folder

    folder = ask_folder(dock, "Choose a folder for the results", start)
    crowded = folder and not is_result_folder(folder) and any(folder.glob("[!.]*"))
    return folder / "particle results" if folder and crowded else folder


def open_report(folder: Path) -> None:
    report = folder.resolve() / "report.html"
    if not (report.is_file() and QDesktopServices.openUrl(QUrl.fromLocalFile(str(report)))):
        raise ParticleSizeError(f"{report} could not be opened in a browser.")


def _recipe_of(session: Session, current: Recipe) -> Recipe:
    """Return the settings that found the particles, with the filters and statistics that show now."""
    result, calibration = session.result, session.result.calibration
    changes: dict[str, Any] = {
        **presentation(current),
        "correction_factor": result.correction_factor,
        "pixel_size": None,
        **(Decisions.of(result) | Decisions.of(current)).made,
        "channel": result.channel or None,
    }
    own = session.micrograph.calibration
    if (
        calibration
        and calibration.source != "metadata"
        and (own is None or own.nm * result.correction_factor != calibration.nm)
    ):
        changes["pixel_size"] = f"{calibration.nm / result.correction_factor!r} nm"
        changes["override_metadata"] = bool(own and own.source == "metadata")
    return (session.found_with or current).model_copy(update=changes)
