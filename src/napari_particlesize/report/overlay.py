"""An image with its outlines and a scale bar."""

import io
import math
from typing import Any

import numpy as np
import PIL.Image
import shapely
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import PathCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.offsetbox import AnchoredOffsetbox, AuxTransformBox, TextArea, VPacker
from matplotlib.patches import Rectangle
from matplotlib.path import Path as DrawnPath
from PIL.PngImagePlugin import PngInfo

from napari_particlesize.core.arrays import Outlines
from napari_particlesize.core.micrograph import Micrograph, intensity_range
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.result import Result
from napari_particlesize.measure.filters import resized
from napari_particlesize.report.figures import COLUMN_INCHES
from napari_particlesize.report.lines import as_lines

COUNTED, EXCLUDED, REGION = "#00e5ff", "#ff9500", "#b45cff"
KEY = "particlesize-key"
"""The PNG text field that says which outlines and statuses an overlay shows."""
_SIDES = (512, 2048)
_GUTTER = 8
_INCHES = COLUMN_INCHES[0]


def overlay_figure(
    result: Result, statuses: np.ndarray, micrograph: Micrograph | None, *, frame: int | None = None
) -> Figure:
    """Draw a frame with its outlines and a scale bar, 85 mm wide.

    Parameters
    ----------
    result : Result
        One image's particles.
    statuses : array of str
        The `status` column of its table, which colours the outlines.
    micrograph : Micrograph or None
        The image; without it, the outlines lie on grey.
    frame : int, optional
        From 0; by default the first one that was analysed.

    Examples
    --------
    >>> statuses = api.measure(result)["status"].to_numpy()
    >>> api.save_figure(api.overlay_figure(result, statuses, api.open_image(result.source)), "overlay.svg")
    """
    frame = min(result.analysed_frames, default=0) if frame is None else frame
    figure = _figure(result, statuses, frame, line_width=0.5, own_bar=micrograph is not None)
    show_picture(figure.axes[0], result, micrograph, frame)
    return figure


def show_picture(
    axes: Axes, result: Result, micrograph: Micrograph | None, frame: int, *, most: int = 4096
) -> None:
    """Draw a frame in the image's own coordinates, with no more than `most` pixels along a side."""
    size = result.shape[::-1] if max(result.shape) <= most else _size(result, most)
    extent = (-0.5, result.shape[1] - 0.5, result.shape[0] - 0.5, -0.5)
    picture = _picture(result, micrograph, frame, size)
    axes.imshow(picture, cmap="gray", vmin=0, vmax=255, extent=extent, aspect="auto", interpolation="none")


def draw_lines(axes: Axes, geometries: Outlines, colour: str, width: float, *, dashed: bool = False) -> None:
    style: dict[str, Any] = {"snap": False, "linewidth": width, "linestyle": (0, (2.5, 2)) if dashed else "-"}
    # Agg holds Python's lock while it draws a collection, and a large one would stall the window.
    for path in _paths(geometries[~shapely.is_empty(geometries)]):
        axes.add_collection(
            PathCollection([path], facecolor="none", edgecolor=colour, **style), autolim=False
        )


def draw_particles(axes: Axes, particles: Particles, colours: np.ndarray, width: float, pixel: float) -> None:
    """Outline each particle in its colour, dashed where it is hidden. An empty colour draws none."""
    shown, hidden = as_lines(particles, pixel)
    for colour in dict.fromkeys(colours[colours != ""]):
        draw_lines(axes, hidden[colours == colour], colour, width, dashed=True)
        draw_lines(axes, shown[colours == colour], colour, width)


