"""Connected patches of one ink, and whether they are shaped like letters."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from napari_particlesize.core.arrays import Image, Mask
from napari_particlesize.io.printed.picture import Rect

_MOST_MARKS = 600


@dataclass(frozen=True, eq=False)
class Mark:
    """A patch: `pixels` fills `rect`. It is `crooked` if drawn with a thin pen that turns."""

    rect: Rect
    pixels: Mask
    area: int
    crooked: bool


def find_marks(
    plane: Image, ink: float, *, pure: float, edge: float, within: Rect | None = None
) -> list[Mark]:
    """Return the patches within `edge` of a level, if a good part of each is within `pure` of it."""
    x0, y0, x1, y1 = within.box(plane.shape) if within else (0, 0, plane.shape[1], plane.shape[0])
    distance = np.abs(plane[y0:y1, x0:x1] - ink)
    if np.count_nonzero(cores := distance < pure) < 12:
        return []
    labels, count = ndimage.label(inked := distance < edge, np.ones((3, 3)))
    area, purity = (np.bincount(labels[part], minlength=count + 1) for part in (inked, cores))
    likely = (purity > 0.3 * area) & (area >= 10)
    if not 0 < np.count_nonzero(likely) < _MOST_MARKS:  # So many are the specimen's.
        return []
    marks = []
    boxes = ndimage.find_objects((np.cumsum(likely) * likely).astype(np.int32)[labels])
    for (rows, columns), label in zip(boxes, np.flatnonzero(likely), strict=True):
        pixels = labels[rows, columns] == label
        rect = Rect(x0 + columns.start, y0 + rows.start, x0 + columns.stop, y0 + rows.stop)
        marks.append(Mark(rect, pixels, int(area[label]), _is_crooked(pixels)))
    return marks


def words(marks: list[Mark]) -> list[tuple[Rect, list[Mark]]]:
    """Group marks into lines; return the place and marks of those that are mostly shaped like letters."""
    lines: list[tuple[Rect, list[Mark]]] = []
    for mark in sorted(marks, key=lambda mark: mark.rect.x0):
        if mark.rect.height < 5 or mark.rect.width > 4 * mark.rect.height:
            continue
        for index, (line, members) in enumerate(lines):
            x_gap, y_gap = line.gaps(mark.rect)
            low, high = sorted((line.height, mark.rect.height))
            if x_gap < 0.9 * high and y_gap < -0.6 * low and low > 0.4 * high:
                lines[index] = line | mark.rect, [*members, mark]
                break
        else:
            lines.append((mark.rect, [mark]))
    return [
        (line, members)
        for line, members in lines
        if line.height >= 6 and 3 * sum(mark.crooked for mark in members) >= len(members)
    ]


def is_rimmed(pixels: Mask) -> bool:
    """Tell whether a patch runs along all four sides of its box, as a panel does."""
    sides = pixels[:3].any(0), pixels[-3:].any(0), pixels[:, :3].any(1), pixels[:, -3:].any(1)
    return min(pixels.shape) > 12 and min(side.mean() for side in sides) > 0.8


def _is_crooked(pixels: Mask) -> bool:
    if min(pixels.shape) < 3 or pixels.size > 200**2:
        return False
    area, hollows, outline = int(np.count_nonzero(pixels)), 0, 0
    for lines in (pixels, pixels.T):
        spans = (
            np.logical_or.accumulate(lines, axis=1)
            & np.logical_or.accumulate(lines[:, ::-1], axis=1)[:, ::-1]
        )
        hollows = max(hollows, int(np.count_nonzero(spans)) - area)
        outline += int(np.count_nonzero(lines[1:] != lines[:-1]))
    return bool(hollows > 0.18 * area and 2 * area / outline < 0.4 * len(pixels))
