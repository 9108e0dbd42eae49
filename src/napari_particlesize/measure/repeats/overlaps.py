"""Finding the fields that overlap, at any magnification or rotation, without trying every pair.

As star fields are recognised in astrometry, each group of four neighbours gets a code that no zoom,
rotation or mirror changes. Fields with like codes are then laid over each other, and judged.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy.spatial import KDTree

from napari_particlesize.core.arrays import Ints, Mask, Points
from napari_particlesize.measure.repeats.alignment import Field, Placement, agreement, as_xy

_TOLERANCE = 0.05
"""How far the codes of the same four particles may differ, as a share of the group's length."""
_SIZE_WEIGHT = 0.2
"""So that sizes may differ by about a fifth within that tolerance."""
_FALSE_PAIRS = 0.01
"""The number of unrelated pairs that may be expected to pass in a whole sample."""
_LEAD = 4.0
"""How many times more particles must match than chance explains."""
_MOST_INDEXED, _MOST_ASKED = 5000, 80
"""Of a field, the particles whose groups can be found, and the groups that are looked for."""
_ANCHORS = 8
"""The particles whose groups are also looked for, in each smaller set of the largest particles."""
_MOST_TRIED, _MOST_FAILED = 10, 2
"""Of the candidates for one field."""
_FEW, _COPY_PX = 8, 0.25
"""Fields with fewer particles have no pattern; they are copies if all agree to within this."""

_PAIRS = np.array(list(combinations(range(4), 2)))


class Overlap(NamedTuple):
    """`placement` lays the field at place `one` over that at `other`."""

    one: int
    other: int
    placement: Placement


class _Groups(NamedTuple):
    """Each group's code, its four points in the code's order, and whether the code is of its mirror image."""

    codes: np.ndarray
    members: np.ndarray
    mirrored: Mask


_known: WeakKeyDictionary[Field, tuple[_Groups, _Groups]] = WeakKeyDictionary()


def find_overlaps(fields: Sequence[Field]) -> Iterator[Overlap]:
    """Yield pairs of fields that show the same particles: for each field, up to ten others."""
    yield from _sparse_copies(fields)
    if sum(len(field.points) > 4 for field in fields) < 2:
        return
    tried: Counter[int] = Counter()
    failed: Counter[int] = Counter()
    for one, other, ours, theirs, mirrored in _candidates(fields):
        if tried[one] == _MOST_TRIED or failed[one] == _MOST_FAILED:
            continue
        tried[one] += 1
        a, b = fields[one], fields[other]
        tries = len(fields) ** 2 * len(a.points) * len(b.points) * 4
        placement = _grown(a, b, Placement.fitted(a.points[ours], b.points[theirs], mirrored), ours)
        if placement and tries * agreement(a, b, placement, fitted=2, lead=_LEAD).chance < _FALSE_PAIRS:
            yield Overlap(one, other, placement)
        else:
            failed[one] += 1


def _sparse_copies(fields: Sequence[Field]) -> Iterator[Overlap]:
    alike = defaultdict(list)
    for place, field in enumerate(fields):
        if 0 < len(field.points) < _FEW:
            alike[len(field.points), field.corner.real].append(place)
    for places in (places for places in alike.values() if len(places) > 1):
        values = [
            np.sort([f.points.real, f.points.imag, f.sizes]).ravel() for f in (fields[at] for at in places)
        ]
        tree = KDTree(values)
        for place, value in zip(places, values, strict=True):
            if (first := places[min(tree.query_ball_point(value, _COPY_PX, p=np.inf))]) != place:
                yield Overlap(place, first, Placement())


def _candidates(fields: Sequence[Field]) -> Iterator[tuple[int, int, Ints, Ints, bool]]:
    """Yield each pair of fields with a group that both may show; first those with most that agree."""
    for field in fields:
        if field not in _known:
            _known[field] = _indexed_and_asked(field)
    (indexed, owners, spans), (asked, askers, asked_spans) = (_joined(fields, side) for side in (0, 1))
    if not len(askers):
        return
    tree = KDTree(indexed.codes, balanced_tree=False)
    distances, hits = tree.query(asked.codes, 5, distance_upper_bound=_TOLERANCE)
    question, rank = np.nonzero(np.isfinite(distances))
    apart = askers[question] != owners[hits[question, rank]]
    question, rank = question[apart], rank[apart]
    hit, distance = hits[question, rank], distances[question, rank]
    mirrored = asked.mirrored[question] != indexed.mirrored[hit]
    turn = np.log(spans[hit] / np.where(mirrored, asked_spans[question].conj(), asked_spans[question]))
    # Groups vote together if they ask for the same zoom, to 20%, and the same rotation, to 15°.
    ballots = askers[question] * len(fields) + owners[hit]
    for choice, count in (
        (np.round(turn.real / 0.2) % 64, 64),
        (np.round(turn.imag * 12 / np.pi) % 24, 24),
        (mirrored, 2),
    ):
        ballots = ballots * count + choice.astype(np.int64)
    votes = np.unique(ballots, return_inverse=True)[1]
    order = np.lexsort((distance, -np.bincount(votes, 1 - distance / _TOLERANCE)[votes]))
    one, other = askers[question[order]], owners[hit[order]]
    pairs = np.minimum(one, other) * len(fields) + np.maximum(one, other)
    for at in np.sort(np.unique(pairs, return_index=True)[1]):
        best = order[at]
        yield (
            int(one[at]),
            int(other[at]),
            asked.members[question[best]],
            indexed.members[hit[best]],
            bool(mirrored[best]),
        )


