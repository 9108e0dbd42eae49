"""How a user's images were taken: blur, noise and illumination, and what their primaries are like."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from napari_particlesize.core.arrays import Floats, Image
from napari_particlesize.core.progress import Progress, silent
from napari_particlesize.measure.filters import dilated
from napari_particlesize.methods.agglomerates.ann_training import Source
from napari_particlesize.methods.agglomerates.background import noise_of, painted_over, separate
from napari_particlesize.methods.agglomerates.explanation import explain
from napari_particlesize.methods.agglomerates.proposals import LIKELY, propose
from napari_particlesize.methods.agglomerates.silhouettes import SMALLEST_IMAGE_PX, Silhouette, silhouettes_in
from napari_particlesize.methods.agglomerates.transmission import waves_of
from napari_particlesize.simulate.agglomerates.images import Optics, synthesise
from napari_particlesize.simulate.agglomerates.packing import join_spheres

_MOST_AGGLOMERATES = 24
_BLURS = np.array([0.3, 0.7, 1.0, 1.4, 2.0, 2.8, 4.0, 5.6, 8.0])
_USUAL_ABSORPTION = 0.5  # Through one primary, where no fit tells.
_FOCUS_RADIUS = 48  # Larger primaries are binned to this radius before their focus is measured.


@dataclass(frozen=True, eq=False)
class Conditions:
    """One image. Levels are in its own grey values, and lengths in its pixels."""

    background: float
    contrast: float
    """The level at the middle of a typical primary, less the background."""
    noise: float
    """The standard deviation of the background."""
    slope: tuple[float, float]
    """The change in the background for each pixel along x and y, from a fitted plane."""
    blur: float
    """The standard deviation of the Gaussian that gives the same Tenenbaum focus measure."""
    absorption: float
    deformation: float
    radii: Floats
    shape: tuple[int, ...]
    example: Image
    """The pixels around one agglomerate."""
    example_count: int

    @property
    def radius(self) -> float:
        return float(np.exp(np.log(self.radii).mean()))

    @property
    def scale(self) -> float:
        """The grey values that one unit of the synthetic image stands for; negative in dark field."""
        return -self.contrast / (1 - np.exp(-2 * self.radius * self.absorption))

    def optics(self) -> Optics:
        # The illumination changes across one agglomerate's surroundings, about eight radii.
        x, y = np.multiply(self.slope, 8 * self.radius / max(abs(self.scale), abs(self.background)))
        return Optics(self.absorption, self.deformation, self.blur, self.noise / abs(self.scale), (x, y))

    def imitation(self) -> Image:
        """Return a synthetic agglomerate to set beside `example`, in the same grey values."""
        rng = np.random.default_rng(0)
        spheres = join_spheres(rng.choice(self.radii, (1, self.example_count)), rng)
        return self.background + self.scale * (synthesise(list(spheres), self.optics(), rng)[0] - 1)

    def __str__(self) -> str:
        tilt = np.abs(self.slope) @ np.array(self.shape[::-1]) / abs(self.contrast)
        return (
            f"blur {self.blur:.1f} px, noise {self.noise / abs(self.contrast):.0%} and uneven illumination "
            f"{tilt:.0%} of a primary's contrast; primaries about {2 * self.radius:.0f} px wide"
        )


def measure_conditions(image: Image, progress: Progress = silent) -> Conditions | None:
    """Measure an image, or return None if it shows no agglomerate."""
    if min(image.shape) < SMALLEST_IMAGE_PX:
        return None
    painted = painted_over(image)
    contrast, background = separate(image, painted)
    silhouettes = sorted(silhouettes_in(contrast, painted), key=lambda found: found.border)[
        :_MOST_AGGLOMERATES
    ]
    seen, radii, traits = [], [], []
    for done, silhouette in enumerate(silhouettes):
        progress(done / len(silhouettes), "Measuring the images")
        cutout, proposals = propose(silhouette)
        step, likely = cutout.step.mean(), proposals.where(proposals.scores >= LIKELY)
        explained = explain(cutout, proposals)
        circles, waves = (
            (explained.spheres, waves_of(explained.spheres)) if explained else (likely.circles, likely.waves)
        )
        if len(circles):
            seen.append(silhouette)
            radii.append(circles[:, 2] * step)
            absorption = (
                explained.absorption / step if explained else _USUAL_ABSORPTION / 2 / radii[-1].mean()
            )
            traits.append((absorption, np.sqrt((np.abs(waves) ** 2).sum(axis=1).mean() / 2)))
    if not seen:
        return None
    absorption, deformation = np.median(traits, axis=0)
    rows, columns = image.shape
    slope_x, slope_y = (
        np.polyfit(np.arange(len(mean)), mean, 1)[0] for mean in (background.mean(0), background.mean(1))
    )
    shown = int(np.argmin([abs(len(own) - 4) for own in radii]))
    (left, top), (height, width) = seen[shown].corner, seen[shown].contrast.shape
    conditions = Conditions(
        background=float(background.mean()),
        contrast=1.0,
        noise=noise_of(contrast),
        slope=(slope_x, slope_y),
        blur=1.0,
        absorption=absorption,
        deformation=deformation,
        radii=np.concatenate(radii),
        shape=(rows, columns),
        example=image[top : top + height, left : left + width],
        example_count=min(len(radii[shown]), 60),
    )
    # With overlaps, the median path through an agglomerate is about 0.8 diameters.
    diameter = 2 * conditions.radius * absorption
    typical = np.median([np.median(found.contrast[found.mask]) for found in seen])
    level = typical * np.expm1(-diameter) / np.expm1(-0.8 * diameter)
    sign = np.sign(np.vdot(contrast, image - background))
    return replace(conditions, contrast=float(sign * level), blur=_blur(seen, conditions))


def source_like(images: Sequence[Conditions]) -> Source:
    """Return a source of agglomerates like those of the images, with every trait varied a little."""
    spread = np.concatenate([np.log(image.radii / image.radius) for image in images]).std()
    optics = [image.optics() for image in images]

    def draw(count: int, rng: np.random.Generator) -> tuple[Floats, Optics]:
        index = int(rng.integers(len(images)))
        like, varied = optics[index], rng.lognormal(0, 0.3, 5)
        radii = images[index].radius * np.exp(
            min(0.5, 0.02 + spread * varied[0]) * rng.normal(size=count).clip(-2.2, 2.2)
        )
        return radii, replace(
            like,
            absorption=like.absorption * varied[1],
            deformation=min(0.15, like.deformation * varied[2]),
            blur=like.blur * varied[3],
            noise=like.noise * varied[4],
        )

    return draw


def _blur(silhouettes: Sequence[Silhouette], conditions: Conditions) -> float:
    """Find the blur at which a synthetic primary's rim is as sharp as the agglomerates' rims."""
    step = max(1.0, conditions.radius / _FOCUS_RADIUS)
    radius = conditions.radius / step
    cutouts = [found.cutout(step) for found in silhouettes]
    fine, coarse = np.sum([_focus(cutout.contrast, cutout.mask) for cutout in cutouts], axis=0)
    sharp = Optics(conditions.absorption * step, deformation=0, blur=0, noise=0)
    sphere = (
        1
        - synthesise([np.array([[0, 0, 0, radius]])], sharp, np.random.default_rng(0), margin=radius + 20)[0]
    )
    ladder = np.array([_focus(ndimage.gaussian_filter(sphere, blur), sphere > 0) for blur in _BLURS])
    return step * float(np.interp(-fine / coarse, -ladder[:, 0] / ladder[:, 1], _BLURS))


def _focus(contrast: Image, mask: np.ndarray) -> list[float]:
    """Return Tenenbaum's sum of squared Sobel gradients along the rim, lightly and strongly smoothed.

    What noise alone gives is taken off. The ratio of the two does not depend on the contrast.
    """
    # The rim is placed by the contrast itself, as a mask grows with the blur.
    body = ndimage.gaussian_filter(contrast, 2.0)
    body = (body > 0.4 * np.median(body[mask])) & dilated(mask, 3)
    rim, clear = dilated(body, 3) & dilated(~body, 3), ~dilated(mask, 5)
    sums = []
    for smoothing in (1.0, 3.0):
        smooth = ndimage.gaussian_filter(contrast, smoothing)
        squares = ndimage.sobel(smooth, 0) ** 2 + ndimage.sobel(smooth, 1) ** 2
        # The median of a sum of two squared normal values is ln 2 of its mean.
        noise = np.median(squares[clear]) / np.log(2) if clear.any() else 0
        sums.append(float((squares[rim] - noise).sum()))
    return sums
