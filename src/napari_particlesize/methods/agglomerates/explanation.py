"""The spheres that account for an agglomerate's pixels. A large one is fitted a few spheres at a time."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from napari_particlesize.core.arrays import Floats, Image, Ints, Mask
from napari_particlesize.core.progress import Progress, silent
from napari_particlesize.measure.filters import dilated, scatter
from napari_particlesize.methods.agglomerates.proposals import LIKELY, Proposals
from napari_particlesize.methods.agglomerates.search import Search, support
from napari_particlesize.methods.agglomerates.silhouettes import Cutout
from napari_particlesize.methods.agglomerates.transmission import absorption_of, as_spheres, compared

_MOST_AT_ONCE, _GROUP = 24, 12
"""An agglomerate of more spheres is fitted in groups of this size."""
_ENOUGH_GROUPS = 8  # To give up on soot of thousands of primaries.
_MOST_UNEXPLAINED = 0.0015  # Smooth spheres leave a tenth of this, and soot several times as much.
_SWEEPS = ((0, 0, np.inf), (np.pi / 4, 6, 2 * _MOST_UNEXPLAINED), (0, 4, _MOST_UNEXPLAINED))
"""For each pass over a large agglomerate: the angle of the cuts between groups, the moves tried in each
group, and the share that may stay unexplained."""


class Explanation(NamedTuple):
    spheres: Floats
    absorption: float
    """The transmission coefficient, per cell of path."""
    support: Floats
    """The network's score for each sphere."""
    errors: Floats
    """The relative standard error of each radius."""


def explain(cutout: Cutout, proposals: Proposals, progress: Progress = silent) -> Explanation | None:
    """Return the spheres that account for an agglomerate's pixels, or None if no such spheres are found."""
    if not len(proposals.scores):
        return None
    contrast = cutout.contrast / ndimage.uniform_filter(cutout.contrast, 3).max()
    likely = proposals.where(proposals.scores >= min(LIKELY, proposals.scores[0]))
    spheres, variance = as_spheres(likely.circles, likely.waves), _variance(contrast, cutout.mask)
    if len(spheres) > _MOST_AT_ONCE:
        return _in_groups(contrast, cutout.mask, proposals, spheres, variance, progress)
    search = Search(contrast, dilated(cutout.mask, 1), proposals, spheres[:0], variance)
    fit = search.run(spheres)
    if search.excess(fit) > _MOST_UNEXPLAINED * search.energy:
        return None
    return Explanation(
        fit.spheres, absorption_of(fit.optics), support(fit.spheres, proposals), search.errors(fit)
    )


def _variance(contrast: Image, mask: Mask) -> float:
    """Return the variance of the background, as the fit sees it."""
    clear = compared(contrast)[~dilated(dilated(mask, 1)[::2, ::2], 1)]
    return scatter(clear[np.abs(clear) > 1e-6]) ** 2  # Neighbours were set to zero.


def _in_groups(
    contrast: Image, mask: Mask, proposals: Proposals, spheres: Floats, variance: float, progress: Progress
) -> Explanation | None:
    """Improve one group of neighbours after another, while the rest stay as they are."""
    for sweep, (angle, moves, allowed) in enumerate(_SWEEPS):
        parts = [spheres[rows] for rows in _groups((spheres[:, :2] @ [1, 1j]) * np.exp(1j * angle))]
        errors, absorptions, excess, energy = [], [], 0.0, 0.0
        for index, own in enumerate(parts):
            progress((sweep + index / len(parts)) / len(_SWEEPS))
            others = np.concatenate([own[:0], *parts[:index], *parts[index + 1 :]])
            search, corner = _around(own, others, contrast, mask, proposals, variance)
            fit = search.run(own - corner, moves)
            parts[index] = fit.spheres + corner
            errors.append(search.errors(fit))
            absorptions.append(absorption_of(fit.optics))
            excess, energy = excess + search.excess(fit), energy + search.energy
            if index >= _ENOUGH_GROUPS and excess > 2 * allowed * energy:
                return None
        spheres = np.concatenate(parts)
        if excess > allowed * energy:
            return None
    return Explanation(
        spheres, float(np.median(absorptions)), support(spheres, proposals), np.concatenate(errors)
    )


def _groups(places: np.ndarray) -> list[Ints]:
    """Halve a set of points across its longer side until each part is a `_GROUP`; return their positions."""
    if len(places) <= _GROUP:
        return [np.arange(len(places))]
    order = np.argsort(max(places.real, places.imag, key=np.ptp), kind="stable")
    return [half[rows] for half in np.array_split(order, 2) for rows in _groups(places[half])]


def _around(
    own: Floats, others: Floats, contrast: Image, mask: Mask, proposals: Proposals, variance: float
) -> tuple[Search, Floats]:
    """Return a search in the window around some spheres, and what moves a sphere from there to the whole."""
    reach = own[:, 2:3] + 5
    low = np.floor((own[:, :2] - reach).min(axis=0)).clip(0, np.subtract(contrast.shape[::-1], 4)).astype(int)
    high = np.ceil((own[:, :2] + reach).max(axis=0)).clip(low + 4, contrast.shape[::-1]).astype(int)
    window, corner = np.s_[low[1] : high[1], low[0] : high[0]], np.pad(low, (0, own.shape[1] - 2))

    def near(circles: Floats, margin: Floats | float) -> Mask:
        return ((circles[:, :2] > low - margin) & (circles[:, :2] < high + margin)).all(axis=1)

    y, x = np.ogrid[window]
    inside = (np.hypot(x - own[:, 0, None, None], y - own[:, 1, None, None]) < reach[..., None]).any(axis=0)
    seen = proposals.where(near(proposals.circles, 0))
    local = Proposals(seen.circles - corner[:3], seen.waves, seen.scores)
    fixed = others[near(others, 1.3 * others[:, 2:3])] - corner
    return Search(contrast[window], inside & dilated(mask[window], 1), local, fixed, variance), corner
