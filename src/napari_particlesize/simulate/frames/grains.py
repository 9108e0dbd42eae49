"""The particles of a frame: their shapes, their places and their thickness."""

import math
from dataclasses import dataclass, replace

import numpy as np
import shapely

from napari_particlesize.core.arrays import Floats, Image
from napari_particlesize.core.raster import largest_part, trace_field
from napari_particlesize.simulate.frames.description import FINE, Frame, Population, Solid
from napari_particlesize.simulate.frames.noise import Rng, between, texture
from napari_particlesize.simulate.layout import Body

_TRIES = 8


@dataclass(frozen=True, eq=False)
class Grain:
    """One particle on the fine grid. Its arrays cover `window`, and its lengths are in pixels."""

    solid: Solid
    outline: shapely.Polygon
    window: tuple[slice, slice]
    along: Image
    """The distance from the centre along the particle's axis."""
    across: Image
    depth: Image
    """The distance from the outline, positive inside."""
    thickness: Image

    @property
    def cover(self) -> Image:
        return (self.depth * FINE + 0.5).clip(0, 1)

    @property
    def width(self) -> float:
        return 4 * self.outline.area / self.outline.length


def scatter(frame: Frame, rng: Rng, *, ground: Image | None = None) -> list[Grain]:
    """Return the frame's particles in the order in which they landed; only on `ground`, if it is given."""
    # Particles of one synthesis are alike, so the frame draws its style once.
    style = rng.random(3)
    wanted = [population for population in frame.populations for _ in range(population.count)]
    room = np.array(frame.shape[::-1], float)
    grains: list[Grain] = []
    angles: list[float] = []
    hulls, widths, boxes = np.empty(len(wanted), object), np.zeros(len(wanted)), np.zeros((len(wanted), 4))
    for population in wanted:
        size = max(3.5, population.size * population.spread ** np.clip(rng.normal(), -2.5, 2.5))
        body, angle = _body(population, size, style, rng)
        other = int(rng.integers(len(grains))) if grains and frame.alignment else 0
        if aligned := bool(grains and frame.alignment and rng.random() < frame.alignment):
            # Half a turn brings a side of any regular shape against the same side of its neighbour.
            body, angle = _turned(body, angles[other] + math.pi - angle), angles[other] + math.pi
        own = shapely.buffer(shapely.convex_hull(shapely.multipoints(body.core)), body.radius, quad_segs=4)
        width, count = 4 * own.area / own.length, len(grains)
        for _ in range(_TRIES):
            place, clearance = rng.uniform(-0.03, 1.03, 2) * room, 1 + 0.1 * width
            if count and rng.random() < frame.clustering:
                other = other if aligned else int(rng.integers(count))
                reach = frame.overlap * min(width, widths[other])
                reach *= rng.uniform(-0.1, 1) if reach > 0 else rng.uniform(0.7, 1.3)
                side = _face(hulls[other], rng) if aligned else rng.uniform(0, 2 * math.pi)
                place, clearance = (
                    _against(own, hulls[other], reach, side),
                    -0.5 * reach * (frame.overlap < 0),
                )
            if (place < -0.2 * width).any() or (place > room + 0.2 * width).any():
                continue
            x, y = (place * FINE).clip(0, room * FINE - 1).astype(int)
            if ground is not None and ground[y, x] < 0.5:
                continue
            hull = shapely.transform(own, place.__add__)
            box = np.add(hull.bounds, [-clearance, -clearance, clearance, clearance])
            near = hulls[:count][((boxes[:count, :2] < box[2:]) & (boxes[:count, 2:] > box[:2])).all(1)]
            if not _fits(hull, near, clearance, frame):
                continue
            if grain := _grain(population.solid, body.moved(place), angle, style, frame, rng):
                hulls[count], widths[count], boxes[count] = hull, width, hull.bounds
                grains.append(grain)
                angles.append(angle)
            break
    return grains


def _turned(body: Body, angle: float) -> Body:
    turn = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
    return replace(body, core=body.core @ turn)


def _face(outline: shapely.Polygon, rng: Rng) -> float:
    """Return the direction in which one of an outline's long sides faces."""
    dx, dy = np.diff(shapely.get_coordinates(shapely.orient_polygons(outline)), axis=0).T
    return float(rng.choice(np.arctan2(-dx, dy), p=(odds := (dx**2 + dy**2) ** 2) / odds.sum()))


def _against(own: shapely.Polygon, other: shapely.Polygon, reach: float, angle: float) -> Floats:
    """Return where an outline around the origin must lie to reach `reach` pixels over another's side."""
    far = np.array(other.centroid.coords[0])
    far += (own.length + other.length) / 3.5 * np.array([math.cos(angle), math.sin(angle)])
    start, end = shapely.get_coordinates(shapely.shortest_line(shapely.transform(own, far.__add__), other))
    return far + (end - start) * (1 + reach / max(math.dist(start, end), 1e-6))


