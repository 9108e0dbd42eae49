"""What a user points at."""

from dataclasses import dataclass

Point = tuple[float, float]
"""(x, y) in pixels."""


@dataclass(frozen=True)
class Prompt:
    """Points inside and outside one particle, and a box (x0, y0, x1, y1) around one or a group."""

    inside: tuple[Point, ...] = ()
    outside: tuple[Point, ...] = ()
    box: tuple[float, float, float, float] | None = None

    def __bool__(self) -> bool:
        return bool(self.inside or self.box)

    @property
    def points(self) -> list[Point]:
        """Every position that the prompt names."""
        corners = [self.box[:2], self.box[2:]] if self.box else []
        return [*self.inside, *self.outside, *corners]
