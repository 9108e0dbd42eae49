"""One look at a micrograph for all that is printed on it."""

from dataclasses import replace

from napari_particlesize.core.micrograph import Micrograph, ScaleBar
from napari_particlesize.io.printed.bars import read_bars
from napari_particlesize.io.printed.data_bar import data_bar_row
from napari_particlesize.io.printed.labels import is_reciprocal
from napari_particlesize.io.printed.lettering import find_lettering, may_be_bar, unread_bar_area, with_panel
from napari_particlesize.io.printed.picture import Picture
from napari_particlesize.io.printed.strokes import Stroke, find_strokes
from napari_particlesize.io.printed.ticks import find_tick_rows

Point = tuple[float, float]

_SMALLEST_SIDE = 48
_MOST_STROKES = 4
_UNREAD = "There seems to be a scale bar, but no length could be read for it."
_SEVERAL = "The picture has scale bars that disagree, so none is used."
_RECIPROCAL = "A scale bar is in reciprocal units: this is, or includes, a diffraction pattern."


def read_printed(micrograph: Micrograph, *, read_scale: bool = True) -> Micrograph:
    """Fill `imaged_rows`, `annotations` and `scale_bar` from the pixels of the first frame.

    The OCR is loaded only when the picture has something shaped like a bar or like lettering, and
    never without `read_scale`; then only bars, their labels and captions are marked, by their shape.
    """
    if min(micrograph.shape) < _SMALLEST_SIDE:
        return micrograph
    picture = Picture(micrograph)
    imaged_rows = micrograph.imaged_rows or data_bar_row(picture)
    shape = (imaged_rows or micrograph.shape[0], micrograph.shape[1])
    rows = shape[0] // picture.step
    strokes, clearest = _strokes(picture)
    wanted = [s for s in clearest if read_scale and (s.body.y0 >= rows or may_be_bar(picture, s))]
    readings, lines = read_bars(picture, wanted, strokes)
    bars = [(reading.stroke, reading.stroke.rect.grown(2, 2) | reading.label.rect) for reading in readings]
    if not bars:
        shown = [stroke for stroke in clearest if read_scale or stroke.body.y0 < rows]
        bars = [(stroke, area) for stroke in shown if (area := unread_bar_area(picture, stroke))]
    marks = [area for stroke, area in bars if stroke.body.y0 < rows]
    marks += find_lettering(picture, rows, marks, read=read_scale)
    boxes = [with_panel(picture, mark).box(shape, picture.step) for mark in marks]

    # A figure may repeat the microscope's bar, which is harmless; an inset's bar is not.
    agree = all(abs(reading.nm_per_px / readings[0].nm_per_px - 1) < 0.05 for reading in readings)
    notes = [note for note in micrograph.notes if note not in (_UNREAD, _SEVERAL, _RECIPROCAL)]
    bar = micrograph.scale_bar
    if readings and agree:
        bar = ScaleBar(*_ends(picture, readings[0].stroke), readings[0].label.text, readings[0].label.nm)
    if any(map(is_reciprocal, lines)):
        notes.append(_RECIPROCAL)
    elif read_scale and bars and not (bar or micrograph.calibration):
        notes.append(_UNREAD if agree else _SEVERAL)
    annotations = tuple(dict.fromkeys([*micrograph.annotations, *boxes]))
    return replace(
        micrograph, imaged_rows=imaged_rows, annotations=annotations, scale_bar=bar, notes=tuple(notes)
    )


def unread_bar(micrograph: Micrograph) -> tuple[Point, Point] | None:
    """Return the (x, y) ends of the likeliest bar, without the OCR, for a user to type its length."""
    if min(micrograph.shape) < _SMALLEST_SIDE:
        return None
    picture = Picture(micrograph)
    return next(
        (_ends(picture, stroke) for stroke in _strokes(picture)[1] if may_be_bar(picture, stroke)), None
    )


def _strokes(picture: Picture) -> tuple[list[Stroke], list[Stroke]]:
    """Return all strokes, and the few that stand out."""
    strokes = sorted(find_tick_rows(picture.planes) + find_strokes(picture.planes), key=lambda s: -s.clarity)
    return strokes, [
        stroke for stroke in strokes[:_MOST_STROKES] if stroke.clarity > 0.15 * strokes[0].clarity
    ]


def _ends(picture: Picture, stroke: Stroke) -> tuple[Point, Point]:
    y = float(stroke.body.y0 + stroke.body.y1) / 2 * picture.step - 0.5
    left, right = (float(x) * picture.step - 0.5 for x in stroke.ends)
    return (left, y), (right, y)
