"""Choosing one particle among the candidates that several levels offer for the same place."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely

from napari_particlesize.core.arrays import Floats, Ints, Outlines
from napari_particlesize.methods.detector.candidates import Candidates


@dataclass(frozen=True, eq=False)
class Overlaps:
    """Every ordered pair of outlines that overlap, with the share of each that the two have in common."""

    one: Ints
    other: Ints
    of_one: Floats
    of_other: Floats

    @classmethod
    def among(cls, outlines: Outlines) -> Overlaps:
        one, other = shapely.STRtree(outlines).query(outlines)
        boxes, area = shapely.bounds(outlines), shapely.area(outlines)
        sides = np.minimum(boxes[one, 2:], boxes[other, 2:]) - np.maximum(boxes[one, :2], boxes[other, :2])
        worth = (one < other) & (sides.prod(1) > 0.25 * np.minimum(area[one], area[other]))
        one, other = one[worth], other[worth]
        shared = np.tile(shapely.area(shapely.intersection(outlines[one], outlines[other])), 2)
        one, other = np.r_[one, other], np.r_[other, one]
        return cls(one, other, shared / area[one], shared / area[other])

    @property
    def iou(self) -> Floats:
        return (
            self.of_one
            * self.of_other
            / (self.of_one + self.of_other - self.of_one * self.of_other).clip(1e-9)
        )


def merit(candidates: Candidates) -> Floats:
    """Return how cleanly the network drew each candidate, from 0 to 1."""
    return candidates["inside"] * candidates["peak"] * (1 - 3 * candidates["misfit"]).clip(0.05)


def features(candidates: Candidates, overlaps: Overlaps, head: int) -> Floats:
    """Return what the judge sees: each candidate's own evidence, and what the others make of its place."""
    own, count = merit(candidates), len(candidates.outlines)
    one, rival, iou = overlaps.one, own[overlaps.other], overlaps.iou

    def most(values: Floats) -> Floats:
        largest = np.zeros(count)
        np.maximum.at(largest, one, values)
        return largest

    same = iou > 0.6
    votes = np.bincount(one, same * rival, count)
    backing = np.maximum(own, most(same * rival))
    holder = ~same & (overlaps.of_one > 0.6)
    held = ~same & (overlaps.of_other > 0.6)
    size = np.log2(shapely.area(candidates.outlines)) / 2
    # The image's typical particle, among those that no better candidate holds.
    weights = (backing * (most(holder * backing[overlaps.other]) < backing)) ** 4 + 1e-9
    typical = np.average(size, weights=weights)
    spread = np.sqrt(np.average((size - typical) ** 2, weights=weights))
    context = [
        own,
        most(iou),
        most(same * rival),
        np.log1p(votes),
        most(holder * rival),
        most(holder * np.log1p(votes)[overlaps.other]),
        most(held * rival),
        np.log1p(np.bincount(one, held * overlaps.of_one * rival**2, count)),
        (size - typical).clip(-3, 3),
        np.tanh((size - typical) / (3 * spread + 0.5)),
        np.full(count, head),
    ]
    return np.column_stack([candidates.evidence, *context])


def choose(overlaps: Overlaps, rank: Floats, allowed: np.ndarray) -> Ints:
    """Take the allowed candidates from the highest rank down, passing over any that repeats or nests."""
    clash = np.maximum(overlaps.of_one, overlaps.of_other) > 0.45
    order = np.argsort(overlaps.one[clash], kind="stable")
    rivals = np.split(
        overlaps.other[clash][order], np.searchsorted(overlaps.one[clash][order], np.arange(1, len(rank)))
    )
    free = allowed.copy()
    for index in np.argsort(-rank, kind="stable"):
        if free[index]:
            free[rivals[index]] = False
    return np.flatnonzero(free)
