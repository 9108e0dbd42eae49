"""Slow work off the main thread, with progress and Cancel.

napari's own workers are not used: they cannot be cancelled between yields, and they lose a RuntimeError.
"""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from qtpy.QtCore import QCoreApplication, QObject, Qt, QTimer, Signal
from qtpy.QtWidgets import QHBoxLayout, QProgressBar, QPushButton, QVBoxLayout, QWidget

from napari_particlesize.core.errors import Cancelled, ParticleSizeError, explain
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.progress import Progress
from napari_particlesize.widgets.parts import text_label

MODELS = ThreadPoolExecutor(1, "particlesize-models")
"""The one queue that owns the networks."""
FILES = ThreadPoolExecutor(1, "particlesize-files")
"""Opening and saving, which must not wait for a network."""
DISPLAY = ThreadPoolExecutor(1, "particlesize-display")
"""Tables and plots."""


class Jobs(QObject):
    """Runs work in a queue and hands its value to the main thread. A job replaces the last of its name."""

    progressed = Signal(float, str)
    busy_changed = Signal(bool)
    failed = Signal(str)
    _arrived = Signal(object)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        # The workers see only this dictionary: a job that is no longer in it has been cancelled.
        self._current: dict[str, object] = {}
        self._arrived.connect(self.attempt, Qt.ConnectionType.QueuedConnection)
        self.destroyed.connect(lambda _=None, current=self._current: current.clear())
        QCoreApplication.instance().aboutToQuit.connect(self.cancel)

    @property
    def busy(self) -> bool:
        return bool(self._current)

    def run(
        self,
        name: str,
        work: Callable[[Progress], Any],
        done: Callable[[Any], Any] = lambda _: None,
        *,
        queue: ThreadPoolExecutor = MODELS,
        partial: Callable[[Particles], Any] = lambda _: None,
    ) -> None:
        ticket = self._current[name] = object()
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
            del self._current[name]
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
                on_main_thread(lambda: finish(self.failed.emit, sentence))
            else:
                on_main_thread(lambda: finish(done, value))

        queue.submit(job)

    def cancel(self, name: str | None = None) -> None:
        """Drop one job or all of them at once; a running one stops at its next report."""
        for key in [name] if name else list(self._current):
            self._current.pop(key, None)
        self.busy_changed.emit(self.busy)

    def attempt(self, action: Callable[[], Any]) -> None:
        """Run a quick action here and now, and report its failure like a job's."""
        try:
            action()
        except Exception as error:
            self.failed.emit(_sentence(error))


class StatusBar(QWidget):
    """A dock's last line: a hint or a failure, and while `jobs` run, their progress and Cancel."""

    cancelled = Signal()

    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self._followed: list[Jobs] = []
        self.label = text_label()
        self._bar = QProgressBar(maximum=100, textVisible=False)
        self._bar.setFixedHeight(10)
        self.cancel_button = QPushButton("Cancel", toolTip="Stop, and leave everything as it was.")
        self._running = QWidget(visible=False)
        self._lasting = QTimer(self, singleShot=True, interval=200, timeout=self._running.show)
        row = QHBoxLayout(self._running)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self._bar)
        row.addWidget(self.cancel_button)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.label)
        layout.addWidget(self._running)
        self.cancel_button.clicked.connect(self._cancel)
        self.follow(jobs)
        self.say("")

    def follow(self, jobs: Jobs) -> None:
        self._followed.append(jobs)
        jobs.busy_changed.connect(self._show_busy)
        jobs.progressed.connect(self._advance)
        jobs.failed.connect(self.complain)

    def _show_busy(self) -> None:
        """Show the bar only for work that lasts, as showing it lays out and redraws the whole window."""
        if not any(jobs.busy for jobs in self._followed):
            self._lasting.stop()
            self._running.hide()
        elif not self._lasting.isActive():
            self._lasting.start()

    def say(self, text: str) -> None:
        self._show(text, "")

    def complain(self, text: str) -> None:
        self._show(text, "color: #e8710a")

    def _show(self, text: str, style: str) -> None:
        if self.label.styleSheet() != style:
            self.label.setStyleSheet(style)
        self.label.setText(text)
        self.label.setVisible(bool(text))

    def _advance(self, fraction: float, message: str) -> None:
        self._bar.setValue(max(3, round(100 * fraction)))
        if message:
            self.say(f"{message}…")

    def _cancel(self) -> None:
        for jobs in self._followed:
            jobs.cancel()
        self.say("Cancelled.")
        self.cancelled.emit()


def _sentence(error: Exception) -> str:
    if not isinstance(error, ParticleSizeError | OSError):
        logging.getLogger(__name__).warning("A step failed.", exc_info=error)
    return explain(error)
