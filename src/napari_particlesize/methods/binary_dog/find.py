"""The method from image to particles."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import shapely
from scipy import ndimage

from napari_particlesize.core.arrays import Image, Labels, Mask, Outlines
from napari_particlesize.core.calibration import Calibration, length_px
from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.progress import Progress, silent, span
from napari_particlesize.core.raster import draw_labels, largest_part, trace_labels
from napari_particlesize.core.result import pixel_box
from napari_particlesize.measure.filters import dilated
from napari_particlesize.methods.binary_dog.evidence import WORKING_WIDTH, Evidence, gather
from napari_particlesize.methods.binary_dog.fitting import Fitted, fit
from napari_particlesize.methods.binary_dog.settings import BinaryDogSettings
from napari_particlesize.methods.binary_dog.silhouette import Silhouette, silhouette
from napari_particlesize.methods.binary_dog.templates import Template, basic, learnt, others

_DEFAULTS = BinaryDogSettings()
_NARROWEST = 16.0
"""Narrower templates have the image enlarged, by up to half."""
_LEAST_ALONE = 0.02
"""Particles that lie alone are taken as typical if they are at least this share of the particles' area."""
_WORTH_A_REFIT = 0.12
"""An uncovered part of this share of a template's area has its cluster fitted with further templates."""
_WORTH_A_ROW = 0.4
"""One of this share that is still uncovered gets a row, as occluded."""


class BinaryDog(NamedTuple):
    """The sign of the difference of Gaussians, on a grid whose pixels are `step` of the image's wide."""

    sign: np.ndarray
    step: float
    widths_px: tuple[float, float]


def binary_dog(
    image: Image,
    settings: BinaryDogSettings = _DEFAULTS,
    *,
    calibration: Calibration | None = None,
    progress: Progress = silent,
) -> BinaryDog:
    """Return what `detect` fits to: 1 just inside an edge, -1 just outside, 0 where noise would decide."""
    if (found := silhouette(image, settings.polarity)) is None:
        raise ParticleSizeError("Nothing in this image stands out from the noise.")
    zoom = _zoom(_templates(found, settings, calibration, progress))
    evidence, step = gather(found, zoom), found.relief.step / zoom
    return BinaryDog(evidence.sign, step, (evidence.widths[0] * step, evidence.widths[1] * step))


def detect(
    image: Image,
    settings: BinaryDogSettings = _DEFAULTS,
    *,
    calibration: Calibration | None = None,
    progress: Progress = silent,
) -> Particles:
    """Return whole outlines, each with its `template` and `fit_score` (Wen et al., doi:10.1039/d1na00524c).

    A particle that lies alone keeps its own outline and has `fitted` false. What no template explains keeps a
    row, as `occluded`. Outlines lie on the steepest slope: `refine` moves them to the particles' edges.
    """
    progress(0, "Learning the shapes")
    if (found := silhouette(image, settings.polarity)) is None:
        return Particles.from_outlines()
    templates = _templates(found, settings, calibration, span(progress, 0.05, 0.3))
    zoom = _zoom(templates)
    evidence = gather(found, zoom)
    templates = [template.scaled(zoom) for template in templates]
    blobs, smallest = _scaled(found.blobs, zoom), min(templates, key=lambda template: template.area)
    fitted = fit(evidence, templates, span(progress, 0.3, 0.7))
    replaced, traced, source = _single(blobs, found, fitted)
    left = _unexplained(evidence, np.r_[fitted.outlines, blobs[traced]], smallest, _WORTH_A_REFIT)
    if left.any() and not settings.drawn and settings.shape == "auto":
        templates += others(templates)
        fitted = _refitted(evidence, templates, fitted, left > 0, span(progress, 0.7, 1))
        replaced, traced, source = _single(blobs, found, fitted)
    names = np.array([template.name for template in templates], object)[fitted.kinds]
    outlines = np.r_[fitted.outlines[~replaced], blobs[traced]]
    rest = trace_labels(_unexplained(evidence, outlines, smallest, _WORTH_A_ROW) if left.any() else left)[1]
    scores = np.r_[
        fitted.scores[~replaced], np.r_[fitted.scores, np.nan][source[traced]], np.full(len(rest), np.nan)
    ]
    is_fit = np.arange(len(scores)) < np.count_nonzero(~replaced)
    doubtful = np.r_[
        fitted.scores[~replaced] < settings.min_score, np.zeros(traced.sum(), bool), np.ones(len(rest), bool)
    ]
    particles = Particles.from_outlines(
        _scaled(np.r_[outlines, rest], found.relief.step / zoom),
        template=np.r_[names[~replaced], np.r_[names, [""]][source[traced]], [""] * len(rest)],
        fit_score=scores.round(3),
        fitted=is_fit,
        confidence=np.where(is_fit, (0.5 + scores).clip(0, 1), np.where(doubtful, 0.3, 1)).round(3),
        occluded=doubtful,
    )
    progress(1)
    return _within(particles, image.shape)


