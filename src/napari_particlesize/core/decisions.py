"""What is decided once for a whole sample, as deciding it for each image could fake a difference."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from napari_particlesize.core.recipe import Recipe
    from napari_particlesize.core.result import EdgeModel, Polarity, Result

CLEAR_VOTE = 4.0
"""An image whose vote on the polarity is larger than this leaves no doubt about it."""


@dataclass(frozen=True)
class Decisions:
    """None stands for what is still open.

    Each field is also a setting of `Recipe`, where `auto` leaves it open, and a field of `Result`.
    """

    edge_model: EdgeModel | None = None
    polarity: Polarity | None = None

    @classmethod
    def of(cls, holder: Recipe | Result) -> Self:
        """Return what a recipe sets, or what was decided for a result."""
        values = {field.name: getattr(holder, field.name) for field in fields(cls)}
        return cls(**{name: value for name, value in values.items() if value != "auto"})

    @property
    def made(self) -> dict[str, str]:
        return {name: value for name, value in asdict(self).items() if value is not None}

    def __or__(self, other: Self) -> Self:
        """Fill what is open from `other`."""
        return type(self)(**other.made | self.made)  # type: ignore[arg-type]

    def contradict(self, other: Self) -> bool:
        return self | other != other | self

    def into(self, recipe: Recipe) -> Recipe:
        """Return the recipe with these decisions as its settings."""
        return recipe.model_copy(update=self.made)


def choose_polarity(votes: Sequence[float]) -> Polarity | None:
    """Return the polarity that images vote for, each above zero for bright; `each` if they clearly differ."""
    if not any(votes):
        return None
    if min(votes) < -CLEAR_VOTE and max(votes) > CLEAR_VOTE:
        return "each"
    return "bright" if sum(votes) > 0 else "dark"
