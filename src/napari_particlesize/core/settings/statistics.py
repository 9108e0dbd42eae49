"""Settings of the size distribution."""

from typing import Literal, Self

from pydantic import Field, model_validator

from napari_particlesize.core.calibration import parse_length
from napari_particlesize.core.settings.base import Length, Settings

Weighting = Literal["number", "area", "volume"]
Solid = Literal["sphere", "spheroid", "cylinder", "plate"]
MetalName = Literal["Ag", "Au", "Co", "Cu", "Fe", "Ir", "Ni", "Os", "Pd", "Pt", "Re", "Rh", "Ru"]


class StatisticsSettings(Settings):
    """How particles become a size distribution."""

    size: str = "ecd"
    """The column that is the size, without its unit, such as ecd, feret_min or length."""
    weighting: Weighting = "number"
    """What each particle counts for: one, its projected area, or its volume."""
    solid: Solid = "sphere"
    """The shape that gives a particle's volume; plates are taken to be equally thick."""
    border_correction: bool = True
    """Make up for large particles touching the border, and so being left out, more often."""
    group_by: Literal["folder", "prefix", "image", "none"] = "folder"
    """What makes a sample: a subfolder, a file name without its last number, each image, or all together."""
    bin_width: float | None = Field(None, gt=0)
    """Width of the histogram's bins in the unit of the size; chosen from the data if empty."""
    log_axis: bool = False
    """Draw sizes on a logarithmic axis."""
    fit: Literal["best", "normal", "log-normal", "mixture", "none"] = "best"
    """The curve drawn over the histogram."""
    seconds_per_frame: float | None = Field(None, gt=0)
    """The time between the frames of a film, for its table and plots; they count frames if empty."""
    metal: MetalName | None = None
    """The metal of a catalyst, for its dispersion and specific surface area."""
    min_mean: Length | None = None
    """A sample fails if its mean size is below this, such as 18 nm."""
    max_mean: Length | None = None
    """A sample fails if its mean size is above this, such as 22 nm."""
    max_cv: float | None = Field(None, gt=0)
    """A sample fails if its standard deviation is above this percentage of its mean."""

    @model_validator(mode="after")
    def _limits_are_in_order(self) -> Self:
        if self.min_mean and self.max_mean:
            (low, low_unit), (high, high_unit) = parse_length(self.min_mean), parse_length(self.max_mean)
            if low_unit == high_unit and low > high:
                raise ValueError("min_mean must not be above max_mean")
        return self
