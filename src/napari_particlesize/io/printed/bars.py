"""Things shaped like a scale bar: level rectangles that keep their ends over a range of thresholds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from napari_particlesize.core.arrays import Image, Mask
from napari_particlesize.io.printed.picture import Picture, Rect

_FAINTEST = 0.04
"""The least contrast of a bar, as a share of the picture's range."""
_LADDER = np.linspace(0.92, 0.08, 14) ** 1.6
"""Thresholds, as shares of the way from the purest ink to the ground. They crowd near the ink, as a bar may
end on a particle that is nearly as bright."""
_UNEVEN = 0.22
"""The most that ink varies along a bar, as a share of its contrast. A blurred word varies more."""
_MOST_INK = 0.3
"""The share of a label's rectangle that the letters which touch its bar can fill."""
_DRIFT_PX = 2
"""How far a bar's end may move from one threshold to the next."""
_PAD = 3


@dataclass(frozen=True, eq=False)
class Line:
    """How a line was found: above `level` in one of `Picture.inks`.

    `relief` says for each column of the picture how far the line's rows stand out from those around.
    """

    ink: int
    level: float
    relief: Image


@dataclass(frozen=True)
class Bar:
    """A line, or a row of ticks. `rect` includes any ticks, and `ticks` holds the x of those at the ends."""

    body: Rect
    rect: Rect
    contrast: float
    ticks: tuple[float | None, float | None] = (None, None)
    line: Line | None = None

    @property
    def ends(self) -> tuple[float, float]:
        """The x of both ends: the ticks' centres if there are two, else the line's own ends."""
        left, right = self.ticks
        return (self.body.x0, self.body.x1) if left is None or right is None else (left, right)

    @property
    def clarity(self) -> float:
        """Ranks bars. The fill of an outlined bar comes before the two lines of its outline."""
        return self.contrast * (self.body.width * min(self.body.height, 6)) ** 0.5

    def goes_on(self, start: float, stop: float) -> bool:
        """Tell whether there is more of the same line between two x: a dash, or a part in other light."""
        if self.line is None:
            return False
        own = np.median(self.line.relief[round(self.body.x0) : round(self.body.x1)])
        beyond = self.line.relief[max(0, round(start)) : max(0, round(stop))] > max(0.4 * own, _FAINTEST / 2)
        stretch = round(np.clip(0.4 * self.body.width, 8, 30))
        return bool(ndimage.minimum_filter1d(beyond, stretch, mode="constant").any())

    def is_paper_of(self, picture: Picture, text: Rect) -> bool:
        """Tell whether this is only a strip of what the text is printed on, which runs on into the text."""
        if self.line is None:
            return False
        x0, y0, x1, y1 = (self.body | text).box(picture.shape)
        patches = ndimage.label(picture.inks(y0, y1)[self.line.ink][:, x0:x1] > self.line.level)[0]
        own, lettered = (patches[rect.moved(-x0, -y0).window(patches.shape)] for rect in (self.body, text))
        return bool(np.isin(lettered, own[own > 0]).mean() > _MOST_INK)


def find_bars(
    picture: Picture, area: Rect, shortest: float, thickest: float, *, levels: Sequence[float] = ()
) -> list[Bar]:
    """Return the bars that lie wholly in `area`, the clearest first.

    `levels` are the thresholds, counted from the ground's side; by default they span all that is there.
    """
    x0, y0, x1, y1 = area.box(picture.shape)
    bars: list[Bar] = []
    for index, ink in enumerate(picture.inks(y0, y1)):
        # Opening along the rows takes off letters and ticks that touch a bar.
        opened = ndimage.grey_opening(ink[:, x0:x1], (1, 2 * round(0.3 * shortest) + 1))
        ladder = np.array(levels or opened.max() - np.ptp(opened) * _LADDER)
        chains: list[list[tuple[float, Rect]]] = []
        for level in ladder:
            for rect in _rectangles(opened > level, shortest, thickest, grounded=y1 == picture.shape[0]):
                chain = next((chain for chain in chains if _alike(chain[-1][1], rect)), None)
                if chain is None:
                    chains.append(chain := [])
                chain.append((level, rect))
        for chain in chains:
            span = chain[-1][0] - chain[0][0]
            if (contrast := span * len(chain) / max(1, len(chain) - 1)) > _FAINTEST:
                level, rect = min(chain, key=lambda link: abs(link[0] - chain[0][0] - span / 2))
                bars += _measured(ink, index, rect.moved(x0, 0), level, contrast, y0)
    # With ticks as tall as that, a line is the side of a frame.
    return sorted(
        (bar for bar in bars if bar.body.y0 - bar.rect.y0 <= thickest), key=lambda bar: -bar.clarity
    )


