"""Finding the bar that a printed length belongs to. When in doubt, there is none."""

from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import product

from napari_particlesize.io.printed import ocr
from napari_particlesize.io.printed.bars import Bar, find_bars
from napari_particlesize.io.printed.labels import Label, names_setting, read_label
from napari_particlesize.io.printed.picture import Picture, Rect
from napari_particlesize.io.printed.ticks import find_tick_rows

_OVER, _BESIDE = 1.6, 3.5
"""The widest space between a label and its bar, in heights of the text."""
_SHORTEST_PX = 15
"""The ends of a shorter bar leave its length too uncertain."""
_LEAST_INK = 3
"""Contrast times length in pixels: specimens have short, faint lines too."""
_PLAIN = 0.3
"""The contrast of a line that makes it needless to look for ticks. Beside a label, a third will do."""


class Place(IntEnum):
    """Where a label lies, the most telling place first."""

    IN_GAP = 0
    OVER_OR_UNDER = 1
    BESIDE = 2


@dataclass(frozen=True)
class Reading:
    """A bar with its label, and the `rect` that covers both."""

    bar: Bar
    label: Label
    place: Place
    rect: Rect

    @property
    def nm_per_px(self) -> float:
        left, right = self.bar.ends
        return self.label.nm / (right - left)


def read_bar(picture: Picture, text: Rect) -> Reading | None:
    """Return the bar that the length at `text` labels, if both are beyond doubt."""
    if not (pair := _partner(picture, text)):
        return None
    bar, place, room = pair
    if bar.body.width < _SHORTEST_PX or not (label := read_label(picture, text, room)):
        return None
    heading = text.moved(0, -1.1 * text.height) & picture.rect
    tabular = (place is Place.BESIDE or label.nm >= 1e6) and heading.height > 4
    if tabular and names_setting(ocr.read_line(picture, heading).text):
        return None
    return Reading(bar, label, place, bar.rect | text)


def _partner(picture: Picture, text: Rect) -> tuple[Bar, Place, Rect] | None:
    """Return the one bar that has a claim to a label, the label's place, and the room left to read it in."""
    height = text.height
    area = text.grown(0.7 * picture.rect.width, (_OVER + 0.9) * height)
    found = find_bars(picture, area, shortest=max(8, 0.6 * height), thickest=max(8, 1.5 * height))
    bars = [bar for bar in found if _place(bar, text) and not bar.is_paper_of(picture, text)]
    level = [bar for bar in bars if _is_level(bar.body, text)]
    for a, b in product(level, level):
        if a.body.x0 < text.x0 < b.body.x0 and a.body.gaps(b.body)[1] < 0 and 0.5 < a.clarity / b.clarity < 2:
            gap = Rect(a.body.x1, 0, b.body.x0, picture.rect.y1)
            joined = Bar(a.body | b.body, a.rect | b.rect, a.contrast, (a.ticks[0], b.ticks[1]))
            return joined, Place.IN_GAP, gap

    if not any(bar.contrast > _PLAIN for bar in bars):
        bars += [row for row in find_tick_rows(picture, area, 0.3 * height) if _place(row, text)][:1]
    if not (bars := [bar for bar in bars if bar.contrast * bar.body.width > _LEAST_INK]):
        return None
    best = max(bars, key=lambda bar: _claim(bar, text))
    bar = next((other for other in bars if _fills(other, best) and _is_enclosed(other, found)), best)
    body, place = bar.body, _place(bar, text) or Place.BESIDE
    rivals = [other for other in bars if _claim(other, text) > 0.7 * _claim(best, text)]
    if any(abs(o.body.width - body.width) > max(4, 0.04 * body.width) and not _fills(bar, o) for o in rivals):
        return None
    span, reach = body | text if place is Place.BESIDE else body, 1.5 * body.width
    if bar.goes_on(span.x0 - reach, span.x0 - 2) or bar.goes_on(span.x1 + 2, span.x1 + reach):
        return None
    return bar, place, _room(picture.rect, bar, text, place)


def _room(whole: Rect, bar: Bar, text: Rect, place: Place) -> Rect:
    """Return the label's side of a bar, which would otherwise be read as a dash."""
    body = bar.body
    if place is Place.BESIDE:
        before = body.x0 + body.x1 < text.x0 + text.x1
        return replace(whole, x0=bar.rect.x1 + 1) if before else replace(whole, x1=bar.rect.x0 - 1)
    return replace(whole, y0=body.y1) if body.y0 + body.y1 < text.y0 + text.y1 else replace(whole, y1=body.y0)


def _claim(bar: Bar, text: Rect) -> float:
    """Rank the bars near a label: clear and close ones first, and those beside it last."""
    beside = _place(bar, text) is Place.BESIDE
    distance = max(0, *bar.rect.gaps(text)) / text.height / (_BESIDE if beside else _OVER)
    return bar.clarity / (1 + beside + 1.5 * distance) ** 2


def _fills(inner: Bar, outer: Bar) -> bool:
    """Tell whether one bar is the fill of an outline, which is the part that has the printed length."""
    margins = inner.body.x0 - outer.body.x0, outer.body.x1 - inner.body.x1
    return (
        bool(inner.line and outer.line and inner.line.ink != outer.line.ink)
        and inner.body.gaps(outer.body)[1] <= 0
        and inner.contrast > 0.4 * outer.contrast
        and all(1 < margin < outer.body.height + 4 for margin in margins)
    )


def _is_enclosed(inner: Bar, bars: list[Bar]) -> bool:
    """Tell whether there is outline both above and below, unlike in the space between two ticks."""
    outline = [bar.body for bar in bars if _fills(inner, bar)]
    return any(o.y0 < inner.body.y0 for o in outline) and any(o.y1 > inner.body.y1 for o in outline)


def _place(bar: Bar, text: Rect) -> Place | None:
    x_gap, y_gap = bar.rect.gaps(text)
    if x_gap < -0.4 * min(bar.body.width, text.width):
        return Place.OVER_OR_UNDER if y_gap < _OVER * text.height and not _is_level(bar.body, text) else None
    near = y_gap < 0.1 * text.height and x_gap < _BESIDE * text.height
    return Place.BESIDE if near and bar.contrast > _PLAIN / 3 else None


def _is_level(body: Rect, text: Rect) -> bool:
    return abs(body.y0 + body.y1 - text.y0 - text.y1) / 2 < 0.3 * text.height
