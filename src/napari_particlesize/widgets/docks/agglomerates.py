"""The Agglomerates dock: finding and correcting primaries, their agglomerates, and training."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pandas as pd

from napari_particlesize.core.progress import Progress, span
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.measure.statistics.population import Population
from napari_particlesize.widgets.panels.controls import AllFrames, MethodList, ToolButtons
from napari_particlesize.widgets.panels.dock import Dock
from napari_particlesize.widgets.panels.method_summary import NOTHING, Findings, Found
from napari_particlesize.widgets.panels.plot_list import PlotList, Plots
from napari_particlesize.widgets.panels.search import find_particles
from napari_particlesize.widgets.parts.dialogs import MODEL_FILES, ask_new_file
from napari_particlesize.widgets.parts.layout import folded, row, scrolling, text_label
from napari_particlesize.widgets.parts.plot_view import Draw
from napari_particlesize.widgets.parts.table_view import TableView

_LEADING = ["id", "status", "primaries"]
_TRAINING = ThreadPoolExecutor(1, "particlesize-training")  # Minutes of work must not hold up Find.


class AgglomeratesDock(Dock):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.method = MethodList(
            self,
            "Outline every primary, or count and size up to five as the paper does.",
            ("agglomerate", "agglomerate-ann"),
        )
        self.all_frames, self.findings = AllFrames(self), Findings(self, _describe)
        self.conditions, self.training_plots = text_label(), PlotList(self)
        self.table = TableView("Click an agglomerate to see it in the image.")
        self.table.setFixedHeight(150)
        self.lay_out(
            scrolling(
                row(self.method, self.all_frames),
                self.button(
                    "Find primaries",
                    "Size every primary particle. Your corrections are kept.",
                    self.search,
                    main=True,
                ),
                ToolButtons(self, ("Circle", "Move", "Resize", "Delete")),
                self.findings,
                folded("Each agglomerate", "Their sizes and their counts of primaries.", self.table),
                folded(
                    "Train the paper's networks",
                    "Adapt the method for up to five primaries to your images.",
                    row(
                        self.button(
                            "Measure",
                            "Measure the open images' blur, noise and illumination.",
                            self._measure_images,
                        ),
                        self.button(
                            "Train for my images…",
                            "Train on likenesses of the open images; takes minutes.",
                            self._train,
                        ),
                    ),
                    self.training_plots,
                    self.conditions,
                ),
                folded("Settings", "The trained networks, and the fractal fit.", self.form("agglomerates")),
            )
        )
        self.findings.changed.connect(self._show_table)
        self.table.picked.connect(self._picked)

    @property
    def structure(self) -> Any:
        return self.findings.found.value

    def next_step(self) -> str:
        if self.workspace.session.result.method.startswith("agglomerate"):
            return "Add missed primaries with Circle and mend others, then press Save."
        return "Press Find primaries."

    def search(self) -> None:
        self.method.apply()
        find_particles(self, self.workspace.session, all_frames=self.all_frames.isChecked())

    def _show_table(self) -> None:
        table = self.structure.table if self.structure else pd.DataFrame()
        self.table.show_table(table[[*_LEADING, *table.columns[8:], "image"]] if len(table) else table)

    def _picked(self, keys: list[int]) -> None:
        rows, session = self.structure.table.loc[keys], self.workspace.session
        ids = rows.loc[rows["image"] == session.result.name, "id"]
        if len(ids := ids[ids.isin(session.result.particles.ids)]):
            session.reveal(ids.iloc[0])
            session.select(ids)

    def _open_images(self) -> list[Any]:
        self.workspace.session.require_pixels()
        return [session.micrograph for session in self.workspace.sessions if not session.source_is_missing]

    def _measure_images(self) -> None:
        images = self._open_images()

        def work(progress: Progress) -> Any:
            from napari_particlesize.workflow.agglomerates import imaging_conditions

            return _training_pictures(imaging_conditions(images, progress=progress))

        self.jobs.run("conditions", work, self._show_training)

    def _train(self) -> None:
        images = self._open_images()
        out = ask_new_file(self, "Save the trained networks", "agglomerates.safetensors", MODEL_FILES)
        if out is None:
            return

        def work(progress: Progress) -> Any:
            from napari_particlesize.workflow.agglomerates import imaging_conditions, train_agglomerate_ann

            conditions = imaging_conditions(images, progress=span(progress, 0, 0.05))
            training = train_agglomerate_ann(conditions, out, progress=span(progress, 0.05, 1))
            return _training_pictures(conditions, training)

        def done(pictures: tuple[Plots, str]) -> None:
            self.workspace.settings.update_section("agglomerates", model=out)
            self.workspace.settings.update(method="agglomerate-ann")
            self._show_training(pictures)
            self.status.say(f"Find primaries now uses {out.name}.")

        self.jobs.run("train", work, done, queue=_TRAINING)

    def _show_training(self, pictures: tuple[Plots, str]) -> None:
        draws, text = pictures
        self.training_plots.offer(draws, next(iter(draws)))
        self.conditions.setText(text)


def _describe(population: Population, recipe: Recipe) -> Found:
    from napari_particlesize.methods.agglomerates import report
    from napari_particlesize.methods.agglomerates.structure import structure_of

    if (structure := structure_of(population, recipe.agglomerates)) is None:
        return NOTHING
    draws = {title: _drawing(plot, structure) for title, plot in report.structure_plots(structure).items()}
    return Found(report.facts(structure), draws, report.notes(structure), structure)


def _training_pictures(conditions: list[Any], training: Any = None) -> tuple[Plots, str]:
    from napari_particlesize.methods.agglomerates import report

    draws = {title: _drawing(plot, training) for title, plot in report.TRAINING_PLOTS.items() if training}
    lines = [str(training)] if training else []
    for number, each in enumerate(conditions, 1):
        draws[f"Image {number} beside a synthetic one"] = _drawing(report.beside_synthetic, each)
        lines.append(f"Image {number}: {each}.")
    return draws, "\n".join(lines)


def _drawing(plot: Any, value: Any) -> Draw:
    return lambda axes, theme: plot(axes, value, theme=theme)
