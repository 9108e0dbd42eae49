"""Pairing strokes with the lengths printed beside them. When in doubt, there is no pair."""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from napari_particlesize.io.printed import ocr
from napari_particlesize.io.printed.labels import Label, names_quantity, read_label, rough_lengths
from napari_particlesize.io.printed.picture import Picture, Rect
from napari_particlesize.io.printed.strokes import Stroke

_SEARCHES = ((1, False), (2.5, False), (0.5, False), (1.4, True), (6, False))
"""How closely each search looks (smaller text, in a smaller area), and whether only at the bar's ink."""


class Place(IntEnum):
    """Where a label lies, the most telling place first."""

    IN_GAP = 0
    OVER_OR_UNDER = 1
    BESIDE = 2


@dataclass(frozen=True)
class Reading:
    """A bar with its label."""

    stroke: Stroke
    label: Label
    place: Place

    @property
    def nm_per_px(self) -> float:
        left, right = self.stroke.ends
        return self.label.nm / (right - left)


def read_bars(
    picture: Picture, wanted: list[Stroke], strokes: list[Stroke]
) -> tuple[list[Reading], list[ocr.Line]]:
    """Look for labels around the `wanted` strokes. Return the bars, clearest first, and all text seen."""
    lines: list[ocr.Line] = []
    readings: list[Reading] = []
    for closeness, only_ink in _SEARCHES if wanted else ():
        view = picture.only_ink(wanted[0].plane, wanted[0].ink, wanted[0].contrast) if only_ink else picture
        zoom, reach = closeness * 448 / picture.side, picture.side / closeness
        if closeness > 1 and zoom > 3 * picture.step:
            continue
        searched: list[Rect] = []
        for stroke in wanted:
            core = stroke.rect.grown(0.2 * reach, 0.1 * reach) & picture.rect
            if any(_overlap(stroke, known.stroke) for known in readings) or any(
                core & a == core for a in searched
            ):
                continue
            searched.append(stroke.rect.grown(0.36 * reach, 0.17 * reach) & picture.rect)
            for rect in ocr.find_lines(view, searched[-1], zoom):
                if not any(max(known.label.rect.gaps(rect)) < -0.4 * rect.height for known in readings):
                    readings += _read(view, rect, searched[-1], strokes, lines)
        if readings:
            break
    # A bar's label lies in its gap or over it; a length further along a data bar is something else.
    best = [
        r for r in readings if not any(o.place < r.place and _overlap(o.stroke, r.stroke) for o in readings)
    ]
    return sorted(best, key=lambda reading: -reading.stroke.clarity), lines


def _read(
    picture: Picture, rect: Rect, area: Rect, strokes: list[Stroke], lines: list[ocr.Line]
) -> list[Reading]:
    """Read a line found in `area` into `lines`, and return the bars that it labels."""
    readings = []
    for room in _rooms(picture, rect, strokes):
        part = rect & room
        gaps = (stroke.rect.gaps(part) for stroke in _inked(picture, strokes, part))
        near = any(x < 3.5 * part.height and y < (1.6 if x < 0 else 0.1) * part.height for x, y in gaps)
        if part.width < 0.8 * part.height or not near:
            continue
        lines.append(line := ocr.read_line(picture, part))
        for spot in rough_lengths(line):
            cut = spot.x0 < area.x0 + 0.3 * spot.height and area.x0 > 0
            if cut or not (pair := _partner(picture, spot, strokes)):
                continue
            if not (label := read_label(picture, line, spot, room)):
                continue
            heading = Rect(spot.x0, spot.y0 - 1.1 * spot.height, spot.x1, spot.y0) & picture.rect
            tabular = (pair[1] is Place.BESIDE or label.nm >= 1e6) and heading.height > 4
            if not (tabular and names_quantity(ocr.read_line(picture, heading))):
                readings.append(Reading(pair[0], label, pair[1]))
    return readings


def _rooms(picture: Picture, text: Rect, strokes: list[Stroke]) -> list[Rect]:
    """Return the spaces between bars in which a line lies, so that no bar is read as a dash."""
    top, bottom, walls = 0.0, picture.rect.y1, [0.0, picture.rect.x1]
    for stroke in sorted(_inked(picture, strokes, text), key=lambda stroke: stroke.body.x0):
        body = stroke.body
        if (
            _level_with(body, text)
            and body.width > (2 if body & text == body else 1.3) * text.height
            and body.x0 >= walls[-3:][-2]
        ):
            walls[-1:-1] = [body.x0, body.x1]
        elif body.gaps(text)[0] < -1.3 * text.height:
            if body.y0 > text.y0 + 0.65 * text.height:
                bottom = min(bottom, body.y0)
            elif body.y1 < text.y0 + 0.35 * text.height:
                top = max(top, body.y1)
    return [Rect(x0, top, x1, bottom) for x0, x1 in zip(walls[::2], walls[1::2], strict=True)]


