"""Pixel sizes, and lengths as people type them."""

import math
import re
import unicodedata
from dataclasses import dataclass
from typing import Literal

from napari_particlesize.core.errors import ParticleSizeError

# Keys are NFKC-normalised and case-folded, so both µ signs and both Å signs are covered.
_NM_PER_UNIT = {
    unit: nm
    for nm, units in {
        1e-3: "pm picometer picometre",
        0.1: "å a angstrom ångström",
        1.0: "nm nanometer nanometre",
        1e3: "μm um μ micron micrometer micrometre",
        1e6: "mm millimeter millimetre",
        1e7: "cm centimeter centimetre",
        1e9: "m meter metre",
    }.items()
    for name in units.split()
    # Only words have a plural: ms and µs are times.
    for unit in ([name, f"{name}s"] if len(name) > 2 else [name])
}
AMBIGUOUS_COMMA = re.compile(r"[1-9]\d{0,2},\d{3}")
"""A number such as 1,000, whose comma may separate thousands or decimals."""
_LENGTH = re.compile(
    r"(?P<number>(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?)\s*(?P<unit>[^\W\d]*)(?:\s*(?:/|per)\s*(?:px|pixel))?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Calibration:
    """The size of a pixel in nanometres, and where that value came from."""

    y_nm: float
    x_nm: float
    source: Literal["metadata", "typed", "scale bar"]
    detail: str = ""

    def __post_init__(self) -> None:
        if not all(0 < side < math.inf for side in (self.y_nm, self.x_nm)):
            raise ParticleSizeError("A pixel size must be above zero.")

    @property
    def nm(self) -> float:
        """The side of a square pixel of the same area."""
        return math.sqrt(self.y_nm * self.x_nm)

    def __str__(self) -> str:
        sides = dict.fromkeys(f"{side:.5g}" for side in (self.x_nm, self.y_nm))
        origin = f"{self.source}: {self.detail}" if self.detail else self.source
        return f"{' × '.join(sides)} nm/px ({origin})"


def nm_per_unit(unit: str) -> float | None:
    """Return the nanometres in a unit of length, or None if `unit` is not one."""
    return _NM_PER_UNIT.get(unicodedata.normalize("NFKC", unit).casefold().strip())


def parse_length(text: str) -> tuple[float, Literal["nm", "px"]]:
    """Read a length such as `0,5 nm`, `5 Å`, `1um` or `12 px`, as nanometres or pixels."""
    match = _LENGTH.fullmatch(text.strip())
    if match is None or not math.isfinite(value := float(match["number"].replace(",", "."))):
        raise ParticleSizeError(f"'{text}' is not a length: write a number and a unit, such as 0.5 nm.")
    number, unit = match["number"], match["unit"]
    if AMBIGUOUS_COMMA.fullmatch(number):
        plain, decimal = number.replace(",", ""), number.replace(",", ".")
        raise ParticleSizeError(f"The comma in '{text}' is ambiguous: write {plain} or {decimal}.")
    if unit.casefold() in ("px", "pixel", "pixels"):
        return value, "px"
    if (nm := nm_per_unit(unit)) is None:
        raise ParticleSizeError(f"'{text}' needs a unit of length after the number: pm, Å, nm, µm or mm.")
    return value * nm, "nm"


def length_nm(text: str) -> float:
    """Read a physical length above zero, in nanometres."""
    value, unit = parse_length(text)
    if unit == "px" or not 0 < value < math.inf:
        raise ParticleSizeError(f"'{text}' must be a length above zero in pm, Å, nm, µm or mm.")
    return value


def length_px(text: str, calibration: Calibration | None) -> float:
    """Read a length in pixels; a physical one needs a calibration."""
    value, unit = parse_length(text)
    if unit == "px":
        return value
    if calibration is None:
        raise ParticleSizeError(
            f"The image has no pixel size for '{text}': set one, or give the length in px."
        )
    return value / calibration.nm
