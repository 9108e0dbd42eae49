"""Finding cores in a result that is open, and correcting them."""

from collections.abc import Iterable

import numpy as np
import shapely

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.micrograph import Micrograph
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.progress import Progress, silent, span
from napari_particlesize.core.result import Result
from napari_particlesize.measure.shells import rehoused
from napari_particlesize.methods.core_shell.settings import CoreShellSettings
from napari_particlesize.workflow.analysis import picture
from napari_particlesize.workflow.document import Edit


def search(
    result: Result, micrograph: Micrograph, settings: CoreShellSettings, *, progress: Progress = silent
) -> Edit:
    """Find the cores of every frame's particles, whichever way those were outlined."""
    from napari_particlesize.methods.core_shell.cores import with_cores

    particles, parts, first_id = result.particles, [], result.next_id
    if not len(frames := np.unique(particles["frame"])):
        raise ParticleSizeError("First find or draw the particles: cores are looked for inside them.")
    for done, frame in enumerate(frames):
        step = span(progress, done / len(frames), (done + 1) / len(frames))
        here = particles.where(particles["frame"] == frame)
        parts.append(with_cores(picture(micrograph, frame), here, settings, first_id=first_id, progress=step))
        first_id = max(first_id, int(parts[-1].ids.max()) + 1)
    return Edit(particles, Particles.concat(parts))


def remove_cores(result: Result, ids: Iterable[int]) -> Edit:
    """Reject the cores of some particles, which then count as having none."""
    particles = rehoused(result.particles)
    cores = particles.where(
        (particles["role"] == "core") & np.isin(particles["parent"], list(ids)) & ~particles["rejected"]
    )
    if not len(cores):
        raise ParticleSizeError("First select the particles whose cores are wrong.")
    return Edit(cores, cores.with_columns(rejected=True))


def make_cores(result: Result, ids: Iterable[int]) -> Edit:
    """Turn outlines into cores of the particles that hold them, in place of the cores that they overlap."""
    particles = rehoused(result.particles)
    live = particles.where(~particles["rejected"] & (shapely.area(particles.outlines) > 0))
    shells, old = (live.where(live["role"] == role) for role in ("particle", "core"))
    parents, replaced = {}, np.zeros(len(old), bool)
    for id_, (outline, frame) in shells.with_ids(ids).table[["outline", "frame"]].iterrows():
        holds = shapely.contains(shells.outlines, outline.centroid) & (shells["frame"] == frame)
        holds &= shapely.area(shells.outlines) > outline.area
        if holds.any():
            nearest = shapely.distance(shapely.centroid(shells.outlines[holds]), outline.centroid).argmin()
            parents[id_] = shells.ids[holds][nearest]
            replaced |= (old["parent"] == parents[id_]) & shapely.intersects(old.outlines, outline)
    if not parents:
        raise ParticleSizeError("First draw the core inside its particle, and select it.")
    cores = shells.with_ids(parents)
    holders = shells.with_ids(set(parents.values()) - set(parents))
    was = holders.table.reindex(columns=["interior"])["interior"]
    after = [
        cores.with_columns(role="core", origin="drawn", parent=[parents[id_] for id_ in cores.ids]),
        holders.with_columns(interior=np.where(was == "hollow", "hollow", "core")),
    ]
    return Edit(Particles.concat([cores, holders, old.where(replaced)]), Particles.concat(after))
