"""The one callback through which long work reports, and is cancelled."""

from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from napari_particlesize.core.particles import Particles


class Progress(Protocol):
    """Hears how far the work is, from 0 to 1, and raises `Cancelled` to stop it.

    `found` holds particles found since the last call, for showing while the work goes on.
    """

    def __call__(self, fraction: float, message: str = "", found: Particles | None = None) -> None: ...


def silent(fraction: float, message: str = "", found: Particles | None = None) -> None:
    """Ignore progress."""


def span(progress: Progress, start: float, stop: float) -> Progress:
    """Return a callback for a step that fills `start` to `stop` of the whole."""

    def report(fraction: float, message: str = "", found: Particles | None = None) -> None:
        progress(start + fraction * (stop - start), message, found)

    return report