def overlay_png(
    result: Result, statuses: np.ndarray, micrograph: Micrograph | None, *, key: str = ""
) -> bytes:
    """Return the overlay, 512 to 2,048 px long; of a stack, up to four frames from its first to its last.

    With no image it is on grey.
    """
    frames = sorted(result.analysed_frames) or [0]
    chosen = np.take(
        frames, np.linspace(0, len(frames) - 1, min(len(frames), 4)).round().astype(int)
    ).tolist()
    across, down = min(len(chosen), 2), (len(chosen) + 1) // 2
    width, height = size = _size(result, _SIDES[1] // across - _GUTTER * (across - 1))
    sheet = PIL.Image.new(
        "RGB", (across * (width + _GUTTER) - _GUTTER, down * (height + _GUTTER) - _GUTTER), "white"
    )
    for place, frame in enumerate(chosen):
        corner = (place % 2 * (width + _GUTTER), place // 2 * (height + _GUTTER))
        sheet.paste(_drawn(result, statuses, micrograph, frame, size), corner)
    info, encoded = PngInfo(), io.BytesIO()
    info.add_text(KEY, key)
    sheet.save(encoded, "png", compress_level=1, pnginfo=info)
    return encoded.getvalue()


def _drawn(
    result: Result, statuses: np.ndarray, micrograph: Micrograph | None, frame: int, size: tuple[int, int]
) -> PIL.Image.Image:
    dpi = max(size) / _INCHES
    figure = _figure(
        result,
        statuses,
        frame,
        line_width=max(1.4, max(size) / 900) * 72 / dpi,
        own_bar=micrograph is not None,
    )
    _left_out(figure.axes[0], result)
    if result.frames > 1:
        axes, backing = figure.axes[0], {"facecolor": "black", "alpha": 0.65, "linewidth": 0, "pad": 2}
        axes.text(
            0.02,
            0.98,
            f"Frame {frame}",
            transform=axes.transAxes,
            va="top",
            color="white",
            size=9,
            bbox=backing,
        )
    figure.set_dpi(dpi)
    figure.set_size_inches((np.array(size) + 0.01) / dpi)
    canvas = FigureCanvasAgg(figure)
    renderer = canvas.get_renderer()
    # Drawing straight on to the picture saves matplotlib's resampling, which takes most of the time.
    pixels = np.asarray(renderer.buffer_rgba())
    pixels[:] = _picture(result, micrograph, frame, size).convert("RGBA")
    figure.axes[0].draw(renderer)
    return PIL.Image.fromarray(pixels).convert("RGB")


def _size(result: Result, most: int = _SIDES[1]) -> tuple[int, int]:
    longest = max(result.shape)
    scale = math.ceil(_SIDES[0] / longest) if longest < _SIDES[0] else min(1, most / longest)
    return max(1, round(result.shape[1] * scale)), max(1, round(result.shape[0] * scale))


def _picture(
    result: Result, micrograph: Micrograph | None, frame: int, size: tuple[int, ...]
) -> PIL.Image.Image:
    if micrograph is None:
        return PIL.Image.new("L", (size[0], size[1]), 70)
    # In bands, as Pillow copies what it is given, and a montage has no room for that.
    whole = micrograph.grey(frame)
    bands = (whole[top : top + 512] for top in range(0, len(whole), 512))
    narrow = np.vstack([resized(band, (len(band), size[0]), box=True) for band in bands])
    grey = resized(narrow, size[::-1], box=True)
    low, high = intensity_range(grey[: max(1, len(grey) * result.imaged_shape[0] // result.shape[0])])
    levels = (grey - low) * (255 / (high - low)) if high > low else np.full_like(grey, 128)
    return PIL.Image.fromarray(levels.clip(0, 255).astype(np.uint8))


def _figure(result: Result, statuses: np.ndarray, frame: int, *, line_width: float, own_bar: bool) -> Figure:
    rows, columns = result.shape
    figure = Figure((_INCHES * columns / max(result.shape), _INCHES * rows / max(result.shape)))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-0.5, columns - 0.5), ylim=(rows - 0.5, -0.5))
    axes.set_axis_off()
    particles, is_measured = result.particles, result.particles["role"] == "particle"
    here, ok = (particles["frame"] == frame) & ~particles["rejected"], np.zeros(len(particles), bool)
    ok[is_measured] = statuses == "ok"
    # A group stands in for particles that have no outline, as it does in the labels.
    ok |= np.isin(particles.ids, particles["parent"][ok])
    regions = [r.outline for r in result.regions if r.drawn or r.frame == frame]
    others = np.array([*regions, *particles.outlines[here & ~particles.in_labels]], dtype=object)
    draw_lines(axes, others, REGION, line_width, dashed=True)
    drawn = here & particles.in_labels
    colours = np.where(ok[drawn], COUNTED, EXCLUDED)
    draw_particles(axes, particles.where(drawn), colours, line_width, max(result.shape) / max(_size(result)))
    if not (own_bar and has_own_bar(result)):
        scale_bar(axes, result)
    return figure


def has_own_bar(result: Result) -> bool:
    """Tell whether the microscope printed a scale bar or a data bar on the image."""
    # A panel's letter and an inset are about as high as wide.
    long = any(x1 - x0 > 1.5 * (y1 - y0) for x0, y0, x1, y1 in result.annotations)
    read = result.calibration is not None and result.calibration.source == "scale bar"
    return long or read or result.imaged_shape[0] < result.shape[0]


def _left_out(axes: Axes, result: Result) -> None:
    """Tint the data bar and whatever was painted over, where no particle was looked for."""
    rows, columns = result.shape
    data_bar = [(0, result.imaged_rows, columns, rows)] if result.imaged_rows else []
    style: dict = {"facecolor": to_rgba(REGION, 0.25), "edgecolor": REGION, "linewidth": 0.5, "zorder": 0}
    for x0, y0, x1, y1 in (*data_bar, *result.annotations):
        axes.add_artist(Rectangle((x0 - 0.5, y0 - 0.5), x1 - x0, y1 - y0, **style))


def _paths(geometries: Outlines) -> list[DrawnPath]:
    """Join outlines and calipers into a few paths: one each is slow, and one for all overflows Agg."""
    lines = np.where(shapely.get_dimensions(geometries) == 2, shapely.boundary(geometries), geometries)
    paths = []
    for start in range(0, len(lines), 200):
        points, line = shapely.get_coordinates(
            shapely.get_parts(lines[start : start + 200]), return_index=True
        )
        paths.append(
            DrawnPath(points, np.where(np.diff(line, prepend=-1), DrawnPath.MOVETO, DrawnPath.LINETO))
        )
    return paths


def scale_bar(axes: Axes, result: Result, *, font_size: float = 7) -> None:
    """Draw the longest round length that fits a quarter of the width; in pixels without a calibration."""
    scale = result.calibration.x_nm if result.calibration else 1.0
    room = result.shape[1] * scale / 4
    length = max(
        step for step in 10.0 ** math.floor(math.log10(room)) * np.array([0.5, 1, 2, 5]) if step <= room
    )
    units = [(1e6, "mm"), (1e3, "µm"), (1.0, "nm")] if result.calibration else [(1.0, "px")]
    per_unit, unit = next((pair for pair in units if length >= pair[0]), units[-1])
    bar = AuxTransformBox(axes.transData)
    bar.add_artist(Rectangle((0, 0), length / scale, max(result.shape) / 120, facecolor="white", linewidth=0))
    label = TextArea(f"{length / per_unit:g} {unit}", textprops={"color": "white", "fontsize": font_size})
    box = AnchoredOffsetbox(
        "lower right",
        child=VPacker(children=[label, bar], align="center", pad=0, sep=1.5),
        pad=0.3,
    )
    box.patch.set(facecolor="black", alpha=0.65, linewidth=0)
    axes.add_artist(box)
