"""Batches and the loss of the second network, which Teach shares with the training of the shipped weights."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import shapely
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from napari_particlesize.core.arrays import Floats, Image, Labels, Mask, Outlines
from napari_particlesize.core.raster import largest_part
from napari_particlesize.methods.detector.close_ups import CloseUps

_LEAST_SHARE = 0.3
"""A candidate belongs to the particle that fills most of it, if that fills this much."""
_MOST_GROWTH = 7
"""A candidate this many times smaller than its particle is a speck on it, and no piece of it."""


@dataclass(frozen=True, eq=False)
class Sheet:
    """A labelled image with candidates in it."""

    levels: list[Image]
    """The image's `octaves`, with the particles bright."""
    outlines: Outlines
    labels: Labels
    """Which outline, from 1, shows at each place; at the image's resolution or a multiple of it."""
    candidates: Outlines
    odds: Floats
    """How often to show each candidate."""
    crowded: Mask | None = None
    """Where a particle may go on unseen. None if the outlines are whole."""
    trust: float = 1.0
    """How far the outlines' edges are to be believed: 1 for exact ones, 0.1 for boxes."""


def crowded_area(labels: Labels) -> Mask:
    """Return the particles and the narrow gaps between them."""
    return ndimage.minimum_filter(ndimage.maximum_filter(labels > 0, 7), 7)


def batch(sheets: Iterable[Sheet], each: int, rng: np.random.Generator) -> tuple[Tensor, Tensor, Tensor]:
    """Return `each` close-ups of each sheet, their masks, and their facts.

    The masks are the whole particle, the part that shows, and where the first is known. The facts are whether
    the candidate belongs to a particle, whether it is made of particles, and the sheet's trust.
    """
    parts = [_close_ups(sheet, each, rng) for sheet in sheets]
    planes, masks, facts = (torch.from_numpy(np.concatenate(part)) for part in zip(*parts, strict=True))
    # Other microscopes have other grey scales and more noise.
    bend, noise = torch.from_numpy(rng.uniform([-0.3, -0.25], [0.3, 0.15], (len(planes), 1, 1, 2))).unbind(-1)
    picture = planes[:, 0]
    picture += bend.float() * (torch.sqrt(1 + picture**2) - 1.3) * 1.5
    picture += noise.clip(0).float() * torch.from_numpy(rng.standard_normal(picture.shape, np.float32))
    planes[:, 3] -= torch.from_numpy(rng.exponential(0.1, (len(planes), 1, 1)))
    return planes, masks, facts


def _close_ups(sheet: Sheet, count: int, rng: np.random.Generator) -> tuple[Image, Image, Image]:
    # Besides the first network's candidates, the second meets its own answers, and pieces of particles.
    made = rng.binomial(count, 0.3 if len(sheet.candidates) else 1) * (len(sheet.outlines) > 0)
    found = (
        rng.choice(sheet.candidates, count - made, p=sheet.odds / sheet.odds.sum()) if count > made else []
    )
    candidates = np.array([*found, *(_spoilt(each, rng) for each in rng.choice(sheet.outlines, made))])
    exact = CloseUps.around(candidates)
    jolt = (np.eye(2) + rng.normal(0, 0.05, (count, 2, 2))) * rng.choice([-1, 1], (count, 1, 2))
    close_ups = CloseUps(
        exact.centres + (exact.axes @ rng.normal(0, 0.015, (count, 2, 1)))[..., 0], exact.axes @ jolt
    )
    planes = close_ups.planes(sheet.levels, candidates)

    places, given = close_ups.places + 0.5, planes[:, 1] > 0

    def sampled(values: np.ndarray) -> np.ndarray:
        x, y = (places * (len(values) / len(sheet.levels[0]))).astype(np.int32)
        return values[y.clip(0, len(values) - 1), x.clip(0, values.shape[1] - 1)] * (planes[:, 2] == 0)

    labels = sampled(sheet.labels)
    shares = (
        np.array(
            [
                np.bincount(own[mask], minlength=len(sheet.outlines) + 2)
                for own, mask in zip(labels, given, strict=True)
            ]
        )
        / given.sum((1, 2)).clip(1)[:, None]
    )
    matter, shares[:, 0] = 1 - shares[:, 0], 0
    target, belongs = shares.argmax(1), shares.max(1) >= _LEAST_SHARE
    truth = np.r_[[shapely.Polygon()], sheet.outlines]
    if sheet.crowded is None:
        # A candidate that is nearly one whole particle is that one, even where others hide most of it.
        rows, columns = shapely.STRtree(truth).query(candidates)
        boxes, others = shapely.bounds(candidates[rows]), shapely.bounds(truth[columns])
        misfit = np.abs(boxes - others).sum(1) / (others[:, 2:] - others[:, :2]).sum(1)
        for pair in np.argsort(-misfit)[np.sort(misfit)[::-1] < 0.2]:
            if shares[rows[pair], columns[pair]] > 0.1:
                target[rows[pair]], belongs[rows[pair]] = columns[pair], True
    belongs &= shapely.area(truth[target]) < _MOST_GROWTH * shapely.area(candidates)
    whole = close_ups.masks(truth[target], 2)
    own = labels == target[:, None, None]
    shown = whole * (own | (labels == 0))
    known = np.ones_like(whole) if sheet.crowded is None else (sampled(sheet.crowded) == 0) | (whole > 0.5)
    facts = np.c_[belongs, matter > 0.6, np.full(count, sheet.trust)]
    return planes, np.stack([whole, shown, known], 1, dtype=np.float32), facts.astype(np.float32)


