"""From segmented pixels to rows of particles."""

from typing import Any

import numpy as np
import shapely

from napari_particlesize.core.arrays import Floats, Ints, Outlines
from napari_particlesize.core.raster import trace_field
from napari_particlesize.methods.fibers.centre_line import Stations, fit_stations, in_pieces, positions_along
from napari_particlesize.methods.fibers.crossings import pale_levels, separate
from napari_particlesize.methods.fibers.features import paper_features
from napari_particlesize.methods.fibers.pixels import BODY, Pixels
from napari_particlesize.methods.fibers.profiles import (
    count_kinks,
    lengths,
    measure_widths,
    shading,
    with_tips,
)

Columns = dict[str, Any]
WORKING = ["round_width", "roundness", "peak", "middle", "gradient"]
"""Columns that are not stored."""
_SMALLEST_TANGLE = 120
"""In pixels. A smaller object is taken for one fibre."""
_DARK = 0.3
"""Above this mean density, an object is also checked for bodies that only blur joins."""


def measure_objects(pixels: Pixels, shape: tuple[int, int], stretch: float) -> tuple[Pixels, Ints, Columns]:
    """Separate tangles and measure everything.

    Return the final objects, the index of the one that each came from, and their columns.
    """
    columns, suspect = centre_line_columns(pixels, positions_along(pixels), shape, stretch)
    large = pixels.sums(pixels.body) >= _SMALLEST_TANGLE
    # A pale ribbon may fade out and come back; a dark object with a gap is two.
    suspect = (suspect & large) | in_pieces(pixels, large & (pixels.mean_density > _DARK))
    levels = BODY * pixels.mean_density
    tangles = {
        index: separate(pixels.one(index), levels[index]) for index in np.flatnonzero(suspect).tolist()
    }
    for index in np.flatnonzero((pale := pale_levels(pixels)) < levels).tolist():
        # Fibrils look like this too, but do not come apart into whole fibres.
        found = separate(pixels.one(index), pale[index]) or []
        if sum(not part.doubtful for part in found) > max(1, len(tangles.get(index) or ())):
            tangles[index] = found
    whole = np.array([tangles.get(index) is None for index in range(len(pixels))])
    columns = {
        name: values[whole] for name, values in (columns | {"crossing": suspect, "occluded": suspect}).items()
    }
    source = np.flatnonzero(whole)
    if parts := [(index, part, len(found or ())) for index, found in tangles.items() for part in found or ()]:
        separated = Pixels.join([part.pixels for _, part, _ in parts])
        position = np.concatenate([part.position for _, part, _ in parts])
        more, _ = centre_line_columns(separated, position, shape, stretch)
        several = np.array([count > 1 for _, _, count in parts])
        # In a tangle, a kink is as likely to be two tips that meet, or a wrong turn.
        more["occluded"] = np.array([part.doubtful for _, part, _ in parts]) | (several & (more["kinks"] > 0))
        more["crossing"] = more["occluded"] | several
        columns = {name: np.concatenate([values, more[name]]) for name, values in columns.items()}
        pixels = Pixels.join([pixels.where(whole), separated])
        source = np.append(source, [index for index, _, _ in parts])
    on_edge = (pixels.x == 0) | (pixels.y == 0) | (pixels.x == shape[1] - 1) | (pixels.y == shape[0] - 1)
    columns["border"] = pixels.sums(on_edge & pixels.body) > 0
    return pixels, source, columns | paper_features(pixels, stretch=stretch)


def centre_line_columns(
    pixels: Pixels, position: Floats, shape: tuple[int, int], stretch: float
) -> tuple[Columns, np.ndarray]:
    """Return what the centre lines give, and which objects one line does not describe."""
    stations, stray = fit_stations(pixels, position)
    widths, tipped = measure_widths(pixels, stations, shape), with_tips(pixels, stations)
    length, chord = lengths(tipped, stretch=stretch)
    # Stretching keeps areas, so it narrows a band as much as it lengthens it.
    narrowing = lengths(tipped)[0] / length
    columns = {
        "centre_line": _lines(tipped),
        "centre_length_px": length,
        "centre_width_px": widths.flat * narrowing,
        "curl": (length / chord - 1).clip(0),
        "kinks": count_kinks(stations),
        "round_width": widths.round * narrowing,
        "roundness": np.where(length > 4 * widths.flat, widths.roundness, np.nan),
        "peak": widths.peak,
        **dict(zip(("middle", "gradient"), shading(pixels, stations), strict=True)),
    }
    return columns, stray | widths.forked


def outlines_of(pixels: Pixels, columns: Columns) -> Outlines:
    """Trace each object at half of its peak density, which an uneven lamp tilts along it."""
    offset = pixels.points - pixels.each(columns["middle"])
    even = pixels.density / (1 + (offset * pixels.each(columns["gradient"]).conj()).real).clip(0.5, 1.5)
    level = np.minimum(columns["peak"], np.maximum.reduceat(even, pixels.starts)) / 2
    left, top, _, _ = pixels.boxes
    traced = (
        trace_field(pixels.crop(index, even) - level[index], origin=(top[index], left[index]))
        for index in range(len(pixels))
    )
    return shapely.simplify(np.fromiter(traced, dtype=object), 0.05, preserve_topology=False)


def _lines(stations: Stations) -> np.ndarray:
    """Return each line as well-known text, which is stored like any other column."""
    lines = shapely.linestrings(stations.points.real, stations.points.imag, indices=stations.owner)
    return shapely.to_wkt(shapely.simplify(lines, 0.1, preserve_topology=False), rounding_precision=2)
