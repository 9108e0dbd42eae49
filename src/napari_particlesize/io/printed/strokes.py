"""Horizontal strokes of even ink with square ends: what a scale bar is made of."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from napari_particlesize.core.arrays import Image
from napari_particlesize.io.printed.picture import Rect

_SHORTEST = 10
_FAINTEST = 0.06
_MOST_SEEDS = 60


@dataclass(frozen=True)
class Stroke:
    """A bar, or half of one with its label in a gap.

    `body` is the line, and `rect` also covers its ticks. `ticks` holds the x of a tick's centre at the
    left and right end. `sign` is 1 if the ink is above its surroundings on its `plane`, else -1.
    `clearance` is the share of its length along which both sides show.
    """

    body: Rect
    rect: Rect
    plane: int
    sign: int
    ink: float
    contrast: float
    roughness: float = 0.0
    clearance: float = 1.0
    ticks: tuple[float | None, float | None] = (None, None)

    @property
    def ends(self) -> tuple[float, float]:
        """Return the x of both ends: the ticks' centres if there are two, else the line's own ends."""
        left, right = self.ticks
        return (self.body.x0, self.body.x1) if left is None or right is None else (left, right)

    @property
    def clarity(self) -> float:
        """Rank strokes: long, strong and free-standing ones first."""
        return self.contrast * self.clearance**4 * min(self.body.width, 100) * min(self.body.height, 3)


def margins(rows: int) -> tuple[slice, slice]:
    """Return the rows in which a picture's own bar can lie. One nearer the middle belongs to an inset."""
    return slice(0, round(0.22 * rows)), slice(round(0.68 * rows), rows)


def find_strokes(planes: list[Image]) -> list[Stroke]:
    """Return the strokes near the top and bottom of a picture, the clearest first."""
    strokes: list[Stroke] = []
    for index, plane in enumerate(planes):
        seeds = sorted((seed for rows in margins(len(plane)) for seed in _seeds(plane, rows)), reverse=True)
        # Rows of ground below the picture keep a bar that lies on its bottom edge.
        signed = {sign: np.pad(sign * plane, ((0, 2), (0, 0)), constant_values=-1) for sign in (1, -1)}
        tried: list[tuple[int, int, int, int]] = []
        for _, y, x0, x1, sign in seeds:
            middle = (x0 + x1) / 2
            if any(
                abs(y - row) < 2 and sign == s and abs(a - x0) + abs(b - x1) < 6 for row, a, b, s in tried
            ):
                continue
            if any(s.plane == index and s.sign == sign and _holds(s.body, middle, y + 0.5) for s in strokes):
                continue
            tried.append((y, x0, x1, sign))
            if stroke := _measure(signed[sign], y, x0, x1):
                strokes.append(replace(stroke, plane=index, sign=sign, ink=sign * stroke.ink))
            if len(tried) == _MOST_SEEDS:
                break
    distinct: list[Stroke] = []
    for stroke in sorted(strokes, key=lambda s: -s.clarity):
        if not any(
            _same(stroke.body, o.body) and (o.sign == stroke.sign or o.plane != stroke.plane)
            for o in distinct
        ):
            distinct.append(stroke)
    return distinct


def _holds(rect: Rect, x: float, y: float) -> bool:
    return rect.x0 <= x <= rect.x1 and rect.y0 - 1 <= y <= rect.y1 + 1


def _same(a: Rect, b: Rect) -> bool:
    return abs(a.x0 - b.x0) < 3 and abs(a.x1 - b.x1) < 3 and a.gaps(b)[1] <= -0.5 * min(a.height, b.height)


