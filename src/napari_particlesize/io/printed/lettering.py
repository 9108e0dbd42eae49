"""Telling print from specimen. A missed letter costs one false particle; a false one hides real ones."""

import numpy as np
from scipy import ndimage

from napari_particlesize.core.arrays import Image
from napari_particlesize.io.printed import ocr
from napari_particlesize.io.printed.marks import Mark, find_marks, is_rimmed, words
from napari_particlesize.io.printed.picture import Picture, Rect
from napari_particlesize.io.printed.strokes import Stroke

_MOST_WORDS = 16
_TALLEST = 0.17
"""The largest letter, as a share of the picture's side."""
_LOOKALIKES = set("0lI18JLjUuVvTYyXx7")
"""Characters that rings, rods and their clusters resemble."""


def find_lettering(picture: Picture, rows: int, known: list[Rect], *, read: bool) -> list[Rect]:
    """Return the text in pure black, white or colour above `rows`, apart from what is `known`.

    Without `read`, which allows the OCR, that is only the captions that a microscope lays over its picture.
    """
    found = []
    for index, whole in enumerate(picture.planes):
        plane = whole[:rows]
        for extreme in (1.0,) if index else (0.0, 1.0):
            ink = float(np.clip(extreme, plane.min(), plane.max()))
            marks = find_marks(plane, ink, pure=0.15 if index else 0.04, edge=0.3 if index else 0.15)
            marks = [mark for mark in marks if not any(mark.rect & rect == mark.rect for rect in known)]
            groups = words(marks)
            if len(groups) > _MOST_WORDS:
                continue
            inner = sum(not _in_margin(picture, mark.rect) for mark in marks)
            for rect, members in [(rect, []) for mark in marks if (rect := _on_panel(mark))] + groups:
                if rect.height > _TALLEST * picture.side or (members and not _is_crisp(plane, ink, rect)):
                    continue
                cornered = _in_corner(picture, rect) and (not members or _is_reserved(marks, rect, 3))
                caption = (
                    inner < 15
                    and len(members) > 3
                    and _in_margin(picture, rect)
                    and _is_type(members, level=0.75)
                )
                if caption or (read and (cornered or len(members) > 2) and _is_text(picture, rect)):
                    found.append(rect.grown(3, 3))
    return found


def may_be_bar(picture: Picture, stroke: Stroke) -> bool:
    """Tell whether a stroke is worth running the OCR for: slender, clean, oddly even, or next to letters."""
    if stroke.clarity < 12 or stroke.body.width < 14:
        return False
    slender = stroke.body.width > max(15 * stroke.body.height, 0.08 * picture.side)
    clean = stroke.clarity > 20 and stroke.roughness < 0.012 and stroke.body.width > 7 * stroke.body.height
    if slender or clean or _is_drawn(picture, stroke):
        return True
    area = stroke.rect.grown(0.2 * picture.side, 0.12 * picture.side)
    for plane in picture.planes:
        x0, y0, x1, y1 = area.box(plane.shape)
        darkest, lightest = float(plane[y0:y1, x0:x1].min()), float(plane[y0:y1, x0:x1].max())
        inks = {(darkest, 0.3 * (lightest - darkest)), (lightest, 0.3 * (lightest - darkest))}
        for ink, edge in [(stroke.ink, 0.6 * stroke.contrast), *inks]:
            marks = find_marks(plane, ink, pure=edge, edge=edge, within=area)
            if _label(picture, stroke, [mark for mark in marks if mark.crooked], reach=3.5):
                return True
    return False


def unread_bar_area(picture: Picture, stroke: Stroke) -> Rect | None:
    """Return a bar with its label if shape alone shows that it is printed, and no particle."""
    body = stroke.body
    if stroke.clarity < 25 or body.width < max(20, 2.5 * body.height) or stroke.roughness > 0.012:
        return None
    plane = picture.planes[stroke.plane]
    marks = find_marks(plane, stroke.ink, pure=0.03, edge=0.25 * stroke.contrast)
    if sum(mark.area for mark in marks) > 0.15 * plane.size:  # The ink is the background.
        return None
    label = _label(picture, stroke, marks, reach=1.5)
    if label and _is_type(label[1], level=0.5) and _is_crisp(plane, stroke.ink, label[0]):
        area = stroke.rect | label[0]
        return area.grown(3, 3) if _is_reserved(marks, area, 3) else None
    if stroke.clearance > 0.95 and _is_drawn(picture, stroke) and _is_reserved(marks, stroke.rect, 1):
        return stroke.rect.grown(3, 3)
    return None


