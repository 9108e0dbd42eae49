"""Save and Export, for the Results dock."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qtpy.QtWidgets import QMenu, QMessageBox

from napari_particlesize.core.progress import Progress
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.core.result import Result
from napari_particlesize.measure.table import measure
from napari_particlesize.widgets.dock import Dock
from napari_particlesize.widgets.jobs import FILES
from napari_particlesize.widgets.parts import ask_file, ask_folder, ask_new_file
from napari_particlesize.widgets.session import Session
from napari_particlesize.workflow import edits

if TYPE_CHECKING:
    from napari_particlesize.widgets.results_dock import ResultsDock

_FIGURES = "Figures (*.svg *.pdf *.png)"


def save(dock: Dock, session: Session, *, ask: bool = False, then: Callable[[], Any] = lambda: None) -> None:
    """Write an image into its result folder, asking for one the first time."""
    source = session.result.source
    folder = None if ask else session.folder
    folder = folder or ask_folder(
        dock, "Choose a folder for the results", session.folder or (source and source.parent)
    )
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

    def done(saved: Any) -> None:
        if saved is None:
            question = "That folder holds other corrections of this image. Replace them?"
            if QMessageBox.question(dock, "Replace corrections?", question) == QMessageBox.StandardButton.Yes:
                dock.jobs.run(name, lambda progress: write(progress, replacing=True), done, queue=FILES)
            return
        session.mark_saved(result, folder, saved.image_folder)
        (dock.status.complain if saved.problems else dock.status.say)(
            " ".join([f"Saved in {folder}.", *saved.problems])
        )
        then()

    name = f"save {id(session)}"
    dock.jobs.run(name, lambda progress: write(progress, replacing=False), done, queue=FILES)


def export_menu(dock: "ResultsDock") -> QMenu:
    menu = QMenu(dock)
    entries: dict[str, Callable[[], Any]] = {
        "Save into another folder…": lambda: save(dock, dock.workspace.session, ask=True),
        "Copy the table": dock.table.copy,
        "Table for Excel…": lambda: _export(dock, "particles.xlsx", "Excel (*.xlsx)", _write_table),
        "This plot…": lambda: _export(dock, "plot.svg", _FIGURES, _plot_writer(dock.plots.drawing())),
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


def _export(dock: "ResultsDock", name: str, kinds: str, write: Writer) -> None:
    result, recipe = dock.workspace.session.result, dock.workspace.recipe
    if path := ask_new_file(dock, "Export", name, kinds):
        dock.jobs.run(
            str(path),
            lambda _: write(result, recipe, path),
            lambda _: dock.status.say(f"Wrote {path}."),
            queue=FILES,
        )


def _write_table(result: Result, recipe: Recipe, path: Path) -> None:
    from napari_particlesize.io.exports.spreadsheets import write_xlsx

    write_xlsx({"Particles": measure(result, recipe.filters)}, path)


def _write_rois(result: Result, recipe: Recipe, path: Path) -> None:
    from napari_particlesize.io.exports.rois import write_rois

    write_rois(result.particles, path, stack=result.frames > 1)


def _plot_writer(draw: Any) -> Writer:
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


def _import_rois(dock: "ResultsDock") -> None:
    session = dock.workspace.session
    micrograph, frame = session.micrograph, session.frame_index

    def read(path: Path) -> Any:
        from napari_particlesize.io.exports.rois import read_rois

        return edits.imported(micrograph, read_rois(path, frame=frame))

    if path := ask_file(dock, "Import ImageJ ROIs", "ImageJ ROIs (*.zip *.roi)"):
        dock.jobs.run(
            "import",
            lambda _: read(path),
            lambda found: session.document.apply(edits.take(session.result, found)),
            queue=FILES,
        )
