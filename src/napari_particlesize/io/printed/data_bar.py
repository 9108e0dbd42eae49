"""The strip of settings that an SEM prints under its picture."""

import numpy as np

from napari_particlesize.io.printed.picture import Picture

_EVEN = 0.03
"""How far paper varies, as a share of the picture's range."""
_TALLEST = 0.27
_ALIKE = 0.6
"""The overlap of two histograms above which they show the same thing."""


def data_bar_row(picture: Picture) -> int | None:
    """Return the first full-size row of a data bar: an even strip under a step across the picture."""
    plane = picture.planes[0]
    rows, columns = plane.shape
    if min(rows, columns) < 64:
        return None
    first = round((1 - _TALLEST) * rows)
    thinned = plane[:, :: max(1, columns // 400)]
    band = thinned[first:]
    levels = np.median(band, axis=1)
    even = np.mean(np.abs(band - levels[:, None]) < _EVEN, axis=1)
    for y in np.flatnonzero(even[3:-5] > 0.6) + 3:
        top = _top(band, int(y), float(levels[y]))
        if top is not None and not _is_more_picture(thinned, first + top):
            return _sharpened(picture, first + top)
    return None


def _top(band: np.ndarray, y: int, level: float) -> int | None:
    """Return where the data bar starts if the even row `y` is its frame, or its first row of paper."""
    above = np.abs(band[y - 3] - level)
    stepped = np.mean(above > 1.5 * _EVEN)
    if stepped < 0.5:
        return None
    below = band[y:]
    counts, edges = np.histogram(below, 64, (-0.1, 1.1))
    mode = edges[counts.argmax()] + 0.01
    paper = float(np.median(below[np.abs(below - mode) < _EVEN])) if counts.any() else level
    offset = np.abs(below - paper)
    blank = np.mean(offset < 2 * _EVEN, axis=1)
    # Paper may follow a frame, but not more of the picture. It is flatter than any specimen.
    start = max(4, len(below) // 12)
    if blank.mean() < 0.45 or blank[:start].max() < 0.55 or np.percentile(blank[start // 2 :], 20) < 0.25:
        return None
    if np.percentile(offset[: 3 * start][offset[: 3 * start] < 2 * _EVEN], 30) > 0.008:
        return None
    lettered = np.mean(offset[3:] > 0.2) > 0.002
    if not lettered and (stepped < 0.9 or np.mean(offset[2:] < 0.008) < 0.9):
        return None
    # The step is sharp: the rows just above are still like the picture.
    changes = np.median(np.abs(np.diff(band[max(0, y - 6) : y + 1], axis=0)), axis=1)
    if changes[-3:].max() < 0.35 * np.median(above):
        return None
    jumps = np.median(np.abs(np.diff(band[y - 3 : y + start], axis=0)), axis=1)
    return y - 2 + int(np.argmax(jumps >= 0.3 * jumps.max()))


def _is_more_picture(plane: np.ndarray, top: int) -> bool:
    """Tell whether a strip has the grey levels of the picture above it, and no rule of its own on top.

    Rows of packed particles, or a noiseless background, can be as even as paper.
    """
    above = plane[max(0, top - max(len(plane) - top, len(plane) // 4)) : top - 3]
    shares = [np.histogram(part, 48, (-0.1, 1.1))[0] / part.size for part in (above, plane[top:])]
    steps = np.mean(np.abs(plane[3:] - plane[:-3]) > 1.5 * _EVEN, axis=1)
    ruled = (
        steps[top - 3 : top + 1].max() > 0.9 > steps[max(0, top - 3 - len(above)) : top - 8].max(initial=0)
    )
    return bool(np.minimum(*shares).sum() > _ALIKE and not ruled)


def _sharpened(picture: Picture, row: int) -> int:
    """Place the step among the full-size rows that were binned into those around `row`."""
    if picture.step == 1:
        return row
    start = (row - 2) * picture.step
    lines = np.nan_to_num(picture.pixels[start : (row + 1) * picture.step, ::8].astype(np.float32))
    jumps = np.abs(np.diff(lines.reshape(len(lines), -1).mean(axis=1)))
    return start + 1 + int(np.argmax(jumps >= 0.5 * jumps.max()))
