"""Soft shape classes from Hu moments (HuSC) or Fourier descriptors."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from napari_particlesize.core.method import (
    Classes,
    Classifier,
    Load,
)
from napari_particlesize.core.progress import Progress
from napari_particlesize.methods.shapes.settings import ShapeSettings

if TYPE_CHECKING:
    from napari_particlesize.core.recipe import Recipe
    from napari_particlesize.core.result import Result
    from napari_particlesize.measure.measured import MeasuredImage
    from napari_particlesize.measure.statistics.samples import Sample
    from napari_particlesize.report.sections import Section


class Shapes(Classifier):
    name = "shapes"
    label = "Shape classes"
    settings = {"shapes": ShapeSettings}
    later_settings = tuple(ShapeSettings.model_fields)
    columns = ("shape_class", "responsibility_1", "eta1", "eta2")
    class_column = "shape_class"

    def sentence(self, recipe: Recipe) -> str:
        descriptors = "Hu moments" if recipe.shapes.descriptors == "hu" else "Fourier descriptors"
        return f"The well-measured particles were sorted into shape classes by their {descriptors}."

    def classify(
        self,
        images: Sequence[MeasuredImage],
        load: Callable[[int], Result],
        recipe: Recipe,
        progress: Progress,
    ) -> Classes | None:
        from napari_particlesize.methods.shapes.pooled import pooled_shapes

        return pooled_shapes(images, load, recipe.shapes, progress=progress)

    def add_to_table(
        self, images: list[MeasuredImage], load: Load, recipe: Recipe, progress: Progress
    ) -> list[MeasuredImage]:
        from napari_particlesize.methods.shapes.folder import add_columns

        return add_columns(images, load, recipe, progress)

    def section(self, samples: Sequence[Sample], load: Load, recipe: Recipe) -> Section | None:
        from napari_particlesize.methods.shapes.folder import section

        return section(samples, load, recipe)
