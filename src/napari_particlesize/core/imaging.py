"""The kind of image, as far as the name of the microscope's detector tells."""

import re
from collections.abc import Mapping
from typing import Literal

type Mode = Literal["sem", "dark-field", "bright-field"]

_DETECTORS: dict[Mode, str] = {
    "dark-field": r"haadf|adf|df|dark ?field",
    "bright-field": r"a?bf|te|bright ?field|ceta|falcon|oneview|orius|ultrascan",
    "sem": r"se[id]?|bs[ed]{1,2}|etd|tld|cbs|esb|lei|compo|in ?(lens|beam)",
}


def imaging_mode(acquisition: Mapping[str, str]) -> Mode | None:
    """Return how an image was formed, given its `acquisition` metadata; None if that does not say."""
    words = " ".join(re.findall("[a-z]+", acquisition.get("Detector", "").casefold()))
    return next((mode for mode, names in _DETECTORS.items() if re.search(rf"\b({names})\b", words)), None)
