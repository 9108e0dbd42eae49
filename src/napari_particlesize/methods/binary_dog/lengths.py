"""Sliding a long fit's ends along its axis: rods differ in length by more than an edge can pull."""

from collections.abc import Sequence

import numpy as np

from napari_particlesize.core.arrays import Points
from napari_particlesize.methods.binary_dog.affine import Fits
from napari_particlesize.methods.binary_dog.pages import BACKGROUND, Page
from napari_particlesize.methods.binary_dog.templates import Template

_STEP = 2.0
"""In pixels, between the places that are tried for an end."""


def slid(page: Page, templates: Sequence[Template], fits: Fits) -> Fits:
    """Return the slender fits again, each end moved to where the sides stop and an edge closes them."""
    fits = fits[np.array([template.is_slender for template in templates])[fits.kinds]]
    halves = np.array([(np.ptp(t.contour.real) / 2, np.ptp(t.contour.imag) / 2) for t in templates])[
        fits.kinds
    ].T
    size, axis = np.abs(fits.turns), fits.turns / np.abs(fits.turns)
    half_width = (halves[1] * size * (1 - fits.squeezes.real))[:, None]
    along = np.arange(1, 1.3 * max(template.reach for template in templates) / _STEP) * _STEP
    ends = []
    for way in (axis[:, None], -axis[:, None]):
        spine = fits.centres[:, None] + way * along
        sides = sum(_support(page, spine + side * half_width, side, 1.5) for side in (1j * way, -1j * way))
        astray = page.ground.take(page.pixels(spine - way)) == BACKGROUND
        merit = np.cumsum(sides - 0.5 - 6 * astray, axis=1) * _STEP + 2 * half_width * _support(
            page, spine, way, _STEP
        )
        ends.append(along[(merit - 1e3 * (along < half_width)).argmax(axis=1)])
    long, short = (ends[0] + ends[1]) / 2 / halves[0], half_width[:, 0] / halves[1]
    squeezes = (long - short) / (long + short) + 1j * fits.squeezes.imag
    return Fits(
        fits.kinds, fits.centres + axis * (ends[0] - ends[1]) / 2, axis * (long + short) / 2, squeezes
    )


def _support(page: Page, points: Points, normals: Points, slack: float) -> np.ndarray:
    edges = page.edges_near(points, normals)
    offsets = (page.points[edges] - points) * np.conj(normals)
    return page.strengths[edges] * (np.abs(offsets.real) < slack) * (np.abs(offsets.imag) < 2)
