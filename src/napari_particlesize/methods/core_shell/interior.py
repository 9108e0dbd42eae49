"""The inside of one particle, and the closed edges in it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import contourpy
import numpy as np
import shapely
from scipy import ndimage

from napari_particlesize.core.arrays import Floats, Image, Mask, Points
from napari_particlesize.core.raster import draw_labels
from napari_particlesize.measure.descriptors import solidity
from napari_particlesize.measure.filters import scatter
from napari_particlesize.methods.contours import as_points, sampled

_LEVELS = 16
"""The grey levels at which closed contours are looked for."""
_LARGEST_RADIUS = 48
"""A particle is binned down to this radius, in pixels."""
_MARGIN = 6
_OVER_NOISE, _OVER_TEXTURE = 3.5, 6.0
"""A core's edge is so many times steeper than the noise; a tiny core's, than the texture."""
_OVER_CONTRAST = 0.2
"""The least step at a core's edge, over the particle's own contrast."""
_COMPACT = 0.85
"""The least solidity of a core."""
_ALIKE = 0.55
"""A further core's edge must be this share as clear as the first one's."""


class Candidate(NamedTuple):
    outline: Any
    sign: int
    """1 if it is brighter than the shell."""
    scale: float
    """The blur at which it was found, in pixels."""


@dataclass(frozen=True)
class Interior:
    """A window on a particle. `depth` is the distance in from its outline, and 0 outside."""

    pixels: Image
    depth: Floats
    origin: complex
    outline: Any

    @classmethod
    def of(cls, image: Image, outline: Any) -> Interior:
        x0, y0, x1, y1 = (np.add(outline.bounds, np.array([-1, -1, 1, 1]) * _MARGIN).clip(0)).astype(int)
        pixels = image[y0 : y1 + 1, x0 : x1 + 1]
        inside = (
            draw_labels(np.array([outline]), [1], (pixels.shape[0], pixels.shape[1]), origin=(y0, x0)) > 0
        )
        # A pixel's distance to the nearest one outside is a third of a pixel too long, on average.
        depth = ndimage.distance_transform_edt(np.pad(inside, 1))[1:-1, 1:-1] - 0.35 * inside
        return cls(pixels, depth, complex(x0, y0), outline)

    @cached_property
    def contrast(self) -> float:
        """How much brighter the particle's outer part is than its surroundings."""
        outer, around = (self.depth > 0) & (self.depth < 0.4 * self.depth.max() + 1), self.depth == 0
        return (
            float(self.pixels[outer].mean() - np.median(self.pixels[around]))
            if outer.any() and around.any()
            else 0.0
        )

    def candidates(self, signs: tuple[int, ...]) -> list[Candidate]:
        """Return the clearest closed edge and any like it, at the first scale that shows one."""
        if self.depth.max(initial=0) < 5:
            return []
        step = int(np.ceil(self.depth.max() / _LARGEST_RADIUS))
        for binning, blur in dict.fromkeys([(step, 1.2), (step, 2.6), (max(step // 3, 1), 1.2)]):
            if found := self._closed_edges(signs, binning, blur):
                return found
        return []

    def _closed_edges(self, signs: tuple[int, ...], step: int, blur: float) -> list[Candidate]:
        rows, columns = (side // step * step for side in self.depth.shape)
        pixels, depth = (
            each[:rows, :columns].reshape(rows // step, step, -1, step).mean(axis=(1, 3))
            for each in (self.pixels, self.depth / step)
        )
        smooth, inner = ndimage.gaussian_filter(pixels.astype(float), blur), depth > 1.5 + blur
        if inner.sum() < 25:
            return []
        slope, inward = _slope(smooth), _slope(ndimage.gaussian_filter(depth, 1.0))
        # Slopes along the outline are noise, whatever the particle's thickness does across it.
        sideways = np.abs((slope * np.exp(-1j * np.angle(inward))).imag[inner])
        noise, texture = scatter(sideways, about=0), np.quantile(sideways, 0.8)
        tracer = contourpy.contour_generator(z=np.ma.array(smooth, mask=~inner), line_type="Separate")
        levels = np.linspace(smooth[inner].min(), smooth[inner].max(), _LEVELS + 2)[1:-1]
        lines = [np.asarray(line) for level in levels for line in tracer.lines(level)]
        rings = [as_points(line[:-1]) for line in lines if len(line) > 12 and (line[0] == line[-1]).all()]
        if not rings:
            return []
        steepness, prominence, brighter = _across(slope, inner, rings, blur)
        floor = max(
            _OVER_NOISE * noise, _OVER_CONTRAST * abs(self.contrast) / (2.5 * np.hypot(blur, 1.2)), 1e-30
        )
        good = (
            (prominence > np.maximum(0.25 * steepness, 0.6 * floor))
            & (steepness > floor)
            & np.isin(brighter, signs)
        )
        merit = good * steepness * np.array([len(ring) for ring in rings]) ** 0.1
        found: list[Candidate] = []
        for row in np.argsort(-merit, kind="stable")[: np.count_nonzero(merit > _ALIKE * merit.max())]:
            points = (rings[row] + 0.5 + 0.5j) * step - 0.5 - 0.5j + self.origin
            outline = shapely.Polygon(np.c_[points.real, points.imag])
            if any(brighter[row] != other.sign or outline.intersects(other.outline) for other in found):
                continue
            # Diffraction leaves streaks and crescents in a particle.
            compact = solidity(outline) > _COMPACT and _slenderness(outline) < 1.3 * _slenderness(
                self.outline
            )
            if compact and not self._is_speck(outline, steepness[row] > _OVER_TEXTURE * texture):
                found.append(Candidate(outline, int(brighter[row]), blur * step))
        return found

    def _is_speck(self, core: Any, stands_out: bool) -> bool:
        """Diffraction and rough surfaces leave spots anywhere; a small core is central, or far clearer."""
        size = np.sqrt(core.area / self.outline.area)
        offset = core.centroid.distance(self.outline.centroid) / np.sqrt(self.outline.area / np.pi)
        return bool(size < (0.06 if stands_out else 0.1 if offset < 0.3 else 0.25))


def _slenderness(outline: Any) -> float:
    hull = outline.convex_hull
    return float(hull.length**2 / (4 * np.pi * hull.area))


def _slope(values: Floats) -> Points:
    down, across = np.gradient(values)
    return np.asarray(across + 1j * down)


def _across(
    slope: Points, inner: Mask, rings: list[Points], blur: float
) -> tuple[Floats, Floats, np.ndarray]:
    """Return each ring's mean slope, its excess over the slope beyond, and 1 if the inside is brighter.

    The rim of a plain sphere is steep too, but it only grows steeper outwards.
    """
    points, counts = np.concatenate(rings), np.array([len(ring) for ring in rings])
    starts = np.cumsum(counts) - counts
    following = np.arange(1, len(points) + 1)
    following[starts + counts - 1] = starts

    here = sampled(slope, points)
    uphill = np.exp(1j * np.angle(here))
    anticlockwise = np.add.reduceat((np.conj(points) * points[following]).imag, starts) > 0
    uphill_on_left = np.add.reduceat((np.conj(points[following] - points) * uphill).imag, starts) > 0
    brighter = np.where(anticlockwise == uphill_on_left, 1, -1)
    outward = -uphill * np.repeat(brighter, counts)
    beyond = []
    for places in (points + distance * blur * outward for distance in (1.5, 2.2, 3, 4.5)):
        within = ndimage.map_coordinates(inner, [places.imag, places.real], order=0)
        there = np.where(within, (sampled(slope, places) * np.conj(uphill)).real, np.abs(here))
        beyond.append(np.add.reduceat(there, starts) / counts)
    steepness = np.add.reduceat(np.abs(here), starts) / counts
    return steepness, steepness - np.min(beyond, axis=0).clip(0), brighter
