"""What is decided once for a whole sample, as deciding it for each image could fake a difference."""

from dataclasses import asdict, dataclass, fields
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from napari_particlesize.core.recipe import Recipe
    from napari_particlesize.core.result import EdgeModel, Result


@dataclass(frozen=True)
class Decisions:
    """None stands for what is still open.

    Each field is also a setting of `Recipe`, where `auto` leaves it open, and a field of `Result`.
    """

    edge_model: EdgeModel | None = None

    @classmethod
    def of(cls, holder: Recipe | Result) -> Self:
        """Return what a recipe sets, or what was decided for a result."""
        values = {field.name: getattr(holder, field.name) for field in fields(cls)}
        return cls(**{name: value for name, value in values.items() if value != "auto"})

    @property
    def made(self) -> dict[str, str]:
        return {name: value for name, value in asdict(self).items() if value is not None}

    @property
    def complete(self) -> bool:
        return len(self.made) == len(fields(self))

    def __or__(self, other: Self) -> Self:
        """Fill what is open from `other`."""
        return type(self)(**other.made | self.made)  # type: ignore[arg-type]

    def contradict(self, other: Self) -> bool:
        return self | other != other | self

    def into(self, recipe: Recipe) -> Recipe:
        """Return the recipe with these decisions as its settings."""
        return recipe.model_copy(update=self.made)
