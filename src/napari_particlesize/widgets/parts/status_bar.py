"""The foot of every dock."""

from qtpy.QtCore import QTimer, Signal
from qtpy.QtWidgets import QProgressBar, QVBoxLayout, QWidget

from napari_particlesize.widgets.parts.background import Jobs
from napari_particlesize.widgets.parts.layout import FAULT_STYLE, button, row, text_label

_WAITING = "Waiting for earlier work"


class StatusBar(QWidget):
    """What just happened or failed, what to do next, and while jobs run, their progress and Cancel."""

    cancelled = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._followed: list[Jobs] = []
        self._in_progress = self.shows_fault = False
        self.label, self.hint = text_label(), text_label()
        self.hint.setStyleSheet("font-style: italic")
        self._bar = QProgressBar(maximum=100, textVisible=False)
        self._bar.setFixedHeight(10)
        self.cancel_button = button("Cancel", "Stop, and leave everything as it was.", self._cancel)
        self._running = row(self._bar, self.cancel_button)
        self._lasting = QTimer(self, singleShot=True, interval=200, timeout=self._show_running)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        for widget in (self.label, self.hint, self._running):
            layout.addWidget(widget)
        self._running.hide()
        self.say("")

    def follow(self, jobs: Jobs) -> None:
        self._followed.append(jobs)
        jobs.busy_changed.connect(self._show_busy)
        jobs.progressed.connect(self._advance)

    def say(self, text: str, *, fault: bool = False) -> None:
        if self.label.styleSheet() != (style := FAULT_STYLE * fault):
            self.label.setStyleSheet(style)
        self.label.setText(text)
        self.label.setVisible(bool(text))
        self._in_progress, self.shows_fault = False, fault

    def forget_news(self) -> None:
        """Clear a message, unless it is a failure or the progress of a job."""
        if not (self.shows_fault or self._in_progress):
            self.say("")

    def _show_busy(self) -> None:
        """Show the bar only for work that lasts, as showing it lays out and redraws the whole window."""
        if not any(jobs.busy for jobs in self._followed):
            self._lasting.stop()
            self._running.hide()
            self.hint.show()
            self._bar.reset()
            if self._in_progress:
                self.say("")
        elif not self._lasting.isActive():
            self._lasting.start()

    def _show_running(self) -> None:
        self.hint.hide()
        self._running.show()
        if self._bar.value() < 0:  # No job has reported yet.
            self._advance(0, _WAITING)

    def _advance(self, fraction: float, message: str) -> None:
        self._bar.setValue(max(3, round(100 * fraction)))
        if message or self.label.text().startswith(_WAITING):
            self.say(f"{message or 'Working'}…")
            self._in_progress = True

    def _cancel(self) -> None:
        for jobs in self._followed:
            jobs.cancel()
        self.say("Cancelled.")
        self.cancelled.emit()