def _templates(
    found: Silhouette, settings: BinaryDogSettings, calibration: Calibration | None, progress: Progress
) -> list[Template]:
    """Return the templates in the silhouette's pixels."""
    step = found.relief.step
    if settings.drawn:
        factors = [d.pixel_nm / calibration.nm if d.pixel_nm and calibration else 1 for d in settings.drawn]
        drawn = [
            shapely.multipoints(np.multiply(d.points, f / step))
            for d, f in zip(settings.drawn, factors, strict=True)
        ]
        return learnt(shapely.convex_hull(np.array(drawn)), every_class=True)
    if settings.width and not 3 <= length_px(settings.width, calibration) <= step * min(
        found.relief.height.shape
    ):
        raise ParticleSizeError(
            f"A width of {settings.width} is under 3 px or wider than the image: check it."
        )
    if settings.width:
        return basic(settings.shape, length_px(settings.width, calibration) / step)
    if settings.shape != "auto":
        return basic(settings.shape, found.typical_width(), estimated=True)
    alone = found.blobs[found.alone & found.whole]
    share = shapely.area(alone).sum() / max(np.count_nonzero(found.relief.height > found.level), 1)
    if share > 0.6 or (share > _LEAST_ALONE and len(alone) >= 10 and not found.rough):
        return learnt(alone)
    # A few examples may miss a shape, and dented ones may be pairs: both compete with the basic shapes.
    guesses, own = _guessed(found, progress), learnt(alone) if share > _LEAST_ALONE else []
    if found.rough:
        return guesses + [replace(template, price=0.28, roughness=0) for template in own]
    return own + [replace(template, price=0.2) for template in guesses] if own else guesses


