"""How well each particle is counted once, on rendered folders, and what looking for repeats costs.

python benchmarks/repeats.py [counts] [magnifications] [cost] [--method auto]
"""

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely
import tifffile
from scipy import ndimage

from napari_particlesize import api
from napari_particlesize.measure.measured import measure_image
from napari_particlesize.measure.repeats.tracks import find_tracks

SIDE = 384


def specimen(rng, *, across, spacing, median, spread):
    """Return the centres (x + iy) and radii, in nm, of discs that do not touch."""
    centres = (rng.random((rng.poisson((across / spacing) ** 2), 2)) - 0.5) * across
    points = shapely.points(centres)
    a, b = shapely.STRtree(points).query(points, "dwithin", median * np.exp(2.2 * spread))
    centres = np.delete(centres, a[a > b], axis=0) @ [1, 1j]
    return centres, rng.lognormal(np.log(median / 2), spread, len(centres))


def raft(rng):
    i, j = np.mgrid[-18:18, -18:18].reshape(2, -1)
    centres = 30 * (i + j * np.exp(1j * np.pi / 3) + rng.random()) * np.exp(0.1j * rng.random())
    return centres + rng.normal(0, 0.4, (len(i), 2)) @ [1, 1j], rng.lognormal(np.log(11), 0.02, len(i))


def photograph(scene, rng, *, at=0, nm=1.0, angle=0.0):
    """Return a noisy image of flat discs, and the indices of those that it shows whole."""
    centres, radii = (scene[0] - at) * np.exp(1j * angle) / nm + (SIDE - 1) / 2 * (1 + 1j), scene[1] / nm
    inside = SIDE / 2 - np.maximum(abs(centres.real - (SIDE - 1) / 2), abs(centres.imag - (SIDE - 1) / 2))
    cover = np.zeros((SIDE, SIDE))
    for centre, radius in zip(centres[inside > -radii], radii[inside > -radii], strict=True):
        box = tuple(
            slice(max(0, int(c - radius - 1)), min(SIDE, int(c + radius + 3)))
            for c in (centre.imag, centre.real)
        )
        y, x = np.ogrid[box]
        cover[box] = np.maximum(cover[box], (radius + 0.5 - abs(x + 1j * y - centre)).clip(0, 1))
    pixels = 1900 - 1000 * ndimage.gaussian_filter(cover, 0.8) + rng.normal(0, 60, cover.shape)
    return pixels.astype(np.uint16), set(np.flatnonzero(inside > radii + 1).tolist())


def folders(rng):
    """Yield each case's name, its images as (pixels, nm), and its number of distinct whole particles."""
    scene = specimen(rng, across=1400, spacing=30, median=16, spread=0.15)
    views = {
        "second shot": [{}, {"at": 3 + 2j}],
        "half-overlapping fields": [{"at": SIDE / 2 * (x + 1j * y)} for x in (-1, 0, 1) for y in (0, 1)],
        "zoom into a field": [{"nm": 1.5}, {"nm": 0.5, "at": 60 - 40j, "angle": rng.uniform(0, 6)}],
    }
    pixels, whole = photograph(scene, rng)
    yield "copies: 16 bits, 8 bits, flipped", [(pixels, 1), (pixels // 10, 1), (pixels[::-1], 1)], len(whole)
    for name, each in views.items():
        images, whole = zip(*(photograph(scene, rng, **view) for view in each), strict=True)
        yield name, [(i, v.get("nm", 1)) for i, v in zip(images, each, strict=True)], len(set.union(*whole))
    frames = [photograph((scene[0], scene[1] * (0.8 + 0.04 * n)), rng, at=n * (6 + 3j)) for n in range(8)]
    images, whole = zip(*frames, strict=True)
    yield "drifting, growing film", [(np.array(images), 1)], len(set.union(*whole))
    images, whole = zip(*(photograph(raft(rng), rng) for _ in range(4)), strict=True)
    yield "unrelated rafts", [(image, 1) for image in images], sum(map(len, whole))


def analysed(images, method):
    recipe = api.Recipe(method=method, edge_model="flat")
    return [
        api.analyze(api.Micrograph(p, calibration=api.Calibration(nm, nm, "typed")), recipe)
        for p, nm in images
    ]


def counts(method):
    print("case: true count, rows that are ok, count, its error")
    for seed in (101, 102, 103):
        for name, images, true in folders(np.random.default_rng(seed)):
            results = analysed(images, method)
            rows = sum((api.measure(result)["status"] == "ok").sum() for result in results)
            count = api.statistics(results).count
            print(f"{name}: {true}, {rows}, {count}, {count / true - 1:+.1%}", flush=True)


def magnifications(method, runs=10):
    print("three fields each at 0.4 and 1.6 nm/px, D50 8 nm: mean ratio to the truth, intervals that hold it")
    found = {"number_density": [], "d50": [], "mean": []}
    for seed in range(200, 200 + runs):
        rng = np.random.default_rng(seed)
        scenes = [specimen(rng, across=700, spacing=30, median=8, spread=0.25) for _ in range(6)]
        images = [(photograph(s, rng, nm=nm)[0], nm) for s, nm in zip(scenes, (0.4, 1.6) * 3, strict=True)]
        estimates = api.statistics(analysed(images, method)).estimates
        density = np.mean([len(radii) for _, radii in scenes]) / 0.7**2
        for key, true in zip(found, (density, 8, 8 * np.exp(0.25**2 / 2)), strict=True):
            found[key].append((estimates[key].value / true, estimates[key].low < true < estimates[key].high))
    for key, each in found.items():
        print(f"{key}: {np.mean(each, axis=0)[0]:.3f}, {np.sum(each, axis=0)[1]:.0f} of {runs}", flush=True)


def cost(method):
    """A batch's time for each image is taken from 30 of them; the search gets the outlines of 1,000."""
    rng = np.random.default_rng(0)
    scenes = [specimen(rng, across=SIDE, spacing=30, median=16, spread=0.15) for _ in range(1000)]
    with tempfile.TemporaryDirectory() as name:
        times, folder = [], Path(name)
        for number, scene in enumerate(scenes[:34]):
            tifffile.imwrite(folder / f"{number:02}.tif", photograph(scene, rng)[0])
        for run, count in enumerate((2, 4, 34)):
            start, files = time.process_time(), sorted(folder.glob("*.tif"))[:count]
            api.run_batch(files, folder / str(run), api.Recipe(method=method, pixel_size="1 nm"))
            times.append(time.process_time() - start)
    each, images = (times[2] - times[1]) / 30, []
    for centres, radii in scenes:
        discs = shapely.buffer(
            shapely.points(centres.real + SIDE / 2, centres.imag + SIDE / 2), radii, quad_segs=2
        )
        result = api.Result("image", (SIDE, SIDE), particles=api.Particles.from_outlines(discs))
        images.append(measure_image(result, api.Filters()))
    for count in (100, 1000):
        start = time.process_time()
        repeats = find_tracks(fresh(images[:count])).repeats
        took = time.process_time() - start
        print(f"{count} images: {took:.1f} s, {took / count / each:.1%} of the run; {len(repeats)} repeats")
    print(f"the batch takes {each:.2f} s an image")


def fresh(images):
    """Return images of which nothing is remembered."""
    return [replace(image, result=replace(image.result)) for image in images]


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=["counts", "magnifications", "cost"])
    parser.add_argument("--method", default="threshold")
    arguments = parser.parse_args()
    for part in arguments.parts:
        {"counts": counts, "magnifications": magnifications, "cost": cost}[part](arguments.method)
