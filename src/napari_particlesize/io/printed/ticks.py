"""Scale bars drawn as a row of ticks with no line, as Hitachi's are."""

import numpy as np

from napari_particlesize.core.arrays import Image
from napari_particlesize.io.printed.picture import Rect
from napari_particlesize.io.printed.strokes import Stroke, margins

_FEWEST = 5
_REACH = 3
_FAINTEST = 0.2


def find_tick_rows(planes: list[Image]) -> list[Stroke]:
    """Return each row of evenly spaced, equal ticks near the top or bottom as one stroke."""
    rows: list[Stroke] = []
    for index, plane in enumerate(planes):
        for sign in (1, -1):
            signed = sign * plane
            for y, xs in _even_runs(signed):
                if any(row.rect.y0 - 2 <= y <= row.rect.y1 + 2 for row in rows):
                    continue
                if found := _measure(signed, y, xs):
                    rect, ends, ink, contrast = found
                    rows.append(Stroke(rect, rect, index, sign, sign * ink, contrast, ticks=ends))
    return rows


def _even_runs(plane: Image) -> list[tuple[int, np.ndarray]]:
    """Return the row and columns of narrow bright peaks that follow each other at one spacing."""
    runs = []
    for rows in margins(len(plane)):
        band = np.minimum(plane[rows][1:], plane[rows][:-1])
        beside = np.maximum(band[:, : -2 * _REACH], band[:, 2 * _REACH :])
        middle = band[:, _REACH:-_REACH]
        on = (middle > beside + _FAINTEST) & (middle > 0.5 * (plane.min() + plane.max()))
        ys, xs = np.nonzero(on[:, 1:] & ~on[:, :-1])
        steps = np.diff(xs)
        even = (np.abs(np.diff(steps)) <= 2) & (steps[1:] >= 5) & (ys[2:] == ys[:-2])
        bounds = np.flatnonzero(np.diff(even, prepend=False, append=False)).reshape(-1, 2)
        for start, stop in bounds[bounds[:, 1] - bounds[:, 0] + 2 >= _FEWEST]:
            runs.append((rows.start + int(ys[start]), xs[start : stop + 2] + _REACH + 1))
    return sorted(runs, key=lambda run: -len(run[1]))[:20]


def _measure(plane: Image, y: int, xs: np.ndarray) -> tuple[Rect, tuple[float, float], float, float] | None:
    line = plane[y : y + 2].mean(axis=0)
    around = np.clip(xs[:, None] + np.arange(-2, 6), 0, len(line) - 1)
    peaks, ground = line[around].max(axis=1), line[around].min(axis=1)
    contrast = float(np.median(peaks - ground))
    weights = np.clip(line[around] - (0.6 * ground + 0.4 * peaks)[:, None], 0, None)
    weights[:, -2:] *= np.diff(xs).min() > 7
    if not weights.any(axis=1).all():
        return None
    centres = (weights * (around + 0.5)).sum(axis=1) / weights.sum(axis=1)
    spacing = (centres[-1] - centres[0]) / (len(xs) - 1)
    if (
        np.abs(centres - np.linspace(centres[0], centres[-1], len(xs))).max() > 1
        or np.ptp(peaks) > 0.5 * contrast
    ):
        return None
    # Where the next tick would be, the ground must be dark enough to show it.
    for x in (round(centres[0] - spacing), round(centres[-1] + spacing)):
        if 1 <= x < len(line) and line[x - 1 : x + 1].max() > np.median(peaks) - 0.5 * contrast:
            return None
    columns, between = centres.astype(int), (centres[:-1] + spacing / 2).astype(int)
    first = max(0, y - 40)
    ticks, gaps = plane[first : y + 40, columns], plane[first : y + 40, between]
    lit = np.percentile(ticks, 25, axis=1) > np.median(gaps, axis=1) + 0.4 * contrast
    up, down = np.cumprod(lit[y - first :: -1]).sum(), np.cumprod(lit[y - first :]).sum()
    top, bottom = y + 1 - int(up), y + int(down)
    widths = (weights > 0).sum(axis=1)
    # Ticks on a line are a stroke's. Dots are as likely a lattice, and letters are not all alike.
    joined = np.median(plane[[max(0, top - 2), min(len(plane) - 1, bottom + 1)]][:, between], axis=1).max()
    if not 3 <= bottom - top < 40 or np.ptp(widths) > 2 or joined > np.median(peaks) - 0.3 * contrast:
        return None
    lettered = plane[top:bottom, columns[0] : columns[-1]] > np.median(peaks) - 0.5 * contrast
    if lettered.any(axis=0).sum() > (widths + 1).sum():
        return None
    if bottom - top < 1.3 * np.median(widths) or spacing < 3 * np.median(widths):
        return None
    ends = float(centres[0]), float(centres[-1])
    taller = np.cumprod(plane[max(0, top - 12) : top, columns[0]][::-1] > peaks[0] - 0.3 * contrast).sum()
    return Rect(ends[0] - 2, top - int(taller), ends[1] + 2, bottom), ends, float(np.median(peaks)), contrast
