"""One look at a micrograph for all that is printed on it."""

from dataclasses import replace

import numpy as np

from napari_particlesize.core.micrograph import Micrograph, ScaleBar
from napari_particlesize.io.printed.bars import Reading, read_bars
from napari_particlesize.io.printed.data_bar import data_bar_row
from napari_particlesize.io.printed.labels import is_reciprocal
from napari_particlesize.io.printed.lettering import find_lettering, is_text, label_near, with_panel
from napari_particlesize.io.printed.picture import Picture, Rect
from napari_particlesize.io.printed.strokes import Stroke, find_strokes
from napari_particlesize.io.printed.ticks import find_tick_rows

Point = tuple[float, float]

_SMALLEST_SIDE = 48
_MOST_WORDS = 8
_UNREAD = "There seems to be a scale bar, but no length could be read for it."
_SEVERAL = "The picture has scale bars that disagree, so none is used."
_RECIPROCAL = "A scale bar is in reciprocal units: this is, or includes, a diffraction pattern."


def read_printed(micrograph: Micrograph, *, read_scale: bool = True) -> Micrograph:
    """Fill `imaged_rows`, `annotations` and `scale_bar` from the pixels of the first frame.

    The OCR is loaded only when the picture has something shaped like a bar or like lettering, and
    never without `read_scale`; then only bars and their labels are marked, by their shape.
    """
    if min(micrograph.shape) < _SMALLEST_SIDE:
        return micrograph
    picture = Picture(micrograph)
    imaged_rows = micrograph.imaged_rows or data_bar_row(picture)
    rows = (imaged_rows or micrograph.shape[0]) // picture.step
    strokes = _strokes(picture)
    readings, lines = read_bars(picture, strokes) if read_scale else ([], [])
    marks = [reading.stroke.rect.grown(2, 2) | reading.label.rect for reading in readings]
    unread = [] if readings else [mark for stroke in strokes[:3] if (mark := _unread_mark(picture, stroke))]
    marks += unread
    if read_scale:
        words = [word for word in find_lettering(picture, rows) if not any(word & m == word for m in marks)]
        marks += [word.grown(3, 3) for word in words[:_MOST_WORDS] if is_text(picture, word)]
    shape = (imaged_rows or micrograph.shape[0], micrograph.shape[1])
    boxes = [with_panel(picture, mark).box(shape, picture.step) for mark in marks if mark.y0 < rows - 2]

    agree = _agree(readings)
    notes = [note for note in micrograph.notes if note not in (_UNREAD, _SEVERAL, _RECIPROCAL)]
    if any(map(is_reciprocal, lines)):
        notes.append(_RECIPROCAL)
    elif read_scale and micrograph.calibration is None and (unread or not agree):
        notes.append(_UNREAD if agree else _SEVERAL)
    bar = micrograph.scale_bar
    if readings and agree:
        bar = ScaleBar(*_ends(picture, readings[0].stroke), readings[0].label.text, readings[0].label.nm)
    annotations = tuple(dict.fromkeys([*micrograph.annotations, *boxes]))
    return replace(
        micrograph, imaged_rows=imaged_rows, annotations=annotations, scale_bar=bar, notes=tuple(notes)
    )


def unread_bar(micrograph: Micrograph) -> tuple[Point, Point] | None:
    """Return the (x, y) ends of the likeliest bar without reading its label, for a user to type its length."""
    if min(micrograph.shape) < _SMALLEST_SIDE:
        return None
    picture = Picture(micrograph)
    return next((_ends(picture, s) for s in _strokes(picture)[:3] if _unread_mark(picture, s)), None)


def _strokes(picture: Picture) -> list[Stroke]:
    return sorted(find_tick_rows(picture.planes) + find_strokes(picture.planes), key=lambda s: -s.clarity)


def _ends(picture: Picture, stroke: Stroke) -> tuple[Point, Point]:
    y = float(stroke.body.y0 + stroke.body.y1) / 2 * picture.step - 0.5
    left, right = (float(x) * picture.step - 0.5 for x in stroke.ends)
    return (left, y), (right, y)


def _agree(readings: list[Reading]) -> bool:
    """Tell whether all bars give one scale, as when a figure repeats the microscope's bar."""
    return all(abs(reading.nm_per_px / readings[0].nm_per_px - 1) < 0.05 for reading in readings)


def _unread_mark(picture: Picture, stroke: Stroke) -> Rect | None:
    """Return what to keep out for a stroke that is printed, not imaged: lettered, or unnaturally even."""
    body = stroke.body
    if stroke.clarity < 25 or body.width < max(20, 2.5 * body.height):
        return None
    if label := label_near(picture, stroke):
        return (stroke.rect | label).grown(3, 3)
    plane = picture.planes[stroke.plane]
    x0, y0, x1, y1 = stroke.rect.grown(10, 10).box(plane.shape)
    around = np.concatenate([plane[y0, x0:x1], plane[y1 - 1, x0:x1]])
    grain = np.median(np.abs(around - np.median(around)))
    # Even a rod that saturates the detector has others like it; printing ink is kept for what is printed.
    elsewhere = np.count_nonzero(np.abs(plane - stroke.ink) < 0.02) / (body.width * body.height)
    drawn = stroke.clearance > 0.95 and stroke.roughness < 0.012 and stroke.roughness < 0.5 * grain
    return (
        stroke.rect.grown(3, 3)
        if drawn and (elsewhere < 6 or body.width > 5 * body.height and elsewhere < 20)
        else None
    )
