"""Comparing the candidates that several levels offer for the same place."""

from dataclasses import dataclass, replace

import numpy as np
import shapely

from napari_particlesize.core.arrays import Floats, Ints, Mask, Outlines
from napari_particlesize.methods.detector.candidates import Candidates
from napari_particlesize.methods.detector.overlaps import touching_pairs, unrivalled
from napari_particlesize.methods.detector.scan import Sighting

_SAME_IOU = 0.6
_CLASH = 0.45
"""Candidates are compared if their boxes share more than this of the smaller one's area."""


@dataclass(frozen=True, eq=False)
class Contest:
    """All of an image's candidates, and each ordered pair that overlaps, with the share of each in common."""

    sightings: list[Sighting]
    candidates: Candidates
    one: Ints
    other: Ints
    of_one: Floats
    of_other: Floats

    @classmethod
    def of(cls, sightings: list[Sighting]) -> Contest:
        candidates = Candidates.join([sighting.candidates for sighting in sightings])
        outlines = candidates.outlines
        area = shapely.area(outlines)
        one, other = touching_pairs(outlines, _CLASH)
        # Counting the smaller one's points is many times faster than intersecting the polygons.
        shapely.prepare(outlines[other])
        x, y = np.moveaxis(candidates.samples[one], -1, 0)
        shared = np.tile(shapely.contains_xy(outlines[other, None], x, y).mean(1) * area[one], 2)
        shapely.destroy_prepared(outlines)
        one, other = np.r_[one, other], np.r_[other, one]
        return cls(sightings, candidates, one, other, shared / area[one], shared / area[other])

    def without_supports(self) -> Contest:
        """Return the contest without the grains that carry three or more clear, much smaller candidates."""
        counts = [len(sighting.candidates.outlines) for sighting in self.sightings]
        level = np.repeat(np.arange(len(counts)), counts)
        carried = (self.of_other > 0.9) & (self.of_one < 0.03) & (self.candidates.merit[self.other] > 0.55)
        loads = np.zeros((len(self), len(counts)), int)
        np.add.at(loads, (self.one[carried], level[self.other[carried]]), 1)
        keep = loads.max(1) < 3
        if keep.all():
            return self
        return Contest.of(
            [
                replace(s, candidates=s.candidates.where(keep[level == n]))
                for n, s in enumerate(self.sightings)
            ]
        )

    def __len__(self) -> int:
        return len(self.candidates.outlines)

    @property
    def iou(self) -> Floats:
        both = self.of_one * self.of_other
        return both / (self.of_one + self.of_other - both).clip(1e-9)

    def features(self, head: int) -> Floats:
        """Return what the judge sees: each candidate's own evidence, and what the others make of it."""
        candidates, one, other, iou = self.candidates, self.one, self.other, self.iou
        own = candidates.merit
        rival = own[other]

        def most(values: np.ndarray) -> Floats:
            largest = np.zeros(len(self))
            np.maximum.at(largest, one, values)
            return largest

        same = iou > _SAME_IOU
        votes = np.log1p(np.bincount(one, same * rival, len(self)))
        holder, held = ~same & (self.of_one > 0.6), ~same & (self.of_other > 0.6)
        # The image's typical particle, among those that no better candidate holds.
        backing = np.maximum(own, most(same * rival))
        weights = (backing * (most(holder * backing[other]) < backing)) ** 6 + 1e-12
        size = np.log2(shapely.area(candidates.outlines)) / 2
        size -= np.average(size, weights=weights)
        contrast = candidates["contrast"] * np.sign(np.average(candidates["contrast"], weights=weights))
        context = [
            own,
            most(iou),
            most(same * rival),
            votes,
            most(holder * rival),
            most(holder * votes[other]),
            most(held * rival),
            np.log1p(np.bincount(one, held * self.of_one * rival**2, len(self))),
            size.clip(-2, 2),
            np.tanh(size / (3 * np.sqrt(np.average(size**2, weights=weights)) + 0.5)),
            np.tanh(contrast / (1.5 * np.average(np.abs(contrast), weights=weights) + 1e-3)),
            np.full(len(self), np.average(own, weights=own**2)),
            np.full(len(self), head),
        ]
        evidence = candidates.evidence[:, :-1]
        return np.column_stack([evidence, *context, *self._elsewhere()])

    def _elsewhere(self) -> Floats:
        """Return how far the levels one and two octaves coarser and finer take each place for a particle."""
        points = self.candidates.samples[:, 1::3]
        octave = np.log2([sighting.step[0] for sighting in self.sightings])
        said = []
        for sighting in self.sightings:
            x, y = (
                ((points + 0.5) / sighting.step)
                .astype(int)
                .clip(0, np.array(sighting.maps.shape[::-1]) - 1)
                .T
            )
            inside, depth = sighting.maps[y, x][:2]
            said.append(np.where(sighting.maps.looked((y, x)).any(0), [inside.mean(0), depth.max(0)], np.nan))
        own = np.repeat(np.arange(len(octave)), [len(s.candidates.outlines) for s in self.sightings])
        distance = octave[:, None] - octave[own]
        # Where a level is missing, or was skipped there, the nearest one stands in.
        skipped = np.where(np.isnan(said)[:, 0] & (distance != 0), np.inf, 0)
        nearest = [(np.abs(distance - shift) + skipped).argmin(0) for shift in (1.1, -1.1, 2.1, -2.1)]
        return np.nan_to_num(
            np.concatenate([np.array(said)[level, :, np.arange(len(self))].T for level in nearest])
        )

    def shortlist(self, rank: Floats, allowed: Mask) -> Ints:
        """Take the allowed candidates from the highest rank down, passing over any that repeats."""
        same = self.iou > _SAME_IOU
        return np.flatnonzero(unrivalled(self.one[same], self.other[same], rank, allowed))

    def sharpest(self, chosen: Ints, rank: Floats) -> Outlines:
        """Return each chosen outline as drawn by the level that suits it best, among those that agree.

        A coarse level rounds corners and fills gaps. One that is too fine follows texture, and bites off
        corners where it sees no rim.
        """
        evidence = self.candidates
        worth = rank - 0.1 * np.abs(evidence["size"] - 1.8)
        worth += 0.5 * evidence["outer_rim"] - 0.15 * evidence["raggedness"]
        agree = np.flatnonzero((self.iou > 0.7) & (worth[self.other] > worth[self.one]))
        agree = agree[np.argsort(worth[self.other[agree]], kind="stable")]
        best = np.arange(len(self))
        best[self.one[agree]] = self.other[agree]
        return self.candidates.outlines[best[chosen]]
