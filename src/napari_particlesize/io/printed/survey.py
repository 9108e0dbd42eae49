"""One look at a micrograph for all that is printed on it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache

from napari_particlesize.core.micrograph import Micrograph, ScaleBar
from napari_particlesize.io.printed import ocr
from napari_particlesize.io.printed.bars import Bar, find_bars
from napari_particlesize.io.printed.data_bar import data_bar_row
from napari_particlesize.io.printed.frames import find_frame, is_inset
from napari_particlesize.io.printed.labels import is_reciprocal, rough_lengths
from napari_particlesize.io.printed.lettering import is_drawn, is_lettering
from napari_particlesize.io.printed.pairing import Reading, read_bar
from napari_particlesize.io.printed.picture import Picture, Rect

Point = tuple[float, float]

_SMALLEST_SIDE = 48
_MOST_LINES = 24
_UNREAD = "There seems to be a scale bar, but no length could be read for it."
_SEVERAL = "The picture has scale bars that disagree, so none is used."
_INSET = "The picture seems to have an inset, and no scale bar of its own could be read."
_RECIPROCAL = "A scale bar is in reciprocal units: this is, or includes, a diffraction pattern."


def read_printed(micrograph: Micrograph) -> Micrograph:
    """Fill `imaged_rows`, `annotations` and `scale_bar` from the pixels of the first frame.

    Text is looked for unless the picture has a calibration and no sign of ink.
    """
    if min(micrograph.shape) < _SMALLEST_SIDE:
        return micrograph
    picture = Picture(micrograph)
    imaged_rows = micrograph.imaged_rows or data_bar_row(picture)
    shape = (imaged_rows or micrograph.shape[0], micrograph.shape[1])
    field = picture.planes[0][: shape[0] // picture.step]
    bare_bars = cache(lambda: _bare_bars(picture))
    if micrograph.calibration and not (imaged_rows or picture.is_saturated() or bare_bars()):
        return micrograph
    lines, readings = _read(picture, bare_bars)
    unread = [] if readings else [bar.rect for bar in bare_bars() if is_drawn(picture, bar)]
    lettering = [line.rect for line in lines if is_lettering(picture, line)]
    marks = _outermost([*lettering, *(reading.rect for reading in readings)])
    frames = {mark: find_frame(field, mark) or mark for mark in marks if mark.y0 + mark.y1 < 2 * len(field)}
    covers = _outermost([*unread, *(mark | frame for mark, frame in frames.items())])
    insets = [frame for mark, frame in frames.items() if is_inset(field, frame, mark)]
    own = [
        r for r in readings if any(map(r.rect.meets, picture.margins)) and not any(map(r.rect.meets, insets))
    ]

    # A figure may repeat the microscope's bar, which is harmless.
    agree = all(abs(reading.nm_per_px / own[0].nm_per_px - 1) < 0.05 for reading in own)
    notes = [note for note in micrograph.notes if note not in (_UNREAD, _SEVERAL, _INSET, _RECIPROCAL)]
    bar = micrograph.scale_bar
    if own and agree:
        bar = ScaleBar(*_ends(picture, own[0].bar), own[0].label.text, own[0].label.nm)
    if any(map(is_reciprocal, lines)):
        notes.append(_RECIPROCAL)
    elif (readings or unread or insets) and not (bar or micrograph.calibration):
        notes.append(_SEVERAL if own else _UNREAD if unread else _INSET)
    boxes = [cover.grown(2, 2).box(shape, picture.step) for cover in covers if cover.y0 < len(field)]
    annotations = tuple(dict.fromkeys([*micrograph.annotations, *boxes]))
    return replace(
        micrograph, imaged_rows=imaged_rows, annotations=annotations, scale_bar=bar, notes=tuple(notes)
    )


def unread_bar(micrograph: Micrograph) -> tuple[Point, Point] | None:
    """Return the (x, y) ends of the likeliest bar, without the OCR, for a user to type its length."""
    if min(micrograph.shape) < _SMALLEST_SIDE:
        return None
    picture = Picture(micrograph)
    return next((_ends(picture, bar) for bar in _bare_bars(picture)), None)


def _read(picture: Picture, bare_bars: Callable[[], list[Bar]]) -> tuple[list[ocr.Line], list[Reading]]:
    """Return the lines of text, and the bars that they label, the clearest first."""
    lines: list[ocr.Line] = []
    readings: list[Reading] = []
    for area, side in _views(picture, bare_bars):
        found = sorted(ocr.find_lines(picture, area, side / picture.side), key=lambda rect: -rect.y1)
        for rect in found[:_MOST_LINES]:
            line = ocr.read_line(picture, rect & picture.rect)
            if line.text.strip() in ("nm", "um", "mm"):  # A lone digit before it was taken for a particle.
                line = ocr.read_line(picture, replace(rect, x0=rect.x0 - 1.5 * rect.height) & picture.rect)
            lines.append(line)
            readings += filter(None, (read_bar(picture, text) for text in rough_lengths(line)))
        if readings:
            break
    # A bar's label lies in its gap or over it; a length further along a data bar is something else.
    best = [
        r for r in readings if not any(o.place < r.place and o.bar.body.meets(r.bar.body) for o in readings)
    ]
    return lines, sorted(best, key=lambda reading: -reading.bar.clarity)


def _views(picture: Picture, bare_bars: Callable[[], list[Bar]]) -> Iterator[tuple[Rect, float]]:
    """Yield where to look for ever smaller text, and the side that the whole picture would have there."""
    whole, pixels = picture.rect, picture.side * picture.step
    yield whole, min(352, 2 * pixels)
    yield replace(whole, y0=0.8 * whole.y1), min(960, 2 * pixels)
    for bar in bare_bars()[:2]:
        yield bar.rect.grown(0.08 * picture.side, 0.04 * picture.side) & whole, min(2000, 3 * pixels)


def _bare_bars(picture: Picture) -> list[Bar]:
    """Return the bars of nearly pure ink in the margins, with or without a label, the clearest first."""
    size = max(16, 0.025 * picture.side), 0.05 * picture.side
    found = (find_bars(picture, margin, *size, levels=(0.6, 0.72, 0.84)) for margin in picture.margins)
    bars = [bar for bars in found for bar in bars if bar.body.width > 2.5 * bar.body.height]
    return sorted(bars, key=lambda bar: -bar.clarity)


def _outermost(rects: list[Rect]) -> list[Rect]:
    kept: list[Rect] = []
    for rect in sorted(rects, key=lambda rect: -rect.width * rect.height):
        if not any(other.grown(2, 2) & rect == rect for other in kept):
            kept.append(rect)
    return kept


def _ends(picture: Picture, bar: Bar) -> tuple[Point, Point]:
    y = float(bar.body.y0 + bar.body.y1) / 2 * picture.step - 0.5
    left, right = (float(x) * picture.step - 0.5 for x in bar.ends)
    return (left, y), (right, y)
