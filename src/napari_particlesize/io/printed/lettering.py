"""Lettering and the panels behind it, found by shape: thin marks in one pure ink."""

import numpy as np
from scipy import ndimage

from napari_particlesize.core.arrays import Image
from napari_particlesize.io.printed import ocr
from napari_particlesize.io.printed.picture import Picture, Rect
from napari_particlesize.io.printed.strokes import Stroke

_LOOKALIKES = set("0lI1Cc8DJLjUuVv7")
"""Characters that rings, rods and pairs of particles resemble."""


def find_lettering(picture: Picture, rows: int) -> list[Rect]:
    """Return the groups of letter-like marks in pure black, white or colour, above `rows`."""
    groups = []
    for index, plane in enumerate(picture.planes):
        for ink in (1.0,) if index else (0.0, 1.0):
            top = plane[:rows]
            groups += _words(top, float(np.clip(ink, top.min(), top.max())), 0.04 if index == 0 else 0.15)
    return sorted(groups, key=lambda rect: -rect.width * rect.height)


def is_text(picture: Picture, rect: Rect) -> bool:
    """Tell whether the OCR reads a group of marks as text that no particle looks like."""
    line = ocr.read_line(picture, rect.grown(0.25 * rect.height, 0.2 * rect.height))
    clear = [
        c for c, chance in zip(line.text, line.probabilities, strict=True) if chance > 0.8 and c.isalnum()
    ]
    if len(clear) < 0.6 * sum(map(str.isalnum, line.text)):
        return False
    x_free, y_free = min(rect.x0, picture.rect.x1 - rect.x1), min(rect.y0, picture.rect.y1 - rect.y1)
    in_corner = max(x_free, y_free) < 0.12 * picture.side
    telling = sum(character not in _LOOKALIKES for character in clear)
    return telling >= 2 or (
        in_corner and len(line.text) <= 4 and (telling > 0 or bool(set(clear) & set("CcD")))
    )


def label_near(picture: Picture, stroke: Stroke) -> Rect | None:
    """Return the lettering in a stroke's ink that lies next to it, without reading it."""
    x0, y0, x1, y1 = stroke.rect.grown(0.3 * picture.side, 0.15 * picture.side).box(picture.shape)
    area = picture.planes[stroke.plane][y0:y1, x0:x1]
    for word in _words(area, stroke.ink, 0.2 * stroke.contrast):
        word = Rect(word.x0 + x0, word.y0 + y0, word.x1 + x0, word.y1 + y0)
        if word.width > 1.5 * word.height and max(word.gaps(stroke.rect)) < 1.5 * word.height:
            return word
    return None


def with_panel(picture: Picture, rect: Rect) -> Rect:
    """Return the plain rectangle on which something is printed, or else `rect` itself."""
    plane = picture.planes[0]
    x0, y0, x1, y1 = rect.box(plane.shape)
    inside = plane[y0:y1, x0:x1]
    paper = np.median(np.concatenate([inside[0], inside[-1], inside[:, 0], inside[:, -1]]))
    if np.mean(np.abs(inside - paper) < 0.03) < 0.3:
        return rect
    reach = round(1.5 * rect.height)
    left, top, right, bottom = rect.grown(reach, reach).box(plane.shape)
    regions, _ = ndimage.label(np.abs(plane[top:bottom, left:right] - paper) < 0.03)
    counts = np.bincount(regions[y0 - top : y1 - top, x0 - left : x1 - left].ravel())
    region = regions == counts[1:].argmax() + 1
    rows, columns = ndimage.find_objects(region.view(np.uint8))[0]
    panel = Rect(left + columns.start, top + rows.start, left + columns.stop, top + rows.stop)
    bounded = (panel.grown(1, 1) & picture.rect) | Rect(left, top, right, bottom) == Rect(
        left, top, right, bottom
    )
    rim = region[rows, columns]
    square = (
        min(rim.shape) > 4
        and min(s.mean() for s in (rim[:2].any(0), rim[-2:].any(0), rim[:, :2].any(1), rim[:, -2:].any(1)))
        > 0.7
    )
    return panel.grown(3, 3) | rect if bounded and square else rect


def _words(plane: Image, ink: float, tolerance: float) -> list[Rect]:
    """Group the marks in one ink into lines, and keep those that are mostly shaped like letters."""
    distance = np.abs(plane - ink)
    pure = distance < tolerance
    if np.count_nonzero(pure) < 12:
        return []
    marks, count = ndimage.label(distance < max(0.15, 2 * tolerance), np.ones((3, 3)))
    area = np.bincount(marks[marks > 0], minlength=count + 1)
    purity = np.bincount(marks[pure], minlength=count + 1)
    likely = (purity >= 4) & (purity > 0.3 * area) & (area >= 10)
    if not 0 < np.count_nonzero(likely) < 1500:
        return []
    glyphs = []
    boxes = ndimage.find_objects((np.cumsum(likely) * likely).astype(np.int32)[marks])
    for (rows, columns), label in zip(boxes, np.flatnonzero(likely), strict=True):
        rect = Rect(columns.start, rows.start, columns.stop, rows.stop)
        if 5 <= rect.height < 0.3 * max(plane.shape) and rect.width < 4 * rect.height:
            glyphs.append((rect, _is_crooked(marks[rows, columns] == label)))
    if not any(crooked for _, crooked in glyphs):
        return []
    lines: list[tuple[Rect, list[bool]]] = []
    for rect, crooked in sorted(glyphs, key=lambda glyph: glyph[0].x0):
        for index, (line, kinds) in enumerate(lines):
            x_gap, y_gap = line.gaps(rect)
            low, high = sorted((line.height, rect.height))
            if x_gap < 0.9 * high and y_gap < -0.6 * low and low > 0.4 * high:
                lines[index] = line | rect, [*kinds, crooked]
                break
        else:
            lines.append((rect, [crooked]))
    return [
        line
        for line, kinds in lines
        if line.height >= 7 and np.mean(kinds) >= 0.5 and _is_crisp(distance, line)
    ]


def _is_crooked(mark: np.ndarray) -> bool:
    """Tell whether a mark is drawn with a thin pen that turns, unlike a disc, a rod or a cube."""
    hollows = 0
    for lines in (mark, mark.T):
        spanned = (
            np.maximum.accumulate(lines, axis=1) & np.maximum.accumulate(lines[:, ::-1], axis=1)[:, ::-1]
        )
        hollows = max(hollows, np.count_nonzero(spanned & ~lines))
    area = np.count_nonzero(mark)
    outline = np.count_nonzero(mark[1:] != mark[:-1]) + np.count_nonzero(mark[:, 1:] != mark[:, :-1])
    return bool(hollows > 0.18 * area and 2 * area < 0.4 * len(mark) * outline)


def _is_crisp(distance: Image, rect: Rect) -> bool:
    """Tell whether the ink ends abruptly, unlike the brightest part of something larger."""
    x0, y0, x1, y1 = rect.grown(3, 3).box(distance.shape)
    area = distance[y0:y1, x0:x1]
    ink = area < 0.15
    halo = ndimage.binary_dilation(ink, iterations=2) & ~ndimage.binary_dilation(ink)
    return bool(halo.any() and np.median(area[halo]) > 0.3)