def _rectangles(mask: Mask, shortest: float, thickest: float, *, grounded: bool) -> Iterator[Rect]:
    """Yield the patches with straight, level sides and square ends. None is cut off, except by the ground."""
    patches = ndimage.label(mask)[0]
    for index, (rows, columns) in enumerate(ndimage.find_objects(patches), 1):
        height, width = rows.stop - rows.start, columns.stop - columns.start
        if width < shortest or width < 1.3 * height or height > thickest:
            continue
        whole = rows.start and columns.start and columns.stop < mask.shape[1]
        patch = patches[rows, columns] == index
        if not (whole and (grounded or rows.stop < len(mask))) or np.count_nonzero(patch) < 0.6 * width * (
            height - 2
        ):
            continue
        tops, thickness = patch.argmax(axis=0), patch.sum(axis=0)
        usual, x = int(np.sort(thickness)[width // 2]), np.arange(width) - (width - 1) / 2
        slope, top = x @ tops / (x @ x), tops.sum() / width
        even = (np.abs(tops - top - slope * x) <= 1) & (np.abs(thickness - usual) <= 1)
        square = min(thickness[[1 + usual // 6, -2 - usual // 6]]) >= 0.7 * usual - 1
        if even.mean() > 0.8 and square and abs(slope) * width < 1.5 + 0.03 * width:
            yield Rect(columns.start, 0, columns.stop, usual).moved(0, rows.start + round(top))


def _alike(a: Rect, b: Rect) -> bool:
    return abs(a.x0 - b.x0) <= _DRIFT_PX and abs(a.x1 - b.x1) <= _DRIFT_PX and a.gaps(b)[1] < 0


def _measured(
    ink: Image, index: int, rect: Rect, level: float, contrast: float, first_row: int
) -> Iterator[Bar]:
    """Place the ends between pixels and find the ticks, unless the line is uneven or letters stand on it."""
    left, top, right, bottom = rect.box(ink.shape)
    trim = (bottom - top) // 4
    along = ink[top + trim : bottom - trim].mean(axis=0)
    sides = [side for side in (ink[:top][::-1], ink[bottom:]) if len(side) > 1]
    if not sides or any(np.mean(side[:_PAD, left:right].min(axis=0) > level) > 0.3 for side in sides):
        return
    relief = along - np.max([side[:_PAD].min(axis=0) for side in sides], axis=0)
    height, uneven = float(np.median(relief[left:right])), float(along[left + 2 : right - 2].std())
    # Over a short run, even a particle's rim is fairly even. On the bottom edge, a sliver of the picture
    # under a panel looks like a bar, but is not pure ink.
    sliver = len(sides) == 1 and np.median(along[left:right]) < 0.85
    if sliver or uneven > height * min(_UNEVEN, 0.03 + rect.width / 500):
        return
    reach = min(8, (right - left) // 2)
    x0 = left + reach - _edge(along[: left + reach][::-1], reach)
    x1 = right - reach + _edge(along[right - reach :], reach)
    body = Rect(x0, top, x1, bottom).moved(0, first_row)
    widest = max(3, min(bottom - top + 3, (right - left) // 5))
    found = [
        [_tick(side[:, left - 1 : right + 1][:, ::way], height, widest) for way in (1, -1)] for side in sides
    ]
    # Ticks at both ends are equally tall. A lone one may be that of a bar with its label in a gap.
    pairs = [(a, b) for a, b in found if a and b and abs(a[1] - b[1]) <= 2]
    lone = [(a, b) for a, b in found if bool(a) != bool(b)]
    first, last = pairs[0] if pairs else lone[0] if lone else (None, None)
    ticks = left - 1 + first[0] if first else None, right + 1 - last[0] if last else None
    whole = body.grown(0, min((a[1] for a, _ in pairs), default=0))
    yield Bar(body, whole, contrast**2 / (contrast + 4 * uneven), ticks, Line(index, level, relief))


def _edge(outward: Image, near: int) -> float:
    """Return where a profile has fallen halfway from ink to ground, given that this is `near` an index."""
    profile = np.pad(outward, (0, 1), mode="edge")[: near + _PAD + 1]
    half = (np.median(profile[: max(1, near - 1)]) + profile[near - 1 :].min()) / 2
    last = max(0, near - _PAD) + int(np.argmax(profile[max(0, near - _PAD) + 1 :] <= half))
    drop = profile[last] - profile[last + 1]
    return last + 0.5 + (float(np.clip((profile[last] - half) / drop, 0, 1)) if drop > 0 else 0.5)


def _tick(side: Image, contrast: float, widest: int) -> tuple[float, int] | None:
    """Return the centre and height of a tick in the first columns of the rows that lead away from a line."""
    profile = side[1:3, : widest + _PAD].min(axis=0)
    peak = int(profile[: widest // 2 + 2].argmax())
    ground = float(np.median(side[1, peak : peak + 3 * widest + _PAD]))
    rise = np.clip(profile - ground, 0, None)
    inked = rise > rise[peak] / 2
    width = int(np.cumprod(inked[peak:]).sum()) + peak
    if rise[peak] < 0.4 * contrast or width > widest + 1 or not inked[min(2, peak) : peak].all():
        return None
    centre = np.average(np.arange(width + 1) + 0.5, weights=rise[: width + 1])
    tall = int(np.cumprod(side[:, peak] > ground + rise[peak] / 2).sum())
    # Only a hairline may run on, as into a table's rule. Anything wider is part of the specimen.
    return (float(centre), tall) if tall < len(side) or width - peak <= 2 else None
