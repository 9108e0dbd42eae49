"""The recipe that all docks of a viewer show and change."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from psygnal import Signal

from napari_particlesize.core.conditions import parse_conditions
from napari_particlesize.core.decisions import Decisions
from napari_particlesize.core.recipe import Recipe, validated
from napari_particlesize.core.result import Result
from napari_particlesize.measure.descriptors import split_unit
from napari_particlesize.workflow import analysis


class SharedSettings:
    changed = Signal(Recipe)
    """Carries the recipe as it was before."""

    def __init__(self) -> None:
        self.recipe = Recipe()
        self._decided: dict[Path, Decisions] = {}

    def replace(self, recipe: Recipe) -> None:
        old, self.recipe = self.recipe, recipe
        if recipe != old:
            self.changed.emit(old)

    def update(self, **changes: Any) -> None:
        self.replace(self.recipe.model_copy(update=changes))

    def update_section(self, section: str, **changes: Any) -> None:
        settings = getattr(self.recipe, section)
        self.update(**{section: validated(type(settings), dict(settings) | changes)})

    def replace_conditions(self, column: str, new: Iterable[str]) -> None:
        """Put conditions in place of the filters' conditions on a column."""
        stem, keep = split_unit(column)[0], self.recipe.filters.keep
        others = [text for text in keep if split_unit(parse_conditions(text)[0].column)[0] != stem]
        self.update_section("filters", keep=(*others, *new))

    def decisions(self, result: Result, *, settled: bool = False) -> Decisions:
        """Return what the recipe sets, or else what `auto` chose for this image or others in its folder.

        A `settled` choice is one that was made from a whole image.
        """
        own = Decisions.of(result) if result.method or not settled else Decisions()
        nearby = self._decided.get(result.source.parent) if result.source else None
        return Decisions.of(self.recipe) | own | (nearby or Decisions())

    def remember_decisions(self, result: Result) -> None:
        """Keep what `auto` first chose in a folder for its other images, but not the polarity.

        One image cannot tell whether its neighbours are of another kind; a batch looks at several.
        """
        if result.source:
            folder, given = (
                result.source.parent,
                analysis.settled(self.recipe.model_copy(update={"method": result.method})),
            )
            chosen = dataclasses.replace(Decisions.of(result), **dict.fromkeys([*given.made, "polarity"]))
            self._decided[folder] = self._decided.get(folder, Decisions()) | chosen