def _joined(fields: Sequence[Field], side: int) -> tuple[_Groups, Ints, Points]:
    """Return all fields' groups, with each one's field and the line between its two farthest points."""
    parts = [_known[field][side] for field in fields]
    spans = [
        np.diff(field.points[part.members[:, :2]])[:, 0] for field, part in zip(fields, parts, strict=True)
    ]
    owners = np.repeat(np.arange(len(fields)), list(map(len, spans)))
    return _Groups(*map(np.concatenate, zip(*parts, strict=True))), owners, np.concatenate(spans)


def _indexed_and_asked(field: Field) -> tuple[_Groups, _Groups]:
    """Groups are also asked for among the larger particles alone, which are all that an overview shows."""
    largest = np.argsort(-field.sizes, kind="stable")[:_MOST_INDEXED]
    members, rng = _neighbours(field.points, largest), np.random.default_rng(0)
    asked = [rng.permutation(members)[:_MOST_ASKED]]
    while len(largest := largest[: len(largest) * 3 // 5]) > 4 and len(asked) < 7:
        asked.append(_neighbours(field.points, largest, rng.permutation(len(largest))[:_ANCHORS]))
    both = _coded(field, np.concatenate([members, *asked]))
    return _Groups(*(each[: len(members)] for each in both)), _Groups(
        *(each[len(members) :] for each in both)
    )


def _neighbours(points: Points, among: Ints, anchors: Ints | slice = slice(None)) -> Ints:
    """Return each point with each three of its four nearest neighbours."""
    if len(among) < 5:
        return np.empty((0, 4), np.int64)
    xy = as_xy(points[among])
    near = among[KDTree(xy).query(xy[anchors], 5)[1]]
    groups = np.sort(near[:, [[0, *three] for three in combinations(range(1, 5), 3)]].reshape(-1, 4))
    return groups[np.unique(groups @ len(points) ** np.arange(4.0), return_index=True)[1]]


def _coded(field: Field, members: Ints) -> _Groups:
    """The two farthest points are put at ±½; the code holds where the other two lie, and the sizes."""
    points = field.points[members]
    farthest = np.abs(points[:, _PAIRS[:, 0]] - points[:, _PAIRS[:, 1]]).argmax(axis=1)
    members = np.take_along_axis(members, np.c_[_PAIRS[farthest], _PAIRS[5 - farthest]], axis=1)
    points = field.points[members]
    span = points[:, 1] - points[:, 0]
    inner = (points[:, 2:] - points[:, :1]) / span[:, None] - 0.5
    backwards = inner.sum(axis=1).real < 0
    members[backwards, :2], inner[backwards] = members[backwards, 1::-1], -inner[backwards]
    swapped = inner[:, 0].real > inner[:, 1].real
    members[swapped, 2:], inner[swapped] = members[swapped, :1:-1], inner[swapped, ::-1]
    mirrored = np.take_along_axis(inner.imag, np.abs(inner.imag).argmax(axis=1)[:, None], axis=1)[:, 0] < 0
    inner[mirrored] = inner[mirrored].conj()
    sizes = np.log(field.sizes[members] / np.abs(span)[:, None])
    codes = np.c_[
        inner.real, inner.imag, _SIZE_WEIGHT * sizes.mean(axis=1), _SIZE_WEIGHT / 2 * np.diff(sizes[:, :2])
    ]
    return _Groups(codes.astype(np.float32), members.astype(np.int32), mirrored)


def _grown(one: Field, other: Field, placement: Placement, group: Ints) -> Placement | None:
    """Fit the placement to ever more particles around the group; None as soon as those do not match."""
    outwards, reach = np.argsort(np.abs(one.points - one.points[group].mean())), 14
    outwards = outwards[one.sizes[outwards] > 0.7 * one.sizes[group].min()]  # An overview may miss the rest.
    while True:
        placed, zoom = placement(one.points[near := outwards[:reach]]), abs(placement.turn)
        distances, nearest = other.tree.query(as_xy(placed))
        sizes = zoom * one.sizes[near]
        close = (distances < sizes / 3 + 1) & (np.abs(np.log(other.sizes[nearest] / sizes)) < 0.4)
        if close.sum() < 5:
            return None
        close &= distances <= 3 * np.median(distances[close])
        placement = Placement.fitted(
            one.points[near[close]], other.points[nearest[close]], placement.mirrored
        )
        if reach >= len(outwards):
            return placement
        reach *= 4
