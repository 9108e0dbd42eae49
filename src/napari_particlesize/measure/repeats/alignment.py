"""Laying one field's particles over another's, and judging whether chance could fit as well."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.spatial import KDTree

from napari_particlesize.core.arrays import Floats, Ints, Mask, Points

_LEAST_SHARE = 0.4
"""At least this share of the particles that both fields cover must be found in both."""
_FINEST_ERROR = 0.01
"""In radii. A closer agreement is no further evidence."""
_MOST_GROWTH = 0.25
"""The logarithm of the factor by which all sizes may differ, through focus, magnification or growth."""
_DECOYS = 4
_MOST_JUDGED = 300


class Placement(NamedTuple):
    """Mirrors a point if `mirrored`, multiplies it by `turn` (a rotation and a zoom), and adds `shift`."""

    turn: complex = 1
    shift: complex = 0
    mirrored: bool = False

    @classmethod
    def fitted(cls, points: Points, targets: Points, mirrored: bool) -> Placement:
        points = points.conj() if mirrored else points
        centre, target = points.mean(), targets.mean()
        offsets = points - centre
        turn = np.vdot(offsets, targets - target) / (np.vdot(offsets, offsets).real or 1) or 1
        return cls(turn, target - turn * centre, mirrored)

    def __call__(self, points: Points) -> Points:
        return self.turn * (points.conj() if self.mirrored else points) + self.shift

    def then(self, other: Placement) -> Placement:
        turn, shift = np.conj(self[:2]) if other.mirrored else self[:2]
        return Placement(other.turn * turn, other.turn * shift + other.shift, self.mirrored != other.mirrored)

    def inverse(self) -> Placement:
        back = np.array([1, -self.shift]) / self.turn
        turn, shift = back.conj() if self.mirrored else back
        return Placement(turn, shift, self.mirrored)


@dataclass(frozen=True, eq=False)
class Field:
    """One frame's particles, in square pixels. `rows` are their places in the image's table.

    `cut` ones have a false centre and size. `corner` is the frame's lower right one.
    """

    rows: Ints
    centres: Points
    diameters: Floats
    cut: Mask
    corner: complex

    @cached_property
    def _landmarks(self) -> Ints:
        whole = np.flatnonzero(~self.cut)
        return whole[np.sort(np.unique(self.centres[whole], return_index=True)[1])]

    @cached_property
    def points(self) -> Points:
        """The centres by which the field is recognised."""
        return self.centres[self._landmarks]

    @cached_property
    def sizes(self) -> Floats:
        return self.diameters[self._landmarks]

    @cached_property
    def radius(self) -> float:
        return float(np.median(self.sizes if len(self.sizes) else self.diameters)) / 2

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(as_xy(self.points))

    def holds(self, points: Points, margin: Floats | float = 0) -> Mask:
        x, y = points.real, points.imag
        return np.minimum(np.minimum(x, self.corner.real - x), np.minimum(y, self.corner.imag - y)) >= margin


class Agreement(NamedTuple):
    """`chance` is the probability of so good a fit between unrelated fields, for one try.

    `distance` is how far apart the matched centres typically are, in the second field's pixels.
    """

    chance: float = 1.0
    distance: float = 0.0


def as_xy(points: Points) -> Floats:
    return np.ascontiguousarray(points).view(np.float64).reshape(-1, 2)


def agreement(one: Field, other: Field, placement: Placement, *, fitted: int, lead: float) -> Agreement:
    """Judge a placement of `one` on `other`, which was `fitted` to the equivalent of so many points.

    Chance is what the same particles achieve when they are moved on by one neighbour. In a regular raft
    that fits as well as the placement itself, so rafts that only look alike fail. The share of matches
    must be `lead` times that of chance.
    """
    zoom, placed = abs(placement.turn), placement(one.points)
    inside = other.holds(placed, zoom * one.sizes / 2)
    back = placement.inverse()(other.points)
    # A close-up shows particles that an overview misses, so the field with fewer is looked for in the other.
    if (theirs := one.holds(back, other.sizes / zoom / 2)).sum() < inside.sum():
        found = _judged(back[theirs], other.sizes[theirs] / zoom, one, fitted, lead)
        return found._replace(distance=found.distance * zoom)
    return _judged(placed[inside], zoom * one.sizes[inside], other, fitted, lead)


def _judged(points: Points, sizes: Floats, field: Field, fitted: int, lead: float) -> Agreement:
    if len(points) <= fitted:
        return Agreement()
    stride = len(points) // _MOST_JUDGED + 1
    points, sizes = points[::stride], sizes[::stride]
    radius, count = float(np.median(sizes)) / 2, len(points)

    def errors_of(moved: Points, sizes: Floats) -> tuple[Floats, Floats, Ints]:
        distances, nearest = field.tree.query(as_xy(moved))
        growth = np.log(field.sizes[nearest] / sizes)
        growth -= np.clip(np.median(growth), -_MOST_GROWTH, _MOST_GROWTH)
        return np.hypot(distances / radius, growth).clip(_FINEST_ERROR), distances, nearest

    errors, distances, nearest = errors_of(points, sizes)
    order, matches = np.argsort(errors), np.arange(1, count + 1)
    errors = errors[order]
    # For each error, the share of unrelated particles that would do as well: first, if they lay at random.
    by_chance = np.pi * (errors * radius) ** 2 * len(field.points) / (field.corner.real * field.corner.imag)
    possible = (matches > fitted) & (matches >= _LEAST_SHARE * count)
    anchors = field.points[nearest[order[:_DECOYS]]]
    neighbours = field.tree.query(as_xy(anchors), [2])[1][:, 0] if len(field.points) > 2 else []
    for step in field.points[neighbours] - anchors[: len(neighbours)]:
        if not (possible & (matches >= lead * by_chance * count)).any():
            break
        if (kept := field.holds(points + step, sizes / 2)).sum() < 3:
            continue
        moved = points[kept] + step
        misses = field.points[field.tree.query(as_xy(moved))[1]] - moved
        if len(misses := misses[np.abs(misses) < abs(step) / 2]) > 5:
            moved += misses.mean()
        # The best match is left out: the step itself made it.
        decoy = np.sort(errors_of(moved, sizes[kept])[0])[1:]
        shares = np.arange(1, len(decoy) + 1) / len(decoy)
        # Below a decoy's error, chance falls with the area of the error. Its luckiest few are no guide.
        few = max(1, len(decoy) // 10)
        closer = np.minimum(1, errors[:, None] / decoy[few:]) ** 2
        by_chance = np.maximum(by_chance, (shares[few:] * closer).max(axis=1))
    if not (possible := possible & (matches >= lead * by_chance * count)).any():
        return Agreement()
    chances = special.bdtrc(matches[possible] - fitted - 1, count - fitted, by_chance[possible])
    best = matches[possible][len(chances) - 1 - chances[::-1].argmin()]
    return Agreement(float(chances.min()) * count, float(np.median(distances[order[:best]])))
