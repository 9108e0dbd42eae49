"""A layer that lies over one image, and follows its name, its place and its fate."""

from collections.abc import Callable
from functools import cache
from typing import Any

from napari.layers import Shapes

from napari_particlesize.plugin.layers import placement
from napari_particlesize.widgets.layers.neighbours import place
from napari_particlesize.widgets.layers.stage import Stage
from napari_particlesize.widgets.parts.background import FILES

OVERLAY = "overlay"
"""In a layer's metadata: it is one of these."""
COVERED = "covered"
"""In a layer's metadata: it is hidden only because another image is the current one."""
MOST_SHAPES = 300
"""napari builds shapes one by one, so a Shapes layer gets no more than these, from the middle of the view."""


class Overlay:
    """The layer is made on first need, and again if the user deletes it."""

    def __init__(self, stage: Stage, suffix: str) -> None:
        self._stage, self._state, self._suffix = stage, stage.state, suffix
        self._layer: Any = None
        self._name = ""
        self._stage.views[suffix] = self

    @property
    def existing(self) -> Any:
        return self._layer if self._layer in self._stage.viewer.layers else None

    def add(self, kind: str, data: Any = None, **options: Any) -> Any:
        """Add the layer under the guides, and leave the user's selection of layers alone."""
        state, layers = self._state, self._stage.viewer.layers
        active = layers.selection.active
        self._stage.adding = True
        try:
            self._layer = getattr(self._stage.viewer, f"add_{kind}")(
                data,
                name=f"{self._stage.image.name} {self._suffix}",
                visible=state.is_current,
                **self.placement(),
                metadata={OVERLAY: True, COVERED: not state.is_current},
                **options,
            )
        finally:
            self._stage.adding = False
        self._name = self._layer.name
        if (guides := self._stage.views["guides"].existing) not in (None, self._layer):
            layers.move(layers.index(guides), len(layers))
        layers.selection.active = active
        self._stage.overlay_added.emit()
        return self._layer

    def placement(self) -> dict[str, Any]:
        return placement(self._stage.image)

    def take_over(self, layer: Any) -> None:
        self._layer, self._name = layer, layer.name
        layer.metadata[OVERLAY] = True

    def remove(self) -> None:
        self._stage.jobs.cancel(self._suffix)
        if self.existing is not None:
            self._stage.viewer.layers.remove(self._layer)
        self._layer = None

    def follow_image(self) -> None:
        if (layer := self.existing) is None:
            return
        place(layer, self.placement())
        if layer.name == self._name:
            layer.name = f"{self._stage.image.name} {self._suffix}"
            self._name = layer.name

    def once_shapes_are_quick(self, action: Callable[[], Any]) -> None:
        """Act now, or if this is the first Shapes layer, after a worker has compiled napari's code for it."""
        if _compile_shapes.cache_info().currsize:
            action()
        else:
            self._stage.jobs.run(self._suffix, lambda _: _compile_shapes(), lambda _: action(), queue=FILES)


@cache
def _compile_shapes() -> None:
    """Where numba is installed, the first shapes take up to ten seconds."""
    square, notched = [(0, 0), (0, 9), (9, 9), (9, 0)], [(0, 0), (0, 9), (9, 9), (4, 5), (9, 0)]
    Shapes(ndim=2).add(
        [square, square, notched, notched], shape_type=["rectangle", "polygon", "polygon", "path"]
    )
