"""What stands out from the background, and which of it is a particle lying alone."""

from dataclasses import dataclass

import numpy as np
import shapely
from scipy import ndimage
from skimage.filters import threshold_otsu

from napari_particlesize.core.arrays import Floats, Image, Mask, Outlines
from napari_particlesize.core.raster import trace_field
from napari_particlesize.core.result import pixel_box
from napari_particlesize.methods.threshold.contrast import Relief, clearest, convexity, normalised, pyramid

_SMALLEST_AREA = 20.0
"""Of a blob that may be a particle, in binned pixels."""
_RESOLVED = 22.0
"""Binning is undone, as far as the noise allows, until particles are so many pixels wide."""
_USABLE = 7.0
"""The least height over noise at which outlines can be traced."""
_DENTED = 0.12
"""The depth of a dent, over the width, beyond which a blob is surely more than one particle."""
_PLUMP = 0.85
"""The least solidity of a blob that may be a single particle."""


@dataclass(frozen=True)
class Silhouette:
    """Lengths are in the pixels of `relief`."""

    relief: Relief
    level: float
    """The height at which particles begin."""
    blobs: Outlines
    """The blobs that are nearly convex."""
    alone: Mask
    """Which of them are as convex as the noise allows."""
    whole: Mask
    """Which of them are clear of the border."""
    rough: bool
    """Whether most blobs are dented, so that even the best may be more than one particle."""

    def typical_width(self) -> float:
        """Estimate a particle's width from the blobs' thickness, for when none lies alone."""
        height = self.relief.height
        grooves = ndimage.grey_closing(height, 7) - height > max(
            0.12 * self.relief.level, 5 * self.relief.noise
        )
        solid = ndimage.median_filter((height > self.level) & ~grooves, 3)
        depth = ndimage.distance_transform_edt(np.pad(solid, 1))
        # Nine tenths of a disc or a rod lie within about 0.4 widths of its outline.
        return max(2.4 * float(np.quantile(depth[depth > 0], 0.9)), 4.0) if depth.any() else 4.0


def silhouette(image: Image, polarity: str) -> Silhouette | None:
    """Return None if nothing stands out from the noise."""
    if min(image.shape) < 12:
        return None
    levels = list(pyramid(normalised(image)))
    bright = _is_bright(levels) if polarity == "auto" else polarity == "bright"
    relief = clearest(levels, 1 if bright else -1)
    if not relief.level:
        return None
    found = _traced(relief)
    # Binning against noise must not blur away the necks between small particles.
    while found.relief.step > 1 and found.typical_width() < _RESOLVED:
        finer = clearest(
            [level for level in levels if level[0] == found.relief.step // 2], 1 if bright else -1
        )
        if finer.level < _USABLE * finer.noise:
            break
        found = _traced(finer)
    return found


def _traced(relief: Relief) -> Silhouette:
    level, slope = _steepest_level(relief)
    parts = shapely.get_parts(trace_field(relief.height - level))
    blobs = shapely.polygons(shapely.get_exterior_ring(parts))
    hulls = shapely.convex_hull(blobs)
    # One hole may be a cavity; more are the gaps in a raft.
    solid = np.where(shapely.get_num_interior_rings(parts) == 1, shapely.area(blobs), shapely.area(parts))
    plump = (solid > _SMALLEST_AREA) & (solid > _PLUMP * shapely.area(hulls))
    blobs, hulls = blobs[plump], hulls[plump]
    dents, widths = _dents(blobs, hulls), widths_of(hulls)
    single = dents < _DENTED * widths + 0.5
    allowed = np.hypot(0.025 * shapely.length(hulls) / np.pi, 0.2 + 4 * relief.noise / slope)
    # The smoothest particles set the standard, be they rough or clean.
    roughness = np.quantile((dents / allowed)[single], 0.25) if single.sum() > 8 else 0
    rows, columns = relief.height.shape
    whole = shapely.contains(pixel_box((1, 1, columns - 1, rows - 1)), blobs)
    alone = dents < allowed * (max(0.5, min(1, 3 * roughness), 1.5 * roughness) if roughness else 1)
    return Silhouette(relief, level, blobs[single], alone[single], whole[single], bool(roughness > 0.8))


def widths_of(outlines: Outlines) -> Floats:
    return shapely.length(shapely.minimum_width(outlines))


def _is_bright(levels: list[tuple[int, Image]]) -> bool:
    """Tell particles from background by their convex edges, or if that is close, by how they lie.

    The gaps between crossing rods are convex too. But the background has the wide clearings, more than its
    share of the border, and usually most of the area.
    """
    vote = sum(convexity(smooth) for _, smooth in levels)
    image = next((smooth for _, smooth in levels[1:] if smooth.size < 3e5), levels[-1][1])
    if abs(vote) < 40 and (bright := image > threshold_otsu(image)).any():
        depths = (ndimage.distance_transform_edt(side)[side] for side in (bright, ~bright))
        bright_range, dark_range = (np.quantile(depth, 0.99) / np.median(depth) for depth in depths)
        border = np.r_[bright[0], bright[-1], bright[:, 0], bright[:, -1]].mean()
        vote += (
            20 * np.log(dark_range / bright_range)
            + 50 * (bright.mean() - border)
            + 20 * (0.5 - bright.mean())
        )
    return bool(vote > 0)


def _steepest_level(relief: Relief) -> tuple[float, float]:
    """Return the lowest height whose contours are nearly the steepest, and their slope.

    That is half the contrast of a flat particle, and near the rim of a sphere. A threshold from the
    histogram would instead be drawn to the level between single and piled particles.
    """
    height, low = relief.height, min(max(4 * relief.noise, 0.12 * relief.level), 0.45 * relief.level)
    inner = height[1:-1, 1:-1]
    y, x = np.nonzero((inner > low) & (inner < 0.6 * relief.level))
    if len(y) < 20:
        return relief.level / 2, relief.level / 3
    slopes = np.hypot(height[y + 1, x + 2] - height[y + 1, x], height[y + 2, x + 1] - height[y, x + 1]) / 2
    bounds = np.linspace(low, 0.6 * relief.level, 13)
    bins = (np.searchsorted(bounds, inner[y, x]) - 1).clip(0, 11)
    # By the co-area formula, weighting pixels by their slope averages along the contours.
    squares, lengths = (ndimage.gaussian_filter1d(np.bincount(bins, w, 12), 0.8) for w in (slopes**2, slopes))
    steepness = squares / lengths.clip(1e-12)
    best = np.argmax(steepness >= 0.95 * steepness.max())
    return float(bounds[best : best + 2].mean()), max(float(steepness[best]), 1e-6)


def _dents(blobs: Outlines, hulls: Outlines) -> Floats:
    """Return how far each outline strays inside its convex hull."""
    rings = (shapely.get_exterior_ring(shapely.simplify(shapes, 0.05)) for shapes in (blobs, hulls))
    return shapely.hausdorff_distance(*rings)
