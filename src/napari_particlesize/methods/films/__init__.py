"""Films, in which particles stay in view: their sizes and count against time."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from napari_particlesize.core.method import Load, Method

if TYPE_CHECKING:
    from napari_particlesize.core.recipe import Recipe
    from napari_particlesize.measure.measured import MeasuredImage
    from napari_particlesize.measure.statistics.samples import Sample
    from napari_particlesize.report.sections import Section


class Films(Method):
    name = "films"
    label = "Films"
    files = ("frames.csv",)

    def was_used(self, recipe: Recipe, image: MeasuredImage) -> bool:
        from napari_particlesize.measure.repeats.tracks import is_film

        return is_film(image)

    def sentence(self, recipe: Recipe) -> str:
        return "Particles were linked through the frames, after removing the drift, with trackpy."

    def section(self, samples: Sequence[Sample], load: Load, recipe: Recipe) -> Section | None:
        from napari_particlesize.methods.films.report import section

        return section(samples, recipe.statistics)
