"""Moving candidates on to the image's edges, under bounded affine transforms."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from napari_particlesize.core.arrays import Floats, Ints, Labels, Points
from napari_particlesize.methods.binary_dog.pages import Page
from napari_particlesize.methods.binary_dog.templates import Template

_EDGE_ERROR = 0.5
"""The error of one pixel's length of edge, allowing for that of its neighbours being much the same."""
_BOUND = 3.5
"""A fit may be stretched or sheared by so many of its template's standard deviations."""
_INNER_WEIGHT = 0.15
"""The pull of an edge inside a pile, relative to one against the background."""


class Rows:
    """A dataclass of arrays that are equally long."""

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))


@dataclass(frozen=True)
class Fits(Rows):
    """Templates under transforms: a contour point t goes to centre + turn·(t + squeeze·conj(t))."""

    kinds: Ints
    centres: Points
    turns: Points
    squeezes: Points

    def __len__(self) -> int:
        return len(self.kinds)

    def contours(self, templates: Sequence[Template], stations: int) -> Points:
        plain = _stations(templates, stations)[self.kinds]
        centres, turns, squeezes = (
            c.astype(np.complex64)[:, None] for c in (self.centres, self.turns, self.squeezes)
        )
        return centres + turns * (plain + squeezes * np.conj(plain))

    def oddness(self, templates: Sequence[Template]) -> Floats:
        """Return the sum of squared standard deviations by which each transform is unusual."""
        return ((self.deformations() / _spreads(templates)[self.kinds]) ** 2).sum(axis=1)

    def deformations(self) -> Floats:
        return np.c_[np.log(np.abs(self.turns)), self.squeezes.real, self.squeezes.imag]


@dataclass(frozen=True)
class Contacts:
    """The edge point nearest to each station, one of the evenly spaced points of a contour."""

    normals: Points
    spacings: Floats
    edges: Labels
    across: Floats
    """The distance to the edge, positive outwards."""
    along: Floats
    weights: Floats
    """The edge's strength, less for a different direction."""


def contacts(page: Page, contours: Points) -> Contacts:
    tangents = np.roll(contours, -1, axis=1) - np.roll(contours, 1, axis=1)
    lengths = np.abs(tangents)
    normals = tangents * (np.complex64(-1j) / lengths)
    edges = page.edges_near(contours, normals)
    theirs = page.normals[edges]
    # Between two points of one curve, the chord is perpendicular to the mean of their normals.
    offsets = (page.points[edges] - contours) * np.conj(normals + theirs) / 2
    agreement = ((normals * np.conj(theirs)).real - 0.8).clip(0, 0.15) / 0.15
    return Contacts(
        normals, lengths / 2, edges, offsets.real, np.abs(offsets.imag), page.strengths[edges] * agreement
    )


def settled(
    page: Page,
    templates: Sequence[Template],
    fits: Fits,
    *,
    stations: int,
    reaches: Sequence[float],
    owners: Ints | None = None,
) -> Fits:
    """Take one robust Gauss-Newton step for each reach, the distance within which edges pull.

    `owners` gives each edge point to one fit, or with -1 to all.
    """
    mirrored = np.conj(_stations(templates, stations))[fits.kinds]
    spreads = _spreads(templates)[fits.kinds]
    sizes = np.log([template.sizes for template in templates])[fits.kinds]
    slack = tolerances(templates)[fits.kinds, None]
    stiffness = np.c_[np.full((len(fits), 3), [0.05, 0.05, 10]), spreads**-2]
    for reach in reaches:
        contours = fits.contours(templates, stations)
        met = contacts(page, contours)
        weights = (
            met.weights
            * met.spacings.clip(0, 3)
            * (1 - (met.across / np.maximum(reach, slack)) ** 2).clip(0) ** 2
        )
        weights *= (met.along < 1 + reach / 2) * np.float32(_EDGE_ERROR**-2)
        # Edges inside a pile are crowded, and some are mere creases; those against the background are true.
        weights *= np.where(page.exposed[met.edges], np.float32(1), np.float32(_INNER_WEIGHT))
        if owners is not None:
            weights *= (owners[met.edges] < 0) | (owners[met.edges] == np.arange(len(fits))[:, None])
        inward = np.conj(met.normals)
        spoke = (contours - fits.centres.astype(np.complex64)[:, None]) * inward
        mirror = fits.turns.astype(np.complex64)[:, None] * mirrored * inward
        # By x, y, angle, log size, stretch and shear.
        jacobian = np.stack(
            [inward.real, -inward.imag, -spoke.imag, spoke.real, mirror.real, -mirror.imag], axis=1
        )
        weighted = jacobian * weights[:, None]
        pull = (weighted @ met.across[..., None]).astype(float)
        pull[:, 3:, 0] -= stiffness[:, 3:] * fits.deformations()
        step = np.linalg.solve(weighted @ jacobian.mT + stiffness[:, None] * np.eye(6), pull)[..., 0]
        size, stretch, shear = (fits.deformations() + step[:, 3:]).T
        limits = (_BOUND * spreads[:, 1:]).clip(0, 0.45).T
        fits = Fits(
            fits.kinds,
            fits.centres + step[:, 0] + 1j * step[:, 1],
            np.exp(size.clip(*sizes.T) + 1j * (np.angle(fits.turns) + step[:, 2])),
            stretch.clip(-limits[0], limits[0]) + 1j * shear.clip(-limits[1], limits[1]),
        )
    return fits


def tolerances(templates: Sequence[Template]) -> Floats:
    """Return how far an edge may lie from a contour of each template and still be its edge."""
    return np.array([np.clip(0.9 + 3 * t.roughness * t.width, 1.2, 3) for t in templates], np.float32)


def _stations(templates: Sequence[Template], count: int) -> Points:
    return np.array([template.stations(count) for template in templates], np.complex64)


def _spreads(templates: Sequence[Template]) -> Floats:
    return np.array([(t.size_spread, t.stretch / 2, t.shear / 2) for t in templates])
