"""The Batch dock: one recipe for a folder, then paging through its images to correct them."""

from pathlib import Path
from typing import Any

from qtpy.QtWidgets import QLineEdit, QTabWidget

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.progress import Progress
from napari_particlesize.core.recipe import Recipe, laid_over, read_recipe, validated, write_recipe
from napari_particlesize.io.read import CHANNEL_RULE
from napari_particlesize.widgets.docks.batch.review import ReviewPanel
from napari_particlesize.widgets.panels.controls import MethodList
from napari_particlesize.widgets.panels.dock import Dock
from napari_particlesize.widgets.parts.dialogs import ask_file, ask_folder, ask_new_file
from napari_particlesize.widgets.parts.layout import folded, row, scrolling, text_label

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
        self._turn = False
        """Turn to the review as soon as its list has come."""
        self._followed: Path | None = None
        self._ran_in: Path | None = None
        self.review_panel, self.tabs = ReviewPanel(self), QTabWidget()
        self.tabs.addTab(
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
            ),
            "Analyse",
        )
        self.tabs.addTab(self.review_panel, "Review")
        self.tabs.setTabEnabled(1, False)
        self.lay_out(self.tabs)
        self.out.editingFinished.connect(self._list_images)
        self.inputs.textChanged.connect(self.show_hint)
        self.tabs.currentChanged.connect(self.show_hint)
        self.review_panel.listed.connect(self._listed)
        self.workspace.changed.connect(self._follow_folder)
        self._follow_folder()

    def next_step(self) -> str:
        if self.tabs.currentWidget() is self.review_panel:
            waiting = self.review_panel.review.waiting
            return "Correct the image, then press Next." if waiting else "Press Report."
        return (
            "Press Analyse the folder."
            if self.inputs.text()
            else "Choose a folder of images, or drop it on the window."
        )

    def take_folder(self, folder: Path) -> None:
        """Get ready to analyse a folder of images."""
        from napari_particlesize.workflow.folder import results_for

        if self.inputs.text():  # A size that was typed for the last folder says nothing about this one.
            self.workspace.settings.update(pixel_size=None, override_metadata=False)
        self.inputs.setText(str(folder))
        self.out.setText(str(results_for(folder, self._open_folders())))
        self.tabs.setCurrentIndex(0)
        self._list_images()

    def run(self) -> None:
        inputs, out = _typed_path(self.inputs, "of images"), _typed_path(self.out, "for the results")
        recipe, scheduler = self.workspace.recipe, self.scheduler.text().strip() or None

        shown = out.resolve() in (self._ran_in, *(folder.resolve() for folder in self._open_folders()))

        def work(progress: Progress) -> Any:
            from napari_particlesize.workflow.batch import run_batch
            from napari_particlesize.workflow.folder import folder_recipe

            saved = folder_recipe(out)
            if not shown:  # The window's settings change the folder's only where they are not the defaults.
                used = laid_over(validated(Recipe, recipe.model_dump(exclude_defaults=True)), saved)
            elif recipe.pixel_size:
                used = recipe
            else:  # Opening a result brings all its folder's settings but the pixel size.
                used = recipe.model_copy(
                    update={"pixel_size": saved.pixel_size, "override_metadata": saved.override_metadata}
                )
            return used, run_batch([inputs], out, used, scheduler=scheduler, progress=progress)

        def done(ran: Any) -> None:
            (used, outcome), self._ran_in = ran, out.resolve()
            if self.workspace.recipe == recipe:
                self.workspace.settings.replace(used)
            counts = (
                f"{len(outcome.analysed)} analysed, {len(outcome.kept)} kept, {len(outcome.failures)} failed."
            )
            more = ["The report lists the rest."] if len(outcome.failures) > 3 else []
            self.status.say(" ".join([counts, *outcome.failures[:3], *more]), fault=bool(outcome.failures))
            self._turn = True
            self.review_panel.open_folder(out, begin=True)

        self.jobs.run("batch", work, done)

    def _open_folders(self) -> list[Path]:
        """Return the result folders whose settings the window has: those that open images are saved in."""
        return [session.folder for session in reversed(self.workspace.sessions) if session.folder]

    def _list_images(self, *, turn: bool = False) -> None:
        if self.out.text().strip(' "'):
            folder = _typed_path(self.out, "for the results")
            if turn or folder.resolve() != self.review_panel.folder:
                self._turn = turn
                self.review_panel.open_folder(folder)

    def _listed(self) -> None:
        self.tabs.setTabEnabled(1, any_images := bool(self.review_panel.review.items))
        if self._turn and any_images:
            self.tabs.setCurrentIndex(1)

    def _follow_folder(self) -> None:
        """Review the result folder that the user opens or saves into."""
        session = self.workspace.current
        if session is None or session.folder in (None, self._followed) or self.jobs.running("batch"):
            return
        self._followed = folder = session.folder
        if self.inputs.text() and "folder" not in session.image.metadata:
            return  # One image was saved while a batch is being set up.
        if folder and folder.resolve() != self.review_panel.folder:
            # Or Analyse would put the last images into this folder.
            self.inputs.clear()
            self.out.setText(str(folder))
            self._turn = True
            name = session.image_folder and session.image_folder.relative_to(folder.resolve() / "images")
            self.review_panel.open_folder(folder, showing=name.as_posix() if name else None)

    def _ask_inputs(self) -> None:
        if folder := ask_folder(self, "Choose the folder of images"):
            self.take_folder(folder)

    def _ask_out(self) -> None:
        if folder := ask_folder(self, "Choose the folder for the results"):
            self.out.setText(str(folder))
            self._list_images(turn=not self.inputs.text())

    def _load_recipe(self) -> None:
        if path := ask_file(self, "Load a recipe", _RECIPES):
            self.workspace.settings.replace(read_recipe(path))

    def _save_recipe(self) -> None:
        if path := ask_new_file(self, "Save the recipe", "recipe.toml", _RECIPES):
            write_recipe(self.workspace.recipe, path)


def _typed_path(field: QLineEdit, purpose: str) -> Path:
    if not (text := field.text().strip().strip('"')):
        raise ParticleSizeError(f"Choose a folder {purpose} first.")
    return Path(text).expanduser()
