"""Choosing among competing fits: the fewest that explain the edges, each edge counting once."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from napari_particlesize.core.arrays import Floats, Ints, Labels
from napari_particlesize.methods.binary_dog.affine import Fits, Rows, contacts, tolerances
from napari_particlesize.methods.binary_dog.pages import BACKGROUND, UNSEEN, Page
from napari_particlesize.methods.binary_dog.templates import Template

_SURE = 0.94
"""A fit with this share of its outline on edges that no other fit uses is never replaced."""
_ON_BACKGROUND = 2
"""The cost of each pixel of a contour that lies on the background."""
_ODDNESS = 0.005
"""The cost of each pixel of a contour, for each squared standard deviation of its deformation."""


@dataclass(frozen=True)
class Claims(Rows):
    """The edge points that each fit lies on, as (fit, point of its contour).

    `worth` is the length of edge that a point explains, and `costs` the length that a fit must explain to
    be chosen, both in pixels.
    """

    edges: Labels
    worth: Floats
    costs: Floats
    seen: Floats
    """The length of each contour within the image."""

    @property
    def gains(self) -> Floats:
        return self.worth.sum(axis=1) - self.costs

    @property
    def scores(self) -> Floats:
        """The share of each contour that lies on an edge."""
        return (self.worth.sum(axis=1) / self.seen).clip(0, 1)


def claims_of(page: Page, templates: Sequence[Template], fits: Fits, stations: int) -> Claims:
    contours = fits.contours(templates, stations)
    met, slack = contacts(page, contours), tolerances(templates)[fits.kinds, None]
    closeness = (1 - (met.across / slack) ** 2).clip(0) * (met.along < 1.2)
    # A slanting edge has fewer points for its length. Each counts once, or for the stations' spacing.
    lengths = np.maximum(1 / np.maximum(np.abs(met.normals.real), np.abs(met.normals.imag)), met.spacings)
    worth = met.weights * closeness * lengths
    earlier = np.roll(worth, 1, axis=1) * (met.edges == np.roll(met.edges, 1, axis=1))
    later = np.roll(worth, -1, axis=1) * (met.edges == np.roll(met.edges, -1, axis=1))
    worth *= (worth > earlier) & (worth >= later)
    ground = page.ground.take(page.pixels(contours - (slack + 0.3) * met.normals))
    perimeters = met.spacings.sum(axis=1)
    seen = np.maximum((met.spacings * (ground != UNSEEN)).sum(axis=1), 0.5 * perimeters)
    astray = (met.spacings * (ground == BACKGROUND)).sum(axis=1)
    # A contour that lies on edges all the way round is cheaper than one that must be partly hidden.
    prices = np.array([template.price for template in templates])[fits.kinds]
    costs = (
        prices * (1.1 * seen - 0.5 * worth.sum(axis=1))
        + np.array([t.width * (1.2 if t.is_slender else 0.3) for t in templates])[fits.kinds]
        + _ON_BACKGROUND * astray
        + _ODDNESS * perimeters * fits.oddness(templates)
    )
    return Claims(met.edges, worth, costs, seen)


def distinct(fits: Fits, templates: Sequence[Template], gains: Floats) -> Ints:
    """Return the best of each set of fits that have converged, if it explains more than it costs."""
    spokes = fits.contours(templates, 16) - fits.centres[:, None]
    radius = np.sqrt(np.mean(np.abs(spokes) ** 2, axis=1))
    axis = np.mean(spokes**2, axis=1) / radius
    keys = np.c_[
        fits.kinds,
        np.rint(np.c_[fits.centres.real, fits.centres.imag, 1.5 * radius, axis.real, axis.imag] / 1.5),
    ]
    order = np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > 0)]
    return order[np.unique(keys[order], axis=0, return_index=True)[1]]


def contenders(claims: Claims, edge_count: int, rounds: int) -> Ints:
    """Return the fits that are among the best few on some stretch of edge."""
    gains, waiting, kept = claims.gains, np.arange(len(claims.costs)), []
    for _ in range(rounds):
        edges, on_edge = claims.edges[waiting], claims.worth[waiting] > 0.3
        best = np.zeros(edge_count)
        np.maximum.at(best, edges[on_edge], np.repeat(gains[waiting], on_edge.sum(axis=1)))
        leading = (on_edge & (best[edges] == gains[waiting, None])).mean(axis=1) > 0.04
        kept.append(waiting[leading])
        waiting = waiting[~leading]
    return np.sort(np.concatenate(kept))


def choose(claims: Claims, fits: Fits, reach: float, edge_count: int) -> Ints:
    """Return the chosen fits. A greedy choice is improved by replacing one or two fits at a time."""
    cover, chosen = np.zeros(edge_count, np.float32), np.zeros(len(fits), bool)
    queue = [(-gain, row) for row, gain in enumerate(claims.gains.tolist())]
    heapq.heapify(queue)
    while queue:
        # Gains only fall, so a fit that still leads after a recount is the best.
        _, row = heapq.heappop(queue)
        gain = float(_gains(claims, row, cover))
        if gain > 0 and queue and gain < -queue[0][0]:
            heapq.heappush(queue, (-gain, row))
        elif gain > 0:
            chosen[row] = True
            _lay(claims, row, cover)

    places = np.c_[fits.centres.real, fits.centres.imag]
    tree, tried = KDTree(places), set()
    for _ in range(3):
        for row in np.flatnonzero(chosen & (own_shares(claims, chosen, edge_count) < _SURE)).tolist():
            near = np.array(tree.query_ball_point(places[row], 2 * reach, return_sorted=True))
            others = near[chosen[near] & (near != row)]
            distances = np.abs(fits.centres[others] - fits.centres[row])
            for group in [(row,), *((row, other) for other in others[np.argsort(distances)][:3])]:
                if (key := frozenset(group)) not in tried and chosen[list(group)].all():
                    tried.add(key)
                    around = np.unique(np.concatenate(tree.query_ball_point(places[list(group)], 2 * reach)))
                    _trade(claims, list(group), around.astype(int), chosen, cover)
    return np.flatnonzero(chosen)


def owners_of(claims: Claims, chosen: np.ndarray, edge_count: int) -> Ints:
    """Return the position among the chosen fits of the one that explains each edge point best, or -1."""
    edges, worth = claims.edges[chosen], claims.worth[chosen]
    order = np.argsort(worth, axis=None, kind="stable")[np.count_nonzero(worth == 0) :]
    owners = np.full(edge_count, -1)
    owners[edges.take(order)] = order // edges.shape[1]
    return owners


def own_shares(claims: Claims, chosen: np.ndarray, edge_count: int) -> Floats:
    """Return the share of each contour on edges that no other chosen fit lies on."""
    users = np.bincount(claims.edges[chosen][claims.worth[chosen] > 0.2], minlength=edge_count)
    return (claims.worth * (users[claims.edges] <= 1)).sum(axis=1) / claims.seen


def _gains(claims: Claims, rows: int | Ints, cover: np.ndarray) -> Floats:
    return np.maximum(claims.worth[rows] - cover[claims.edges[rows]], 0).sum(axis=-1) - claims.costs[rows]


def _lay(claims: Claims, rows: int | Ints, cover: np.ndarray) -> None:
    np.maximum.at(cover, claims.edges[rows].ravel(), claims.worth[rows].ravel())


def _trade(claims: Claims, group: list[int], near: Ints, chosen: np.ndarray, cover: np.ndarray) -> None:
    """Replace a group of chosen fits by others, or by none, if that explains more for its cost."""
    freed = np.unique(claims.edges[group])
    before = cover[freed].copy()
    chosen[group], cover[freed] = False, 0
    _lay(claims, near[chosen[near]], cover)
    loss = (before - cover[freed]).sum() - claims.costs[group].sum()
    rivals = near[~chosen[near]]
    gains = _gains(claims, rivals, cover)
    rivals, gains = rivals[gains > 0], gains[gains > 0]
    # The rivals' own edges, numbered from 0, so that each trial copies only those.
    touched, edges = np.unique(claims.edges[rivals], return_inverse=True)
    local = Claims(edges.astype(np.int32), claims.worth[rivals], claims.costs[rivals], claims.seen[rivals])
    best, best_gain = (group, loss + 0.01) if loss > 0 else ([], 0.0)
    for first in np.argsort(-gains, kind="stable")[:4]:
        trial, taken, total, row, gain = cover[touched], [], 0.0, first, gains[first]
        while gain > 0:
            taken.append(rivals[row])
            total += gain
            _lay(local, row, trial)
            left = _gains(local, np.arange(len(rivals)), trial)
            row, gain = left.argmax(), left.max()
        if total > best_gain:
            best, best_gain = taken, total
    chosen[best] = True
    _lay(claims, np.array(best, int), cover)
