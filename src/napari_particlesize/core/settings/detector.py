"""Settings of the learned detector."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from napari_particlesize.core.settings.base import Settings


class Look(Settings):
    """What a particle looks like."""

    size_px: float = Field(gt=0)
    """The equivalent diameter."""
    elongation: float = Field(gt=0)
    """The long axis over the short one."""
    roundness: float
    """How much of the circle around it it fills, with the elongation taken out: 0.64 for a rectangle."""
    contrast: float
    """How much brighter it is than its surroundings, as a share of the image's range."""
    hollowness: float
    """How much weaker that contrast is in the middle than near the edge, from -1 to 1."""


class Likeness(Settings):
    """What Find more like these has learnt."""

    lowest: Look
    """The lower limits of a similar particle."""
    highest: Look
    """The upper limits of a similar particle."""
    wanted: tuple[Look, ...] = Field(min_length=1)
    """The particles that were marked as right."""
    unwanted: tuple[Look, ...] = ()
    """The particles that were marked as wrong."""
    pixel_nm: float | None = Field(None, gt=0)
    """The pixel size of the marked image, so that sizes carry over to other magnifications."""
    min_confidence: float = Field(1, gt=0, le=1)
    """Lowers the detector's own limit, if the marked particles are faint."""
    on_support: bool = False
    """Whether the marked particles are best found as particles on a support."""


class DetectorSettings(Settings):
    """Find particles with the network that ships with the plugin."""

    model: Path | None = None
    """A model file made by Teach; the shipped model if empty."""
    min_confidence: float = Field(0.5, ge=0.01, le=0.99)
    """Keep particles that are at least this likely to be real. Lower it to find fainter ones."""
    device: Literal["auto", "cuda", "mps", "cpu"] = "auto"
    """Where the network runs; auto takes a GPU if there is one."""
    like: Likeness | None = None
    """Keep only particles like those marked with Find more like these."""
