"""Settings of the fit of whole outlines to overlapping particles."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from napari_particlesize.core.settings.base import Length, Settings

BasicShape = Literal["disc", "hexagon", "cube", "triangle", "rod"]


class DrawnTemplate(Settings):
    """The outline of one typical particle."""

    points: Annotated[tuple[tuple[float, float], ...], Field(min_length=3)]
    """Its corners as (x, y) in pixels."""
    pixel_nm: float | None = Field(None, gt=0)
    """The pixel size of the image that it was drawn on, so that it carries over to other magnifications."""

    @field_validator("points")
    @classmethod
    def _encloses_an_area(cls, points: tuple[tuple[float, float], ...]) -> tuple[tuple[float, float], ...]:
        import shapely  # Here, so that --help does not wait for NumPy.

        if shapely.minimum_width(shapely.MultiPoint(points)).length < 3:
            raise ValueError("a template must be at least 3 px wide")
        return points


class BinaryDogSettings(Settings):
    """Fit whole outlines to overlapping particles."""

    shape: Literal["auto"] | BasicShape = "auto"
    """The shape to fit; auto learns the shapes from the particles that lie alone."""
    width: Length | None = None
    """A typical particle's smallest width for a basic shape, such as 20 nm; read from the image if empty."""
    polarity: Literal["auto", "dark", "bright"] = "auto"
    """Whether the particles are darker or brighter than the background."""
    min_score: float = Field(0.25, ge=0.05, le=1)
    """A fit counts if this share of its outline lies on an edge; one below it is marked as occluded."""
    drawn: tuple[DrawnTemplate, ...] = ()
    """Outlines to fit in place of the learnt or basic shapes."""