def _spoilt(outline: shapely.Polygon, rng: np.random.Generator) -> shapely.Polygon:
    """Return an outline slightly moved and stretched, or a piece of it."""
    points = shapely.get_coordinates(outline.exterior)
    points = points[:: max(1, len(points) // 32)]
    centre, width = points.mean(0), 4 * outline.area / outline.length
    warp = np.eye(2) * np.exp(rng.normal(0, 0.06)) + rng.normal(0, 0.04, (2, 2))
    spoilt = shapely.Polygon((points - centre) @ warp + centre + rng.normal(0, 0.04 * width, 2)).buffer(0)
    if rng.random() < 0.4:
        knife = shapely.Point(points[rng.integers(len(points))]).buffer(width * rng.uniform(0.3, 1.1), 6)
        spoilt = spoilt - knife if rng.random() < 0.7 else spoilt & knife.buffer(0.6 * width, 6)
    spoilt = largest_part(spoilt)
    return spoilt if spoilt.area > 0.15 * outline.area else outline


def loss(answers: tuple[Tensor, Tensor], masks: Tensor, facts: Tensor) -> Tensor:
    """Return the error of the masks, and of the verdicts on those very masks."""
    logits, verdicts = answers
    truth, known = masks[:, :2], torch.stack([masks[:, 2], torch.ones_like(masks[:, 2])], 1)
    belongs, matter, trust = facts.unbind(1)
    entropy = functional.binary_cross_entropy_with_logits
    area = truth.sum((2, 3))
    # The error is taken per unit of outline, so that small pieces count as much as whole particles.
    errors = ((functional.softplus(logits) - logits * truth) * known).sum((2, 3)) / (
        area.clip(100).sqrt() * 3
    )
    # Candidates that could be drawn in several ways must not drown the precision of the others.
    drawing = 3 * torch.log1p((errors[:, 0] + 0.5 * errors[:, 1]) / 3) * belongs * trust

    with torch.no_grad():
        drawn = logits.sigmoid().sub(0.5).mul(6).add(0.5).clip(0, 1)
        shared, size = (drawn * truth).sum((2, 3)), (drawn * known).sum((2, 3))
        overlap = shared / (size + area - shared + 1e-3) * belongs[:, None]
        # Of outlines that are not whole, only the part that shows can be checked.
        exact = masks[:, 2].amin((1, 2))
        unknown = (drawn[:, 0] * (1 - known[:, 0])).sum((1, 2)) > 0.05 * area[:, 0]
        best = torch.maximum(overlap[:, 1], overlap[:, 0] * exact)
        real = ((best - 0.5 + 0.2 * (trust < 0.2)) * 20).sigmoid()
        off = (size[:, 0].clip(1) / area[:, 0].clip(1)).log().abs() / 2
        whole = ((overlap[:, 0] - 0.75) * 30).sigmoid() * ((0.09 - off) * 80).sigmoid()
        weights = torch.stack([torch.ones_like(real), real * ~unknown * trust**2, 0.3 + 0 * real], 1)
    judging = entropy(verdicts, torch.stack([real, whole, matter], 1), weights, reduction="none").sum(1)
    return (drawing + 0.8 * judging).mean()
