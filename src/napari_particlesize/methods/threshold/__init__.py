"""The classical method, which needs no weights."""

from typing import TYPE_CHECKING

from napari_particlesize.core.method import (
    Detection,
    Detector,
    View,
)
from napari_particlesize.core.progress import Progress
from napari_particlesize.methods.threshold.settings import ThresholdSettings

if TYPE_CHECKING:
    from napari_particlesize.core.recipe import Recipe


class Threshold(Detector):
    name = "threshold"
    label = "By brightness (threshold)"
    settings = {"threshold": ThresholdSettings}
    detection_limit_px = 4.0

    def sentence(self, recipe: Recipe) -> str:
        return "Particles were detected by intensity thresholding."

    def detect(self, view: View, recipe: Recipe, progress: Progress) -> Detection:
        from napari_particlesize.methods.threshold.find import detect

        return Detection(
            detect(view.image, recipe.threshold, calibration=view.calibration, progress=progress)
        )
