"""The top of the Find dock: which image, its pixel size, and anything that needs the user's word."""

import math
from dataclasses import replace
from datetime import datetime
from typing import Any

from qtpy.QtWidgets import QLineEdit, QVBoxLayout, QWidget

from napari_particlesize.core.calibration import Calibration, length_nm
from napari_particlesize.core.micrograph import Micrograph, ScaleBar
from napari_particlesize.core.prompt import Point
from napari_particlesize.core.result import Result
from napari_particlesize.io.printed import unread_bar
from napari_particlesize.io.scale import bar_calibration
from napari_particlesize.plugin.reader import layer_data
from napari_particlesize.plugin.results import source_of
from napari_particlesize.widgets.layers.guides import bracket
from napari_particlesize.widgets.panels.dock import Dock
from napari_particlesize.widgets.parts.background import FILES
from napari_particlesize.widgets.parts.dialogs import ask_file
from napari_particlesize.widgets.parts.layout import column, row, text_label
from napari_particlesize.widgets.window.session import Session
from napari_particlesize.workflow import edits
from napari_particlesize.workflow.store import read_outlines

_PIXEL_HINT = "Pixel size, such as 0.5 nm"


class ImagePanel(QWidget):
    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self._dock, self._workspace = dock, dock.workspace
        self._bar: tuple[Session, Point, Point] | None = None
        self.title, self.scale, self.notes, self._offer = (text_label() for _ in range(4))
        self.title.setStyleSheet("font-weight: bold")
        self.entry = QLineEdit(
            placeholderText=_PIXEL_HINT, toolTip="Type a length in pm, Å, nm, µm or mm, and press Enter."
        )
        self.entry.returnPressed.connect(lambda: dock.jobs.attempt(self._typed))
        self.entry.editingFinished.connect(self._left_entry)
        measure = dock.button(
            "Measure bar", "Drag along the scale bar, then type its length.", self._measure_bar
        )
        self.recovery = column(
            self._offer,
            row(
                dock.button("Restore", "Bring back the unsaved corrections.", self._restore),
                dock.button("Discard", "Delete the unsaved corrections for good.", self._discard),
            ),
        )
        self._locate = dock.button(
            "Locate the image…", "Choose the file that was analysed.", self._ask_source
        )
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(3)
        for widget in (
            self.title,
            self.recovery,
            self._locate,
            self.scale,
            self.notes,
            row(self.entry, measure),
        ):
            layout.addWidget(widget)
        self._workspace.changed.connect(self._refresh)
        self._workspace.jobs.busy_changed.connect(self._refresh)
        self._workspace.layers_changed.connect(self._refresh)
        self._workspace.tools.bar_drawn.connect(self._bar_drawn)
        self._workspace.tools.tool_changed.connect(self._end_bar)
        self._shown: Any = ()
        self._refresh()

    def _refresh(self) -> None:
        session, opening = self._workspace.current, self._workspace.jobs.busy
        state = session and (
            session,
            session.image.name,
            session.result.calibration,
            len(session.recovery.earlier),
        )
        if (state, opening) == self._shown:
            return
        self._shown = (state, opening)
        self._end_bar()
        earlier = session.recovery.earlier if session else []
        self.recovery.setVisible(bool(earlier))
        self._locate.setVisible(bool(session and session.source_is_missing))
        if session is None:
            self.title.setText("Opening…" if opening else "No image")
            self.scale.setText("")
            self.notes.hide()
            return
        result = session.result
        self.title.setText(session.image.name)
        self.scale.setText(str(result.calibration or "No pixel size: sizes are in pixels."))
        notes = [", ".join(result.acquisition.values()), *result.remarks]
        if result.correction_factor != 1:
            notes.append(f"The pixel size includes a correction factor of {result.correction_factor:g}.")
        if session.source_is_missing:
            notes.append(
                f"The image is no longer at {result.source}."
                if result.source
                else "The image was never a file."
            )
        self.notes.setText(text := "\n".join(filter(None, notes)))
        self.notes.setVisible(bool(text))
        if earlier and earlier[-1].exists():
            when = datetime.fromtimestamp(earlier[-1].stat().st_mtime)
            self._offer.setText(f"This image has corrections from {when:%d %b, %H:%M} that were never saved.")

    def _measure_bar(self) -> None:
        self._workspace.tools.choose("Scale bar")
        session = self._workspace.session

        def offer(ends: tuple[Point, Point] | None) -> None:
            if ends and session is self._workspace.current and self._bar is None:
                session.guides.show(gesture=[bracket(*ends)])
                self._bar_drawn(*ends)
                self._dock.status.say(
                    "Type the marked bar's length and press Enter, or drag along the right bar."
                )

        if session.micrograph.scale_bar is None:
            self._dock.jobs.run("bar", lambda _: unread_bar(session.micrograph), offer, queue=FILES)

    def _bar_drawn(self, start: Point, end: Point) -> None:
        session = self._workspace.session
        # A hand is never quite level, and a slanted line would be too long.
        if abs(end[1] - start[1]) < 0.1 * abs(end[0] - start[0]):
            end = (end[0], start[1])
        self._bar = (session, start, end)
        self.entry.setPlaceholderText("Bar's length, such as 200 nm")
        self.entry.setText(session.micrograph.scale_bar.text if session.micrograph.scale_bar else "")
        self.entry.selectAll()
        self.entry.setFocus()
        self._dock.status.say(
            f"The line is {math.dist(start, end):.1f} px. Type the bar's length and press Enter."
        )

    def _end_bar(self) -> None:
        self._bar = None
        self.entry.setPlaceholderText(_PIXEL_HINT)
        self.entry.clear()

    def _left_entry(self) -> None:
        """A size that is typed counts without Enter too, unless the user has only gone to look it up."""
        if self.entry.isModified() and self.entry.text().strip() and self.entry.isActiveWindow():
            self._dock.jobs.attempt(self._typed)

    def _typed(self) -> None:
        session, text = self._workspace.session, self.entry.text().strip()
        self.entry.setModified(False)
        nm = length_nm(text)
        calibration = Calibration(nm, nm, "typed")
        if self._bar and self._bar[0] is session:
            bar = ScaleBar(*self._bar[1:], text, nm)
            session.micrograph = replace(session.micrograph, scale_bar=bar)
            calibration = bar_calibration(bar)
            self._workspace.tools.choose("Select")
        session.document.apply(edits.recalibrate(session.result, calibration))
        self._end_bar()
        self._workspace.canvas.setFocus()  # Or Ctrl+Z and the Delete key would stay with the field.
        self._dock.status.say("")

    def _restore(self) -> None:
        session = self._workspace.session
        path = session.recovery.earlier[-1]

        def restore(result: Result) -> None:
            session.document.apply(edits.restore(session.result, result))
            session.recovery.take_over(path)
            self._refresh()

        self._dock.run_on(session, "restore", lambda _: read_outlines(path), restore, queue=FILES)

    def _discard(self) -> None:
        self._workspace.session.recovery.earlier.pop().unlink(missing_ok=True)
        self._refresh()

    def _ask_source(self) -> None:
        session = self._workspace.session
        if (path := ask_file(self, f"Where is {session.result.name}?")) is None:
            return

        def show(micrograph: Micrograph) -> None:
            data, options, _ = layer_data(micrograph)
            saved = {"result": replace(session.result, source=path.resolve())}
            options |= {
                "name": session.result.name,
                "metadata": session.image.metadata | options["metadata"] | saved,
            }
            session.viewer.layers.remove(session.image)
            session.viewer.add_image(data, **options)

        self._dock.run_on(session, "locate", lambda _: source_of(session.result, path), show, queue=FILES)
