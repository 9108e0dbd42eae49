"""The dialog that sets up and writes the figure for a paper."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from qtpy.QtWidgets import QDialog, QHBoxLayout

from napari_particlesize.core.settings.figure import FigureSettings
from napari_particlesize.measure.statistics.samples import Sample
from napari_particlesize.widgets.panels.dock import Dock
from napari_particlesize.widgets.parts.dialogs import FIGURE_FILES, ask_new_file
from napari_particlesize.widgets.parts.forms import SettingsForm
from napari_particlesize.widgets.parts.layout import column, scrolling, text_label
from napari_particlesize.widgets.parts.plot_view import PlotView

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class FigureDialog(QDialog):
    """Shows the image in view with the numbers on show, and follows both."""

    def __init__(self, dock: Dock) -> None:
        super().__init__(dock, windowTitle="Figure for a paper")
        self._dock, self._workspace = dock, dock.workspace
        self.form, self.preview = (
            SettingsForm(FigureSettings(), self._preview),
            PlotView(dock.workspace.viewer),
        )
        write = dock.button("Write the figure…", "As SVG, PDF or PNG.", self._write)
        write.setAutoDefault(False)
        hint = text_label("It shows the image in view, and the histogram of what the Results dock counts.")
        controls = column(scrolling(self.form, hint), write)
        controls.setFixedWidth(230)
        layout = QHBoxLayout(self)
        layout.addWidget(self.preview, 1)
        layout.addWidget(controls)
        self.resize(980, 420)
        self.preview.jobs.failed.connect(dock.complain)
        self._workspace.measuring.changed.connect(self._preview)
        self._preview()

    def _maker(self) -> Callable[..., Figure]:
        """Return what makes the figure as things are now, in any thread."""
        session, measured = self._workspace.session, self._workspace.measuring.required()
        session.require_pixels()
        shown = (session.result, measured.table, session.micrograph, session.frame_index)
        sample = Sample("", measured.overview.population, measured.overview.summary)
        statistics, settings = self._workspace.recipe.statistics, self.form.settings

        def make(**options: Any) -> Figure:
            from napari_particlesize.report.paper import Shown, paper_figure

            assert isinstance(settings, FigureSettings)
            return paper_figure(Shown(*shown), sample, statistics, settings, **options)

        return make

    def _preview(self, _: Any = None) -> None:
        session, measuring = self._workspace.current, self._workspace.measuring
        if session is None or session.source_is_missing or measuring.shown is None or not measuring.complete:
            self.preview.show_plot(None)
            return
        make = self._maker()

        def draw(axes: Any, _: Any) -> None:
            from matplotlib.backends.backend_agg import FigureCanvasAgg

            figure = make(most_px=1024)
            figure.set_dpi((axes.figure.bbox.size / figure.get_size_inches()).min() * 0.99)
            (canvas := FigureCanvasAgg(figure)).draw()
            axes.set_axis_off()
            axes.figure.figimage(
                np.array(canvas.buffer_rgba()), *(axes.figure.bbox.size - figure.bbox.size) // 2
            )

        self.preview.show_plot(draw)

    def _write(self) -> None:
        from napari_particlesize.report.saving import save_figure

        make = self._maker()
        if path := ask_new_file(self, "Write the figure", "figure.svg", FIGURE_FILES):
            self._dock.write(path, lambda path, _: save_figure(make(), path))
            self.hide()
