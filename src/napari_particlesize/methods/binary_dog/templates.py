"""The shapes to fit: learnt from particles that lie alone, drawn, or basic."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import shapely

from napari_particlesize.core.arrays import Floats, Outlines, Points
from napari_particlesize.methods.binary_dog.silhouette import widths_of
from napari_particlesize.methods.contours import as_polygons
from napari_particlesize.methods.shapes.classes import classify
from napari_particlesize.methods.shapes.settings import ShapeSettings

_MOST_EXAMPLES = 300
"""The particles from which templates are learnt."""
_CORNERS = {"disc": 64, "hexagon": 6, "cube": 4, "triangle": 3}
_RODS = ((1.8, 0.48), (3.0, 0.48), (1.8, 0.1), (3.0, 0.1), (5.0, 0.35), (8.0, 0.35))
"""Length and the corners' radius, over the width."""
_ELONGATED = 1.25
"""From this aspect ratio, a template varies in length rather than in shear."""


@dataclass(frozen=True)
class Template:
    """A contour, and the affine transforms that it may undergo.

    Spreads are standard deviations of logarithms: of the size, and of the aspect ratio along the contour's
    own axis (`stretch`) and along the diagonals (`shear`).
    """

    name: str
    contour: Points
    """Anticlockwise, centred, at its typical size in pixels, with its long axis along x."""
    sizes: tuple[float, float] = (0.65, 1.4)
    """The least and greatest factor of size."""
    size_spread: float = 0.2
    stretch: float = 0.04
    shear: float = 0.04
    price: float = 0.12
    """The share of its own outline on which a fit must explain edges that no other does."""
    spare: bool = False
    """Whether it is tried only where the others leave something unexplained."""
    roughness: float = 0.0
    """How far real outlines stray from the transformed contour, over the width."""

    @cached_property
    def width(self) -> float:
        return float(widths_of(as_polygons(self.contour[None]))[0])

    @cached_property
    def area(self) -> float:
        return float(shapely.area(as_polygons(self.contour[None]))[0])

    @property
    def is_slender(self) -> bool:
        return self.area > 2.2 * self.width**2

    @property
    def reach(self) -> float:
        """The greatest distance from the centre under any transform."""
        return float(np.abs(self.contour).max() * self.sizes[1] * np.exp(self.stretch))

    def scaled(self, factor: float) -> Template:
        return replace(self, contour=self.contour * factor)

    def stations(self, count: int) -> Points:
        at = np.arange(len(self.contour)) / len(self.contour)
        return np.interp(np.arange(count) / count, at, self.contour, period=1)

    def period(self, tolerance: float) -> float:
        """Return the least angle after which the contour repeats, within `tolerance` px; 0 for a circle."""
        angles = np.linspace(-np.pi, np.pi, 120, endpoint=False)
        radii = np.interp(angles, np.angle(self.contour), np.abs(self.contour), period=2 * np.pi)
        if np.ptp(radii) < tolerance:
            return 0.0
        return (
            2
            * np.pi
            / next(
                n
                for n in (6, 5, 4, 3, 2, 1)
                if np.abs(radii - np.roll(radii, 120 // n)).max() < 2 * tolerance
            )
        )


def learnt(examples: Outlines, *, every_class: bool = False, rare: bool = True) -> list[Template]:
    """Return the Fourier-smoothed mean contour of each shape class, with the class's own variation.

    Classes that cover little of the image, such as specks, are left out unless `every_class` is wanted.
    Without `rare`, a class needs several members.
    """
    areas = shapely.area(examples)
    if not every_class:
        examples = examples[areas > 0.15 * _by_area(areas, 0.2)]
    classes = classify(
        examples[:: -(-len(examples) // _MOST_EXAMPLES)], ShapeSettings(descriptors="fourier"), rare=rare
    )
    areas, templates = shapely.area(classes.outlines), []
    for index, name in enumerate(classes.names):
        members = (classes.labels == index) & ~classes.stray
        if not members.any() or not (
            every_class or members.sum() > 2 or areas[members].sum() > 0.02 * areas.sum()
        ):
            continue
        contours, _, mean = classes.contours(index)
        sizes, aspects = np.log(areas[members]) / 2, np.log(classes.aspect_ratios[members])
        # A few examples say little about the spread, so two imagined ones keep it open.
        size_spread = max(_spread(sizes - np.median(sizes), 0.15), 0.07)
        if aspects.mean() > np.log(_ELONGATED):
            stretch, shear = max(_spread(aspects - aspects.mean(), 0.2), 0.07 * aspects.mean(), 0.05), 0.03
        else:
            mean = _unstretched(mean)
            stretch = shear = max(_spread(aspects / np.sqrt(2), 0.04), 0.015)
        offsets = np.quantile(sizes, [0.03, 0.99]) - np.median(sizes)
        least, most = np.exp([min(offsets[0] - 0.15, -0.3), max(offsets[1] + 0.15, 0.3)])
        template = Template(name, mean * np.exp(np.median(sizes)), (least, most), size_spread, stretch, shear)
        price = template.price + (0.06 if members.sum() < 3 and not every_class else 0)
        templates.append(
            replace(
                template,
                price=price,
                roughness=_roughness(contours, mean) * np.sqrt(template.area) / template.width,
            )
        )
    return templates or [Template(classes.names[0], classes.contours(0)[2] * np.sqrt(np.median(areas)))]


def basic(shape: str, width: float, *, estimated: bool = False) -> list[Template]:
    """Return the templates of a basic shape, or for `auto` of them all, at a width in pixels.

    A width that is `estimated` from the silhouette is too large for rods, which cross.
    """
    # Among all shapes, rods and polygons must earn their place: they can imitate pairs and rafts of discs.
    templates, surcharge = [], 0.08 * (shape == "auto")
    for name, corners in _CORNERS.items():
        if shape in (name, "auto"):
            polygon = as_polygons(np.exp(2j * np.pi * np.arange(corners) / corners)[None])[0]
            templates.append(
                Template(
                    name,
                    _contour(polygon.buffer(0.1), width),
                    price=0.12 + surcharge * (name != "disc"),
                )
            )
    if shape in ("rod", "auto"):
        for aspect, rounding in _RODS:
            like_a_pair = aspect < 2 and rounding > 0.4
            rod = shapely.box(0, 0, aspect - 2 * rounding, 1 - 2 * rounding).buffer(rounding)
            templates.append(
                Template(
                    "rod",
                    _contour(rod, width * (0.8 if estimated and aspect > 2 else 0.9 if estimated else 1)),
                    sizes=(0.7, 1.3),
                    stretch=0.13,
                    price=0.12 + surcharge * (2.5 if like_a_pair else 1),
                    shear=0.03,
                )
            )
    return templates


def others(templates: list[Template]) -> list[Template]:
    """Return costlier templates for what these leave unexplained: other sizes, and a disc or a rod."""
    main = templates[0]
    extra = [main.scaled(0.5), main.scaled(1.7)]
    elongated = [template.stretch != template.shear for template in templates]
    if not any(elongated):
        extra += basic("rod", 0.6 * main.width)[:3]
    if all(elongated):
        extra += basic("disc", 1.4 * main.width)
    return [replace(t, price=0.3, size_spread=0.25, spare=True) for t in extra if t.width >= 7]


def _contour(outline: shapely.Polygon, width: float) -> Points:
    outlines = np.array([outline])
    return classify(outlines).contours(0)[2] * np.sqrt(outline.area) * width / widths_of(outlines)[0]


def _by_area(areas: Floats, share: float) -> float:
    return float(np.quantile(areas, share, weights=areas, method="inverted_cdf"))


def _spread(deviations: Floats, imagined: float) -> float:
    return float(np.sqrt(((deviations**2).sum() + 2 * imagined**2) / (len(deviations) + 2)))


def _unstretched(contour: Points) -> Points:
    """Take out the elongation that matching orientations gives to the mean of round particles."""
    squeeze = np.mean(contour**2) / np.mean(np.abs(contour) ** 2) / 1.5
    return contour - squeeze * np.conj(contour)


def _roughness(contours: Points, mean: Points) -> float:
    """Return the typical distance across the outline that no affine transform of the mean explains."""
    basis = np.c_[np.ones(len(mean)), mean, np.conj(mean)]
    tangent = np.roll(mean, -1) - np.roll(mean, 1)
    misses = contours - (basis @ np.linalg.lstsq(basis, contours.T)[0]).T
    return float(np.median((misses * np.conj(tangent) / np.abs(tangent)).imag.std(axis=1)))