def with_panel(picture: Picture, rect: Rect) -> Rect:
    """Return the plain rectangle on which something is printed, or else `rect` itself."""
    plane = picture.planes[0]
    x0, y0, x1, y1 = rect.box(plane.shape)
    paper = float(np.median(plane[y0:y1, x0:x1]))
    area = rect.grown(1.5 * rect.height, 1.5 * rect.height)
    for mark in find_marks(plane, paper, pure=0.03, edge=0.03, within=area):
        panel, shared = mark.rect, mark.rect & rect
        if min(shared.width / rect.width, shared.height / rect.height) < 0.7 or not is_rimmed(mark.pixels):
            continue
        filled = mark.area > 0.95 * panel.width * panel.height - 0.6 * shared.width * shared.height
        if (
            filled
            and panel.width * panel.height < 0.15 * plane.size
            and (panel.grown(1, 1) & picture.rect) | area == area
        ):
            return panel.grown(3, 3) | rect
    return rect


def _label(
    picture: Picture, stroke: Stroke, marks: list[Mark], *, reach: float
) -> tuple[Rect, list[Mark]] | None:
    for rect, members in words(marks):
        near = max(rect.gaps(stroke.rect)) < reach * rect.height
        if near and rect.height < min(rect.width / 1.5, _TALLEST * picture.side):
            return rect, members
    return None


def _on_panel(mark: Mark) -> Rect | None:
    """Return what is printed on a mark that is a panel: letters there may have any colour."""
    holes = np.argwhere(~mark.pixels[3:-3, 3:-3]) if is_rimmed(mark.pixels) else ()
    if not 0.04 * mark.pixels.size < len(holes) < 0.4 * mark.pixels.size:
        return None
    (y0, x0), (y1, x1) = np.min(holes, axis=0) + 3, np.max(holes, axis=0) + 4
    return Rect(mark.rect.x0 + x0, mark.rect.y0 + y0, mark.rect.x0 + x1, mark.rect.y0 + y1)


def _in_corner(picture: Picture, rect: Rect) -> bool:
    free = min(rect.x0, picture.rect.x1 - rect.x1), min(rect.y0, picture.rect.y1 - rect.y1)
    return min(free) > 0 and max(free) < 0.12 * picture.side


def _in_margin(picture: Picture, rect: Rect) -> bool:
    return min(rect.y1, picture.rect.y1 - rect.y0) < 0.15 * picture.rect.y1


def _is_type(members: list[Mark], *, level: float) -> bool:
    """Tell whether marks are mostly crooked, and a share `level` of them stands on one baseline."""
    feet = np.array([mark.rect.y1 for mark in members])
    standing = np.count_nonzero(np.abs(feet[:, None] - feet) <= 1, axis=1).max()
    crooked = sum(mark.crooked for mark in members)
    return bool(standing >= max(2, level * len(members)) and crooked >= max(2, 0.8 * level * len(members)))


def _is_reserved(marks: list[Mark], rect: Rect, allowed: int) -> bool:
    """Tell whether an ink is kept for print: fewer than `allowed` solid patches elsewhere have it too."""
    own = sum(mark.area for mark in marks if max(mark.rect.gaps(rect)) < 0)
    others = [mark for mark in marks if max(mark.rect.gaps(rect)) >= 0 and mark.area > 0.15 * own]
    solid = [mark for mark in others if not mark.crooked and not _on_panel(mark)]
    return len(solid) < allowed and len(others) < 15


def _is_drawn(picture: Picture, stroke: Stroke) -> bool:
    """Tell whether a stroke lacks the grain of the picture around it."""
    plane = picture.planes[stroke.plane]
    x0, y0, x1, y1 = stroke.body.grown(-3, 0).box(plane.shape)
    rows = plane[[(y0 + y1 - 1) // 2, max(0, y0 - 5), min(len(plane) - 1, y1 + 4)], x0:x1]
    inside, *around = np.percentile(np.abs(rows[:, 2:] - rows[:, :-2]), 70, axis=1)
    return bool(inside < 0.35 * min(around))


def _is_crisp(plane: Image, ink: float, rect: Rect) -> bool:
    """Tell whether the ink ends abruptly, unlike the brightest part of something larger."""
    x0, y0, x1, y1 = rect.grown(3, 3).box(plane.shape)
    distance = np.abs(plane[y0:y1, x0:x1] - ink)
    inked = distance < 0.15
    halo = ndimage.binary_dilation(inked, iterations=2) & ~ndimage.binary_dilation(inked)
    return bool(halo.any() and np.median(distance[halo]) > 0.25)


def _is_text(picture: Picture, rect: Rect) -> bool:
    """Tell whether the OCR reads a group of marks as text that no particle looks like."""
    line = ocr.read_line(picture, rect.grown(0.25 * rect.height, 0.2 * rect.height))
    chances = [(c, chance) for c, chance in zip(line.text, line.probabilities, strict=True) if c.isalnum()]
    clear = [character for character, chance in chances if chance > (0.45 if character in "cC" else 0.8)]
    telling = {character for character in clear if character not in _LOOKALIKES}
    panel_letter = _in_corner(picture, rect) and len(line.text) <= 4
    return len(clear) >= 0.6 * len(chances) and (
        len(telling - set("cC")) >= 2 or (panel_letter and bool(telling))
    )
