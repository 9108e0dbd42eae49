"""How well found particles agree with reference ones."""

from collections.abc import Iterable

import numpy as np
import shapely
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.spatial import KDTree

from napari_particlesize.core.arrays import Floats, Ints, Labels, Outlines
from napari_particlesize.measure.descriptors import diameters

Pairs = tuple[Ints, Ints]
"""One-to-one matches, as positions among the found particles and among the true ones."""

_QUANTILES = np.linspace(0.05, 0.95, 19)


def match_outlines(found: Outlines, truth: Outlines, *, min_iou: float = 0.5) -> Pairs:
    """Match outlines whose intersection over union is above `min_iou`."""
    rows, columns = shapely.STRtree(truth).query(found, predicate="intersects")
    shared = shapely.area(shapely.intersection(found[rows], truth[columns]))
    with np.errstate(invalid="ignore"):
        iou = shared / (shapely.area(found)[rows] + shapely.area(truth)[columns] - shared)
    good = iou > min_iou
    return _assign(rows[good], columns[good], 1 - iou[good])


def match_labels(found: Labels, truth: Labels) -> Pairs:
    """Return the values in two label images whose intersection over union is above a half."""
    both = (found > 0) & (truth > 0)
    (ours, theirs), shared = np.unique([found[both], truth[both]], axis=1, return_counts=True)
    good = 3 * shared > np.bincount(found.ravel())[ours] + np.bincount(truth.ravel())[theirs]
    return ours[good], theirs[good]


def match_centres(found: Floats, truth: Floats, *, reach: float = 0.5, factor: float = 2.0) -> Pairs:
    """Match rows of (x, y, size) whose centres lie within `reach` true sizes, and sizes within `factor`.

    The defaults are the rule for loose boxes around catalyst particles; soot takes 0.3 and 1.4.
    """
    found, truth = np.reshape(found, (-1, 3)), np.reshape(truth, (-1, 3))
    near = KDTree(found[:, :2]).query_ball_point(truth[:, :2], reach * truth[:, 2])
    rows = np.array([row for some in near for row in some], np.int64)
    columns = np.repeat(np.arange(len(truth)), [len(some) for some in near])
    size, true_size = found[rows, 2], truth[columns, 2]
    good = (size <= factor * true_size) & (true_size <= factor * size) & (true_size > 0)
    rows, columns = rows[good], columns[good]
    distance = np.hypot(*(found[rows, :2] - truth[columns, :2]).T)
    return _assign(rows, columns, distance / (reach * truth[columns, 2]))


def circles(outlines: Outlines) -> Floats:
    """Return rows of (x, y, equivalent diameter), for `match_centres`."""
    return np.c_[shapely.bounds(shapely.centroid(outlines))[:, :2], diameters(outlines)]


def f1(matched: int, found: int, true: int) -> float:
    """Return the F1 score of these counts; finding nothing where there is nothing scores 1."""
    return 2 * matched / (found + true) if found + true else 1.0


def outline_f1(found: Outlines, truth: Outlines, *, min_iou: float = 0.5) -> float:
    """Return one image's F1 of instances."""
    return f1(len(match_outlines(found, truth, min_iou=min_iou)[0]), len(found), len(truth))


def centre_f1(found: Floats, truth: Floats, *, reach: float = 0.5, factor: float = 2.0) -> float:
    """Return one image's F1 under the rule of `match_centres`."""
    return f1(len(match_centres(found, truth, reach=reach, factor=factor)[0]), len(found), len(truth))


def size_bias(found: Outlines, truth: Outlines) -> float:
    """Return the median relative error of the matched particles' equivalent diameters."""
    rows, columns = match_outlines(found, truth)
    return float(np.median(diameters(found[rows]) / diameters(truth[columns])) - 1) if len(rows) else np.nan


def emps_scores(images: Iterable[tuple[Outlines, Outlines, tuple[int, int]]]) -> dict[str, float]:
    """Score a set of (found outlines, true outlines, image shape).

    `f1` is the mean over images. On those with 20 or more true particles clear of the border,
    `count_error` is the median relative error of the count, and `quantile_error` the median of the mean
    relative error of the 5% to 95% diameters, once `offset_px` is added to every found diameter. That
    offset is fitted to the set, so the figure compares tools and says nothing of accuracy.
    """
    scores, count_errors, found_sizes, true_sizes = [], [], [], []
    for found, truth, shape in images:
        scores.append(outline_f1(found, truth))
        if shapely.contains(shapely.box(0, 0, shape[1] - 1, shape[0] - 1), truth).sum() >= 20:
            count_errors.append(abs(len(found) / len(truth) - 1))
            found_sizes.append(np.quantile(diameters(found) if len(found) else [0], _QUANTILES))
            true_sizes.append(np.quantile(diameters(truth), _QUANTILES))
    result = dict.fromkeys(("count_error", "quantile_error", "offset_px"), np.nan)
    if count_errors:
        shortfall = np.subtract(true_sizes, found_sizes)
        offset = float(np.median(shortfall))
        errors = np.mean(np.abs(shortfall - offset) / true_sizes, axis=1)
        result = {
            "count_error": float(np.median(count_errors)),
            "quantile_error": float(np.median(errors)),
            "offset_px": offset,
        }
    return {"f1": float(np.mean(scores)), **result}


def _assign(rows: Ints, columns: Ints, costs: Floats) -> Pairs:
    """Choose as many of the candidate pairs as can be, and of those the cheapest; costs run from 0 to 1."""
    if not len(rows):
        return rows, columns
    # Each row gets a costly column of its own, so that a full matching always exists.
    own, width = np.arange(rows.max() + 1), columns.max() + 1
    weights = np.r_[costs + 1, np.full(len(own), len(own) + 2.0)]
    graph = csr_array((weights, (np.r_[rows, own], np.r_[columns, own + width])))
    rows, columns = min_weight_full_bipartite_matching(graph)
    return rows[columns < width].astype(np.int64), columns[columns < width].astype(np.int64)
