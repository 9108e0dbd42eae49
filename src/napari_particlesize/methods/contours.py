"""Outlines as closed contours, matched in size and orientation. A point is the complex number x + iy."""

from typing import NamedTuple

import numpy as np
import shapely
from scipy import ndimage

from napari_particlesize.core.arrays import Floats, Ints, Outlines, Points
from napari_particlesize.core.raster import largest_part

STATIONS = 128
"""The evenly spaced points of a contour."""
_HARMONICS = 20
"""A mean contour keeps about so many Fourier terms."""


class Corners(NamedTuple):
    """The closed, anticlockwise outer rings of some outlines, each centred and of unit area."""

    points: Points
    owner: Ints
    rings: int

    def integral(self, values: np.ndarray | float) -> np.ndarray:
        """Sum a value of each side over each ring, weighted by the area between the side and the centre."""
        start, end = self.points[:-1], self.points[1:]
        areas = (start.real * end.imag - start.imag * end.real) * (self.owner[1:] == self.owner[:-1]) / 2
        return np.add.reduceat(areas * values, np.searchsorted(self.owner, np.arange(self.rings)))


def corners_of(outlines: Outlines) -> Corners:
    """Return the filled contours of outlines that have an area: holes and lesser parts are left out."""
    outlines = outlines.copy()
    for row in np.flatnonzero(shapely.get_type_id(outlines) != shapely.GeometryType.POLYGON):
        outlines[row] = largest_part(outlines[row])
    filled = shapely.orient_polygons(shapely.polygons(shapely.get_exterior_ring(outlines)))
    xy, owner = shapely.get_coordinates(filled, return_index=True)
    centres = as_points(shapely.get_coordinates(shapely.centroid(filled)))
    return Corners(
        (as_points(xy) - centres[owner]) / np.sqrt(shapely.area(filled))[owner], owner, len(filled)
    )


def as_points(xy: Floats) -> Points:
    return xy[..., 0] + 1j * xy[..., 1]


def as_polygons(contours: Points) -> Outlines:
    return shapely.polygons(np.stack([contours.real, contours.imag], axis=-1))


def sampled(values: np.ndarray, at: Points) -> np.ndarray:
    """Interpolate an array at points; beyond its sides it goes on unchanged."""
    output = np.result_type(values, np.float64)
    return ndimage.map_coordinates(values, [at.imag, at.real], output=output, order=1, mode="nearest")


def resampled(corners: Corners, stations: int = STATIONS) -> Points:
    """Return evenly spaced points along each ring, as (ring, station)."""
    along = np.r_[0, np.cumsum(np.where(np.diff(corners.owner), 1, np.abs(np.diff(corners.points))))]
    rings = np.arange(corners.rings)
    start = along[np.searchsorted(corners.owner, rings)]
    length = along[np.searchsorted(corners.owner, rings, side="right") - 1] - start
    return np.interp(start[:, None] + length[:, None] * np.arange(stations) / stations, along, corners.points)


def matched(contours: Points, weights: Floats) -> tuple[Points, Points]:
    """Turn contours on to their weighted mean. Return them, and that mean after Fourier smoothing.

    The mean has unit area, and its long axis lies along x.
    """
    stations = contours.shape[1]
    spectra, order = np.fft.fft(contours), np.fft.fftfreq(stations, 1 / stations)
    power = np.abs(spectra)
    typical = np.average(power, axis=0, weights=weights)
    mean = spectra[(np.abs(power - typical).sum(axis=1) / weights.clip(1e-9)).argmin()]
    for _ in range(3):
        # One inverse transform scores every starting point; its phase is the best rotation.
        agreement = np.fft.ifft(spectra * np.conj(mean))
        shift = np.abs(agreement).argmax(axis=1)[:, None]
        turn = np.angle(np.take_along_axis(agreement, shift, axis=1))
        turned = spectra * np.exp(1j * (2 * np.pi * order * shift / stations - turn))
        mean = np.average(turned, axis=0, weights=weights)
    smooth = np.fft.ifft(mean * np.exp(-((order / _HARMONICS) ** 8)))
    level = np.exp(-0.5j * np.angle(np.mean(smooth**2)))
    area = (np.conj(smooth) * np.roll(smooth, -1)).imag.sum() / 2
    return np.fft.ifft(turned) * level, smooth * level / np.sqrt(area)
