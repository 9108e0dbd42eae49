"""Figures as files."""

import base64
import io
import warnings
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.files import replacing

# No dates, so that the same figure gives the same bytes.
_METADATA: dict[str, dict[str, Any]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}


def save_figure(figure: Figure | Axes, path: Path | str) -> None:
    """Write a figure as SVG or PDF with text that can be edited, or as PNG at 600 dpi.

    Parameters
    ----------
    figure : Figure or Axes
        Of matplotlib.
    path : path
        Its extension chooses the format.

    Examples
    --------
    >>> api.save_figure(figure, "overlay.svg")
    """
    path = Path(path)
    kind = path.suffix.lower().removeprefix(".")
    if kind not in _METADATA:
        raise ParticleSizeError(f"{path.name} is not a kind of figure: end the name in .svg, .pdf or .png.")
    with replacing(path) as scratch:
        scratch.write_bytes(_encoded(figure, kind))


def data_address(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def embedded(figure: Figure | Axes) -> str:
    """Return the figure as the `src` of an HTML image."""
    with warnings.catch_warnings():
        # The browser draws the text, with fonts that have the letters which matplotlib's lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        return data_address(_encoded(figure, "svg"), "image/svg+xml")


def _encoded(figure: Figure | Axes, kind: str) -> bytes:
    content, whole = io.BytesIO(), figure.get_figure(root=True)
    assert whole is not None
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "particlesize", "pdf.fonttype": 42}):
        whole.savefig(content, format=kind, dpi=600, metadata=_METADATA[kind])
    return content.getvalue()
