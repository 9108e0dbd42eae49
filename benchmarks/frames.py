"""The default detector on fresh simulated frames, one kind of trouble at a time.

python benchmarks/frames.py [--seed N] [--images N]
"""

from dataclasses import replace

import cyclopts
import numpy as np
import shapely

from napari_particlesize import api
from napari_particlesize.measure.descriptors import diameters
from napari_particlesize.measure.scores import match_outlines
from napari_particlesize.simulate.frames import Frame, Population, expose

PLAIN = Frame(shape=(640, 640), populations=(Population(size=24, count=50),), overlap=-0.3, noise=0.06)
FEW_SMALL = (Population(size=100, count=4), Population(size=14, count=6))
KINDS = {
    "few small": replace(PLAIN, populations=FEW_SMALL, density=2, noise=0.03, grain=0.005),
    "wide sizes": replace(
        PLAIN, populations=(Population(size=24, spread=1.8, count=50),), density=0.7, noise=0.05, grain=0.01
    ),
    "holey film": replace(PLAIN, film="holey", film_density=0.5),
    "lacey film": replace(PLAIN, film="lacey", populations=(Population(size=16, count=50),)),
    "overfocus": replace(PLAIN, defocus=-3, phase=1.5, grain=0.005),
    "low dose": replace(PLAIN, density=0.6, noise=0.45),
    "blurred": replace(PLAIN, mode="stem", populations=(Population(size=12, count=50),), density=0.2, blur=2),
    "grid bar": replace(PLAIN, obstruction="bar"),
    "black border": replace(PLAIN, obstruction="border"),
    "marks and residue": replace(PLAIN, marks=0.2, residue=0.3),
    "negative stain": replace(PLAIN, mode="stain"),
}
EMPTY = {
    "bare lacey film": replace(PLAIN, film="lacey", populations=(Population(count=0),)),
    "bare aperture": replace(PLAIN, obstruction="aperture", populations=(Population(count=0),)),
}


def analysed(frame: Frame, seeds: range) -> list[tuple[np.ndarray, np.ndarray, float]]:
    """Return each image's counted and true outlines, and the ratio of the imaged area to the true one."""
    images = []
    for seed in seeds:
        exposure = expose(frame, seed=seed)
        result = api.analyze(exposure.image)
        counted = result.particles.outlines[api.measure(result)["status"] == "ok"]
        # As in the product, what lies within a pixel or two of the field's edge is cut.
        truth = exposure.particles.outlines
        truth = truth[~shapely.dwithin(truth, exposure.field.boundary, 1.5)]
        covered = sum(region.outline.area for region in result.regions)
        images.append((counted, truth, (exposure.image.size - covered) / exposure.field.area))
    return images


def errors(frame: Frame, seeds: range) -> dict[str, float]:
    """Return the relative errors of the counted particles' statistics."""
    *outlines, areas = zip(*analysed(frame, seeds), strict=True)
    found, true = (
        np.array([len(sizes), sizes.mean(), *np.quantile(sizes, [0.1, 0.5, 0.9])])
        for sizes in (diameters(np.concatenate(each)) for each in outlines)
    )
    return dict(zip(("count", "mean", "d10", "d50", "d90"), found / true - 1, strict=True)) | {
        "area": np.mean(areas) - 1
    }


def recall_by_size(seeds: range) -> dict[str, float]:
    sizes, counted = [], []
    for found, truth, _ in analysed(KINDS["wide sizes"], seeds):
        sizes.extend(diameters(truth))
        counted.extend(np.isin(np.arange(len(truth)), match_outlines(found, truth)[1]))
    limits = [5, 8, 12, 16, 24, 40]
    group = np.digitize(sizes, limits)
    return {f"from {limit} px": np.mean(counted, where=group == n) for n, limit in enumerate(limits, 1)}


def main(*, seed: int = 9000, images: int = 4) -> None:
    seeds = range(seed, seed + images)
    for name, frame in KINDS.items():
        print(
            f"{name:18}",
            *(f"{key} {value:+6.1%} " for key, value in errors(frame, seeds).items()),
            flush=True,
        )
    for name, frame in EMPTY.items():
        print(
            f"{name:18} {sum(len(found) for found, *_ in analysed(frame, seeds))} counted in {images} images"
        )
    print(
        "counted",
        *(f"{key} {value:.0%} " for key, value in recall_by_size(range(seed, seed + 2 * images)).items()),
    )


if __name__ == "__main__":
    cyclopts.run(main)