def _fits(hull: shapely.Polygon, near: np.ndarray, clearance: float, frame: Frame) -> bool:
    if not len(near):
        return True
    if frame.overlap < 0 or (clearance > 0 and frame.overlap < 0.3):
        return not shapely.dwithin(near, hull, clearance).any()
    shared = shapely.area(shapely.intersection(near, hull)) / np.minimum(shapely.area(near), hull.area)
    # In SEM a satellite may sit wholly on a larger particle.
    shared *= (shapely.area(near) < 5 * hull.area) | (frame.mode != "sem")
    return shared.sum() <= frame.cover and shared.max() <= min(0.02 + 0.8 * frame.overlap, 0.65)


def _body(population: Population, size: float, style: Floats, rng: Rng) -> tuple[Body, float]:
    """Return a body around the origin, and the direction of its axis."""
    solid, stretch = population.solid, 1.0
    if solid in ("sphere", "disc"):
        core, radius = np.zeros((1, 2)), size / 2
    elif solid == "rod":
        radius = size / 2 * min(1, 0.35 + 1.3 * style[0])
        half = np.array([max(1.3, population.aspect * 1.12 ** rng.normal()), 1]) * size / 2 - radius
        corners = [[1, 1], [-1, 1], [-1, -1], [1, -1]] if half[1] > 1e-6 else [[1, 0], [-1, 0]]
        core = np.array(corners) * half
    else:
        sides, jitter, rounding, stretch = {
            "faceted": (rng.integers(5, 9), 0.3, 0.6 + 3 * style[0], between(rng, 1, 1.1 + 0.6 * style[1])),
            "grain": (rng.integers(4, 9), 0.35, between(rng, 0.3, 1.2) + style[0], between(rng, 1, 2.8)),
            "shard": (rng.integers(4, 8), 0.45, between(rng, 0.05, 0.3), between(rng, 1, 2.6)),
            "cube": (4, 0.02, 0.05 + 0.6 * style[0], between(rng, 1, 1.15)),
            "plate": (rng.choice([3, 6], p=[style[1], 1 - style[1]]), 0.06, 0.05 + 0.4 * style[0], 1.0),
            "tetrahedron": (3 + (rng.random() < 0.12), 0.04, between(rng, 0.1, 0.3) * (1 + style[0]), 1.0),
        }[solid]
        angles = (np.arange(sides) + 0.5 + rng.uniform(-jitter, jitter, sides)) * 2 * math.pi / sides
        unit = np.c_[np.cos(angles) * stretch, np.sin(angles)]
        scale = size / math.sqrt(4 * shapely.Polygon(unit).buffer(rounding, 4).area / math.pi)
        core, radius = unit * scale, rounding * scale
    angle = rng.uniform(0, 2 * math.pi)
    return _turned(Body("irregular", core, radius), angle), angle


def _grain(solid: Solid, body: Body, angle: float, style: Floats, frame: Frame, rng: Rng) -> Grain | None:
    """Sample a body on the fine grid; None if it lies outside."""
    outline = body.outline
    width = 4 * outline.area / outline.length
    warp = {"shard": 0.06, "grain": 0.035 * style[1]}.get(solid, 0) * width
    margin = 2 + 3 * warp
    box = (np.add(outline.bounds, [-margin, -margin, margin, margin]) + 0.5) * FINE
    x0, y0, x1, y1 = np.clip(box, 0, np.array(frame.shape[::-1] * 2) * FINE).astype(int)
    if min(x1 - x0, y1 - y0) < 2:
        return None
    x = ((np.arange(x0, x1, dtype=np.float32) + 0.5) / FINE - 0.5)[None]
    y = ((np.arange(y0, y1, dtype=np.float32) + 0.5) / FINE - 0.5)[:, None]
    depth = body.depth(x, y).astype(np.float32)
    if warp > 0.1:
        depth += warp * texture(rng, depth.shape, FINE * width / (9 if solid == "shard" else 6), slope=0.7)
        outline = largest_part(trace_field(depth, origin=(y[0, 0], x[0, 0]), step=1 / FINE))
        outline = shapely.Polygon(outline.exterior) if outline.area else outline
    if depth.max() < 0.7 or outline.area < 4:
        return None
    deepest = body.depth(*body.centre[:, None])[0]
    if solid == "tetrahedron":
        rounded = (depth / (0.15 * deepest)).clip(0, 1)
        thickness = 2 * deepest * (0.3 * np.sqrt(rounded * (2 - rounded)) + (depth / deepest).clip(0))
    else:
        # The share of the way to the centre over which the particle thickens: all of it for a sphere.
        bevel = {"disc": 0.0, "plate": 0.1 * style[2], "cube": 0.4 * style[2], "sphere": 1.0}.get(
            solid, min(1, 0.4 + 1.2 * style[2])
        )
        inward = (np.maximum(depth, (depth + 0.5 / FINE) / 3) / max(bevel * deepest, 1e-3)).clip(0, 1)
        thickness = 2 * deepest * np.sqrt(inward * (2 - inward))
    x, y = x - np.float32(body.centre[0]), y - np.float32(body.centre[1])
    cos, sin = math.cos(angle), math.sin(angle)
    window = slice(y0, y1), slice(x0, x1)
    return Grain(solid, outline, window, x * cos + y * sin, y * cos - x * sin, depth, thickness.astype("f4"))
