"""Find particles with the network that ships with the plugin."""

from typing import TYPE_CHECKING

from napari_particlesize.core.method import (
    Detection,
    Detector,
    View,
)
from napari_particlesize.core.progress import Progress
from napari_particlesize.core.settings.detector import DetectorSettings

if TYPE_CHECKING:
    from napari_particlesize.core.recipe import Recipe


class Auto(Detector):
    name = "auto"
    label = "Any particles"
    settings = {"detector": DetectorSettings}
    detection_limit_px = 5.0
    network = "a convolutional neural network"

    def sentence(self, recipe: Recipe) -> str:
        taught = ", taught on corrected images" if recipe.detector.model else ""
        return f"Particles were detected by {self.network}{taught}."

    def detect(self, view: View, recipe: Recipe, progress: Progress) -> Detection:
        from napari_particlesize.methods.detector.find import detect

        return Detection(detect(view.image, recipe.detector, calibration=view.calibration, progress=progress))


class Supported(Auto):
    name = "supported"
    label = "Particles on a support"
    network = "a convolutional neural network for supported particles"

    def detect(self, view: View, recipe: Recipe, progress: Progress) -> Detection:
        from napari_particlesize.core.result import Region
        from napari_particlesize.methods.supported import detect, support_outline

        found = detect(view.image, recipe.detector, calibration=view.calibration, progress=progress)
        return Detection(found, (Region("support", support_outline(view.image, found)),))
