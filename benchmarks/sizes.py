"""Size accuracy with default settings, beside Otsu + watershed.

    python benchmarks/sizes.py [threshold | auto]

The images come from a generator that shares no code with `napari_particlesize.simulate`: it draws on a
fine grid, blurs there, bins, and adds shot and read noise.
"""

import sys
from itertools import product

import numpy as np
import shapely
from scipy import ndimage
from skimage import feature, filters, segmentation

from napari_particlesize.core.micrograph import Micrograph
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.raster import trace_labels
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.measure import scores
from napari_particlesize.measure.descriptors import describe
from napari_particlesize.workflow.analysis import analyze

FINE = 4
IMAGING = {"sharp": (0.7, 0.05), "usual": (1.0, 0.10), "soft": (1.5, 0.10), "noisy": (1.0, 0.20)}
"""The blur in pixels, and the noise as a share of the contrast."""


def render(kind, size, *, bright, blur, noise, seed, side=7):
    """Return side² discs, spheres or rods, and their outlines. Bright ones are linear in thickness."""
    rng = np.random.default_rng(seed)
    cell = int(size * (4.2 if kind == "rod" else 1.5)) + 16
    y, x = (np.indices((cell * FINE, cell * FINE), np.float32) + 0.5) / FINE - 0.5
    rows, outlines = [], []
    for row, column in np.ndindex(side, side):
        radius, angle = size / 2 * rng.uniform(0.92, 1.08), rng.uniform(0, np.pi)
        centre = (cell / 2 + rng.uniform(-3, 3, 2)) @ [1, 1j]
        at = (x + 1j * y - centre) * np.exp(-1j * angle)
        if kind == "rod":
            thickness = 1.0 * ((np.abs(at.real) < 3 * radius) & (np.abs(at.imag) < radius))
            ring = radius * np.array([3 + 1j, -3 + 1j, -3 - 1j, 3 - 1j])
        else:
            inside = 1 - np.abs(at / radius) ** 2
            thickness = np.sqrt(inside.clip(0)) if kind == "sphere" else 1.0 * (inside > 0)
            ring = radius * np.exp(2j * np.pi * np.arange(256) / 256)
        ring = ring * np.exp(1j * angle) + centre + cell * (column + 1j * row)
        outlines.append(shapely.Polygon(np.c_[ring.real, ring.imag]))
        ideal = 60 + 120 * thickness if bright else 190 * np.exp(-thickness)
        rows.append(ndimage.gaussian_filter(ideal, blur * FINE).reshape(cell, FINE, cell, FINE).mean((1, 3)))
    clean = np.block([rows[start : start + side] for start in range(0, side**2, side)])
    quantum = (120 * noise) ** 2 / 2 / 125
    image = rng.poisson(clean / quantum) * quantum + rng.normal(0, 120 * noise / np.sqrt(2), clean.shape)
    return image.astype(np.float32), Particles.from_outlines(outlines)


def measure(image, method="threshold"):
    """Detect, choose the edge model and refine, as an analysis does."""
    return analyze(Micrograph(image), Recipe(method=method)).particles


def errors(found, truth):
    """Return F1, and the median relative error of each descriptor."""
    rows, columns = scores.match_outlines(found.outlines, truth.outlines)
    measured, true = (describe(p, None).iloc[at].reset_index() for p, at in ((found, rows), (truth, columns)))
    return scores.f1(len(rows), len(found), len(truth)), (measured / true - 1).median()


def otsu_watershed(image, size, bright):
    smooth = filters.gaussian(image if bright else -image, 1.5)
    mask = smooth > filters.threshold_otsu(smooth)
    distance = ndimage.distance_transform_edt(mask)
    peaks = feature.peak_local_max(distance, min_distance=size, exclude_border=False)
    markers = np.zeros(mask.shape, int)
    markers[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
    return Particles.from_outlines(trace_labels(segmentation.watershed(-distance, markers, mask=mask))[1])


def main(method="threshold"):
    print(f"Median error in %, bright field / dark field; method {method}")
    print(f"{'':14}" + "".join(f"{name:>14}" for name in IMAGING) + "  lowest F1  Otsu, usual")
    cases = [
        ("disc", 12),
        ("disc", 25),
        ("disc", 60),
        ("sphere", 12),
        ("sphere", 25),
        ("sphere", 60),
        ("rod", 20),
    ]
    for number, (kind, size) in enumerate(cases):
        ours, baseline, side = [], [], 4 if size > 25 or kind == "rod" else 7
        for seed, (name, bright) in enumerate(product(IMAGING, (False, True)), 1000 + 10 * number):
            blur, noise = IMAGING[name]
            image, truth = render(kind, size, bright=bright, blur=blur, noise=noise, seed=seed, side=side)
            ours.append(errors(measure(image, method), truth))
            if name == "usual":
                baseline.append(
                    errors(otsu_watershed(image, size * (3 if kind == "rod" else 1), bright), truth)
                )
        for column in ("length", "width") if kind == "rod" else ("ecd",):
            values = [100 * bias[f"{column}_px"] for _, bias in ours + baseline]
            *cells, otsu = (f"{a:+8.1f}/{b:+5.1f}" for a, b in zip(values[::2], values[1::2], strict=True))
            name = f"{kind} {size} {column}".removesuffix(" ecd")
            print(f"{name:14}{''.join(cells)}{min(f1 for f1, _ in ours):9.2f} {otsu}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
