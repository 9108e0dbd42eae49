"""The current image's numbers and colours, which every dock shows and which outlive them all."""

from functools import partial
from typing import Any, Literal

from qtpy.QtCore import QObject, QTimer, Signal

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.method import Classifier
from napari_particlesize.core.method_table import classifier, presentation
from napari_particlesize.core.progress import Progress
from napari_particlesize.measure.repeats.tracks import paths
from napari_particlesize.measure.statistics.summary import Summary, summarise
from napari_particlesize.widgets.parts.background import NUMBERS, Jobs
from napari_particlesize.widgets.state.measured import Measured, Tints, colouring
from napari_particlesize.widgets.window.images import OpenImages
from napari_particlesize.widgets.window.session import Session
from napari_particlesize.workflow.overview import classified_together, with_its_sample

ClassScope = Literal["folder", "image", "open"]


class Measuring(QObject):
    """Measures after every change, in three steps: the table, its classes, and the intervals."""

    changed = Signal()
    """`shown` is new, or None while there is nothing true to show."""
    summarised = Signal()
    coloured = Signal()
    scope_changed = Signal()

    def __init__(self, images: OpenImages) -> None:
        super().__init__(images)
        self._images = images
        self.jobs = Jobs(self)
        self.shown: Measured | None = None
        self.summary: Summary | None = None
        self.legend: dict[str, str] = {}
        self.fault = self.classes_fault = ""
        self.colour = "status"
        self.whole_sample = False
        self.class_scope: ClassScope = "folder"
        self._measured: tuple[Any, ...] = ()
        self._soon = QTimer(self, singleShot=True, interval=40, timeout=self._measure)
        self.jobs.failed.connect(self._clear)
        images.switched.connect(self._clear)
        images.changed.connect(self._schedule)
        images.recipe_changed.connect(self._schedule)

    @property
    def up_to_date(self) -> bool:
        return not (self._soon.isActive() or self.jobs.busy)

    @property
    def complete(self) -> bool:
        """Whether `shown` follows the last change; intervals and colours may still be on their way."""
        return not (self._soon.isActive() or self.jobs.running("measure") or self.jobs.running("classes"))

    def required(self) -> Measured:
        """Return the numbers on show, provided that they follow the last change."""
        if self.shown is None or not self.complete:
            raise ParticleSizeError(
                self.fault or "There are no numbers yet: wait for the histogram, and try again."
            )
        return self.shown

    def set_scope(self, *, whole_sample: bool) -> None:
        self.whole_sample = whole_sample
        self.scope_changed.emit()
        self._schedule()

    def set_class_scope(self, scope: ClassScope) -> None:
        self.class_scope = scope
        self._schedule()

    def refresh(self) -> None:
        """Measure again, as other images of the folder have changed."""
        self._measured = ()
        self._schedule()

    def set_colour(self, column: str) -> None:
        self.colour = column
        self._recolour()

    def _clear(self, fault: str = "") -> None:
        """Numbers of another image, or that no longer follow the settings, must not stay on show."""
        self.jobs.cancel()
        self.fault, self.classes_fault, self.legend, self._measured = fault, "", {}, ()
        self._show(None)
        self.coloured.emit()

    def _schedule(self) -> None:
        session, recipe = self._images.current, self._images.recipe
        source = session and (session, session.result, session.folder)
        state = (source, presentation(recipe), self.whole_sample, self.class_scope)
        if state != self._measured:
            self._measured = state
            self.jobs.cancel()
            self._soon.start()

    def _measure(self) -> None:
        session, recipe = self._images.current, self._images.recipe
        if session is None:
            return
        folder = session.folder if self.whole_sample else None
        gather = partial(with_its_sample, session.result, recipe, folder, session.image_folder)
        method = classifier(recipe)
        # The last classes stand in until the new ones come, so that columns and colours do not flicker.
        classes = self.shown.classes if self.shown and method else None

        def work(progress: Progress) -> Measured:
            return Measured.of(gather(progress), recipe, classes)

        def done(measured: Measured) -> None:
            self.fault = self.classes_fault = ""
            self._show(measured)
            self._classify(method, session, measured) if method else self._add_intervals(measured)

        self.jobs.run("measure", work, done, queue=NUMBERS)

    def _add_intervals(self, measured: Measured) -> None:
        summary = partial(summarise, measured.overview.population, self._images.recipe.statistics)
        self.jobs.run("intervals", lambda _: summary(), self._sum_up, queue=NUMBERS)

    def _classify(self, method: Classifier, session: Session, measured: Measured) -> None:
        recipe = self._images.recipe
        scope = "folder" if len(measured.images) > 1 else self.class_scope
        others = [other.result for other in self._images.sessions if scope == "open" and other is not session]
        results, saved_in = [session.result, *others], session.image_folder
        folder = session.folder if scope == "folder" else None

        def work(progress: Progress) -> Measured:
            classes = classified_together(method, results, recipe, folder, saved_in, progress)
            return Measured.of(measured.images, recipe, classes)

        def show(classified: Measured, fault: str = "") -> None:
            self.classes_fault = fault
            self._show(classified)
            self._add_intervals(classified)

        def failed(fault: str) -> None:
            show(Measured.of(measured.images, recipe, None), fault)

        self.jobs.run("classes", work, show, queue=NUMBERS, failed=failed)

    def _show(self, measured: Measured | None) -> None:
        self.shown = measured
        self._sum_up(measured.overview.summary if measured else None)
        self.changed.emit()
        self._recolour()
        if measured and (session := self._images.current) and session.micrograph.is_stack:
            self.jobs.run("tracks", lambda _: paths(measured.images[0]), session.tracks.show, queue=NUMBERS)

    def _sum_up(self, summary: Summary | None) -> None:
        self.summary = summary
        self.summarised.emit()

    def _recolour(self) -> None:
        shown, session, column = self.shown, self._images.current, self.colour
        if shown is None or session is None:
            return

        def done(colours: tuple[Tints, dict[str, str]]) -> None:
            session.tint(colours[0])
            self.legend = colours[1]
            self.coloured.emit()

        self.jobs.run("colour", lambda _: colouring(shown, column), done, queue=NUMBERS)
