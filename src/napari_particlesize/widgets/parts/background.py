"""Slow work off the main thread, with progress and Cancel.

napari's own workers are not used: they cannot be cancelled between yields, and they lose a RuntimeError.
"""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from qtpy.QtCore import QCoreApplication, QObject, Qt, Signal

from napari_particlesize.core.errors import Cancelled, ParticleSizeError, explain
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.progress import Progress

MODELS = ThreadPoolExecutor(1, "particlesize-models")
"""The one queue that owns the networks."""
FILES = ThreadPoolExecutor(1, "particlesize-files")
"""Opening and saving, which must not wait for a network."""
NUMBERS = ThreadPoolExecutor(1, "particlesize-numbers")
"""Tables and statistics."""
PICTURES = ThreadPoolExecutor(1, "particlesize-pictures")
"""Label images and plots, which must not wait for the statistics."""
THUMBNAILS = ThreadPoolExecutor(1, "particlesize-thumbnails")
"""These read many images, and nothing must wait for them."""


class _Ticket(NamedTuple):
    ended: Callable[[], Any]


class Jobs(QObject):
    """Runs work in a queue and hands its value to the main thread. A job replaces the last of its name."""

    progressed = Signal(float, str)
    busy_changed = Signal(bool)
    failed = Signal(str)
    _arrived = Signal(object)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        # The workers see only this dictionary: a job that is no longer in it has been cancelled.
        self._current: dict[str, _Ticket] = {}
        self._arrived.connect(self.attempt, Qt.ConnectionType.QueuedConnection)
        self.destroyed.connect(lambda _=None, current=self._current: current.clear())
        QCoreApplication.instance().aboutToQuit.connect(self.cancel)

    @property
    def busy(self) -> bool:
        return bool(self._current)

    def running(self, name: str) -> bool:
        return name in self._current

    def run(
        self,
        name: str,
        work: Callable[[Progress], Any],
        done: Callable[[Any], Any] = lambda _: None,
        *,
        queue: ThreadPoolExecutor = MODELS,
        partial: Callable[[Particles], Any] = lambda _: None,
        failed: Callable[[str], Any] | None = None,
        ended: Callable[[], Any] = lambda: None,
    ) -> None:
        """Give `done` the value of `work`, or `failed` the sentence that the signal would have carried.

        `ended` is called in any case, also when the job is cancelled or replaced.
        """
        self._drop(name)
        ticket = self._current[name] = _Ticket(ended)
        self.busy_changed.emit(True)

        def wanted() -> bool:
            return self._current.get(name) is ticket

        def on_main_thread(action: Callable[[], Any]) -> None:
            if wanted():
                self._arrived.emit(lambda: wanted() and action())

        def progress(fraction: float, message: str = "", found: Particles | None = None) -> None:
            if not wanted():
                raise Cancelled
            on_main_thread(lambda: self.progressed.emit(fraction, message))
            if found is not None:
                on_main_thread(lambda: partial(found))

        def finish(action: Callable[[Any], Any], value: Any) -> None:
            self._drop(name)
            self.attempt(lambda: action(value))
            self.busy_changed.emit(self.busy)

        def job() -> None:
            try:
                progress(0)
                value = work(progress)
            except Cancelled:
                return
            except Exception as error:
                sentence = _sentence(error)
                on_main_thread(lambda: finish(failed or self.failed.emit, sentence))
            else:
                on_main_thread(lambda: finish(done, value))

        queue.submit(job)

    def cancel(self, name: str | None = None) -> None:
        """Drop one job or all of them at once; a running one stops at its next report."""
        for key in [name] if name else list(self._current):
            self._drop(key)
        self.busy_changed.emit(self.busy)

    def _drop(self, name: str) -> None:
        if ticket := self._current.pop(name, None):
            self.attempt(ticket.ended)

    def attempt(self, action: Callable[[], Any]) -> None:
        """Run a quick action here and now, and report its failure like a job's."""
        try:
            action()
        except Exception as error:
            self.failed.emit(_sentence(error))


def _sentence(error: Exception) -> str:
    if not isinstance(error, ParticleSizeError | OSError):
        logging.getLogger(__name__).warning("A step failed.", exc_info=error)
    return explain(error)
