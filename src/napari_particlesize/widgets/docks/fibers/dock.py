"""The Fibres dock: measure a stack, label objects, train a classifier, and see the composition."""

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QInputDialog, QTabWidget

from napari_particlesize.core.progress import Progress
from napari_particlesize.core.recipe import Recipe, validated
from napari_particlesize.core.result import Result
from napari_particlesize.measure.wording import counted
from napari_particlesize.methods.fibers import Fibers
from napari_particlesize.methods.fibers.classes import CLASS, NO_CLASS
from napari_particlesize.widgets.docks.fibers.classifiers import ModelPanel
from napari_particlesize.widgets.docks.fibers.composition import ResultPanel
from napari_particlesize.widgets.docks.fibers.labelling import LabelPanel
from napari_particlesize.widgets.docks.fibers.objects import Objects
from napari_particlesize.widgets.panels.dock import Dock
from napari_particlesize.widgets.panels.image_panel import ImagePanel
from napari_particlesize.widgets.parts.background import FILES
from napari_particlesize.widgets.parts.dialogs import TABLE_FILES, ask_file, ask_folder
from napari_particlesize.widgets.parts.layout import choices, folded, labelled, row, scrolling, set_choices
from napari_particlesize.workflow import edits
from napari_particlesize.workflow.analysis import analyze
from napari_particlesize.workflow.document import Edit
from napari_particlesize.workflow.recovery import recovery_folder

if TYPE_CHECKING:
    from napari_particlesize.methods.fibers.classify import Classifier
    from napari_particlesize.workflow.fibers.collection import Collection

_SETTINGS = ["background", "contrast", "high_threshold", "low_threshold", "cross_section", "fines_length"]
_CLASS_SETTINGS = Fibers.later_settings
_STEPS = (
    "Page through the frames to check the centre lines, then give classes under Label.",
    "Click a thumbnail, then press its class's number. After 50 or so, go on to Classify.",
    "Press Compare classifiers, then Save and use… to classify all objects.",
    "Press Save to keep the classes and write the report.",
)


