"""The Batch dock: one recipe for a folder, then paging through its images to correct them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
from qtpy.QtWidgets import QLineEdit

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.progress import Progress
from napari_particlesize.core.recipe import read_recipe, write_recipe
from napari_particlesize.io.read import CHANNEL_RULE
from napari_particlesize.plugin.results import result_layers
from napari_particlesize.widgets.panels.controls import MethodList
from napari_particlesize.widgets.panels.dock import Dock
from napari_particlesize.widgets.panels.save_result import open_report, save
from napari_particlesize.widgets.parts.background import FILES
from napari_particlesize.widgets.parts.dialogs import ask_file, ask_folder, ask_new_file
from napari_particlesize.widgets.parts.layout import column, folded, row, scrolling, text_label
from napari_particlesize.widgets.parts.table_view import TableView
from napari_particlesize.widgets.window.session import Session

_RECIPES = "Recipes (*.toml)"


class BatchDock(Dock):
    needs_image = False

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.inputs = QLineEdit(placeholderText="Folder of images", toolTip="Each subfolder is a sample.")
        self.out = QLineEdit(
            placeholderText="Folder for the results", toolTip="A folder with results is resumed."
        )
        self.scheduler = QLineEdit(
            placeholderText="Dask scheduler, if any",
            toolTip="To share the work among machines, such as tcp://node1:8786.",
        )
        self.images = TableView("The most doubtful images come first. Click one to open it.")
        self.images.setFixedHeight(105)
        self._order: list[str] = []
        self._showing: str | None = None
        self._review = column(
            self.images,
            row(
                self.button("Previous", "Save this image and show the one before.", lambda: self._page(-1)),
                self.button("Next", "Save this image and show the next.", lambda: self._page(1)),
            ),
            row(
                self.button("Report", "Open the report in your browser.", self._open_report),
                self.button("Excel…", "Write all tables to one workbook.", lambda: self._export("xlsx")),
                self.button("Zip…", "Pack the results into one file.", lambda: self._export("zip")),
            ),
        )
        self._review.hide()
        self.lay_out(
            scrolling(
                row(self.inputs, self.button("Images…", "Choose the folder of images.", self._ask_inputs)),
                row(
                    self.out,
                    self.button("Results…", "Choose a folder to write to, or to review.", self._ask_out),
                ),
                self.form(None, ["pixel_size"]),
                MethodList(self, "How particles are found. Its settings are those of the other docks."),
                self.button(
                    "Analyse the folder",
                    "Finished and corrected images are left as they are.",
                    self.run,
                    main=True,
                ),
                self._review,
                folded(
                    "Settings",
                    "Samples, detectors, more machines, and recipe files.",
                    self.form("statistics", ["group_by"]),
                    self.form(None, ["override_metadata", "channel"]),
                    text_label(CHANNEL_RULE),
                    self.scheduler,
                    row(
                        self.button("Load recipe…", "Take all settings from a file.", self._load_recipe),
                        self.button("Save recipe…", "Write all settings to a file.", self._save_recipe),
                    ),
                ),
            )
        )
        self.out.editingFinished.connect(self._list_images)
        self.inputs.textChanged.connect(self.show_hint)
        self.images.picked.connect(self._picked)
        self.workspace.changed.connect(self._follow_folder)
        self._follow_folder()

    def next_step(self) -> str:
        if self._order:
            return "Press Next to check and correct each image; Report shows the whole."
        return "Press Analyse the folder." if self.inputs.text() else "Choose a folder of images."

    def run(self) -> None:
        inputs, out = _typed_path(self.inputs, "of images"), _typed_path(self.out, "for the results")
        recipe, scheduler = self.workspace.recipe, self.scheduler.text().strip() or None

        def work(progress: Progress) -> Any:
            from napari_particlesize.workflow.batch import run_batch

            return run_batch([inputs], out, recipe, scheduler=scheduler, progress=progress)

        def done(outcome: Any) -> None:
            counts = (
                f"{len(outcome.analysed)} analysed, {len(outcome.kept)} kept, {len(outcome.failures)} failed."
            )
            more = ["The report lists the rest."] if len(outcome.failures) > 3 else []
            self.status.say(" ".join([counts, *outcome.failures[:3], *more]), fault=bool(outcome.failures))
            self._list_images()

        self.jobs.run("batch", work, done)

    def show_image(self, name: str) -> None:
        """Save the folder's image that is open, and put another in its place."""
        from napari_particlesize.workflow.folder import image_folder

        workspace, folder = self.workspace, _typed_path(self.out, "for the results").resolve()

        def swap(layers: list[Any]) -> None:
            leaving = self._open_in(folder)
            if any(session.unsaved for session in leaving):  # The user went on editing meanwhile.
                self.show_image(name)
                return
            for session in leaving:
                workspace.viewer.layers.remove(session.image)
            data, options, _ = layers[0]
            workspace.viewer.add_image(data, **options)
            self._showing = name
            self.images.select_keys([name])
            self._list_images()

        def read(_: Progress) -> list[Any]:
            return result_layers(image_folder(folder, name), labels=False)

        self._once_saved(folder, lambda: self.jobs.run("page", read, swap, queue=FILES))

    def _picked(self, names: list[str]) -> None:
        if len(names) == 1 and names[0] != self._showing:
            self.jobs.attempt(lambda: self.show_image(names[0]))

    def _page(self, step: int) -> None:
        names = list(self.images.shown.index)
        at = names.index(self._showing) + step if self._showing in names else 0
        self.show_image(names[at % len(names)])

    def _list_images(self) -> None:
        if not self.out.text().strip(' "'):
            return
        folder, recipe = _typed_path(self.out, "for the results"), self.workspace.recipe

        def work(progress: Progress) -> list[Any]:
            from napari_particlesize.workflow.folder import is_result_folder, read_samples, review_order

            return (
                review_order(read_samples(folder, recipe, intervals=False))
                if is_result_folder(folder)
                else []
            )

        def show(items: list[Any]) -> None:
            rows = {
                i.name: (i.name, i.count, "corrected" if i.corrected else "; ".join(i.reasons)) for i in items
            }
            # The order holds still while the user pages through it.
            self._order = self._order if set(self._order) == set(rows) else list(rows)
            table = pd.DataFrame(
                [rows[name] for name in self._order], self._order, ["Image", "Count", "Why look"]
            )
            self.images.show_table(table)
            self._review.setHidden(not rows)
            self.show_hint()

        self.jobs.run("list", work, show, queue=FILES)

    def _follow_folder(self) -> None:
        session = self.workspace.current
        if session and session.folder and not self.out.text():
            self.out.setText(str(session.folder))
            self._showing = session.result.name
            self._list_images()

    def _ask_inputs(self) -> None:
        if folder := ask_folder(self, "Choose the folder of images"):
            if self.inputs.text():  # A size that was typed for the last folder says nothing about this one.
                self.workspace.settings.update(pixel_size=None, override_metadata=False)
            self.inputs.setText(str(folder))
            self.out.setText(str(folder.with_name(f"{folder.name} results")))
            self._list_images()

    def _ask_out(self) -> None:
        if folder := ask_folder(self, "Choose the folder for the results"):
            self.out.setText(str(folder))
            self._list_images()

    def _load_recipe(self) -> None:
        if path := ask_file(self, "Load a recipe", _RECIPES):
            self.workspace.settings.replace(read_recipe(path))

    def _save_recipe(self) -> None:
        if path := ask_new_file(self, "Save the recipe", "recipe.toml", _RECIPES):
            write_recipe(self.workspace.recipe, path)

    def _open_report(self) -> None:
        folder = _typed_path(self.out, "for the results").resolve()
        self._once_saved(folder, lambda: open_report(folder))

    def _export(self, suffix: str) -> None:
        folder = _typed_path(self.out, "for the results").resolve()

        def work(path: Path, progress: Progress) -> None:
            from napari_particlesize.workflow import exports
            from napari_particlesize.workflow.folder import read_samples, saved_recipe

            if suffix == "zip":
                exports.export_zip(folder, path, progress=progress)
            else:
                recipe = saved_recipe(folder)
                exports.export_xlsx(read_samples(folder, recipe), recipe.statistics, path, progress=progress)

        if path := ask_new_file(self, "Export", f"{folder.name}.{suffix}", f"*.{suffix}"):
            self._once_saved(folder, lambda: self.write(path, work))

    def _open_in(self, folder: Path) -> list[Session]:
        return [each for each in self.workspace.sessions if each.folder and each.folder.resolve() == folder]

    def _once_saved(self, folder: Path, action: Callable[[], Any]) -> None:
        """Act when the folder holds every correction of its open images."""
        if unsaved := next((session for session in self._open_in(folder) if session.unsaved), None):
            save(self, unsaved, then=lambda: self._once_saved(folder, action))
        else:
            action()


def _typed_path(field: QLineEdit, purpose: str) -> Path:
    if not (text := field.text().strip().strip('"')):
        raise ParticleSizeError(f"Choose a folder {purpose} first.")
    return Path(text).expanduser()
