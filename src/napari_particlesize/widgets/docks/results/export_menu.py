"""The Results dock's Export menu."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from qtpy.QtWidgets import QMenu

from napari_particlesize.core.recipe import Recipe
from napari_particlesize.core.result import Result
from napari_particlesize.measure.statistics.summary import summarise
from napari_particlesize.measure.wording import counted
from napari_particlesize.widgets.docks.results.plots import PlotsPanel
from napari_particlesize.widgets.panels.dock import Dock
from napari_particlesize.widgets.panels.save_result import save
from napari_particlesize.widgets.parts.background import FILES
from napari_particlesize.widgets.parts.dialogs import FIGURE_FILES, ask_file, ask_new_file
from napari_particlesize.widgets.parts.table_view import TableView
from napari_particlesize.widgets.state.measured import Measured
from napari_particlesize.widgets.window.session import Session
from napari_particlesize.workflow import edits


def export_menu(dock: Dock, table: TableView, plots: PlotsPanel) -> QMenu:
    menu = QMenu(dock)
    entries: dict[str, Callable[[], Any]] = {
        "Save into another folder…": lambda: save(dock, dock.workspace.session, ask=True),
        "Copy the table": table.copy,
        "Table for Excel…": lambda: _export(
            dock, "particles.xlsx", "Excel (*.xlsx)", _table_writer(dock.workspace.measuring.required())
        ),
        "This plot…": lambda: _export(dock, "plot.svg", FIGURE_FILES, _plot_writer(dock, plots)),
        "Overlay with a scale bar…": lambda: _export(
            dock,
            "overlay.png",
            FIGURE_FILES,
            _overlay_writer(dock.workspace.session, dock.workspace.measuring.required()),
        ),
        "ImageJ ROIs…": lambda: _export(dock, "RoiSet.zip", "ImageJ ROIs (*.zip)", _write_rois),
        "Import ImageJ ROIs…": lambda: _import_rois(dock),
    }
    for text, action in entries.items():
        menu.addAction(text, lambda action=action: dock.jobs.attempt(action))
    return menu


Writer = Callable[[Result, Recipe, Path], None]


def _export(dock: Dock, name: str, kinds: str, write: Writer) -> None:
    result, recipe = dock.workspace.session.result, dock.workspace.recipe
    dock.write(ask_new_file(dock, "Export", name, kinds), lambda path, _: write(result, recipe, path))


def _table_writer(measured: Measured) -> Writer:
    def write(result: Result, recipe: Recipe, path: Path) -> None:
        from napari_particlesize.io.exports.spreadsheets import write_xlsx
        from napari_particlesize.report.classes import class_numbers

        classes = class_numbers({"": summarise(measured.overview.population, recipe.statistics)})
        sheets = {"Classes": classes.drop(columns="Sample")} if len(classes) else {}
        write_xlsx({"Particles": measured.table} | sheets, path)

    return write


def _write_rois(result: Result, recipe: Recipe, path: Path) -> None:
    from napari_particlesize.io.exports.rois import write_rois

    write_rois(result.particles, path, stack=result.frames > 1)


def _plot_writer(dock: Dock, plots: PlotsPanel) -> Writer:
    draw = plots.drawing(dock.workspace.measuring.required())

    def write(result: Result, recipe: Recipe, path: Path) -> None:
        from napari_particlesize.report.figures import PAPER, new_axes
        from napari_particlesize.report.saving import save_figure

        draw(axes := new_axes(), PAPER)
        save_figure(axes, path)

    return write


def _overlay_writer(session: Session, measured: Measured) -> Writer:
    micrograph, frame = session.micrograph, session.frame_index

    def write(result: Result, recipe: Recipe, path: Path) -> None:
        from napari_particlesize.report.overlay import overlay_figure
        from napari_particlesize.report.saving import save_figure

        statuses = measured.table["status"].to_numpy()
        save_figure(overlay_figure(result, statuses, micrograph, frame=frame), path)

    return write


def _import_rois(dock: Dock) -> None:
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