def _seeds(plane: Image, rows: slice) -> list[tuple[float, int, int, int, int]]:
    """Return (score, y, x0, x1, sign) of runs along which a row is even, and unlike one two rows away."""
    band = plane[rows]
    if min(band.shape) < 5:
        return []
    smooth = ndimage.uniform_filter1d(band, 5, axis=1)
    uneven = ndimage.uniform_filter1d(np.abs(np.diff(band, axis=1, append=band[:, -1:])), 5, axis=1)
    floor = np.maximum(3.5 * uneven, _FAINTEST)
    rise = smooth[2:] - smooth[:-2]
    seeds = []
    for first, step in ((2, rise), (0, -rise)):
        for sign in (1, -1):
            on = sign * step > floor[first : first + len(step)]
            on[:, 0] = on[:, -1] = False
            edges = np.flatnonzero(on.ravel()[1:] != on.ravel()[:-1]).reshape(-1, 2) + 1
            edges = edges[edges[:, 1] - edges[:, 0] >= _SHORTEST - 4]
            if not len(edges):
                continue
            length = edges[:, 1] - edges[:, 0]
            levels = band[first : first + len(step)]
            contrast, rough, level, square = (
                np.add.reduceat(values.ravel(), edges.ravel(), dtype=float)[::2] / length
                for values in (step, uneven[first : first + len(step)], levels, levels * levels)
            )
            spread = np.sqrt(np.maximum(square - level**2, 0)) + rough
            # Ink is usually the darkest or brightest thing in the picture.
            extreme = np.clip(level if sign > 0 else 1 - level, 0.1, 1)
            score = length * extreme * contrast**2 / (spread + 0.02 * np.abs(contrast))
            for best in np.argsort(-score)[: 2 * _MOST_SEEDS]:
                y, x = divmod(int(edges[best, 0]), band.shape[1])
                seeds.append((float(score[best]), rows.start + first + y, x, x + int(length[best]), sign))
    return seeds


