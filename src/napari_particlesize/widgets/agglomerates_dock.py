"""The Agglomerates dock: finding and correcting primaries, their agglomerates, and training."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import pandas as pd
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QCheckBox

from napari_particlesize.core.progress import Progress, span
from napari_particlesize.widgets.dock import Dock
from napari_particlesize.widgets.find_dock import METHOD_NAMES, find_particles
from napari_particlesize.widgets.jobs import DISPLAY, Jobs
from napari_particlesize.widgets.parts import (
    ask_new_file,
    choices,
    folded,
    row,
    scrolling,
    set_choices,
    text_label,
)
from napari_particlesize.widgets.plot_view import Draw, PlotView
from napari_particlesize.widgets.table_view import TableView
from napari_particlesize.widgets.tools import HINTS
from napari_particlesize.workflow.overview import pooled

_METHODS = {METHOD_NAMES[method]: method for method in ("agglomerate", "agglomerate-ann")}
_TOOLS = {"Add": "Circle", "Move": "Move", "Resize": "Resize", "Delete": "Delete", "Select": "Select"}
_LEADING = ["id", "status", "primaries"]
_TRAINING = ThreadPoolExecutor(1, "particlesize-training")  # Minutes of work must not hold up Find.


class _Plots:
    """A plot, and the list from which it is chosen. Both hide while there is none."""

    def __init__(self, viewer: Any) -> None:
        self.draws: dict[str, Draw] = {}
        self.list, self.view = choices("Which plot to show.", self._draw), PlotView(viewer)
        self.view.setFixedHeight(170)
        self.show({})

    def show(self, draws: dict[str, Draw], title: str | None = None) -> None:
        self.draws = draws
        set_choices(self.list, {name: name for name in draws}, title or self.list.currentData())
        for widget in (self.list, self.view):
            widget.setHidden(not draws)
        self._draw()

    def _draw(self) -> None:
        self.view.show_plot(self.draws.get(self.list.currentData()))


class AgglomeratesDock(Dock):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        workspace, tools = self.workspace, self.workspace.tools
        self.structure: Any = None
        self.method = choices(
            "Outline every primary, or count and size up to five as the paper does.", lambda: None
        )
        set_choices(self.method, _METHODS, workspace.recipe.method)
        self.all_frames = QCheckBox(
            "All frames", toolTip="Analyse the whole stack, not only the frame in view."
        )
        find = self.button(
            "Find primaries", "Size every primary particle. Your corrections are kept.", self.find
        )
        find.setStyleSheet("font-weight: bold; padding: 8px")
        for text, tool in _TOOLS.items():
            self.button(text, HINTS[tool], partial(self._choose, tool)).setCheckable(True)
        undo = self.button(
            "Undo", "Take back the last edit (Ctrl+Z).", lambda: workspace.session.document.undo()
        )
        self.scope = choices(
            "Which agglomerates the numbers cover.", self._schedule, ("This image", "Its whole sample")
        )
        self.facts, self.conditions, self.table = text_label(), text_label(), TableView()
        self.table.setFixedHeight(150)
        self.plots, self.training_plots = _Plots(workspace.viewer), _Plots(workspace.viewer)
        self.training = folded(
            "Train the paper's networks",
            row(
                self.button(
                    "Measure", "Measure the open images' blur, noise and illumination.", self._measure_images
                ),
                self.button(
                    "Train for my images…",
                    "Train on likenesses of the open images; takes minutes.",
                    self._train,
                ),
            ),
            self.training_plots.list,
            self.training_plots.view,
            self.conditions,
            self.form("agglomerates", ["model"]),
        )
        self.lay_out(
            scrolling(
                row(self.method, self.all_frames),
                find,
                row(*(self.buttons[text] for text in ("Add", "Move", "Resize"))),
                row(self.buttons["Delete"], self.buttons["Select"], undo),
                self.scope,
                self.facts,
                self.plots.list,
                self.plots.view,
                folded("Each agglomerate", self.table),
                self.training,
                folded("Fractal fit", self.form("agglomerates", ["area_prefactor", "area_exponent"])),
            )
        )
        self.measuring = Jobs(self)
        self._soon = QTimer(self, singleShot=True, interval=80, timeout=self._measure)
        self.measuring.failed.connect(self.facts.setText)
        self.table.picked.connect(self._picked)
        tools.said.connect(self.status.say)
        tools.jobs.failed.connect(self.status.complain)
        tools.tool_changed.connect(self._show_tool)
        workspace.changed.connect(self._schedule)
        workspace.recipe_changed.connect(self._schedule)
        self._show_tool()

    def find(self) -> None:
        self.workspace.update_recipe(method=self.method.currentData())
        find_particles(self, all_frames=self.all_frames.isChecked())

    def showEvent(self, event: Any) -> None:
        self._schedule()

    def _choose(self, tool: str) -> None:
        self._show_tool()
        self.workspace.tools.choose(tool)

    def _show_tool(self) -> None:
        for text, tool in _TOOLS.items():
            self.buttons[text].setChecked(tool == self.workspace.tools.tool)

    def _schedule(self) -> None:
        self.measuring.cancel()
        if self.isVisible():
            self._soon.start()

    def _measure(self) -> None:
        session, recipe = self.workspace.current, self.workspace.recipe
        self.all_frames.setVisible(bool(session and session.micrograph.is_stack))
        self.scope.setVisible(bool(session and session.folder))
        if session is None or not (session.result.particles["role"] == "agglomerate").any():
            self._show(None)
            return
        result, saved_in = session.result, session.image_folder
        folder = session.folder if self.scope.currentIndex() else None

        def work(progress: Progress) -> Any:
            from napari_particlesize.methods.agglomerates.structure import structure_of
            from napari_particlesize.report import agglomerates  # noqa: F401  Too slow for the main thread.

            _, population = pooled(result, recipe, folder, saved_in, progress)
            return structure_of(population, recipe.agglomerates)

        self.measuring.run("measure", work, self._show, queue=DISPLAY)

    def _show(self, structure: Any) -> None:
        self.structure = structure
        if structure is None:
            self.facts.setText("No agglomerates yet.")
            self.plots.show({})
            self.table.show_table(pd.DataFrame())
            return
        from napari_particlesize.report import agglomerates as report

        facts = [f"{label}: {value}" for label, value in report.facts(structure).items()]
        self.facts.setText("\n".join([*facts, *report.notes(structure)]))
        self.plots.show(
            {title: _drawing(plot, structure) for title, plot in report.structure_plots(structure).items()}
        )
        table = structure.table
        self.table.show_table(table[[*_LEADING, *table.columns[8:], "image"]])

    def _picked(self, keys: list[int]) -> None:
        rows, session = self.structure.table.loc[keys], self.workspace.session
        if len(ids := rows.loc[rows["image"] == session.result.name, "id"]):
            session.reveal(ids.iloc[0])
            session.select(ids)

    def _open_images(self) -> list[Any]:
        self.workspace.session.require_pixels()
        return [session.micrograph for session in self.workspace.sessions if not session.source_is_missing]

    def _measure_images(self) -> None:
        images = self._open_images()

        def work(progress: Progress) -> Any:
            from napari_particlesize.workflow.agglomerates import imaging_conditions

            return imaging_conditions(images, progress=progress)

        self.jobs.run("conditions", work, self._show_training)

    def _train(self) -> None:
        images = self._open_images()
        out = ask_new_file(
            self, "Save the trained networks", "agglomerates.safetensors", "Models (*.safetensors)"
        )
        if out is None:
            return

        def work(progress: Progress) -> Any:
            from napari_particlesize.workflow.agglomerates import imaging_conditions, train_agglomerate_ann

            conditions = imaging_conditions(images, progress=span(progress, 0, 0.05))
            return conditions, train_agglomerate_ann(conditions, out, progress=span(progress, 0.05, 1))

        def done(trained: Any) -> None:
            self.workspace.update_recipe(
                agglomerates=self.workspace.recipe.agglomerates.model_copy(update={"model": out})
            )
            set_choices(self.method, _METHODS, "agglomerate-ann")
            self._show_training(*trained)
            self.status.say(f"Find primaries now uses {out.name}.")

        self.jobs.run("train", work, done, queue=_TRAINING)

    def _show_training(self, conditions: list[Any], training: Any = None) -> None:
        from napari_particlesize.report import agglomerates as report

        titles = [f"Image {number + 1}" for number in range(len(conditions))]
        draws = {title: _drawing(plot, training) for title, plot in report.TRAINING_PLOTS.items() if training}
        for title, each in zip(titles, conditions, strict=True):
            draws[f"{title} beside a synthetic one"] = _drawing(report.beside_synthetic, each)
        self.training_plots.show(draws, next(iter(draws)))
        lines = [f"{title}: {each}." for title, each in zip(titles, conditions, strict=True)]
        self.conditions.setText("\n".join([str(training), *lines] if training else lines))
        self.status.say("")


def _drawing(plot: Any, value: Any) -> Draw:
    return lambda axes, theme: plot(axes, value, theme=theme)
