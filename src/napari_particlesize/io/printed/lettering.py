"""Telling print from specimen. A missed letter costs one false particle; a false one hides real ones."""

import re

import numpy as np

from napari_particlesize.io.printed import ocr
from napari_particlesize.io.printed.bars import Bar
from napari_particlesize.io.printed.picture import Picture

_TELLING = re.compile(r"[2-69a-hkmnp-tw-zA-HKMNP-SWZ]")
"""Characters that rings, rods and their clusters do not resemble."""
_LENGTH = re.compile(r"\d ?[nu]m")
_PANEL_LETTER = re.compile(r"\(?[a-hkA-HK]\d?\)?|\(\w{1,3}\)|I?V|V?II+")


def is_drawn(picture: Picture, bar: Bar) -> bool:
    """Tell a bar from a rod: it lacks the grain around it, or nothing else in the picture has its ink."""
    plane = picture.planes[0]
    x0, y0, x1, y1 = bar.body.grown(-3, 0).box(plane.shape)
    rows = plane[np.clip([(y0 + y1 - 1) // 2, y0 - 5, y1 + 4], 0, len(plane) - 1), x0:x1]
    inside, *around = np.mean(np.abs(rows[:, 2:] - rows[:, :-2]), axis=1)
    alike = np.count_nonzero(np.abs(plane - np.median(rows[0])) < 0.05)
    return bool(
        y1 - y0 > 1 and inside < 0.02 and (inside < 0.3 * min(around) or alike < 4 * (x1 - x0) * (y1 - y0))
    )


def is_lettering(picture: Picture, line: ocr.Line) -> bool:
    """Tell whether a line is clearly a word or a length, or the letter of a figure's panel."""
    rect, whole, near = line.rect, picture.rect, 0.12 * picture.side
    if rect.height > 0.22 * picture.side or not line.text:
        return False
    at_side = min(rect.x0, whole.x1 - rect.x1) < near
    if at_side and _PANEL_LETTER.fullmatch(line.text.replace(" ", "")):
        # The vote on a c is split between its cases.
        legible = line.probabilities.min() > (0.45 if "c" in line.text.lower() else 0.8)
        return (rect.y0 < near and bool(legible)) or ")" in line.text
    clear = "".join(c for c, chance in zip(line.text, line.probabilities, strict=True) if chance > 0.8)
    telling = len(set(_TELLING.findall(clear))) >= 2 and len(clear) >= 3 - at_side
    return len(clear) >= 0.75 * len(line.text) and (telling or bool(_LENGTH.search(clear)))
