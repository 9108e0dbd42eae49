"""The strip of settings that an SEM prints under its picture."""

import numpy as np

from napari_particlesize.io.printed.picture import Picture

_EVEN = 0.02
_TALLEST = 0.27


def data_bar_row(picture: Picture) -> int | None:
    """Return the first full-size row of a data bar: an even strip that starts with a step across the picture."""
    plane = picture.planes[0]
    rows, columns = plane.shape
    if min(rows, columns) < 64:
        return None
    first = round((1 - _TALLEST) * rows)
    band = plane[first:, :: max(1, columns // 400)]
    levels = np.median(band, axis=1)
    even = np.mean(np.abs(band - levels[:, None]) < _EVEN, axis=1)
    for y in np.flatnonzero(even[3:-5] > 0.7) + 3:
        if (top := _top(band, int(y), float(levels[y]))) is not None:
            return _sharpened(picture, first + top)
    return None


def _top(band: np.ndarray, y: int, level: float) -> int | None:
    """Return where the data bar starts if the even row `y` is its frame, or its first row of paper."""
    above = np.abs(band[y - 3] - level)
    stepped = np.mean(above > 1.5 * _EVEN)
    if stepped < 0.5:
        return None
    below = band[y:]
    paper = float(np.median(below))
    blank = np.mean(np.abs(below - paper) < _EVEN, axis=1)
    # Paper may follow a frame, but not more of the picture.
    if blank.mean() < 0.5 or blank[: max(4, len(below) // 8)].max() < 0.7:
        return None
    # Paper is flatter than a specimen can be, and a noiseless picture's own background is no paper.
    grain = np.median(np.abs(np.diff(below, axis=1)))
    if grain > 0.1 * _EVEN + 0.2 * np.median(np.abs(np.diff(band[y - 3]))):
        return None
    if stepped < 0.9 and np.mean(np.abs(band[:y] - paper) < 0.1 * _EVEN) > 0.3:
        return None
    # The step is sharp: the rows just above are still like the picture.
    changes = np.median(np.abs(np.diff(band[max(0, y - 6) : y + 1], axis=0)), axis=1)
    if changes[-3:].max() < 0.35 * np.median(above):
        return None
    likeness = np.median(np.abs(band[y - 2 : y] - level), axis=1) < 0.5 * np.median(above)
    return y - int(np.cumprod(likeness[::-1]).sum())


def _sharpened(picture: Picture, row: int) -> int:
    """Place the step among the full-size rows that were binned into those around `row`."""
    if picture.step == 1:
        return row
    start = (row - 2) * picture.step
    lines = np.nan_to_num(picture.pixels[start : (row + 1) * picture.step, ::8].astype(np.float32))
    jumps = np.abs(np.diff(lines.reshape(len(lines), -1).mean(axis=1)))
    return start + 1 + int(np.argmax(jumps >= 0.5 * jumps.max()))
