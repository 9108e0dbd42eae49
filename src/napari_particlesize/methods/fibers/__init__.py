"""Finding, measuring and classifying fibres.

"The paper" is Pulp Particle Classification Based on Optical Fiber Analysis and Machine Learning Techniques.
"""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from napari_particlesize.core.method import (
    Addition,
    Frames,
    Load,
    Method,
    StackDetector,
)
from napari_particlesize.core.progress import Progress
from napari_particlesize.methods.fibers.settings import FiberSettings

if TYPE_CHECKING:
    from napari_particlesize.core.arrays import Image
    from napari_particlesize.core.particles import Particles
    from napari_particlesize.core.recipe import Recipe
    from napari_particlesize.core.result import Result
    from napari_particlesize.io.tables import TableOptions
    from napari_particlesize.measure.statistics.samples import Sample
    from napari_particlesize.report.sections import Section


class Fibers(StackDetector):
    name = "fibers"
    label = "Fibres"
    settings = {"fibers": FiberSettings}
    later_settings = ("fines_length", "model", "unsure_below")
    columns = (
        *("length_um", "width_um", "curl", "kinks", "crossing", "mean_density", "light_attenuation"),
        *("contour_length_um", "projected_length_um", "contour_width_um", "curl_index"),
        *("fibrillation_index", "max_curvature", "normalized_variance"),
    )
    along_centre_lines = True
    fewest_frames = 3
    table_suffixes = (".csv", ".tsv", ".txt", ".xlsx")

    def sentence(self, recipe: Recipe) -> str:
        return (
            "Particles were detected by two thresholds on their density against the background, and "
            "measured along their centre lines."
        )

    def survey(self, frames: Frames, recipe: Recipe, progress: Progress) -> Any:
        from napari_particlesize.methods.fibers.stack import Stack

        return Stack(frames, recipe.fibers, progress=progress).surveyed()

    def detect(
        self, frames: Frames, start: Result, recipe: Recipe, survey: Any, progress: Progress
    ) -> Result:
        from napari_particlesize.methods.fibers.stack import detect

        return detect(frames, start, recipe.fibers, survey, progress)

    def read_table(self, path: Path, options: TableOptions | None) -> Result:
        from napari_particlesize.methods.fibers.table import import_table

        return import_table(path, options)

    def finishing(self, recipe: Recipe, folder: Path | None) -> Callable[[Result], Result]:
        from napari_particlesize.methods.fibers.classing import classing

        return classing(recipe.fibers, folder)

    def after_edit(self, image: Image, particles: Particles, result: Result) -> Particles:
        from napari_particlesize.methods.fibers.stack import remeasured

        return remeasured(image, particles, result)

    def presented(self, recipe: Recipe, result: Result) -> Recipe:
        """Length is the size: in µm if a pixel is 100 nm or more, as under a light microscope."""
        if recipe.statistics.size != "ecd":
            return recipe
        coarse = result.calibration and result.calibration.nm >= 100
        statistics = recipe.statistics.model_copy(update={"size": "length_um" if coarse else "length"})
        return recipe.model_copy(update={"statistics": statistics})


class FiberTable(Method):
    """The rows of an analyser's table, which `Fibers` reads in place of images."""

    name = "fiber-table"
    label = "An analyser's table"
    columns = ("shape_factor", "area_fibrillation", "perimeter_fibrillation")
    along_centre_lines = True

    def sentence(self, recipe: Recipe) -> str:
        return "Particles were detected by a fibre analyser."


class Classes(Addition):
    """The user's own classes, which the particles of any method can have. Its section covers fibres too."""

    name = "classes"
    label = "Classes"
    columns = ("particle_class", "class_source", "class_probability", "unsure")
    class_column = "particle_class"

    def colours(self, column: str, values: Iterable[str]) -> tuple[dict[str, str], str] | None:
        from napari_particlesize.methods.fibers.report import UNLABELLED, class_colours

        if column != "particle_class":
            return None
        legend = class_colours(values)
        return legend, class_colours([""])[UNLABELLED]

    def section(self, samples: Sequence[Sample], load: Load, recipe: Recipe) -> Section | None:
        from napari_particlesize.methods.fibers.section import section

        return section(samples, recipe)
