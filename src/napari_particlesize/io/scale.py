"""Choosing a pixel size among the metadata, a typed value and the scale bar."""

import math
from dataclasses import replace

from napari_particlesize.core.calibration import Calibration
from napari_particlesize.core.micrograph import Micrograph, ScaleBar

_TOLERANCE = 0.02
_BAR_TOLERANCE = 0.04  # Some vendors measure over their ticks, others between the centres.
_BAR_TOLERANCE_PX = 2
_DISAGREEMENT = "The pixel sizes disagree"


def resolve(micrograph: Micrograph, *, typed_nm: float | None = None, override: bool = False) -> Micrograph:
    """Calibrate by the metadata, else by `typed_nm`, else by the scale bar; note any disagreement.

    With `override`, the typed value comes before the metadata.
    """
    known = micrograph.calibration
    typed = None if typed_nm is None else Calibration(typed_nm, typed_nm, "typed")
    bar = micrograph.scale_bar
    stored = known if known and known.source == "metadata" else None
    printed = bar_calibration(bar) if bar else None
    order = [typed, stored] if override else [stored, typed]
    offers = [offer for offer in (*order, None if stored or typed else known, printed) if offer]
    if not offers:
        return micrograph
    chosen = offers[0]
    notes = [note for note in micrograph.notes if not note.startswith(_DISAGREEMENT)]
    for other in offers[1:]:
        slack, sides = _TOLERANCE, [(chosen.x_nm, other.x_nm), (chosen.y_nm, other.y_nm)]
        if bar and other is printed:  # A bar says nothing about a pixel's height.
            slack, sides = max(_BAR_TOLERANCE, _BAR_TOLERANCE_PX / math.dist(bar.start, bar.end)), sides[:1]
        if any(abs(theirs / ours - 1) > slack for ours, theirs in sides):
            notes.append(f"{_DISAGREEMENT}: {chosen} is used, not {other}.")
    return replace(micrograph, calibration=chosen, notes=tuple(notes))


def bar_calibration(bar: ScaleBar) -> Calibration:
    """Return the pixel size that a scale bar gives."""
    pixels = math.dist(bar.start, bar.end)
    size = bar.length_nm / pixels if pixels else math.inf
    return Calibration(size, size, "scale bar", f"{bar.text} over {pixels:.1f} px")
