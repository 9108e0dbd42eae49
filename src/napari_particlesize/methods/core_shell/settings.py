"""Settings of the search for cores."""

from typing import Literal

from pydantic import Field

from napari_particlesize.core.settings.base import Settings


class CoreShellSettings(Settings):
    """Find each particle's core, or the cavity of a hollow one."""

    enabled: bool = Field(False, title="After every search")
    """Outline the core or cavity of each particle, and measure its shell or wall."""
    core: Literal["auto", "dark", "bright"] = "auto"
    """Whether cores are darker or brighter than their shells."""
    outer_edge: Literal["auto", "flat", "sphere", "keep"] = "auto"
    """The profile that is fitted to the outer edge of a thin or faint shell; keep leaves it as found."""
