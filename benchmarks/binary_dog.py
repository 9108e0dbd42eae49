"""Binary DoG beside Otsu + watershed on overlapping particles, and its speed beside the default method.

python benchmarks/binary_dog.py [--seeds 2] [--no-speed]
"""

import time

import cyclopts
import numpy as np
from scipy import ndimage
from sites import Sites, draw
from skimage import feature, filters, measure, segmentation

from napari_particlesize.core.micrograph import Micrograph
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.measure.scores import circles, f1, match_centres
from napari_particlesize.workflow.analysis import analyze

MIXED = ("hexagon", "hexagon", "hexagon", "rod")
CASES = {
    "hexagons and rods": Sites(MIXED),
    "hexagons and rods, dark field": Sites(MIXED, size=34, dark_field=True, dose=80),
    "hexagons and rods, opaque": Sites(MIXED, opaque=True),
    "discs, noisy": Sites(("disc",), size=26, dose=50),
    "discs, opaque": Sites(("disc",), size=32, opaque=True, blur=1.5),
    "spheres": Sites(("sphere",)),
    "spheres, dark field": Sites(("sphere",), size=38, dark_field=True, dose=600),
    "spheres, opaque": Sites(("sphere",), opaque=True, dark_field=True),
    "rods": Sites(("rod",), aspect=3.5, pitch=4.4, size=36),
    "rods, opaque": Sites(("rod",), aspect=2.5, pitch=4.4, size=36, opaque=True),
    "squares": Sites(("square",), size=30, blur=0.7),
}


def found(image: np.ndarray, method: str) -> np.ndarray:
    return circles(analyze(Micrograph(image), Recipe(method=method)).particles.outlines)


def watershed(image: np.ndarray, sites: Sites) -> np.ndarray:
    """Otsu + watershed, told the polarity and the size."""
    smooth = ndimage.gaussian_filter(image if sites.dark_field else -image, 1.5)
    mask = smooth > filters.threshold_otsu(smooth)
    depth, markers = (
        ndimage.gaussian_filter(ndimage.distance_transform_edt(mask), 1),
        np.zeros(mask.shape, int),
    )
    peaks = feature.peak_local_max(depth, min_distance=int(0.3 * sites.size), threshold_abs=2)
    markers[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
    regions = measure.regionprops(segmentation.watershed(-depth, markers, mask=mask))
    return np.array([(*region.centroid[::-1], region.equivalent_diameter_area) for region in regions])


def scores(pairs: list[tuple[np.ndarray, np.ndarray]]) -> str:
    """F1 within 0.15 diameters and 10% in size; mean size error of matches within 0.5 and a factor of 2."""
    matched, errors = 0, []
    for ours, truth in pairs:
        matched += len(match_centres(ours, truth, reach=0.15, factor=1.1)[0])
        rows, columns = match_centres(ours, truth)
        errors += list(np.abs(ours[rows, 2] / truth[columns, 2] - 1))
    counts = (sum(len(pair[side]) for pair in pairs) for side in (0, 1))
    return f"F1 {f1(matched, *counts):.3f}, size error {np.mean(errors):5.1%}"


def seconds(image: np.ndarray, method: str) -> float:
    start = time.process_time()
    found(image, method)
    return time.process_time() - start


def main(*, seeds: int = 2, accuracy: bool = True, speed: bool = True) -> None:
    """Every row counts, occluded ones too. Times are processor seconds for detection and refinement."""
    for number, (name, sites) in enumerate(CASES.items() if accuracy else ()):
        scenes = [draw(sites, 5000 + 10 * number + seed) for seed in range(seeds)]
        ours = scores([(found(image, "binary-dog"), circles(truth)) for image, truth, _ in scenes])
        theirs = scores([(watershed(image, sites), circles(truth)) for image, truth, _ in scenes])
        print(f"{name:31} binary DoG {ours} | Otsu + watershed {theirs}", flush=True)
    if speed:
        (small, few, _), (large, many, _) = (
            draw(Sites(MIXED, size=50, pitch=4, per_side=n), 7) for n in (7, 22)
        )
        for method in ("auto", "binary-dog"):
            seconds(small[:400, :400], method)
        auto, own, tenfold = (
            seconds(small, "auto"),
            seconds(small, "binary-dog"),
            seconds(large, "binary-dog"),
        )
        print(f"{len(small)}² px, {len(few)} particles: {own:.2f} s, {own / auto:.2f} × auto's {auto:.2f} s")
        print(f"{len(many) / len(few):.1f} × the particles: {tenfold / own:.1f} × the time")


if __name__ == "__main__":
    cyclopts.run(main)
