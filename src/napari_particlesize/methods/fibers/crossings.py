"""Separating fibres that cross or touch: each goes on through a junction as straight as it can."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from skimage.morphology import skeletonize

from napari_particlesize.core.arrays import Floats, Mask, Points
from napari_particlesize.methods.fibers.pixels import Pixels

_AROUND = np.ones((3, 3), np.uint8)
_BEYOND_BLUR = [(4, 0), (-4, 0), (0, 4), (0, -4), (3, 3), (-3, 3), (3, -3), (-3, -3)]
_PALEST, _FEWEST_PALE = 0.1, 60
"""The least density and number of pixels of a pale fibre that lies across a dark one."""
_MOST_ARMS = 8
"""A junction with more arms is too tangled to separate."""
_MOST_FIBRES = 60
"""So is an object with more fibres."""
_LOOSE_END = np.radians(45) ** 2
"""What it costs to end an arm in a junction; going on costs the sum of its two squared turns."""
_CLEAR_LEAD = np.radians(20) ** 2

End = tuple[int, int]
"""A branch of the skeleton, and 0 for its first point or -1 for its last."""


class Part(NamedTuple):
    """One fibre of a tangle, each pixel's position along it, and whether its course or end is in doubt."""

    pixels: Pixels
    position: Floats
    doubtful: bool


def pale_levels(pixels: Pixels) -> Floats:
    """Return a density that outlines a pale fibre lying across a dark one, or NaN for objects with none."""
    floor = np.maximum(_PALEST, 2 * np.minimum.reduceat(pixels.density, pixels.starts))
    pale = np.flatnonzero(~pixels.body & (pixels.density > pixels.each(floor)))
    pale = pale[~np.append(pixels.body, False)[pixels.neighbours(pale, _BEYOND_BLUR)].any(axis=1)]
    count, total = (np.bincount(pixels.owner[pale], w, len(pixels)) for w in (None, pixels.density[pale]))
    return np.where(count >= _FEWEST_PALE, 0.6 * total / count.clip(1), np.nan)


def separate(tangle: Pixels, level: float) -> list[Part] | None:
    """Return the fibres that one object shows above a density, or None if it is too tangled to tell."""
    mask = tangle.crop(0, tangle.density > level)
    holes, _ = ndimage.label(~mask)
    mask |= (np.bincount(holes.ravel()) < 12)[holes]
    corner = complex(tangle.boxes[0][0], tangle.boxes[1][0])
    skeleton, rim = skeletonize(mask), KDTree(np.argwhere(ndimage.binary_dilation(mask) & ~mask)[:, ::-1])
    if not skeleton.any():
        return None
    width = 2 * float(np.median(rim.query(np.argwhere(skeleton)[:, ::-1])[0]))
    branches, junctions = _graph(skeleton, width)
    if not branches or any(len(ends) > _MOST_ARMS for ends in junctions):
        return None
    links: dict[End, End] = {}
    doubts: set[int] = set()
    for ends in junctions:
        pairs, clear = _pair_up(ends, branches, width)
        links |= {one: other for pair in pairs for one, other in (pair, pair[::-1])}
        doubts |= {end[0] for end in ends if not clear or (end not in links and len(ends) > 1)}
    chains = list(_chains(branches, links, width))
    if len(chains) > _MOST_FIBRES:
        return None
    radii = [float(np.median(rim.query(_xy(path))[0])) for path, _ in chains]
    unsure = [
        bool(used & doubts) or all((b, e) in links for b in used for e in (0, -1)) for _, used in chains
    ]
    return _parts(tangle, [path + corner for path, _ in chains], radii, unsure, level) or None


def _graph(skeleton: Mask, width: float) -> tuple[dict[int, Points], list[list[End]]]:
    """Return the skeleton's branches without its spurs, and the ends that meet at each junction."""
    rows, columns = np.nonzero(skeleton)
    free = set((columns + 1j * rows).tolist())
    steps = [1, -1, 1j, -1j, 1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j]
    near = {point: [point + step for step in steps if point + step in free] for point in free}
    forks = np.zeros(skeleton.shape, bool)
    for point in [point for point in free if len(near[point]) > 2]:
        forks[int(point.imag), int(point.real)] = True
        free.remove(point)
    nodes, _ = ndimage.label(forks, _AROUND)

    def nodes_at(point: complex) -> list[int]:
        return [node for other in near[point] if (node := int(nodes[int(other.imag), int(other.real)]))]

    branches: dict[int, Points] = {}
    joints: dict[int, list[int]] = {}
    for start in sorted(free, key=lambda p: (sum(other in free for other in near[p]), p.imag, p.real)):
        path, point = [], start if start in free else None
        while point is not None:
            free.remove(point)
            path.append(point)
            point = next((other for other in near[point] if other in free), None)
        if path:
            first, last = [*nodes_at(path[0]), 0], [*nodes_at(path[-1]), 0]
            joints[len(branches)] = [first[0], [*last, 0][len(path) == 1]]
            branches[len(branches)] = np.array(path)

    def arms(node: int) -> int:
        return sum(pair.count(node) for pair in joints.values())

    longest = max(branches, key=lambda index: len(branches[index]), default=None)
    for index in [i for i in branches if not all(joints[i]) and i != longest]:
        if len(branches[index]) < (1.3 * width + 3 if any(joints[index]) else width / 2):
            del branches[index], joints[index]
    # Two fibres that cross at a slant share a stretch of skeleton, with a fork at each end.
    for index in sorted(branches, key=lambda index: len(branches[index])):
        one, other = joints[index]
        shared = one != other and arms(one) == arms(other) == 3
        if one and other and len(branches) > 1 and len(branches[index]) < (12 if shared else 1.5) * width:
            del branches[index], joints[index]
            joints = {i: [one if node == other else node for node in pair] for i, pair in joints.items()}
    junctions = defaultdict(list)
    for index, pair in joints.items():
        for side in (0, -1):
            junctions[pair[side]].append((index, side))
    return branches, [ends for node, ends in junctions.items() if node]


