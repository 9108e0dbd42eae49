"""File > Open Sample: simulated images, each with a hidden layer of its true labels."""

from functools import partial
from typing import Any

from napari_particlesize.core.raster import draw_labels
from napari_particlesize.plugin.reader import layer_data
from napari_particlesize.simulate.samples import SAMPLES


def sample(name: str) -> list[Any]:
    micrograph, truth = SAMPLES[name]()
    data, options, kind = layer_data(micrograph)
    hidden = {"name": f"{name} truth", "visible": False, "scale": options["scale"], "units": options["units"]}
    labels = draw_labels(truth.outlines, truth.ids, micrograph.shape)
    return [(labels, hidden, "labels"), (data, options | {"name": name}, kind)]


def pulp() -> list[Any]:
    from napari_particlesize.simulate.fibers import pulp_sample

    data, options, kind = layer_data(pulp_sample()[0])
    return [(data, options | {"name": "pulp"}, kind)]


agglomerates = partial(sample, "agglomerates")
hexagons_and_rods = partial(sample, "hexagons-and-rods")
overlapping = partial(sample, "overlapping")
core_shell = partial(sample, "core-shell")
spheres = partial(sample, "spheres")
rods_and_cubes = partial(sample, "rods-and-cubes")
touching_dark_field = partial(sample, "touching-dark-field")
