"""Which text is a length that could label a bar, read beyond doubt."""

import re
from dataclasses import dataclass

import numpy as np

from napari_particlesize.core.calibration import AMBIGUOUS_COMMA, length_nm
from napari_particlesize.io.printed import ocr
from napari_particlesize.io.printed.picture import Picture, Rect

_LENGTH = re.compile(
    r"(?<![^\W_]|[.,×])(?P<number>\d[\dD]*(?:[.,] ?[\dD]+)?|[lI]0*)[ _.]*"
    r"(?P<unit>micr0ns?|[nu] m|[^\W\d_]{1,3})(?![a-z])"
)
_SETTING = re.compile(r"(?i)(\bW\.? ?D\.?|\b[HV]?FW|\bF0V|field|width|size|dist\w*|\bsp0t|[=:~/<>]) *$")
_RECIPROCAL = re.compile(r"(?i)[1l] ?/ ?(nm|Å|A)|(nm|Å) ?\^?[-⁻] ?[1¹]")
_UNITS = {"nm": "nm", "um": "µm", "mm": "mm", "pm": "pm", "Å": "Å", "A": "Å", "micr0n": "µm", "micr0ns": "µm"}
_FRAMES = ((1.3, 0.8, 0.1), (0.4, 0.3, 0.25), (0.2, 0.1, -0.08))
"""What each reading takes in to the left, to the right, and above and below, in heights of the text."""
_SMALL_PX = 30
"""Text up to this height is read in every frame, and larger text only twice if both agree."""
_SURE, _SURE_OF_ODD = 0.6, 0.9
"""The least probability of a digit in a round number, and in another: a slashed 0 passes for an 8."""
_ODDS = 20
"""How much likelier than any other the unit must be."""
_TRACE = 0.01
"""Some readings of 2.5 lose the point, but not all chance of it."""


@dataclass(frozen=True)
class Label:
    """A printed length."""

    text: str
    nm: float


def rough_lengths(line: ocr.Line) -> list[Rect]:
    """Return where a line has a number followed by something like a unit of length."""
    if is_reciprocal(line):
        return []
    return [
        line.place(*match.span())
        for match in _LENGTH.finditer(line.text)
        if not names_setting(line.text[: match.start()])
        and any(
            chance > 1e-3 and _prior(_number(match), unit) for unit, chance in _units(line, match).items()
        )
    ]


def read_label(picture: Picture, rect: Rect, room: Rect) -> Label | None:
    """Read the length at `rect` in several frames within `room`. Two must be sure, and none may differ."""
    numbers, units, may_have_point = [], [], False
    for frame in _FRAMES:
        left, right, taller = (rect.height * share for share in frame)
        around = room & Rect(rect.x0 - left, rect.y0 - taller, rect.x1 + right, rect.y1 + taller)
        if min(around.width, around.height) < 0.4 * rect.height:
            return None
        if is_reciprocal(line := ocr.read_line(picture, around)):
            return None
        for match in _LENGTH.finditer(line.text):
            if line.place(*match.span()).gaps(rect)[0] > -0.5 * rect.height:
                continue
            if _is_part_of_more(line, match):
                return None
            number, (start, stop) = _number(match), match.span("number")
            may_have_point |= max(line.points[start : stop - 1], default=0) > _TRACE
            digits = [index for index in range(start, stop) if line.text[index] not in " .,"]
            if line.probabilities[digits].min() > (_SURE if _is_round(number) else _SURE_OF_ODD):
                numbers.append(number)
                units.append(_units(line, match))
        if len(numbers) == 2 and rect.height * picture.step > _SMALL_PX and len(set(numbers)) == 1:
            break
    same_digits = len({re.sub(r"\D", "", number) for number in numbers}) == 1
    if may_have_point:
        numbers = [number for number in numbers if not number.isdigit()]
    if len(numbers) < 2 or not same_digits or len({number.replace(",", ".") for number in numbers}) > 1:
        return None
    number = numbers[0]
    if re.match(r"0\d|[0.,]+$", number) or AMBIGUOUS_COMMA.fullmatch(number):
        return None
    read = {unit: np.mean([chances[unit] for chances in units]) for unit in units[0]}
    odds = {unit: chance * _prior(number, unit) for unit, chance in read.items()}
    *_, second, unit = sorted(odds, key=lambda unit: odds[unit])
    if read[unit] < 0.02 or odds[unit] <= _ODDS * odds[second] or not _prior(number, unit):
        return None
    return Label(text := f"{number} {unit}", length_nm(text))


def is_reciprocal(line: ocr.Line) -> bool:
    """Tell whether a line holds a unit such as 1/nm."""
    return bool(_RECIPROCAL.search(line.text))


def names_setting(text: str) -> bool:
    """Tell whether a text ends in a heading such as WD, which makes the next length a setting."""
    return bool(_SETTING.search(text))


def _number(match: re.Match[str]) -> str:
    return match["number"].translate(str.maketrans("lID", "110", " "))


def _is_round(number: str) -> bool:
    return bool(re.fullmatch(r"[1-5]|[12]5", re.sub(r"\D", "", number).strip("0")))


def _is_part_of_more(line: ocr.Line, match: re.Match[str]) -> bool:
    """Tell whether a number has a heading, or digits just before it."""
    before = line.text[: match.start()].rstrip()
    gap = (line.xs[match.start()] - line.xs[len(before) - 1]) / line.rect.height if before else np.inf
    continued = (gap < 1.1 and before[-1].isdigit()) or (gap < 2 and re.search(r"(^|\d)[.,]$", before))
    return bool(continued or names_setting(before))


def _units(line: ocr.Line, match: re.Match[str]) -> dict[str, float]:
    """Return the chance that the letters after a number spell each unit, however they were read."""
    chances = dict.fromkeys(_UNITS.values(), 0.0)
    for spelling, unit in _UNITS.items():
        chances[unit] += line.chance_of(spelling, *match.span("unit"))
    return chances


def _prior(number: str, unit: str) -> float:
    """Return how usual such a bar is. A blurred µ passes for a p, and an n for an m."""
    value = float(number.replace(",", "."))
    if unit == "mm":  # A working distance has lost its heading on some data bars, but is seldom round.
        return 0 if not _is_round(number) else 0.3 if value <= 5 else 0.005
    return 0.05 * (value >= 50) if unit == "pm" else 1.0
