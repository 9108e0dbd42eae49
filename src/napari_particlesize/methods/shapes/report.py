"""The pictures and the table of the shape classes."""

import io
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import shapely
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap
from scipy import ndimage

from napari_particlesize.core.arrays import Floats, Ints
from napari_particlesize.core.micrograph import Micrograph
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.result import Result
from napari_particlesize.measure.wording import counted, plus_minus
from napari_particlesize.methods.shapes.features import ELLIPSE
from napari_particlesize.methods.shapes.pooled import PooledShapes, blended
from napari_particlesize.methods.shapes.settings import ShapeSettings
from napari_particlesize.report.colours import CLASS_COLOURS
from napari_particlesize.report.figures import PAPER, Theme, finish, legend, write
from napari_particlesize.report.overlay import overlay_figure
from napari_particlesize.report.saving import data_address

SCATTER = "Moments of inertia"
_MOST_POINTS = 20_000
_ASPECTS = np.array([1, 1.1, 1.25, 1.5, 2, 3, 5, 10, 20])


def plots(shapes: PooledShapes) -> dict[str, Callable[..., None]]:
    """Return the plots by title. Each takes axes and a `theme`."""
    densities = {
        f"Contours of {k + 1}: {name}": partial(density, shapes=shapes, index=k)
        for k, name in enumerate(shapes.classes.names)
    }
    return {
        SCATTER: partial(scatter, shapes=shapes),
        "Diameters by class": partial(diameters, shapes=shapes),
        **densities,
    }


