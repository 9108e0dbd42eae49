"""The shapes of simulated particles, and where they lie."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import shapely

from napari_particlesize.core.arrays import Floats
from napari_particlesize.simulate.scene import Kind, Scene

_CORNERS = {"cube": 4, "hexagon": 6, "triangle": 3, "twinned": 5}
_TRIES = 40


@dataclass(frozen=True, eq=False)
class Body:
    """All that lies within `radius` of a convex core: a point, a segment or an anticlockwise polygon."""

    kind: Kind
    core: Floats
    radius: float

    @cached_property
    def outline(self) -> Any:
        return shapely.buffer(shapely.convex_hull(shapely.multipoints(self.core)), self.radius, quad_segs=32)

    @property
    def centre(self) -> Floats:
        return self.core.mean(axis=0)

    def moved(self, by: Floats) -> Body:
        return replace(self, core=self.core + by)

    def depth(self, x: Floats, y: Floats) -> Floats:
        """Return the distance from the outline, positive inside."""
        nearest: Any = np.inf
        inside: Any = len(self.core) > 2
        for (x0, y0), (dx, dy) in zip(self.core, np.roll(self.core, -1, axis=0) - self.core, strict=True):
            along = (((x - x0) * dx + (y - y0) * dy) / max(dx * dx + dy * dy, 1e-12)).clip(0, 1)
            nearest = np.minimum(nearest, (x - x0 - along * dx) ** 2 + (y - y0 - along * dy) ** 2)
            inside = inside & (dx * (y - y0) > dy * (x - x0))
        return self.radius + np.where(inside, 1, -1) * np.sqrt(nearest)


def place(scene: Scene, rng: np.random.Generator) -> list[Body]:
    """Return the scene's particles, from back to front."""
    sizes = scene.size * scene.spread ** rng.normal(size=scene.count).clip(-3, 3)
    kinds = [scene.kinds[index] for index in rng.integers(len(scene.kinds), size=scene.count)]
    if scene.layout == "packed":
        return _packed(scene, kinds, sizes, rng)
    floor = _Floor(scene)
    for kind, size in zip(kinds, sizes, strict=True):
        body = _body(kind, size, scene.aspect, rng.uniform(0, 2 * math.pi), rng)
        for _ in range(_TRIES):
            if scene.layout != "isolated" and floor.bodies and rng.random() < 0.7:
                other = floor.bodies[rng.integers(len(floor.bodies))]
                placed, clearance = _beside(body, other, scene, rng), scene.gap
            else:
                other, clearance = None, max(6 * scene.blur, 0.25 * scene.size, 6)
                placed = body.moved(rng.random(2) * scene.shape[::-1])
            if floor.add(placed, clearance, ignoring=other):
                break
    return floor.bodies


