"""Which text is a length that could label a bar, read beyond doubt."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from napari_particlesize.core.calibration import length_nm
from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.io.printed import ocr
from napari_particlesize.io.printed.picture import Picture, Rect

_ROUGH = re.compile(r"[\dlI][\d.,]*(?:(?<=[.,]) \d+)? *(?:[^\W\d]{1,7}|[nu] m)")
_LENGTH = re.compile(
    r"(?<![\w.,/=:~<>×])(?P<number>\d+(?:[.,] ?\d+)?) *"
    r"(?P<unit>(?i:micr0ns?|[num] ?m)|pm|Å|(?<= )A(?![A-Za-z]))(?![a-z\d/^⁻²]|-[1¹])"
)
_QUANTITY = re.compile(r"(?i)(\bW\.? ?D\.?|\b[HV]?FW|\bF0V|field|width|size|dist\w*|\bsp0t|[=:~/]) *$")
_RECIPROCAL = re.compile(r"(?i)[1l] ?/ ?(nm|Å|A)|(nm|Å) ?\^?[-⁻] ?[1¹]")
_TRACE = 0.01
_SMALL_PX = 30
_UNITS = {"um": "µm", "micr0n": "µm", "micr0ns": "µm", "a": "Å", "å": "Å"}


@dataclass(frozen=True)
class Label:
    """A printed length."""

    text: str
    nm: float
    rect: Rect


def rough_lengths(line: ocr.Line) -> list[Rect]:
    """Return where a line has a number followed by letters."""
    return [_place(line, *match.span()) for match in _ROUGH.finditer(line.text)]


def read_label(picture: Picture, line: ocr.Line, rect: Rect, room: Rect) -> Label | None:
    """Return the length at `rect` in a line, if a second reading within `room` agrees and none differs.

    The later readings take in more on each side, which shows a digit or a word that the first cut off.
    Small text is always read four times.
    """
    height = rect.height
    votes = []
    for frame in (None, (1.3, 0.5, 0.0), (0.3, 0.2, 0.12), (0.1, 0.0, -0.14)):
        if frame:
            left, right, taller = (height * share for share in frame)
            line = ocr.read_line(
                picture, room & Rect(rect.x0 - left, rect.y0 - taller, rect.x1 + right, rect.y1 + taller)
            )
        for label in _lengths(line):
            if label.rect.gaps(rect)[0] < -0.5 * height:
                votes.append(label)
        if len({label.nm for label in votes}) > 1 or any(not label.nm for label in votes):
            return None
        if len(votes) == 2 and height * picture.step > _SMALL_PX:
            break
    return replace(votes[0], rect=rect) if len(votes) >= 2 else None


def is_reciprocal(line: ocr.Line) -> bool:
    """Tell whether a line holds a unit such as 1/nm."""
    return bool(_RECIPROCAL.search(line.text))


def names_quantity(line: ocr.Line) -> bool:
    """Tell whether a line ends in a heading such as WD, which makes the next length a setting."""
    return bool(_QUANTITY.search(line.text))


def _lengths(line: ocr.Line) -> Iterator[Label]:
    """Yield the lengths that are clearly legible. One such as `WD 10 mm` or `5 1/nm` has 0 nm."""
    for match in _RECIPROCAL.finditer(line.text):
        yield Label(match[0], 0, _place(line, *match.span()))
    for match in _LENGTH.finditer(line.text):
        number, unit = match["number"].replace(" ", ""), match["unit"].replace(" ", "").lower()
        text, place = f"{number} {_UNITS.get(unit, unit)}", _place(line, *match.span())
        before = line.text[: match.start()].rstrip()
        gap = (line.xs[match.start()] - line.xs[len(before) - 1]) / line.rect.height if before else math.inf
        continued = (gap < 1.1 and before[-1].isdigit()) or (gap < 2 and re.search(r"(^|\d)[.,]$", before))
        if continued or _QUANTITY.search(before):
            yield Label(text, 0, place)
            continue
        # Some readings of 2.5 lose the point, but not all trace of it.
        digits = range(match.start(), match.end("number") - 1)
        if number.isdigit() and max(line.points[digits], default=0) > _TRACE:
            yield Label(text, 0, place)
            continue
        chances = [line.probabilities[i] for i in range(*match.span()) if line.text[i] not in " .,AÅ"]
        # A blurred µ passes for a p and an n for an m, whereas Å and A both mean the same.
        least = {"pm": 0.97, "mm": 0.98, "a": 0.45, "å": 0.45}.get(unit, 0.8)
        if min(chances) < 0.6 or line.probabilities[match.start("unit")] < least or re.match(r"0\d", number):
            continue
        try:
            nm = length_nm(text)
        except ParticleSizeError:
            continue
        # A working distance has lost its heading on some data bars, but is seldom a round number,
        # and no microscope's bar is as short as 10 pm.
        if nm > 0.01 and (
            unit != "mm" or re.fullmatch(r"[1-5]0*|[12]5", re.sub(r"\D", "", number).lstrip("0"))
        ):
            yield Label(text, nm, place)


def _place(line: ocr.Line, start: int, stop: int) -> Rect:
    """Return the part of a line's rectangle that these characters take."""
    margin = 0.4 * line.rect.height
    x0 = line.xs[start] - margin if line.text[:start].strip() else line.rect.x0
    x1 = line.xs[stop - 1] + margin if line.text[stop:].strip() else line.rect.x1
    return replace(line.rect, x0=float(x0), x1=float(x1))
