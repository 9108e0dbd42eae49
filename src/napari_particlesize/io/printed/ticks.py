"""Scale bars drawn as a row of ticks with no line, as Hitachi's are."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from napari_particlesize.core.arrays import Image
from napari_particlesize.io.printed.bars import Bar
from napari_particlesize.io.printed.picture import Picture, Rect

_USUAL, _FEWEST = 11, 5
"""Ticks in a ruler. A row of another number may be chance, or have lost some, so it must be clearer."""
_UNEVEN_PX = 2.0
"""Ticks lie on whole pixels of a screen, which may be coarser than the picture's."""


def find_tick_rows(picture: Picture, area: Rect, widest: float) -> list[Bar]:
    """Return the rows of evenly spaced ticks in `area`, each under `widest` pixels, the clearest first."""
    _, y0, _, y1 = area.box(picture.shape)
    rows: list[Bar] = []
    for ink in picture.inks(y0, y1):
        narrow = ndimage.white_tophat(ink, (1, 2 * round(widest / 2) + 3))
        for y, line in enumerate(np.minimum(narrow[1:], narrow[:-1])):
            for xs, contrast in _even_runs(line):
                columns, between = xs.astype(int), ((xs[1:] + xs[:-1]) / 2).astype(int)
                beyond = np.clip(2 * columns[[0, -1]] - columns[[1, -2]], 0, len(line) - 1)
                ends_show = ink[y, beyond].max() < np.median(ink[y, columns]) - contrast / 2
                if len(xs) != _USUAL and not (contrast > 0.5 and ends_show):
                    continue
                lit = np.median(ink[:, columns], axis=1) > np.median(ink[:, between], axis=1) + contrast / 2
                up, down = (int(np.cumprod(part).sum()) for part in (lit[:y][::-1], lit[y:]))
                body = Rect(xs[0], y0 + y - up, xs[-1], y0 + y + down)
                rows.append(Bar(body, body.grown(widest / 2, down / 2), contrast, (xs[0], xs[-1])))
    return sorted(rows, key=lambda row: -row.body.width * row.contrast)


def _even_runs(line: Image) -> Iterator[tuple[np.ndarray, float]]:
    """Yield the centres and contrast of narrow peaks that follow each other at one spacing."""
    edges = np.flatnonzero(np.diff(line > max(0.1, 0.3 * line.max()), prepend=False, append=False))
    if len(edges) < 2 * _FEWEST:
        return
    sums = np.cumulative_sum([line, line * np.arange(len(line))], axis=1, include_initial=True)
    mass, moment = np.diff(sums[:, edges])[:, ::2]
    centres, widths = moment / mass + 0.5, np.diff(edges)[::2]
    steps = np.diff(centres)
    alike = np.abs(np.diff(steps)) <= np.minimum(2 * _UNEVEN_PX, 0.25 * steps[1:])
    for start, stop in np.flatnonzero(np.diff(alike, prepend=False, append=False)).reshape(-1, 2):
        xs = centres[start : stop + 2]
        spacing = (xs[-1] - xs[0]) / (len(xs) - 1)
        if len(xs) < _FEWEST or spacing < 2.5 * widths[start : stop + 2].mean():
            continue
        contrast = float(np.median(line[xs.astype(int)]))
        even = np.abs(xs - np.linspace(xs[0], xs[-1], len(xs))).max() <= min(_UNEVEN_PX, 0.12 * spacing)
        # Unlike a row of letters or of grains, a ruler has nothing between its ticks.
        if even and line[((xs[1:] + xs[:-1]) / 2).astype(int)].mean() < 0.2 * contrast:
            yield xs, contrast
