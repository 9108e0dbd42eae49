"""Whole outlines of overlapping particles, from known shapes and the sign of a difference of Gaussians."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from napari_particlesize.core.method import (
    Detection,
    Detector,
    Load,
    View,
)
from napari_particlesize.core.progress import Progress
from napari_particlesize.methods.binary_dog.settings import BinaryDogSettings

if TYPE_CHECKING:
    from napari_particlesize.core.arrays import Image
    from napari_particlesize.core.particles import Particles
    from napari_particlesize.core.recipe import Recipe
    from napari_particlesize.core.result import EdgeModel
    from napari_particlesize.measure.statistics.samples import Sample
    from napari_particlesize.report.sections import Section


class Overlapping(Detector):
    name = "binary-dog"
    label = "Overlapping (binary DoG)"
    settings = {"binary_dog": BinaryDogSettings}
    columns = ("template", "fit_score", "fitted")
    detection_limit_px = 6.0
    decides_occlusion = True

    def sentence(self, recipe: Recipe) -> str:
        return (
            "Particles were detected by a fit of template contours, under bounded affine transforms, to the "
            "sign of a difference of Gaussians and then to the edges (Wen et al., doi:10.1039/d1na00524c)."
        )

    def detect(self, view: View, recipe: Recipe, progress: Progress) -> Detection:
        from napari_particlesize.methods.binary_dog.find import detect

        return Detection(
            detect(view.image, recipe.binary_dog, calibration=view.calibration, progress=progress)
        )

    def refine(self, image: Image, particles: Particles, model: EdgeModel, progress: Progress) -> Particles:
        from napari_particlesize.methods.binary_dog.rims import refine

        return refine(image, particles, model, progress=progress)

    def section(self, samples: Sequence[Sample], load: Load, recipe: Recipe) -> Section | None:
        from napari_particlesize.methods.binary_dog.report import section

        return section(samples, recipe)