def scatter(axes: Axes, shapes: PooledShapes, *, theme: Theme = PAPER) -> None:
    """Draw η2 against η1, with lines of equal aspect ratio and, dashed, the curve of all ellipses."""
    classes = shapes.classes
    rows = slice(None, None, -(-len(classes.eta) // _MOST_POINTS))
    eta, many = classes.eta[rows], len(classes.eta) > 1000
    axes.scatter(
        eta[:, 0],
        eta[:, 1],
        c=blended(classes.responsibilities[rows]),
        s=3 if many else 10,
        linewidths=0,
        rasterized=many,
        zorder=3,
    )
    corners = np.vstack([eta, [np.sqrt(ELLIPSE)] * 2])
    margin = 0.1 * np.ptp(corners, axis=0) + 0.002
    (left, bottom), (right, top) = corners.min(axis=0) - margin, corners.max(axis=0) + margin
    left, bottom = max(left, 0.01), max(bottom, 0)
    thin: dict[str, Any] = {"color": theme.foreground, "linewidth": 0.5}
    x = np.geomspace(left, right, 100)
    axes.plot(x, ELLIPSE / x, linestyle="--", **thin)
    for aspect in _ASPECTS[[0, *range(3 if right > 0.2 else 1, len(_ASPECTS))]]:
        axes.plot(x, x / aspect**2, alpha=0.4, **thin)
        end = min(right, top * aspect**2)
        if end / aspect**2 > bottom + margin[1] and end > left:
            write(axes, end, end / aspect**2, f"{aspect:g}", theme, smaller=2, va="bottom")
    axes.set(xlim=(left, right), ylim=(bottom, top))
    finish(axes, "η1 (lines: aspect ratio; dashed: ellipses)", "η2", theme)


def diameters(axes: Axes, shapes: PooledShapes, *, theme: Theme = PAPER) -> None:
    """Draw the histogram of diameters, stacked by class; a particle counts by its responsibilities."""
    known = np.isfinite(shapes.diameters)
    sizes, shares = shapes.diameters[known], shapes.classes.responsibilities[known]
    edges = np.histogram_bin_edges(sizes, int(np.clip(2 * np.sqrt(len(sizes)), 5, 40)))
    below = np.zeros(len(edges) - 1)
    for name, share, colour in zip(shapes.classes.names, shares.T, CLASS_COLOURS, strict=False):
        above = below + np.histogram(sizes, edges, weights=share)[0]
        axes.stairs(above, edges, baseline=below, fill=True, color=colour, linewidth=0, label=f" {name}")
        below = above
    axes.set_ylim(0, 1.3 * below.max())
    finish(axes, f"Equivalent diameter ({shapes.unit})", "Count", theme)
    legend(axes, theme)


def density(axes: Axes, shapes: PooledShapes, index: int, *, theme: Theme = PAPER) -> None:
    """Draw a class's contours over each other, matched in size and orientation, and their mean."""
    contours, weights, mean = shapes.classes.contours(index)
    following = np.roll(contours, -1, axis=1)
    points = np.concatenate([contours + at * (following - contours) for at in np.arange(8) / 8], axis=1)
    reach = 1.3 * np.abs(mean).max()
    bins = np.linspace(-reach, reach, 241)
    counts = np.histogram2d(
        points.imag.ravel(), points.real.ravel(), bins, weights=np.repeat(weights, points.shape[1])
    )[0]
    shades = LinearSegmentedColormap.from_list("", [theme.background, CLASS_COLOURS[index]])
    axes.imshow(
        ndimage.gaussian_filter(counts, 0.8) ** 0.6,
        shades,
        origin="lower",
        extent=(-reach, reach) * 2,
        interpolation="none",
    )
    axes.fill(mean.real, mean.imag, fill=False, edgecolor=theme.foreground, linewidth=0.5)
    finish(axes, "x at unit area", "y at unit area", theme)


def overlay(result: Result, micrograph: Micrograph | None, ids: Ints, responsibilities: Floats) -> str:
    """Return the `src` of a picture of some outlines of one frame, coloured by blended responsibility."""
    rows = result.particles.table.loc[ids]
    bare = replace(result, particles=Particles.from_outlines())
    figure = overlay_figure(bare, np.empty(0, str), micrograph, frame=int(rows["frame"].iloc[0]))
    parts, owner = shapely.get_parts(rows["outline"].to_numpy(), return_index=True)
    rings = [shapely.get_coordinates(ring) for ring in shapely.get_exterior_ring(parts)]
    drawn = PolyCollection(
        rings, facecolors="none", edgecolors=blended(responsibilities)[owner], linewidths=0.7
    )
    figure.axes[0].add_collection(drawn, autolim=False)
    figure.axes[0].images[0].set_interpolation("antialiased")
    figure.savefig(
        encoded := io.BytesIO(), format="jpeg", dpi=270, pil_kwargs={"quality": 80, "subsampling": 0}
    )
    return data_address(encoded.getvalue(), "image/jpeg")


def class_table(shapes: PooledShapes) -> pd.DataFrame:
    """Return the table of classes as text; ± is one standard deviation."""
    table = shapes.table()

    def spread(name: str) -> list[str]:
        return list(map(plus_minus, table[name], table[f"{name}_sd"], strict=True))

    return pd.DataFrame(
        {
            "Class": [f"{k}: {name}" for k, name in zip(table["k"], table["name"], strict=True)],
            "Particles": table["total_responsibility"].map("{:.1f}".format),
            "Fraction": table["fraction"].map("{:.1%}".format),
            f"Equivalent diameter ({shapes.unit})": spread("diameter"),
            "Aspect ratio √(η1/η2)": spread("aspect_ratio"),
            "Length / width": spread("length_over_width"),
        }
    )


def sentences(shapes: PooledShapes, settings: ShapeSettings) -> list[str]:
    """Say how the classes were made, and what a reader must know of them."""
    classes = shapes.classes
    count, stray = len(classes.names), int(classes.stray.sum())
    descriptors = (
        "Fourier descriptors"
        if settings.descriptors == "fourier"
        else counted(settings.moments, "log Hu moment")
    )
    lines = [
        f"A Gaussian mixture on {descriptors} (Wen et al., doi:10.1039/d1na00524c) sorted "
        f"{counted(len(classes.eta), 'particle')} into {counted(count, 'soft shape class')}, a number "
        f"{'set' if settings.classes else 'found automatically'}. A particle counts in each class by its "
        "responsibility, the probability that it belongs there, and ± is one standard deviation."
    ]
    if stray:
        lines.append(f"No class fits {counted(stray, 'particle')} well; here they count in the nearest.")
    if unknown := [name for name in settings.renamed if name not in classes.suggested]:
        lines.append(
            f"No class is called {', '.join(unknown)}: the names are {', '.join(classes.suggested)}."
        )
    return lines