def _inked(picture: Picture, strokes: list[Stroke], text: Rect) -> list[Stroke]:
    """Leave out the strokes that are only strips of the paper on which the text is printed."""
    return [
        stroke
        for stroke in strokes
        if not _is_paper(picture, stroke, text)
        or (stroke.clearance > 0.95 and stroke.body.gaps(text)[0] > 0 and _level_with(stroke.body, text))
    ]


def _is_paper(picture: Picture, stroke: Stroke, text: Rect) -> bool:
    x0, y0, x1, y1 = text.box(picture.shape)
    alike = np.abs(picture.planes[stroke.plane][y0:y1, x0:x1] - stroke.ink) < 0.25 * stroke.contrast
    if not alike.size:
        return False
    # Clear rows run over and under the letters; a bar takes only one of the two.
    rows = alike.mean(axis=1)
    return bool(
        alike.mean() > 0.36 or min(rows[: len(rows) // 3 + 1].max(), rows[-len(rows) // 3 :].max()) > 0.75
    )


def _level_with(body: Rect, text: Rect) -> bool:
    return abs(body.y0 + body.y1 - text.y0 - text.y1) / 2 < 0.28 * text.height


def _place(stroke: Stroke, text: Rect) -> Place | None:
    body = stroke.body
    x_gap, y_gap = stroke.rect.gaps(text)
    in_text = x_gap < 0 and body.gaps(text)[1] < -0.5 * body.height
    if (
        body.height > 2 * text.height
        or body.width < (1.05 if in_text and x_gap < -0.5 * body.width else 0.5) * text.height
    ):
        return None  # Part of a letter.
    if x_gap < -0.4 * min(body.width, text.width):
        return Place.OVER_OR_UNDER if y_gap < 1.6 * text.height and not _level_with(body, text) else None
    return Place.BESIDE if y_gap < 0.1 * text.height and x_gap < 3.5 * text.height else None


def _partner(picture: Picture, text: Rect, strokes: list[Stroke]) -> tuple[Stroke, Place] | None:
    """Return the bar that a label at `text` belongs to."""
    inked = _inked(picture, strokes, text)
    near = [(stroke, place) for stroke in inked if (place := _place(stroke, text))]
    beside = [stroke for stroke, place in near if place is Place.BESIDE and _level_with(stroke.body, text)]
    for a in beside:
        for b in beside:
            if a.body.x0 < text.x0 < b.body.x0 and _in_line(a, b) and a.sign == b.sign:
                whole = replace(a, body=a.body | b.body, rect=a.rect | b.rect, ticks=(a.ticks[0], b.ticks[1]))
                return (whole, Place.IN_GAP) if 0.5 < a.body.width / b.body.width < 2 else None
    if not near:
        return None
    stroke, place = max(near, key=lambda pair: pair[0].clarity / pair[1] ** 2 / _remoteness(pair[0], text))
    if place is Place.BESIDE and (stroke.ticks.count(None) == 1 or _goes_on(picture, stroke, text)):
        return None  # Half of a bar whose other half was not found.
    if any(_is_dash(stroke, other) for other in strokes) or any(_rivals(stroke, o, text) for o, _ in near):
        return None
    return stroke, place


def _is_dash(stroke: Stroke, other: Stroke) -> bool:
    """Tell whether two strokes are parts of one dashed or chequered bar."""
    follows = -2 < stroke.body.gaps(other.body)[0] < 1.2 * stroke.body.width
    return follows and _in_line(stroke, other) and other.clarity > 0.3 * stroke.clarity


def _rivals(stroke: Stroke, other: Stroke, text: Rect) -> bool:
    """Tell whether a stroke of another length has nearly as good a claim to the label."""
    ours, theirs = (each.clarity / _remoteness(each, text) for each in (stroke, other))
    differs = abs(other.body.width - stroke.body.width) > max(8, 0.1 * stroke.body.width)
    return differs and other.clearance > 0.95 and theirs > 0.7 * ours


def _remoteness(stroke: Stroke, text: Rect) -> float:
    return (1 + max(0, *stroke.rect.gaps(text)) / text.height) ** 2


def _overlap(a: Stroke, b: Stroke) -> bool:
    return max(a.body.gaps(b.body)) < 0


def _in_line(a: Stroke, b: Stroke) -> bool:
    return abs(a.body.y0 - b.body.y0) <= 1 and abs(a.body.y1 - b.body.y1) <= 1


def _goes_on(picture: Picture, stroke: Stroke, text: Rect) -> bool:
    """Tell whether a line in the stroke's ink continues on the far side of the text."""
    body, reach = stroke.body, max(stroke.body.gaps(text)[0], 0) + 0.3 * text.height
    start = text.x1 + reach if text.x0 > body.x0 else text.x0 - reach - 0.5 * body.width
    x0, y0, x1, y1 = Rect(start, body.y0, start + 0.5 * body.width, body.y1).box(picture.shape)
    if x1 - x0 < 4:
        return False
    row = picture.planes[stroke.plane][(y0 + y1 - 1) // 2, x0:x1]
    return bool(np.mean(np.abs(row - stroke.ink) < 0.3 * stroke.contrast) > 0.8)