class _Floor:
    """The bodies placed so far, in a grid of cells so that a new one meets only its neighbours."""

    def __init__(self, scene: Scene) -> None:
        self.bodies: list[Body] = []
        self._scene = scene
        self._cells: dict[tuple[int, int], list[Body]] = defaultdict(list)

    def add(self, body: Body, clearance: float, *, ignoring: Body | None = None) -> bool:
        if not _in_frame(body, self._scene):
            return False
        near = {other for cell in self._covered(body, clearance) for other in self._cells[cell]} - {ignoring}
        for other in filter(None, near):
            if shapely.dwithin(body.outline, other.outline, clearance):
                return False
        for cell in self._covered(body, 0):
            self._cells[cell].append(body)
        self.bodies.append(body)
        return True

    def _covered(self, body: Body, margin: float) -> list[tuple[int, int]]:
        bounds = np.add(body.outline.bounds, [-margin, -margin, margin, margin])
        x0, y0, x1, y1 = (bounds // (2 * self._scene.size)).astype(int)
        return list(product(range(x0, x1 + 1), range(y0, y1 + 1)))


def _in_frame(body: Body, scene: Scene) -> bool:
    if scene.cut_by_border:
        points, margin = body.centre, 0.0
    else:
        points, margin = body.core, body.radius + 3 * scene.blur + 3
    return bool((points >= margin).all() and (points <= np.subtract(scene.shape[::-1], 1 + margin)).all())


def _body(kind: Kind, size: float, aspect: float, angle: float, rng: np.random.Generator) -> Body:
    turn = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
    if kind in ("disc", "sphere", "core-shell"):
        return Body(kind, np.zeros((1, 2)), size / 2)
    if kind == "round-rod":
        return Body(kind, np.array([[-1, 0], [1, 0]]) * size * (aspect - 1) / 2 @ turn, size / 2)
    if kind == "rod":
        half = size * (np.array([aspect, 1]) / 2 - 0.05)
        return Body(kind, np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]]) * half @ turn, 0.05 * size)
    corners = _CORNERS.get(kind) or int(rng.integers(5, 9))
    angles = (np.arange(corners) + 0.5) * 2 * math.pi / corners
    stretch, rounding = 1.0, 0.1
    if kind not in ("cube", "hexagon", "triangle"):
        angles += rng.uniform(-2, 2, corners) / corners
        stretch, rounding = (rng.uniform(1, 1.8) if kind == "irregular" else 1.0), rng.uniform(0.3, 1.5)
    unit = Body(kind, np.c_[np.cos(angles) * stretch, np.sin(angles)] @ turn, rounding)
    scale = size / math.sqrt(4 * unit.outline.area / math.pi)
    return Body(kind, unit.core * scale, rounding * scale)


def _beside(body: Body, other: Body, scene: Scene, rng: np.random.Generator) -> Body:
    """Move a body to touch another, or to overlap it."""
    angle = rng.uniform(0, 2 * math.pi)
    reach = sum(np.hypot(*(b.core - b.centre).T).max() + b.radius for b in (body, other)) + scene.gap + 1
    far = body.moved(other.centre - body.centre + reach * np.array([math.cos(angle), math.sin(angle)]))
    start, end = shapely.get_coordinates(shapely.shortest_line(far.outline, other.outline))
    gap = scene.gap
    if scene.layout == "overlapping":
        gap = -rng.uniform(0.15, 0.5) * min(4 * b.outline.area / b.outline.length for b in (body, other))
    return far.moved((end - start) * (1 - gap / math.dist(start, end)))


def _packed(scene: Scene, kinds: list[Kind], sizes: Floats, rng: np.random.Generator) -> list[Body]:
    """Return a raft: a square lattice of cubes and rods, a hexagonal one of the others."""
    # No particle outgrows its site, so the spread opens gaps.
    sizes = np.minimum(sizes, scene.size)
    extent = np.max(
        [
            np.ptp(b.core, axis=0) + 2 * b.radius
            for b in (_body(k, scene.size, scene.aspect, 0, rng) for k in scene.kinds)
        ],
        axis=0,
    )
    if {"irregular", "twinned"} & set(scene.kinds):
        extent = extent.clip(1.5 * scene.size)
    square = bool({"cube", "rod", "round-rod", "triangle", "irregular"} & set(scene.kinds))
    across, down = extent + scene.gap
    basis = np.array([[across, 0], [0, down] if square else [across / 2, across * math.sqrt(0.75)]])
    angle = rng.uniform(0, 2 * math.pi)
    turn = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
    reach = math.ceil(max(scene.shape) / min(across, down))
    sites = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1).T @ basis @ turn
    sites = (
        sites[np.argsort(np.hypot(*sites.T), kind="stable")] + np.divide(scene.shape[::-1], 2) + rng.random(2)
    )
    bodies: list[Body] = []
    for site in sites[((sites >= 0) & (sites < scene.shape[::-1])).all(axis=1)]:
        if len(bodies) == scene.count:
            break
        body = _body(kinds[len(bodies)], sizes[len(bodies)], scene.aspect, angle, rng).moved(site)
        if _in_frame(body, scene):
            bodies.append(body)
    return bodies