def _measure(plane: Image, y: int, x0: int, x1: int) -> Stroke | None:
    """Grow a seed in bright ink into a whole stroke, or return None if it is part of something else."""
    thickest = max(12, round(0.07 * max(plane.shape)))
    first = max(0, y - thickest - 4)
    samples = np.sort(plane[first : y + thickest + 5, x0 : x1 : max(1, (x1 - x0) // 24)], axis=1)
    across = samples[:, samples.shape[1] // 2]
    y -= first
    near = slice(max(0, y - 1), y + 2)
    y = near.start + int(across[near].argmax())
    ground = min(across[max(0, y - 3) : y + 4])
    if across[y] - ground < _FAINTEST:
        return None
    top, bottom = _run(across > (across[y] + ground) / 2, y)
    if top == 0 or bottom == len(across) or bottom - top > thickest:
        return None
    ink = float(across[top:bottom].max() if bottom - top < 5 else np.median(across[top:bottom]))
    contrast = ink - float(max(across[max(0, top - 3) : top].min(), across[bottom : bottom + 3].min()))
    if contrast < _FAINTEST:
        return None
    # On the bottom edge, a sliver of the picture under a panel looks like a bar, but is not pure ink.
    if first + bottom >= len(plane) - 2 and (bottom - top < 2 or 0.06 < abs(ink) < 0.94):
        return None
    core = first + top + np.flatnonzero(across[top:bottom] >= ink - 0.15 * contrast)
    top, bottom = top + first, bottom + first
    along = plane[core].mean(axis=0)
    level = float(np.median(along[x0:x1]))
    roughness = float(np.median(np.abs(plane[core, x0:x1] - level)))
    if roughness > 0.12 * contrast:
        return None
    middle = x0 + int(np.abs(along[x0:x1] - level).argmin())
    # Over an even ground the end lies at half contrast; over a particle nearly as bright, only a tight
    # tolerance finds it.
    tight = max(0.02, 5 * float(np.median(np.abs(along[x0:x1] - level))))
    outside = np.maximum(plane[max(0, top - 4) : top].min(axis=0), plane[bottom : bottom + 4].min(axis=0))
    for tolerance in sorted({min(tight, 0.5 * contrast), 0.25 * contrast, 0.5 * contrast}):
        left, right = _run(along > level - tolerance, middle)
        if right - left < max(_SHORTEST, 1.3 * (bottom - top)):
            continue
        outward = slice(left, None, -1), slice(right - 1, None)
        (before, left_drop), (after, right_drop) = (
            _end(along[way], level, (along - outside)[way] > 0.4 * contrast) for way in outward
        )
        if min(left_drop, right_drop) < 1.3 * tolerance or max(left_drop, right_drop) < 0.6 * contrast:
            continue
        relief = [
            ((along - outside)[way], drop) for way, drop in zip(outward, (left_drop, right_drop), strict=True)
        ]
        if not all(_stops(*end, contrast, 10 + (right - left) // 10) for end in relief):
            continue
        body = Rect(left + 1 - before, top, right - 1 + after, bottom)
        # Over a short run, even a particle's rim can look even.
        if roughness > contrast * (0.025 + body.width / 800):
            continue
        if whole := _with_sides(plane, Stroke(body, body, 0, 1, level, contrast, roughness), tolerance):
            return whole
    return None


def _run(on: np.ndarray, at: int) -> tuple[int, int]:
    """Return the start and stop of the run of true values around `at`."""
    off = np.flatnonzero(~on)
    split = np.searchsorted(off, at)
    return int(off[split - 1]) + 1 if split else 0, int(off[split]) if split < len(off) else len(on)


def _end(outward: np.ndarray, level: float, raised: np.ndarray) -> tuple[float, float]:
    """Return where ink has fallen halfway, from the inner side of its last pixel, and how far it falls."""
    # In an enlarged picture the ink fades over several pixels, which still stand out from the sides.
    profile = outward[: 6 + int(np.cumprod(raised[2:8]).sum())]
    drop = float(level - profile[1:].min(initial=level))
    if drop <= 0:  # Also at the picture's border, which may have cut the bar.
        return 0.0, 0.0
    half = level - drop / 2
    after = int(np.argmax(profile < half))
    if not after:
        return 0.5 + float(profile[0] - half) / drop, drop
    return after - 0.5 + float((profile[after - 1] - half) / (profile[after - 1] - profile[after])), drop


def _stops(relief: np.ndarray, drop: float, contrast: float, reach: int) -> bool:
    """Tell an end from a dip in the ink, given the stroke's height over its sides from there outward."""
    beyond = relief[4:reach] > 0.4 * contrast
    carries_on = len(beyond) > 3 and beyond.mean() > 0.7
    return drop > (0.85 if carries_on else 0.4) * relief[0]


def _with_sides(plane: Image, stroke: Stroke, tolerance: float) -> Stroke | None:
    """Check that both long sides are straight up to the ends, and find the ticks."""
    body = stroke.body
    left, right, top, bottom = round(body.x0), round(body.x1), int(body.y0), int(body.y1)
    reach = max(8, min(round(0.6 * body.width), round(0.12 * max(plane.shape))))
    sides = plane[max(0, top - reach) : top, left:right][::-1], plane[bottom : bottom + reach, left:right]
    # How far the ink goes on, outward from each column.
    heights = [np.cumprod(side > stroke.ink - tolerance, axis=0).sum(axis=0) for side in sides]
    clear = [height <= 1 for height in heights]
    trim = min(round(2.5 * body.height), (right - left) // 4)
    worse, better = sorted(float(side[trim : len(side) - trim].mean()) for side in clear)
    if worse < 0.72 or better < 0.88:
        return None
    stroke = replace(stroke, clearance=worse)
    if body.height >= 4:  # It must be ink right into the corners, unlike a particle.
        inside = plane[top + 1 : bottom - 1, left + 1 : right - 1] > stroke.ink - max(
            tolerance, 0.5 * stroke.contrast
        )
        if inside.mean(axis=1).min() < 0.95 or not inside[:, [1, -2]].all():
            return None
    widest = max(4, round(min(2.5 * body.height + 1, 0.15 * body.width)))
    found = [[_tick(side[:, ::way], stroke, widest) for way in (1, -1)] for side in sides]
    for side, (a, b) in zip(sides, found, strict=True):
        if a and b and (closed := _lid(side, stroke, a, b)) is not None:
            if closed > max(0.25 * body.width, 4) or closed > 0.04 * max(plane.shape):
                return None  # A frame around something.
            y0, y1 = (top - closed, top) if side is sides[0] else (bottom, bottom + closed)
            fill = Rect(left + a[1], y0, right - b[1], y1)
            return replace(stroke, body=fill, rect=fill.grown(a[1], body.height), clearance=0.85 * worse)
    ticks: list[float | None] = []
    for end, way in enumerate((1, -1)):
        here = [side[end] for side in found if side[end]]
        if any(tick[2] >= reach for tick in here if tick) and all(all(side) for side in found if side[end]):
            return None  # A line of a table.
        # Without a tick, ink that spreads both ways at an end is a particle into which the stroke runs.
        spread = [~side[::way][: widest + 2] for side in clear]
        if not here and (spread[0] & spread[1])[1:4].all() and not _is_arrow(heights, way, widest):
            return None
        ticks.append((left, right)[end] + way * here[0][0] if here and here[0] else None)
    up, down = (max((tick[2] for tick in side if tick), default=0) for side in found)
    if None not in ticks and not any(a and b and abs(a[2] - b[2]) <= 2 for a, b in found):
        ticks, up, down = [None, None], 0, 0
    return replace(stroke, rect=Rect(body.x0, top - up, body.x1, bottom + down), ticks=(ticks[0], ticks[1]))


def _is_arrow(heights: list[np.ndarray], way: int, widest: int) -> bool:
    up, down = (height[::way][: 3 * widest] for height in heights)
    return bool(np.abs(up - down).max() <= 1 and up.max() <= widest and up[0] < up.max() and up[-1] <= 1)


def _tick(side: Image, stroke: Stroke, widest: int) -> tuple[float, float, int] | None:
    """Return (centre, inner edge, height) of a tick at column 0 of the rows that lead away from a stroke."""
    if len(side) < 2 or side.shape[1] < widest + 3:
        return None
    profile = side[1:3, : widest + 3].mean(axis=0) if len(side) > 2 else side[1, : widest + 3]
    peak = int(profile[: max(2, widest // 2)].argmax())
    ground = float(profile[peak:].min())
    noise = float(np.median(np.abs(np.diff(side[1]))))
    if (
        profile[peak] - ground < max(0.3 * stroke.contrast, 6 * noise)
        or profile[peak] < stroke.ink - 0.7 * stroke.contrast
    ):
        return None
    half = (profile[peak] + ground) / 2
    start, stop = _run(profile > half, peak)
    # Only a hairline may be paler than the stroke; anything wider is a particle's rim.
    if (
        start > 1
        or stop > widest
        or (stop - start > 2 and profile[peak] < stroke.ink - 0.25 * stroke.contrast)
    ):
        return None
    weights = np.clip(profile[: stop + 1] - ground, 0, None) / (profile[peak] - ground)
    centre = float(np.average(np.arange(len(weights)) + 0.5, weights=weights))
    height = int(np.cumprod(side[:, peak] > half).sum())
    return (centre, centre + float(weights.sum()) / 2, height) if height >= 2 else None


def _lid(side: Image, stroke: Stroke, a: tuple[float, float, int], b: tuple[float, float, int]) -> int | None:
    """Return the distance to a second line that joins the tips of two ticks, if there is one."""
    rows = side[: min(a[2], b[2]) + 1]
    ground = np.median(rows, axis=1).min()
    full = (rows > (stroke.ink + ground) / 2).mean(axis=1) > 0.95
    beyond = np.flatnonzero(full[1:] & ~full[:-1])
    return int(beyond[0]) + 1 if len(beyond) else None
