"""An image's layer in its viewer: the place on which overlays are laid."""

from typing import Any

import numpy as np
import shapely
from psygnal import Signal

from napari_particlesize.core.arrays import Ints
from napari_particlesize.core.prompt import Point
from napari_particlesize.widgets.parts.background import Jobs
from napari_particlesize.widgets.state.image import OpenImage


class Stage:
    """Converts between the screen, napari's world and the image's pixels, and lists the overlays."""

    overlay_added = Signal()

    def __init__(self, state: OpenImage, viewer: Any, image: Any, jobs: Jobs) -> None:
        self.state, self.viewer, self.image, self.jobs = state, viewer, image, jobs
        self.adding = False
        """An overlay is being put into the viewer."""
        self.views: dict[str, Any] = {}
        """Each `Overlay`, by the end of its layer's name."""

    @property
    def layers(self) -> list[Any]:
        return [layer for view in self.views.values() if (layer := view.existing) is not None]

    def to_pixels(self, world: Any) -> Point:
        position = np.zeros(self.image.ndim)
        position[-2:] = world[-2:]
        y, x = self.image.world_to_data(position)[-2:]
        return float(x), float(y)

    def screen_pixel(self) -> float:
        """Return how many pixels of the image one pixel of the screen spans."""
        return float(1 / (self.viewer.scene.camera.zoom * np.abs(self.image.scale[-2:]).min()))

    def nearest_the_middle(self, geometries: np.ndarray, most: int) -> Ints:
        """Return, in their order, the positions of the `most` geometries nearest the middle of the view."""
        if len(geometries) <= most:
            return np.arange(len(geometries))
        centres = shapely.bounds(geometries).reshape(-1, 2, 2).mean(axis=1)
        distances = np.abs(centres - self.to_pixels(self.viewer.scene.camera.center)).max(axis=1)
        return np.sort(np.argpartition(distances, most)[:most])

    def fit_view(self) -> None:
        self.viewer.fit_to_view(layers=[self.image], margin=0.03)

    def frame_at(self, world: Any) -> int:
        if not self.state.micrograph.is_stack:
            return 0
        index = round(self.image.world_to_data(world)[0])
        return int(np.clip(index, 0, self.state.micrograph.frames - 1))
