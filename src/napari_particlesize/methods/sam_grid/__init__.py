"""SAM without the mouse."""

from typing import TYPE_CHECKING

from pydantic import Field

from napari_particlesize.core.method import (
    Detection,
    Detector,
    View,
)
from napari_particlesize.core.progress import Progress
from napari_particlesize.core.settings.base import Length, Settings
from napari_particlesize.core.settings.sam import SamSettings

if TYPE_CHECKING:
    from napari_particlesize.core.recipe import Recipe


class SamGridSettings(Settings):
    """Prompt SAM with a grid of points."""

    points_per_side: int = Field(32, ge=2, le=128)
    """Grid points along each side of a tile."""
    min_quality: float = Field(0.7, ge=0, le=1)
    """Drop masks that SAM itself scores below this, from 0 to 1."""
    opening: Length = "1 px"
    """Radius of the opening that removes spurs and thin necks, such as 0.2 nm or 1 px."""


class SamGrid(Detector):
    name = "sam-grid"
    label = "SAM grid (slow)"
    settings = {"sam_grid": SamGridSettings, "sam": SamSettings}
    detection_limit_px = 6.0

    def sentence(self, recipe: Recipe) -> str:
        return "Particles were detected by Segment Anything, prompted with a grid of points."

    def detect(self, view: View, recipe: Recipe, progress: Progress) -> Detection:
        from napari_particlesize.methods.sam_grid.find import detect

        return Detection(
            detect(view.image, recipe.sam_grid, recipe.sam, calibration=view.calibration, progress=progress)
        )