class FibersDock(Dock):
    """Labels and classifiers apply to `objects`: the open image's, or those of `folder`."""

    needs_image = False

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        workspace = self.workspace
        self.folder: Path | None = None
        self.objects = Objects()
        self._classifier: Classifier | None = None
        self._collected: tuple[Any, ...] = ()
        self._soon = QTimer(self, singleShot=True, interval=60, timeout=self._refresh)
        self._pause = QTimer(
            self, singleShot=True, interval=400, timeout=lambda: self.jobs.attempt(self._classify)
        )
        self._due = False
        find = self.button("Find fibres", "Measure every frame of the open stack.", self.search, main=True)
        self.scope = choices("Whose objects are labelled, classified and summed up.", self._scope_chosen)
        self.label_panel, self.model_panel, self.result_panel = (
            LabelPanel(self, self.objects),
            ModelPanel(self, self.objects),
            ResultPanel(self),
        )
        self._apply = self.button(
            "Update the folder",
            "Write these classes into the folder's table and report.",
            self._update_folder,
        )
        files = row(
            self.button("Frames…", "Measure a folder of files that form a stack.", self._from_frames),
            self.button("Analyser table…", "Import a fibre analyser's export.", self._from_table),
        )
        scope = labelled("Objects of", self.scope)
        settings = folded(
            "Settings", "How fibres are told from the background.", self.form("fibers", _SETTINGS)
        )
        self.tabs = QTabWidget()
        self.tabs.setStyleSheet("QTabBar::tab { padding: 3px 5px }")
        self.tabs.addTab(scrolling(ImagePanel(self), find, files, scope, settings), "Measure")
        self.tabs.addTab(scrolling(self.label_panel), "Label")
        self.tabs.addTab(scrolling(self.model_panel), "Classify")
        self.tabs.addTab(scrolling(self.result_panel), "Classes")
        self.lay_out(self._apply, self.tabs)
        self.label_panel.labelled.connect(self._pause.start)
        self.label_panel.revealed.connect(self.reveal)
        self.model_panel.saved.connect(self.use_model)
        self.tabs.currentChanged.connect(self.show_hint)
        workspace.changed.connect(self._schedule)
        workspace.recipe_changed.connect(self._schedule)
        self._refresh()

    @property
    def up_to_date(self) -> bool:
        return not (self._soon.isActive() or self._pause.isActive() or self.jobs.busy)

    def next_step(self) -> str:
        if self.objects.collection is not None and len(self.objects.collection.table):
            return _STEPS[self.tabs.currentIndex()]
        return (
            "Press Find fibres."
            if self.workspace.current
            else "Open a stack, or choose Frames… or Analyser table…."
        )

    def search(self) -> None:
        session, recipe = (
            self.workspace.session,
            self.workspace.recipe.model_copy(update={"method": Fibers.name}),
        )
        session.require_pixels()
        start = session.result

        def work(progress: Progress) -> Result:
            return analyze(session.micrograph, recipe, start=start, progress=progress)

        def done(found: Result) -> None:
            session.found_with, self.folder, self._due = recipe, None, True
            session.document.apply(edits.adopt(session.result, found), by_hand=False)
            self.workspace.settings.replace(Fibers().presented(self.workspace.recipe, found))
            self.status.say(
                " ".join(found.method_notes) or f"Found {counted(len(found.particles), 'object')}."
            )

        self.run_on(session, "find", work, done)

    def run_files(self, inputs: list[Path], out: Path, pixel_size: str = "") -> None:
        """Measure frames or import a table into a result folder, and work on that folder."""
        typed = {"pixel_size": pixel_size.strip() or None, "override_metadata": False}
        recipe = validated(Recipe, dict(self.workspace.recipe) | typed)

        def work(progress: Progress) -> Any:
            from napari_particlesize.workflow.fibers import run_fibers

            return run_fibers(inputs, out, recipe, progress=progress)

        def done(outcome: Any) -> None:
            if outcome.samples:
                self.open_folder(out)
            sentences = [*outcome.failures[:3], *outcome.notes[:3]]
            self.status.say(" ".join(sentences) or f"Saved in {out}.", fault=bool(sentences))

        self.jobs.run("find", work, done)

    def open_folder(self, folder: Path | None) -> None:
        self.folder, self._collected = folder, ()
        self._refresh()

    def use_model(self, path: Path) -> None:
        self.workspace.settings.update_section("fibers", model=path)
        self._due, self._collected = True, ()  # The file may have the name of the one before.
        self._soon.start()
        self.status.say(f"Saved {path.name}. It now classifies these objects, and those that you find next.")

    def reveal(self, position: int) -> None:
        if self.folder is None and self.objects.collection is not None and self.workspace.current:
            self.workspace.current.reveal(self.objects.collection.table.at[position, "id"], zoom=True)

    def _from_frames(self) -> None:
        if (frames := ask_folder(self, "Choose the folder of frames")) and (out := self._ask_out(frames)):
            question = "Pixel size for files that do not state one, such as 6.6 µm:"
            size, accepted = QInputDialog.getText(self, "Pixel size", question)
            if accepted:
                self.run_files([frames], out, size)

    def _from_table(self) -> None:
        if (table := ask_file(self, "Choose the analyser's table", TABLE_FILES)) and (
            out := self._ask_out(table)
        ):
            self.run_files([table], out)

    def _ask_out(self, source: Path) -> Path | None:
        return ask_folder(self, "Choose a folder for the results", source.parent)

    def _scope_chosen(self) -> None:
        chosen = self.scope.currentData()
        if chosen == "ask":
            self.open_folder(ask_folder(self, "Choose a result folder", self.folder) or self.folder)
        elif chosen == "image":
            self.open_folder(None)

    def _schedule(self) -> None:
        self._soon.start()

    def _state(self) -> tuple[Any, ...]:
        """Return all that the collection depends on."""
        session, recipe = self.workspace.current, self.workspace.recipe
        source = (self.folder,) if self.folder else (session, session and (session.result, session.folder))
        return *source, recipe.fibers, recipe.filters, recipe.statistics.border_correction

    def _refresh(self) -> None:
        session, recipe, folder = self.workspace.current, self.workspace.recipe, self.folder
        scopes = {
            "The open image": "image",
            **({folder.name: "folder"} if folder else {}),
            "A result folder…": "ask",
        }
        set_choices(self.scope, scopes, "folder" if folder else "image")
        self._apply.setVisible(folder is not None)
        if (state := self._state()) == self._collected:
            return
        # Settings that came with a reopened result are no reason to classify it again.
        same_source = state[:1] == self._collected[:1]
        self._due |= same_source and _class_settings(state[-3]) != _class_settings(self._collected[-3])
        self._collected, self.objects.collection = state, None
        if not same_source:
            self.model_panel.show_comparison(None)
        self.label_panel.start()
        self.show_hint()
        if folder is None and (session is None or not len(session.result.particles)):
            self.jobs.cancel("collect")
            self.result_panel.show_table(pd.DataFrame())
            return
        source = folder or (session.result, session.micrograph, session.folder)  # type: ignore[union-attr]
        self.jobs.run("collect", lambda progress: _gather(source, recipe, progress), self._take, queue=FILES)

    def _take(self, gathered: tuple[Collection, Path, Classifier | None]) -> None:
        from napari_particlesize.methods.fibers.labels import Labels

        collection, path, self._classifier = gathered
        if self.objects.labels is None or self.objects.labels.path != path:
            earlier = self.objects.labels.classes if self.objects.labels else None
            self.objects.labels = Labels(path, earlier) if earlier else Labels(path)
        self.objects.labels.adopt(collection.stored)
        self.objects.collection = collection
        self.label_panel.start()
        self.show_hint()
        due, self._due = self._due, False
        self._classify(write=due)

    def _classify(self, *, write: bool = True) -> None:
        """Show the classes as they are now, and with `write` give them to the open image's particles."""
        session = self.workspace.current
        if self.objects.collection is None or self.objects.labels is None or self._state() != self._collected:
            self._due |= write
            return
        table = self.objects.collection.with_classes(
            self.objects.labels, self._classifier, self.workspace.recipe
        )
        self.result_panel.show_table(table)
        if self.folder or session is None or not write:
            return
        particles, new = session.result.particles, table.set_index("id")[list(NO_CLASS)]
        old = particles.table.reindex(index=new.index, columns=new.columns)
        changed = new.index[((old != new) & (old.notna() | new.notna())).any(axis=1)]
        # A new column must reach every row, cores and groups too, or its type would be lost.
        before = particles.with_ids(changed) if CLASS in particles.table else particles
        after = before.with_columns(
            **{n: new[n].reindex(before.ids, fill_value=v) for n, v in NO_CLASS.items()}
        )
        by_hand = "label" in {*old["class_source"][changed], *new["class_source"][changed]}
        if self.workspace.measuring.colour == "status":
            self.workspace.measuring.set_colour(CLASS)
        session.document.apply(Edit(before, after), by_hand=by_hand)
        if session.found_with:
            model = {name: getattr(self.workspace.recipe.fibers, name) for name in _CLASS_SETTINGS}
            fibers = session.found_with.fibers.model_copy(update=model)
            session.found_with = session.found_with.model_copy(update={"fibers": fibers})
        self._collected = self._state()

    def _update_folder(self) -> None:
        folder, settings = self.folder, self.workspace.recipe.fibers
        assert folder is not None

        def work(progress: Progress) -> Any:
            from napari_particlesize.workflow.fibers import classify_folder
            from napari_particlesize.workflow.folder import saved_recipe

            saved = saved_recipe(folder)
            fibers = saved.fibers.model_copy(
                update={name: getattr(settings, name) for name in _CLASS_SETTINGS}
            )
            return classify_folder(folder, saved.model_copy(update={"fibers": fibers}), progress=progress)

        def done(written: Any) -> None:
            text = " ".join([f"Updated {folder}.", *written.problems])
            self.workspace.tell(text, fault=bool(written.problems), near=self)

        self.writing.run("update", work, done, queue=FILES)


def _class_settings(settings: Any) -> list[Any]:
    return [getattr(settings, name) for name in _CLASS_SETTINGS]


def _gather(source: Any, recipe: Recipe, progress: Progress) -> tuple[Collection, Path, Classifier | None]:
    """Return the objects of a folder or of an open image, where their labels are kept, and the classifier."""
    from napari_particlesize.methods.fibers.classing import classifier_of
    from napari_particlesize.methods.fibers.labels import LABELS
    from napari_particlesize.workflow.fibers.collection import collect, collect_folder
    from napari_particlesize.workflow.fibers.simulated import is_sample, sample_classifier

    classifier = classifier_of(recipe.fibers)
    if isinstance(source, Path):
        return collect_folder(source, recipe, progress=progress), source / LABELS, classifier
    result, micrograph, folder = source
    if classifier is None and result.method == Fibers.name and is_sample(result.calibration):
        classifier = sample_classifier()
    unsaved = (
        recovery_folder() / f"labels-{hashlib.sha256(micrograph.grey().tobytes()).hexdigest()[:24]}.json"
    )
    return collect([result], recipe, micrograph), folder / LABELS if folder else unsaved, classifier
