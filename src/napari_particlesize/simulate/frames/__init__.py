"""Raw camera frames, with their heaps, dirt and obstructions, whose particles are known exactly."""

import math
from dataclasses import dataclass

import numpy as np
import shapely
from scipy import ndimage

from napari_particlesize.core.arrays import Image, Labels, Mask
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.raster import largest_part
from napari_particlesize.simulate.binning import binned
from napari_particlesize.simulate.frames import obstructions, supports
from napari_particlesize.simulate.frames.description import FINE, Frame, Population
from napari_particlesize.simulate.frames.grains import scatter
from napari_particlesize.simulate.frames.noise import Rng, between, texture
from napari_particlesize.simulate.frames.scanning import scan
from napari_particlesize.simulate.frames.transmission import transmit

__all__ = ["Exposure", "Frame", "Population", "expose"]


@dataclass(frozen=True, eq=False)
class Exposure:
    """A simulated image and its truth."""

    image: Image
    particles: Particles
    """Whole outlines, except where the field's edge cuts them (`border`). A smaller `depth` is in front,
    and `shown` is the share of each that `labels` gives to it."""
    labels: Labels
    """The id of the particle that shows at each place, at twice the image's resolution."""
    field: shapely.Geometry
    """The part of the frame that shows the specimen."""
    holes: Mask
    """The pixels that have no film."""


def expose(frame: Frame, *, seed: int = 0) -> Exposure:
    """Simulate a frame. The same seed gives the same one."""
    rng = np.random.default_rng(seed)
    film = supports.film(frame, rng)
    grains = scatter(frame, rng, ground=film)
    dirt = supports.dirt(frame, frame.populations[0].size, rng)
    if frame.mode == "sem":
        fine, labels = scan(frame, grains, dirt, rng)
    else:
        fine, labels = transmit(frame, grains, film, dirt, rng)
    field = obstructions.field_of(frame.obstruction, frame.shape, rng)
    shown = obstructions.shown_share(field, frame.shape)
    image = obstructions.painted(_record(fine, shown, frame, rng), frame.obstruction, shown, rng)

    labels *= np.kron(shown > 0.5, np.ones((FINE, FINE), bool))
    outlines = np.fromiter((grain.outline for grain in grains), object)
    border = ~shapely.contains_properly(field, outlines)
    outlines[border] = [largest_part(part) for part in shapely.intersection(outlines[border], field)]
    area = np.bincount(labels.ravel(), minlength=len(grains) + 1)[1:] / FINE**2
    particles = Particles.from_outlines(
        outlines,
        border=border,
        depth=np.arange(len(grains))[::-1],
        shown=(area / shapely.area(outlines).clip(1e-9)).clip(0, 1),
        kind=[grain.solid for grain in grains],
    ).where((area > 0) & (shapely.area(outlines) > 0))
    labels *= np.isin(np.arange(len(grains) + 1), particles.ids)[labels]
    return Exposure(image.astype(np.float32), particles, labels, field, binned(film, FINE) < 0.5)


def _record(fine: Image, shown: Image, frame: Frame, rng: Rng) -> Image:
    """Return what the camera makes of an intensity: blur, illumination and shot noise."""
    image = ndimage.gaussian_filter(binned(fine, FINE), frame.blur)
    contrast = 1.0 if frame.mode == "sem" else -math.expm1(-frame.density)
    if frame.uneven:
        y, x = (np.linspace(-1, 1, side, dtype=np.float32) + rng.uniform(-0.6, 0.6) for side in frame.shape)
        swell = 0.3 * texture(rng, frame.shape, min(frame.shape) / 5) - (y[:, None] ** 2 + x**2) / 2
        image *= np.exp(frame.uneven * contrast * swell)
    ground = float(np.median(image))
    if frame.obstruction in ("bar", "aperture"):
        image *= ndimage.gaussian_filter(shown, frame.blur * between(rng, 0.7, 4))
    shot = ndimage.gaussian_filter(rng.standard_normal(frame.shape, np.float32), between(rng, 0.2, 0.9))
    # The camera adds some noise of its own.
    variance = (image / max(ground, 0.4 * contrast)).clip(0) + between(rng, 0.001, 0.4)
    return image + frame.noise * contrast * np.sqrt(variance) * shot / shot.std()
