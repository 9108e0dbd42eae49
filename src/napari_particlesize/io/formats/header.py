"""What a file says about a picture, in the same terms for every vendor."""

import math
import re
from dataclasses import dataclass
from typing import Any

from napari_particlesize.core.calibration import nm_per_unit

_RECIPROCAL = re.compile(r"1\s*/\s*[^\W\d]+|[^\W\d]+\s*(\^?\(?-1\)?|⁻¹)|[mµμu]?rad", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?", re.IGNORECASE)


@dataclass(frozen=True)
class Header:
    """A picture's metadata; whatever the file does not say is None.

    `origin` names the field that holds the pixel size. `columns` is the width that the header
    describes, which reveals a picture resized since. `imaged_rows` is the first row of the data bar.
    """

    origin: str = ""
    y_nm: float | None = None
    x_nm: float | None = None
    reciprocal: bool = False
    columns: float | None = None
    imaged_rows: float | None = None
    instrument: Any = None
    detector: Any = None
    kilovolts: float | None = None
    magnification: float | None = None
    tilt_degrees: float | None = None
    tilt_corrected: bool = False
    note: str = ""

    @property
    def has_scale(self) -> bool:
        return all(side is not None and 0 < side < math.inf for side in (self.y_nm, self.x_nm))


DAMAGED_XML = Header(note="The file's XML metadata is damaged, so it gives no pixel size.")


def number(value: Any, factor: float | None = 1.0) -> float | None:
    """Return the first number in a field, such as `15000 Volt`, times `factor`; None without either."""
    match = _NUMBER.search(str(value))
    return float(match[0].replace(",", ".")) * factor if match and factor else None


def nanometres(value: Any, unit: Any) -> float | None:
    """Convert a field to nanometres; None if `unit` is no length."""
    return number(value, nm_per_unit(str(unit)))


def is_reciprocal(unit: Any) -> bool:
    """Tell whether an axis in this unit belongs to a diffraction pattern or an FFT."""
    return bool(_RECIPROCAL.fullmatch(str(unit).strip()))


def is_spectral(unit: Any) -> bool:
    """Tell whether an axis in this unit is an energy."""
    return str(unit).strip().casefold() in ("ev", "kev", "mev")


def tilt(alpha: Any, beta: Any = None, *, radians: bool = False) -> float | None:
    """Return the angle in degrees between the beam and the normal of a stage with two tilt axes."""
    angles = [number(angle, 1 if radians else math.pi / 180) for angle in (alpha, beta)]
    if angles[0] is None:
        return None
    return math.degrees(math.acos(math.prod(math.cos(angle or 0) for angle in angles)))
