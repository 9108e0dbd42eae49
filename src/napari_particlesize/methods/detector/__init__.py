"""Find particles with the network that ships with the plugin."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from napari_particlesize.core.method import (
    Detection,
    Detector,
    Load,
    View,
)
from napari_particlesize.core.progress import Progress
from napari_particlesize.core.settings.detector import DetectorSettings

if TYPE_CHECKING:
    from napari_particlesize.core.arrays import Image
    from napari_particlesize.core.particles import Particles
    from napari_particlesize.core.recipe import Recipe
    from napari_particlesize.core.result import EdgeModel
    from napari_particlesize.measure.statistics.samples import Sample
    from napari_particlesize.report.sections import Section


class Auto(Detector):
    name = "auto"
    label = "Any particles"
    settings = {"detector": DetectorSettings}
    detection_limit_px = 5.0
    follows_polarity = decides_occlusion = True
    supported = False
    network = "convolutional neural networks that recover their hidden parts"

    def sentence(self, recipe: Recipe) -> str:
        taught = ", taught on corrected images" if recipe.detector.model else ""
        return f"Particles were detected by {self.network}{taught}."

    def detect(self, view: View, recipe: Recipe, progress: Progress) -> Detection:
        from napari_particlesize.methods.detector.detection import detection

        return detection(view, recipe.detector, supported=self.supported, progress=progress)

    def section(self, samples: Sequence[Sample], load: Load, recipe: Recipe) -> Section | None:
        from napari_particlesize.report.doubts import doubts_section

        return doubts_section(samples, load)

    def refine(self, image: Image, particles: Particles, model: EdgeModel, progress: Progress) -> Particles:
        from napari_particlesize.methods.detector.detection import refine

        return refine(image, particles, model, progress)


class Supported(Auto):
    name = "supported"
    label = "Particles on a support"
    supported = True
    network = "convolutional neural networks for supported particles"

    def detect(self, view: View, recipe: Recipe, progress: Progress) -> Detection:
        from napari_particlesize.core.result import Region
        from napari_particlesize.methods.detector.support import support_outline

        found = super().detect(view, recipe, progress)
        support = Region("support", support_outline(view.image, found.particles))
        return replace(found, regions=(*found.regions, support))
