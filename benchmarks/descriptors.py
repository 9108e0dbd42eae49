"""All descriptors of 10,000 outlines, beside scikit-image's nearest equivalents on their label image."""

import time

from skimage.measure import regionprops_table

from napari_particlesize.core.particles import Particles
from napari_particlesize.core.raster import draw_labels, mean_intensities
from napari_particlesize.measure.descriptors import describe
from napari_particlesize.simulate.particles import Scene, simulate

PROPERTIES = (
    "centroid", "area", "equivalent_diameter_area", "feret_diameter_max", "axis_major_length",
    "axis_minor_length", "orientation", "perimeter", "solidity", "intensity_mean",
)  # fmt: skip


def cpu_seconds(function):
    start = time.process_time()
    function()
    return time.process_time() - start


def compare(count, side):
    image, truth = simulate(
        Scene(shape=(side, side), count=count, size=18, kinds=("disc", "irregular", "cube"))
    )
    labels = draw_labels(truth.outlines, truth.ids, image.shape)

    def measure():
        intensities = mean_intensities(image, truth.outlines)
        describe(Particles.from_outlines(truth.outlines, mean_intensity=intensities), None)

    ours, theirs = cpu_seconds(measure), cpu_seconds(lambda: regionprops_table(labels, image, PROPERTIES))
    times = f"{ours:.2f} s, regionprops_table {theirs:.2f} s"
    print(f"{len(truth):6} outlines: {times}: {theirs / ours:.1f}× as fast")


if __name__ == "__main__":
    compare(1_000, 1296)
    compare(10_000, 4096)
