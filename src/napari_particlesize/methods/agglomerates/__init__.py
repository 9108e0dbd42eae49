"""Primary particles inside agglomerates: `primaries` outlines each one, and `ann` is the paper's method."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from napari_particlesize.core.method import (
    Detection,
    Detector,
    Load,
    View,
)
from napari_particlesize.core.progress import Progress
from napari_particlesize.methods.agglomerates.settings import AgglomerateSettings

if TYPE_CHECKING:
    from napari_particlesize.core.recipe import Recipe
    from napari_particlesize.measure.statistics.samples import Sample
    from napari_particlesize.report.sections import Section


SMALLEST_RADIUS_PX = 3.0
"""Of a primary particle that is looked for."""


class _Agglomerates(Detector):
    settings = {"agglomerates": AgglomerateSettings}
    files = ("agglomerates.csv",)
    detection_limit_px = 2 * SMALLEST_RADIUS_PX
    follows_edge_model = False
    decides_occlusion = True

    def section(self, samples: Sequence[Sample], load: Load, recipe: Recipe) -> Section | None:
        from napari_particlesize.methods.agglomerates.report import section

        return section(samples, recipe.agglomerates)


class Agglomerate(_Agglomerates):
    name = "agglomerate"
    label = "Agglomerates: every primary"
    later_settings = ("model", "area_prefactor", "area_exponent")

    def sentence(self, recipe: Recipe) -> str:
        return (
            "Particles were detected by a convolutional neural network for the primary particles of "
            "agglomerates, with a fit of absorbing spheres where they explained the image."
        )

    def detect(self, view: View, recipe: Recipe, progress: Progress) -> Detection:
        from napari_particlesize.methods.agglomerates.primaries import detect

        return Detection(detect(view.image, calibration=view.calibration, progress=progress))


class AgglomerateAnn(_Agglomerates):
    name = "agglomerate-ann"
    label = "Agglomerates: up to five (ANN)"
    later_settings = ("area_prefactor", "area_exponent")

    def sentence(self, recipe: Recipe) -> str:
        return (
            "Particles were detected by neural networks that count and size up to five primary particles "
            "from 13 features of an agglomerate."
        )

    def detect(self, view: View, recipe: Recipe, progress: Progress) -> Detection:
        from napari_particlesize.methods.agglomerates.ann import detect

        return Detection(
            detect(view.image, recipe.agglomerates, calibration=view.calibration, progress=progress)
        )
