"""Cores as children of their particles."""

import numpy as np
import shapely

from napari_particlesize.core.arrays import Floats, Image, Outlines
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.progress import Progress, silent
from napari_particlesize.core.raster import largest_part
from napari_particlesize.measure.shells import rehoused
from napari_particlesize.methods.core_shell.boundary import core_trials, shell_trials, shifts
from napari_particlesize.methods.core_shell.interior import Interior
from napari_particlesize.methods.core_shell.settings import CoreShellSettings
from napari_particlesize.methods.core_shell.surroundings import Field, outer_shell

_DEFAULTS = CoreShellSettings()
_THIN = 16.0
"""Under a shell thinner than this, in pixels, a core disturbs the usual fit of the outer edge."""
_SIGNS = {"auto": (1, -1), "bright": (1,), "dark": (-1,)}


def with_cores(
    image: Image,
    particles: Particles,
    settings: CoreShellSettings = _DEFAULTS,
    *,
    first_id: int | None = None,
    progress: Progress = silent,
) -> Particles:
    """Return one frame's particles, and their cores as rows of role `core`, numbered from `first_id`.

    Each particle's `interior` becomes `core`, `hollow` or `solid`, and its holes are filled. Cores found
    earlier are replaced, as are those that a method took for particles. A particle whose core the user drew
    or rejected stays as it is.

    The outer edge of a thin or faint shell is fitted again, unless it was drawn.
    """
    first_id = int(particles.ids.max(initial=0)) + 1 if first_id is None else first_id
    particles = rehoused(particles)
    is_core = particles["role"] == "core"
    by_hand = particles["parent"][is_core & ((particles["origin"] != "found") | particles["rejected"])]
    wanted = (
        (particles["role"] == "particle") & ~particles["rejected"] & (shapely.area(particles.outlines) > 0)
    )
    wanted &= ~np.isin(particles.ids, by_hand)
    shells = particles.where(wanted)
    filled = _filled(shells.outlines)
    field = Field.of(image, filled)
    movable = (shells["origin"] != "drawn") & ~shells["border"] & (settings.outer_edge != "keep")
    rows, cores, tried, kinds = [], [], [], np.full(len(shells), "solid", object)
    signs, grown = np.zeros(len(shells)), np.zeros(len(shells), bool)
    for row, outline in enumerate(filled):
        progress(0.8 * row / len(shells), "Finding cores")
        interior = Interior.of(image, outline)
        found = interior.candidates(_SIGNS[settings.core])
        if not found and movable[row] and (outer := outer_shell(field, row, outline, interior.contrast)):
            interior = Interior.of(image, outer)
            if found := interior.candidates(_SIGNS[settings.core]):
                filled[row], grown[row] = outer, True
        for core in found:
            rows.append(row)
            cores.append(core.outline)
            tried.append(core_trials(interior, core))
            signs[row] = np.sign(interior.contrast)
            kinds[row] = "core" if core.sign * signs[row] > 0 else "hollow"

    owners, outlines = np.array(rows, int), np.array(cores, object)
    for kind in ("core", "hollow"):
        if len(alike := np.flatnonzero(kinds[owners] == kind)):
            outlines[alike] = _moved(outlines[alike], shifts([tried[index] for index in alike]))
    if len(owners):
        thin = np.median(shapely.distance(outlines, shapely.boundary(filled[owners]))) < _THIN
        refitted = np.flatnonzero((kinds != "solid") & movable & (grown | thin))
        field, tried = Field.of(image, filled), []
        for row in refitted.tolist():
            progress(0.8 + 0.2 * row / len(shells))
            own = shapely.union_all(outlines[slice(*np.searchsorted(owners, [row, row + 1]))])
            tried.append(shell_trials(field, row, filled[row], own, signs[row]))
        if tried:
            filled[refitted] = _moved(filled[refitted], shifts(tried, settings.outer_edge))

    doubles = _taken_for_particles(shells, outlines, owners)
    kept = ~doubles[owners] & ~_of_a_neighbour(filled, outlines, owners, doubles)
    kinds[~np.isin(np.arange(len(shells)), owners[kept])] = "solid"
    children = Particles.from_outlines(
        outlines[kept],
        ids=first_id + np.arange(kept.sum()),
        role="core",
        parent=shells.ids[owners[kept]],
        frame=shells["frame"][owners[kept]],
    )
    shells = shells.with_outlines(filled).with_columns(interior=kinds).where(~doubles)
    rest = particles.where(~wanted & ~(is_core & np.isin(particles["parent"], particles.ids[wanted])))
    return Particles(Particles.concat([rest, shells, children]).table.sort_index())


def _moved(outlines: Outlines, distances: Floats) -> Outlines:
    moved = np.array([largest_part(part) for part in shapely.buffer(outlines, distances, quad_segs=4)])
    return np.where(shapely.area(moved) > 0, moved, outlines)


def _filled(outlines: Outlines) -> Outlines:
    holed = shapely.get_num_interior_rings(outlines) > 0
    outlines = outlines.copy()
    outlines[holed] = shapely.polygons(shapely.get_exterior_ring(outlines[holed]))
    return outlines


def _taken_for_particles(shells: Particles, cores: Outlines, owners: np.ndarray) -> np.ndarray:
    """Say which found particles are really the core of another."""
    core, shell = shapely.STRtree(shells.outlines).query(cores, predicate="intersects")
    pair = cores[core], shells.outlines[shell]
    same = shapely.area(shapely.intersection(*pair)) > 0.4 * shapely.area(pair).max(axis=0, initial=0)
    smaller = shapely.area(pair[1]) < 0.9 * shapely.area(shells.outlines[owners[core]])
    return np.isin(np.arange(len(shells)), shell[same & smaller]) & (shells["origin"] == "found")


def _of_a_neighbour(shells: Outlines, cores: Outlines, owners: np.ndarray, doubles: np.ndarray) -> np.ndarray:
    """Where particles overlap, a core that shows in both belongs to the one whose centre is nearer."""
    places = shapely.centroid(cores)
    core, shell = shapely.STRtree(shells).query(places, predicate="within")
    distances = [
        shapely.distance(places[core], shapely.centroid(shells[rows])) for rows in (shell, owners[core])
    ]
    return np.isin(np.arange(len(cores)), core[(distances[0] < distances[1]) & ~doubles[shell]])