def _guessed(found: Silhouette, progress: Progress) -> list[Template]:
    """Try every basic shape on the busiest part of the image, and learn from the best fits."""
    width, height = found.typical_width(), found.relief.height
    templates, side = basic("auto", width, estimated=True), int(20 * width)
    busy = ndimage.uniform_filter(
        (height > found.level)[::4, ::4].astype(np.float32), side // 4, mode="constant"
    )
    middle = np.multiply(np.unravel_index(busy.argmax(), busy.shape), 4)
    window = tuple(slice(max(at - side // 2, 0), at + side // 2) for at in middle)
    part = replace(found, relief=replace(found.relief, height=height[window]))
    zoom = min(20 / width, 1.5)
    fitted = fit(gather(part, zoom), [template.scaled(zoom) for template in templates], progress)
    if not len(fitted.scores):
        return templates[:1]
    names = np.array([template.name for template in templates])[fitted.kinds]
    explained = fitted.scores**2 * shapely.length(fitted.outlines)
    common = np.array([explained[names == name].sum() > 0.15 * explained.sum() for name in names])
    if (rods := names == "rod").any():
        # Short rods fit the stretches between the crossings of long ones all too well.
        areas = shapely.area(fitted.outlines)
        usual = np.quantile(areas[rods], 0.5, weights=areas[rods], method="inverted_cdf")
        common &= ~rods | (areas > 0.75 * usual)
    good = common & (fitted.scores >= 0.85 * np.quantile(fitted.scores[common] if common.any() else 0, 0.7))
    if not good.any():
        return templates[:1]
    # Fits are smoother than the particles that they stand for.
    guesses = learnt(_scaled(fitted.outlines[good], 1 / zoom), rare=False)
    return [replace(template, roughness=0.015) for template in guesses]


def _refitted(
    evidence: Evidence, templates: list[Template], fitted: Fitted, at: Mask, progress: Progress
) -> Fitted:
    """Replace the fits of the clusters in the mask `at`."""
    places = shapely.get_coordinates(shapely.centroid(fitted.outlines)).T[::-1]
    clusters = ndimage.map_coordinates(evidence.clusters, places, order=0, mode="nearest")
    kept = ~np.isin(clusters, evidence.clusters[at])
    again = fit(evidence, templates, progress, at=at)
    return Fitted(*(np.r_[old[kept], new] for old, new in zip(fitted, again, strict=True)))


def _zoom(templates: list[Template]) -> float:
    width = min(template.width * max(template.sizes[0] / 0.7, 0.6) for template in templates)
    return (
        WORKING_WIDTH / width if width > 1.15 * WORKING_WIDTH else float(np.clip(_NARROWEST / width, 1, 1.5))
    )


def _scaled(outlines: Outlines, factor: float) -> Outlines:
    return shapely.transform(outlines, lambda xy: (xy + 0.5) * factor - 0.5)


def _single(blobs: Outlines, found: Silhouette, fitted: Fitted) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Decide which nearly convex blobs are one particle.

    Return which fits give way to them, which blobs those are, and each blob's one fit or -1.
    """
    alone = found.alone
    blob, held = shapely.STRtree(shapely.centroid(fitted.outlines)).query(blobs, predicate="contains")
    counts, areas = np.bincount(blob, minlength=len(blobs)), shapely.area(blobs)
    covered = np.bincount(blob, shapely.area(fitted.outlines[held]), len(blobs))
    weakest = np.ones(len(blobs))
    np.minimum.at(weakest, blob, fitted.scores[held])
    # Small templates can line the rim of one large particle, but then each has little edge.
    largest = np.zeros(len(blobs))
    np.maximum.at(largest, blob, shapely.area(fitted.outlines[held]))
    needed = np.select([largest > 0.93 * areas, alone], [0.7, 0.45], 0.3)
    several = (counts > 1) & (covered > 0.9 * areas) & (weakest > needed)
    traced = ~several & (alone | (counts < 2) | (largest > 0.93 * areas))
    # The border makes any cluster look convex.
    touched = shapely.STRtree(fitted.outlines).query(blobs, predicate="intersects")[0]
    traced &= found.whole | ~np.isin(np.arange(len(blobs)), touched)
    source = np.full(len(blobs), -1)
    source[blob] = held
    return (
        np.isin(np.arange(len(fitted.scores)), held[traced[blob]]),
        traced,
        np.where(counts == 1, source, -1),
    )


def _unexplained(evidence: Evidence, outlines: Outlines, smallest: Template, share: float) -> Labels:
    """Label the parts of the silhouette that no outline covers, if they are over a share of a template."""
    covered = draw_labels(outlines, np.ones(len(outlines), int), evidence.inside.shape) > 0
    reach = int(0.15 * smallest.width) + 1
    labels, _ = ndimage.label(dilated(~dilated(covered | ~evidence.inside, reach), reach))
    large = np.bincount(labels.ravel()) > share * smallest.area
    return labels * large[labels]


def _within(particles: Particles, shape: tuple[int, ...]) -> Particles:
    """Cut the outlines at the image's sides, and number them from top to bottom."""
    frame, outlines = pixel_box((0, 0, shape[1], shape[0])), particles.outlines.copy()
    cut = ~shapely.contains_properly(frame, outlines)
    outlines[cut] = [
        largest_part(part) for part in shapely.intersection(shapely.make_valid(outlines[cut]), frame)
    ]
    table = particles.with_outlines(outlines).with_columns(border=cut).where(shapely.area(outlines) > 4).table
    return Particles(table.sort_values(["y_px", "x_px"])).renumbered()
