"""Everything that is kept about one image."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import shapely

from napari_particlesize.core.calibration import Calibration
from napari_particlesize.core.micrograph import Box
from napari_particlesize.core.particles import Particles

EdgeModel = Literal["flat", "sphere", "none"]
Polarity = Literal["dark", "bright", "both", "each"]
"""Whether particles are darker or brighter than their surroundings; with `each`, each image decides."""


@dataclass(frozen=True)
class Region:
    """A polygon in pixels whose particles count (`include`) or do not (`exclude`), on every frame.

    A method outlines the other two on one frame. A `support` is the carrier, and sets the area for density.
    What is `not_specimen`, such as a grid bar, is no part of the imaged area.
    """

    role: Literal["include", "exclude", "support", "not_specimen"]
    outline: Any
    frame: int = 0

    @property
    def drawn(self) -> bool:
        return self.role in ("include", "exclude")


@dataclass(frozen=True, eq=False)
class Result:
    """One image's particles, with what is needed to measure them when the image is not at hand.

    `calibration` already includes `correction_factor`. `corrected` is true once a user has edited it.
    `notes` are sentences about the file, and `method_notes` about what the method found.
    """

    name: str
    shape: tuple[int, int]
    frames: int = 1
    particles: Particles = field(default_factory=Particles.from_outlines)
    next_id: int = 1
    sample: str = ""
    calibration: Calibration | None = None
    correction_factor: float = 1.0
    source: Path | None = None
    checksum: str = ""
    channel: str = ""
    imaged_rows: int | None = None
    annotations: tuple[Box, ...] = ()
    regions: tuple[Region, ...] = ()
    analysed_frames: tuple[int, ...] = ()
    method: str = ""
    edge_model: EdgeModel | None = None
    polarity: Polarity | None = None
    detection_limit_px: float = 0.0
    acquisition: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    method_notes: tuple[str, ...] = ()
    provenance: dict[str, str] = field(default_factory=dict)
    corrected: bool = False

    @property
    def imaged_shape(self) -> tuple[int, int]:
        """Rows and columns above the data bar."""
        return self.imaged_rows or self.shape[0], self.shape[1]

    @property
    def has_picture(self) -> bool:
        """An analyser's table has none, and so no area, pixel size or border."""
        return self.shape != (1, 1)

    @property
    def remarks(self) -> tuple[str, ...]:
        """Every sentence that the user should see."""
        return self.notes + self.method_notes

    def found_regions(self, role: str) -> dict[int, Any]:
        """Return the `support` or what is `not_specimen`, for each frame that has any."""
        parts = defaultdict(list)
        for region in self.regions:
            if region.role == role:
                parts[region.frame].append(region.outline)
        return {frame: shapely.union_all(outlines) for frame, outlines in parts.items()}

    def measured(self) -> Result:
        """Return the result with only the rows that are measured: no cores and no groups."""
        counts = self.particles.table["role"] == "particle"
        return self if counts.all() else replace(self, particles=self.particles.where(counts))

    def region_of_interest(self) -> Any:
        """Return the part of the picture in which particles count."""
        area = pixel_box((0, 0, self.imaged_shape[1], self.imaged_shape[0]))
        if included := [r.outline for r in self.regions if r.role == "include"]:
            area = area & shapely.union_all(included)
        return area - shapely.union_all([r.outline for r in self.regions if r.role == "exclude"])

    def imaged_area(self) -> Any:
        """Return the region of interest without scale bars and lettering."""
        return self.region_of_interest() - shapely.union_all([pixel_box(box) for box in self.annotations])


def pixel_box(box: Box) -> Any:
    """Return the polygon around a block of pixels."""
    return shapely.box(*(side - 0.5 for side in box))
