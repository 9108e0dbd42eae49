"""A second look at each candidate, which draws the whole particle and says how far to believe it."""

from dataclasses import dataclass, fields

import numpy as np
import shapely

from napari_particlesize.core.arrays import Floats, Image, Ints, Mask, Outlines
from napari_particlesize.core.progress import Progress, silent, span
from napari_particlesize.core.raster import largest_part
from napari_particlesize.methods.detector.close_ups import CloseUps
from napari_particlesize.methods.detector.scan import MESSAGE
from napari_particlesize.models.detector import Model

_BATCH = 64
_SETTLED_IOU = 0.72
"""An outline that differs more from its candidate was drawn off centre, and is looked at again."""
_HOPELESS = -2.0
"""The log odds of a true particle below which no more time is spent on a candidate."""
_SURELY_WHOLE = 3.0
"""The log odds of a right outline above which a finding is taken for no mere piece."""
_ROD = 2.0
"""A rod's area is at least this many times its width squared, which two touching spheres' hull is not."""
_RODS = 0.2
"""The share of rods among the findings from which their pieces are joined."""
_LONGEST = 1.45
"""Two pieces are not joined into a rod that is this many times larger than the usual one."""
_REMAINDER = 0.3
"""The share of a candidate that, if left over, may be a second particle."""


@dataclass(frozen=True, eq=False)
class Findings:
    """What the second network made of some candidates."""

    source: Ints
    """The candidate that each came from; a merged pair gives two."""
    whole: Outlines
    shown: Outlines
    """The part that no other particle hides."""
    verdicts: Floats
    """The log odds of `models.inspector.VERDICTS`."""
    first_verdict: Floats
    """The log odds of a true particle at the first look."""
    agreement: Floats
    """The candidate's intersection over union with the part that shows, at the first look."""
    unsettled: Mask
    joined: Mask
    """Whether it joins two pieces of a rod."""

    @classmethod
    def join(cls, parts: list[Findings]) -> Findings:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def where(self, keep: Mask | Ints) -> Findings:
        return Findings(*(getattr(self, field.name)[keep] for field in fields(self)))


def inspect(levels: list[Image], candidates: Outlines, model: Model, progress: Progress = silent) -> Findings:
    """Look at one or more candidates, given the `octaves` of an image in which particles are bright."""
    found = _look(levels, candidates, model, span(progress, 0, 0.6))
    split = np.flatnonzero((found.verdicts[:, 2] > 0) & (found.agreement < 1 - _REMAINDER))
    rest = shapely.difference(candidates[split], found.shown[split])
    rest = np.array([largest_part(part) for part in rest], object)
    # A thin crescent is only the difference between two drawings of one particle.
    plump = shapely.area(rest) > np.maximum(
        _REMAINDER * shapely.area(candidates[split]), shapely.length(rest)
    )
    plump &= shapely.area(rest) > 0.025 * shapely.length(rest) ** 2
    if plump.any():
        more = _look(levels, shapely.polygons(shapely.get_exterior_ring(rest[plump])), model, silent)
        more.source[:], more.agreement[:] = split[plump], 0
        found = Findings.join([found, more])
    _settle(found, levels, model, span(progress, 0.6, 0.9))
    first, bridges = _bridges(found)
    if len(bridges):
        more = _look(levels, bridges, model, span(progress, 0.9, 1))
        more.source[:], more.joined[:] = found.source[first], True
        _settle(more, levels, model, silent)
        # A bridge that the network does not draw from end to end has joined two particles.
        found = Findings.join([found, more.where(shapely.area(more.whole) > 0.75 * shapely.area(bridges))])
    return found


def _bridges(found: Findings) -> tuple[Ints, Outlines]:
    """Return the hulls of pairs that may be the two ends of a crossed rod, and the first of each pair."""
    rows = np.flatnonzero(found.verdicts[:, 0] > -1)
    hulls = shapely.convex_hull(found.whole[rows])
    area, width = shapely.area(hulls), shapely.length(shapely.minimum_width(hulls))
    # Given a rod's outline, the network would also draw one across a heap of spheres.
    real = found.verdicts[rows, 0] > 1
    if (rods := real & (area > _ROD * width**2)).sum() < max(1, _RODS * real.sum()):
        return rows[:0], hulls[:0]
    usual = np.quantile(area[rods], 0.75)
    pieces = ((found.verdicts[rows, 1] < _SURELY_WHOLE) | (area < 0.7 * usual)) & (
        width < 1.5 * np.median(width[rods])
    )
    rows, hulls, area, width = (each[pieces] for each in (rows, hulls, area, width))
    one, other = shapely.STRtree(hulls).query(hulls, "dwithin", width)
    alike = (one < other) & (np.abs(np.log(width[one] / width[other])) < 0.35)
    one, other = one[alike], other[alike]
    bridges = shapely.convex_hull(shapely.geometrycollections(np.c_[hulls[one], hulls[other]]))
    straight = shapely.length(shapely.minimum_width(bridges)) < 1.15 * np.maximum(width[one], width[other])
    straight &= shapely.area(bridges) > np.maximum(
        _ROD * width[one] ** 2, 1.15 * np.maximum(area[one], area[other])
    )
    straight &= shapely.area(bridges) < _LONGEST * usual
    return rows[one[straight]], bridges[straight]


def _settle(found: Findings, levels: list[Image], model: Model, progress: Progress) -> None:
    """Look again, up to twice, at the findings that were drawn off centre, and put the answers in place."""
    for start, end in ((0, 0.75), (0.75, 1)):
        rows = np.flatnonzero(found.unsettled & (found.verdicts[:, 0] > _HOPELESS))
        if len(rows):
            again = _look(levels, found.whole[rows], model, span(progress, start, end))
            # The whole outline of a buried particle can be mistaken for the one in front of it.
            same = shapely.area(again.shown & found.shown[rows]) > 0.5 * shapely.area(found.shown[rows])
            for name in ("whole", "shown", "verdicts"):
                getattr(found, name)[rows[same]] = getattr(again, name)[same]
            found.unsettled[rows] = again.unsettled & same


def _look(levels: list[Image], candidates: Outlines, model: Model, progress: Progress) -> Findings:
    parts = []
    for start in range(0, len(candidates), _BATCH):
        progress(start / len(candidates), MESSAGE)
        given = candidates[start : start + _BATCH]
        close_ups = CloseUps.around(given)
        planes = close_ups.planes(levels, given)
        logits, verdicts = model.inspect(planes)
        whole, cut = close_ups.outlines(logits[:, 0])
        shown, _ = close_ups.outlines(logits.min(axis=1))
        lost = shapely.is_missing(shown)
        whole[lost] = shown[lost] = given[lost]
        verdicts[lost, :2] = -8
        drawn, mask = logits > 0, planes[:, 1:2] > 0
        iou = (drawn & mask).sum((2, 3)) / (drawn | mask).sum((2, 3)).clip(1)
        unsettled = (cut | (iou[:, 0] < _SETTLED_IOU)) & ~lost
        source = start + np.arange(len(given))
        parts.append(
            Findings(
                source,
                whole,
                shown,
                verdicts,
                verdicts[:, 0].copy(),
                iou[:, 1],
                unsettled,
                np.zeros_like(lost),
            )
        )
    return Findings.join(parts)
