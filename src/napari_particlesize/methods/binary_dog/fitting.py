"""From templates and evidence to whole outlines."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely
from scipy.spatial import KDTree

from napari_particlesize.core.arrays import Floats, Ints, Mask, Outlines
from napari_particlesize.core.progress import Progress, span
from napari_particlesize.methods.binary_dog.affine import Fits, settled
from napari_particlesize.methods.binary_dog.choice import (
    Claims,
    choose,
    claims_of,
    contenders,
    distinct,
    own_shares,
    owners_of,
)
from napari_particlesize.methods.binary_dog.evidence import Evidence
from napari_particlesize.methods.binary_dog.lengths import slid
from napari_particlesize.methods.binary_dog.pages import Page, pages
from napari_particlesize.methods.binary_dog.search import candidates
from napari_particlesize.methods.binary_dog.templates import Template
from napari_particlesize.methods.contours import as_polygons

MESSAGE = "Fitting outlines"
_BATCH = 400
_REPEATED = 0.75
"""A weakly supported fit is dropped if one other fit covers this share of it."""
_BURIED_AREA, _BURIED_SCORE = 0.06, 0.5
"""A fit with less area of its own than this needs this much edge of its own: texture gives less."""


class Fitted(NamedTuple):
    outlines: Outlines
    kinds: Ints
    scores: Floats


def fit(
    evidence: Evidence, templates: Sequence[Template], progress: Progress, *, at: Mask | None = None
) -> Fitted:
    """Fit the templates to every cluster, or to those in the mask `at`, in the evidence's pixels."""
    reach = max(template.reach for template in templates)
    smallest = 0.3 * min(t.area * t.sizes[0] ** 2 for t in templates) if at is None else 1
    stations = int(np.clip(max(np.abs(np.diff(t.contour)).sum() for t in templates) * 1.15, 48, 256))
    parts = [Fitted(np.empty(0, object), np.empty(0, int), np.empty(0))]
    wanted = None if at is None else KDTree(np.argwhere(at))
    for start, stop, page in pages(
        evidence, reach=reach, smallest=smallest, at=evidence.inside if at is None else at
    ):
        step = span(progress, start, stop)
        step(0, MESSAGE)
        fits = candidates(page, templates, span(step, 0, 0.5))
        if wanted is not None:
            places = fits.centres + page.to_image(fits.centres)[0]
            radii = np.array([0.7 * t.reach if t.spare else np.inf for t in templates])[fits.kinds]
            fits = fits[wanted.query(np.c_[places.imag, places.real])[0] < radii]
        fits = _improved(page, templates, fits, max(stations // 3, 28), (4, 3, 2.5), 16, span(step, 0.5, 0.7))
        fits = Fits.concat([fits, slid(page, templates, fits)])
        fits = _improved(page, templates, fits, stations // 2, (2.5, 2, 1.5), 8, span(step, 0.7, 0.9))
        if len(fits):
            parts.append(_best(page, templates, fits, stations, reach))
    return Fitted(*map(np.concatenate, zip(*parts, strict=True)))


def _improved(
    page: Page,
    templates: Sequence[Template],
    fits: Fits,
    stations: int,
    reaches: Sequence[float],
    rivals: int,
    progress: Progress,
) -> Fits:
    """Move the fits on to the edges, and keep about so many `rivals` for each edge."""
    if not len(fits):
        return fits
    parts, claimed = [], []
    for start in range(0, len(fits), _BATCH):
        progress(start / len(fits))
        parts.append(
            settled(page, templates, fits[start : start + _BATCH], stations=stations, reaches=reaches)
        )
        claimed.append(claims_of(page, templates, parts[-1], stations))
    fits, claims = Fits.concat(parts), Claims.concat(claimed)
    rows = distinct(fits, templates, claims.gains)
    return fits[rows[contenders(claims[rows], len(page.points), rivals)]]


def _best(page: Page, templates: Sequence[Template], fits: Fits, stations: int, reach: float) -> Fitted:
    claims = claims_of(page, templates, fits, stations)
    chosen = choose(claims, fits, reach, len(page.points))
    owners = owners_of(claims, chosen, len(page.points))
    fits = settled(page, templates, fits[chosen], stations=stations, reaches=(2, 1.5, 1.5), owners=owners)
    claims = claims_of(page, templates, fits, stations)
    contours = fits.contours(templates, max(stations, 96)).astype(complex)
    kept = _unburied(as_polygons(contours), own_shares(claims, np.arange(len(fits)), len(page.points)))
    shifts, answered = page.to_image(fits.centres)
    kept &= answered
    return Fitted(as_polygons(contours[kept] + shifts[kept, None]), fits.kinds[kept], claims.scores[kept])


def _unburied(outlines: Outlines, shares: Floats) -> np.ndarray:
    kept, tree = np.ones(len(outlines), bool), shapely.STRtree(outlines)
    for row in np.argsort(shares, kind="stable")[: np.count_nonzero(shares < _BURIED_SCORE)]:
        others = tree.query(outlines[row])
        others = others[kept[others] & (others != row)]
        free = (outlines[row] - shapely.union_all(outlines[others])).area / outlines[row].area
        shared = shapely.area(shapely.intersection(outlines[row], outlines[others])).max(initial=0)
        kept[row] = free > _BURIED_AREA and shared < _REPEATED * outlines[row].area
    return kept
