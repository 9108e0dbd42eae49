"""Save and Export, for the Results dock."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qtpy.QtCore import QUrl
from qtpy.QtGui import QDesktopServices
from qtpy.QtWidgets import QMenu, QMessageBox

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.progress import Progress
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.core.result import Result
from napari_particlesize.measure.table import measure
from napari_particlesize.measure.wording import counted
from napari_particlesize.widgets.dock import Dock
from napari_particlesize.widgets.jobs import FILES
from napari_particlesize.widgets.measuring import Measured
from napari_particlesize.widgets.parts import ask_file, ask_folder, ask_new_file
from napari_particlesize.widgets.session import Session
from napari_particlesize.workflow import edits

if TYPE_CHECKING:
    from napari_particlesize.widgets.results_dock import ResultsDock

_FIGURES = "Figures (*.svg *.pdf *.png)"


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
        from napari_particlesize.workflow.saving import save_into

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
        session.mark_saved(result, folder, saved.image_folder)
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


def export_menu(dock: ResultsDock) -> QMenu:
    menu = QMenu(dock)
    entries: dict[str, Callable[[], Any]] = {
        "Save into another folder…": lambda: save(dock, dock.workspace.session, ask=True),
        "Copy the table": dock.table.copy,
        "Table for Excel…": lambda: _export(
            dock, "particles.xlsx", "Excel (*.xlsx)", _table_writer(_measured(dock))
        ),
        "This plot…": lambda: _export(dock, "plot.svg", _FIGURES, _plot_writer(dock)),
        "Overlay with a scale bar…": lambda: _export(
            dock, "overlay.png", _FIGURES, _overlay_writer(dock.workspace.session)
        ),
        "ImageJ ROIs…": lambda: _export(dock, "RoiSet.zip", "ImageJ ROIs (*.zip)", _write_rois),
        "Import ImageJ ROIs…": lambda: _import_rois(dock),
    }
    for text, action in entries.items():
        menu.addAction(text, lambda action=action: dock.jobs.attempt(action))
    return menu


def _recipe_of(session: Session, current: Recipe) -> Recipe:
    """Return the settings that found the particles, with the filters and statistics that show now."""
    result, calibration = session.result, session.result.calibration
    changes: dict[str, Any] = {
        "filters": current.filters,
        "statistics": current.statistics,
        "shapes": current.shapes,
        "correction_factor": result.correction_factor,
        "pixel_size": None,
        "edge_model": result.edge_model or current.edge_model,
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


Writer = Callable[[Result, Recipe, Path], None]


def _export(dock: ResultsDock, name: str, kinds: str, write: Writer) -> None:
    result, recipe = dock.workspace.session.result, dock.workspace.recipe
    dock.write(ask_new_file(dock, "Export", name, kinds), lambda path, _: write(result, recipe, path))


def _measured(dock: ResultsDock) -> Measured:
    """Return the numbers on show, provided that they follow the last change."""
    measuring = dock.workspace.measuring
    if measuring.shown is None or not measuring.complete:
        raise ParticleSizeError(
            measuring.fault or "There are no numbers yet: wait for the histogram, and try again."
        )
    return measuring.shown


def _table_writer(measured: Measured) -> Writer:
    def write(result: Result, recipe: Recipe, path: Path) -> None:
        from napari_particlesize.io.exports.spreadsheets import write_xlsx

        write_xlsx({"Particles": measured.table}, path)

    return write


def _write_rois(result: Result, recipe: Recipe, path: Path) -> None:
    from napari_particlesize.io.exports.rois import write_rois

    write_rois(result.particles, path, stack=result.frames > 1)


def _plot_writer(dock: ResultsDock) -> Writer:
    draw = dock.plots.drawing(_measured(dock))

    def write(result: Result, recipe: Recipe, path: Path) -> None:
        from napari_particlesize.report.figures import PAPER, new_axes
        from napari_particlesize.report.saving import save_figure

        draw(axes := new_axes(), PAPER)
        save_figure(axes, path)

    return write


def _overlay_writer(session: Session) -> Writer:
    micrograph, frame = session.micrograph, session.frame_index

    def write(result: Result, recipe: Recipe, path: Path) -> None:
        from napari_particlesize.report.overlay import overlay_figure
        from napari_particlesize.report.saving import save_figure

        statuses = measure(result, recipe.filters)["status"].to_numpy()
        save_figure(overlay_figure(result, statuses, micrograph, frame=frame), path)

    return write


def _import_rois(dock: ResultsDock) -> None:
    session = dock.workspace.session
    micrograph, frame = session.micrograph, session.frame_index

    def read(path: Path) -> Any:
        from napari_particlesize.io.exports.rois import read_rois

        return edits.imported(micrograph, read_rois(path, frame=frame))

    def done(found: Any) -> None:
        session.document.apply(edits.take(session.result, found))
        dock.status.say(f"Imported {counted(len(found), 'outline')}.")

    if path := ask_file(dock, "Import ImageJ ROIs", "ImageJ ROIs (*.zip *.roi)"):
        dock.run_on(session, "import", lambda _: read(path), done, queue=FILES)
