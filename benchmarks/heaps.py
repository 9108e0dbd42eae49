"""Crossed rods, clusters of spheres and heaps, from a generator that shares no code with the simulator.

    python benchmarks/heaps.py [--seed N] [--images N]

A counted outline is right if it matches a true particle and its size is within 10%.
"""

import cyclopts
import numpy as np
import shapely
from scipy import ndimage
from scipy.spatial.transform import Rotation
from shapely import affinity

from napari_particlesize import api
from napari_particlesize.measure.scores import match_outlines

SIDE, FINE = 512, 2
Y, X = (np.indices((SIDE * FINE, SIDE * FINE), np.float32) + 0.5) / FINE - 0.5


def window(outline):
    x0, y0, x1, y1 = (np.add(outline.bounds, [-1, -1, 2, 2]) * FINE).astype(int).clip(0)
    return np.s_[y0:y1, x0:x1]


def camera(fine, rng, *, dose):
    image = ndimage.gaussian_filter(fine.reshape(SIDE, FINE, SIDE, FINE).mean((1, 3)), 0.9)
    return (rng.poisson(image.clip(0) * dose) / dose).astype(np.float32)


def crossed_rods(rng):
    """Groups of one to four banded rods. Return the image, the outlines, and which are to be counted."""
    depth, outlines = np.zeros(X.shape), []
    for cy, cx in np.mgrid[90:SIDE:165, 90:SIDE:165].reshape(2, -1).T:
        first, count = rng.uniform(0, np.pi), rng.integers(1, 5)
        for index in range(count):
            radius, half = rng.normal(8, 0.7), rng.normal(25, 3)
            angle, (x, y) = first + index * np.pi / count + rng.normal(0, 0.12), rng.normal([cx, cy], 13)
            rod = shapely.LineString([(x - half, y), (x + half, y)]).buffer(radius)
            outlines.append(affinity.rotate(rod, angle, use_radians=True))
            at = window(outlines[-1])
            turned = (X[at] - x + 1j * (Y[at] - y)) * np.exp(-1j * angle)
            chord = np.sqrt((radius**2 - (np.abs(turned.real) - half).clip(0) ** 2 - turned.imag**2).clip(0))
            bands = 1 + sum(
                rng.uniform(0.3, 1.4) / np.cosh((turned.real - rng.uniform(-half, half)) / 2.5)
                for _ in range(rng.integers(3))
            )
            depth[at] += chord / 8 * bands * rng.uniform(0.45, 0.9)
    return camera(np.exp(-depth), rng, dose=300), np.array(outlines), np.ones(len(outlines), bool)


def sphere_clusters(rng):
    """Islands of touching spheres, with a second layer on them."""
    depth, outlines = np.zeros(X.shape), []
    for centre in np.mgrid[95:SIDE:160, 95:SIDE:160].reshape(2, -1).T:
        for count in (rng.integers(4, 10), rng.integers(1, 4)):
            radii, places = rng.normal(14, 1.4, count), rng.normal(0, 14, (count, 2))
            for _ in range(60):
                apart = places[:, None] - places
                distance = np.hypot(*apart.T).T + np.eye(count) * 99
                push = (radii[:, None] + radii - distance).clip(0) / distance
                places = 0.997 * places + (apart * push[..., None]).sum(1) / 2
            for (x, y), radius in zip(places + centre, radii, strict=True):
                outlines.append(shapely.Point(x, y).buffer(radius))
                at = window(outlines[-1])
                chord = np.sqrt((radius**2 - (X[at] - x) ** 2 - (Y[at] - y) ** 2).clip(0))
                depth[at] += chord / 14 * rng.uniform(0.7, 1.1)
    return camera(np.exp(-depth), rng, dose=400), np.array(outlines), np.ones(len(outlines), bool)


def sem_heaps(rng):
    """Heaps of ellipsoids in any orientation. To be counted is the smallest third of the nearly whole."""
    top, shade, owner = np.zeros(X.shape), np.full(X.shape, 0.25), np.zeros(X.shape, int)
    outlines, centres = [], rng.uniform(110, SIDE - 110, (4, 2))
    for label in range(1, 161):
        axes = 12 * rng.lognormal(0, 0.35) * rng.uniform(0.8, 1.25, 3)
        turn = Rotation.random(rng=rng).as_matrix()
        form = turn @ np.diag(axes**-2.0) @ turn.T
        flat = form[:2, :2] - np.outer(form[:2, 2], form[:2, 2]) / form[2, 2]
        place = (centres[label % 4] + rng.normal(0, 38, 2)).clip(40, SIDE - 40)
        circle = shapely.get_coordinates(shapely.Point(0, 0).buffer(1))
        outlines.append(shapely.Polygon(circle @ np.linalg.cholesky(np.linalg.inv(flat)).T + place))
        at = window(outlines[-1])
        x, y = X[at] - place[0], Y[at] - place[1]
        rise = np.sqrt((1 - flat[0, 0] * x**2 - 2 * flat[0, 1] * x * y - flat[1, 1] * y**2).clip(0))
        height = top[at][rise > 0].max() + axes.mean() * 0.4 + rise / np.sqrt(form[2, 2])
        top[at][rise > 0], owner[at][rise > 0] = height[rise > 0], label
        shade[at][rise > 0] = (rng.uniform(0.5, 0.7) / (rise + 0.35) ** 0.6 * (1 + 0.01 * x))[rise > 0]
    shade /= 1 + 0.02 * (ndimage.gaussian_filter(top, 8) - top).clip(0)
    outlines = np.array(outlines)
    whole = np.bincount(owner.ravel(), minlength=161)[1:] / FINE**2 > 0.9 * shapely.area(outlines)
    small = shapely.area(outlines) <= np.quantile(shapely.area(outlines[whole]), 1 / 3)
    return camera(shade, rng, dose=500), outlines, whole & small


def score(kind, seeds):
    """Return the share of counted outlines that are right, and of the wanted particles that are counted."""
    right = counted = found = wanted = 0
    for seed in seeds:
        image, truth, is_wanted = kind(np.random.default_rng(seed))
        result = api.analyze(image)
        outlines = result.particles.outlines[api.measure(result)["status"] == "ok"]
        rows, columns = match_outlines(outlines, truth)
        good = np.abs(np.sqrt(shapely.area(outlines[rows]) / shapely.area(truth[columns])) - 1) <= 0.1
        right, counted = right + good.sum(), counted + len(outlines)
        found, wanted = found + is_wanted[columns[good]].sum(), wanted + is_wanted.sum()
    return right / max(counted, 1), found / wanted


def main(*, seed: int = 100, images: int = 6) -> None:
    for kind in (crossed_rods, sphere_clusters, sem_heaps):
        right, counted = score(kind, range(seed, seed + images))
        print(f"{kind.__name__:16} {right:.1%} of the counted are right; {counted:.1%} are counted")


if __name__ == "__main__":
    cyclopts.run(main)
