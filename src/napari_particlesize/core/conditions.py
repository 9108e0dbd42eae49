"""Conditions on columns as users type them, such as `mean_intensity < 120`. Nothing is evaluated."""

import math
import re
from typing import NamedTuple

from napari_particlesize.core.calibration import AMBIGUOUS_COMMA, parse_length
from napari_particlesize.core.errors import ParticleSizeError

CLASS = "class"
"""Stands for whichever column holds the particles' classes."""

_SIGN = re.compile(r"(<=|>=|==|!=|[<>=≤≥≠])")
_SPELLINGS = {"≤": "<=", "≥": ">=", "≠": "!=", "=": "=="}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_NAME = re.compile(r"[^\W\d][\w ]*")
_NUMBER = re.compile(
    r"(?P<number>[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?)\s*(?P<unit>[^\W\d]*?)(?P<square>\^?[2²])?"
)
_LONGEST = 300


class Condition(NamedTuple):
    """A column against a number or some names. `unit` is `nm`, `px`, `nm2`, `px2` or empty."""

    column: str
    sign: str
    value: float = math.nan
    unit: str = ""
    names: tuple[str, ...] = ()


def parse_conditions(text: str) -> list[Condition]:
    """Read `length > 30 nm`, `2 <= aspect_ratio <= 5` (which is two conditions) or `class = rod or cube`."""
    parts = [_SPELLINGS.get(part, part).strip() for part in _SIGN.split(text)]
    if len(text) <= _LONGEST:
        match parts:
            case [low, first, column, second, high] if {first, second} <= _MIRRORED.keys():
                if first[0] == second[0] and _NAME.fullmatch(column):
                    return [
                        _against_number(column, _MIRRORED[first], low, text),
                        _against_number(column, second, high, text),
                    ]
            case [column, sign, value] if _NAME.fullmatch(column) and value:
                if sign in _MIRRORED or (_NUMBER.fullmatch(value) and _key(column) != CLASS):
                    return [_against_number(column, sign, value, text)]
                names = (value, *re.split(r"\s+or\s+|,", value))
                return [Condition(_key(column), sign, names=tuple(n.strip(" '\"").casefold() for n in names))]
            case [value, sign, column] if _NAME.fullmatch(column):
                return [_against_number(column, _MIRRORED.get(sign, sign), value, text)]
    raise _unreadable(text)


def _against_number(column: str, sign: str, value: str, text: str) -> Condition:
    match = _NUMBER.fullmatch(value)
    if match is None or (match["square"] and not match["unit"]) or _key(column) == CLASS:
        raise _unreadable(text)
    if AMBIGUOUS_COMMA.fullmatch(digits := match["number"].lstrip("+-")):
        plain, decimal = digits.replace(",", ""), digits.replace(",", ".")
        raise ParticleSizeError(f"The comma in '{text}' is ambiguous: write {plain} or {decimal}.")
    if not math.isfinite(number := float(match["number"].replace(",", "."))):
        raise _unreadable(text)
    if not match["unit"]:
        return Condition(_key(column), sign, number)
    factor, unit = parse_length(f"1 {match['unit']}")
    if match["square"]:
        return Condition(_key(column), sign, number * factor**2, f"{unit}2")
    return Condition(_key(column), sign, number * factor, unit)


def _key(column: str) -> str:
    return "_".join(column.casefold().split())


def _unreadable(text: str) -> ParticleSizeError:
    return ParticleSizeError(
        f"'{text[:60]}' is not a condition: write one like mean_intensity < 120, "
        "20 nm < length < 60 nm or class = rod."
    )
