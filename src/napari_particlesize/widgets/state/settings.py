"""The recipe that all docks of a viewer show and change."""

from pathlib import Path
from typing import Any

from psygnal import Signal

from napari_particlesize.core.recipe import Recipe, validated
from napari_particlesize.core.result import EdgeModel, Result


class SharedSettings:
    changed = Signal(Recipe)
    """Carries the recipe as it was before."""

    def __init__(self) -> None:
        self.recipe = Recipe()
        self._edge_models: dict[Path, EdgeModel] = {}

    def replace(self, recipe: Recipe) -> None:
        old, self.recipe = self.recipe, recipe
        if recipe != old:
            self.changed.emit(old)

    def update(self, **changes: Any) -> None:
        self.replace(self.recipe.model_copy(update=changes))

    def update_section(self, section: str, **changes: Any) -> None:
        settings = getattr(self.recipe, section)
        self.update(**{section: validated(type(settings), dict(settings) | changes)})

    def edge_model(self, result: Result, *, settled: bool = False) -> EdgeModel | None:
        """Return the edge model that is set, or that `auto` chose for this image or others in its folder.

        A `settled` choice is one that was made from a whole image.
        """
        if self.recipe.edge_model != "auto":
            return self.recipe.edge_model
        own = result.edge_model if result.method or not settled else None
        return own or (self._edge_models.get(result.source.parent) if result.source else None)

    def remember_edge_model(self, result: Result) -> None:
        if self.recipe.edge_model == "auto" and result.source and result.edge_model:
            self._edge_models.setdefault(result.source.parent, result.edge_model)