def _pair_up(
    ends: list[End], branches: dict[int, Points], width: float
) -> tuple[list[tuple[End, End]], bool]:
    """Return which arms of a junction continue each other, and whether no other answer comes close."""
    if len(ends) < 3:
        return [(ends[0], ends[1])] if len(ends) == 2 else [], True
    near, heading = {}, {}
    for end in ends:
        outward = branches[end[0]][:: -1 if end[1] else 1]
        skipped = min(round(0.7 * width), len(outward) // 3)
        arm = outward[skipped : skipped + round(2.5 * width) + 4]
        near[end] = arm[: len(arm) // 2 + 1].mean()
        heading[end] = near[end] - arm[len(arm) // 2 :].mean()

    def cost(one: End, other: End) -> float:
        chord = near[other] - near[one]
        into, out = np.angle(chord * np.conj(heading[one])), np.angle(-heading[other] * np.conj(chord))
        # An arc turns equally at both ends of its chord.
        return float(0.35 * (into + out) ** 2 + (into - out) ** 2)

    costs = {(one, other): cost(one, other) for one in ends for other in ends}

    def answers(rest: list[End]) -> Iterator[tuple[float, list[tuple[End, End]]]]:
        if not rest:
            yield 0.0, []
            return
        yield from ((total + _LOOSE_END, pairs) for total, pairs in answers(rest[1:]))
        for other in rest[1:]:
            for total, pairs in answers([end for end in rest[1:] if end != other]):
                yield total + costs[rest[0], other], [(rest[0], other), *pairs]

    best, second, *_ = sorted(answers(ends))
    return best[1], bool(second[0] - best[0] > _CLEAR_LEAD)


def _chains(
    branches: dict[int, Points], links: dict[End, End], width: float
) -> Iterator[tuple[Points, set[int]]]:
    """Yield each fibre's path, with a point every half pixel, and the branches that it is made of."""
    left = set(branches)
    for start in sorted(((b, side) for b in branches for side in (0, -1)), key=lambda end: end in links):
        pieces, used = [], set()
        end: End | None = start
        while end is not None and end[0] in left:
            left.remove(end[0])
            used.add(end[0])
            piece, far = branches[end[0]][:: -1 if end[1] else 1], (end[0], -1 - end[1])
            bent = min(round(0.5 * width), len(piece) // 3)  # A skeleton leans into its junctions.
            pieces.append(piece[bent * (end in links) : len(piece) - bent * (far in links)])
            end = links.get(far)
        if pieces:
            path = np.concatenate(pieces)
            along = np.append(0, np.cumsum(abs(np.diff(path))))
            path = np.interp(np.arange(0, along[-1] + 0.25, 0.5), along, path)
            yield ndimage.gaussian_filter1d(path, 4, mode="nearest"), used


def _parts(
    tangle: Pixels, paths: list[Points], radii: list[float], unsure: list[bool], level: float
) -> list[Part]:
    """Share out the pixels. Where fibres overlap, each keeps the density that it has elsewhere."""
    found = [KDTree(_xy(path)).query(_xy(tangle.points)) for path in paths]
    outside = np.array([distance - radius for (distance, _), radius in zip(found, radii, strict=True)])
    close, nearest, parts = outside < 1.5, outside.argmin(axis=0), []
    for index, (distance, place) in enumerate(found):
        own, shared = close[index] | (nearest == index), close.sum(axis=0) > close[index]
        alone = own & ~shared
        if alone.sum() < 4:
            continue
        ring = (2 * distance).astype(int)
        filled = np.flatnonzero(np.bincount(ring[alone]))
        profile = np.bincount(ring[alone], tangle.density[alone])[filled] / np.bincount(ring[alone])[filled]
        most = np.where(shared, np.interp(ring, filled, profile), np.inf)
        density, raw = (np.minimum(values, most)[own] for values in (tangle.density, tangle.raw))
        part = Pixels(tangle.owner[own], tangle.x[own], tangle.y[own], density, raw)
        path = paths[index]
        heading = np.exp(1j * np.angle(np.gradient(path))) if len(path) > 1 else np.ones(1)
        position = place[own] / 2 + ((part.points - path[place[own]]) * heading[place[own]].conj()).real
        # This near the level, it was only partly in the skeleton.
        pale = part.mean_density[0] < 1.15 * level
        parts.append(Part(part, position, unsure[index] or bool(pale)))
    return parts


def _xy(points: Points) -> Floats:
    return np.column_stack([points.real, points.imag])
