"""The report's section on objects that may be dirt, and may be particles."""

from collections.abc import Sequence

import numpy as np
import shapely
from matplotlib.figure import Figure

from napari_particlesize.core.method import Load
from napari_particlesize.core.micrograph import intensity_range
from napari_particlesize.io.source import source_image
from napari_particlesize.measure.statistics.samples import Sample
from napari_particlesize.report.colours import LEFT_OUT
from napari_particlesize.report.saving import embedded
from napari_particlesize.report.sections import Section

_SHOWN = 8
_IMAGES = 2
"""How many images are read again for the examples."""
_ADVICE = (
    "Decide for the whole sample: press Count them or They are dirt in the Results dock, or run again with "
    "--doubtful count or --doubtful dirt."
)


def doubts_section(samples: Sequence[Sample], load: Load) -> Section | None:
    """Return a few of the doubtful objects, and what counting them would do; None if there are none."""
    doubts = {sample.name: sample.summary.doubt for sample in samples if sample.summary.doubt}
    if not doubts:
        return None
    figure = _examples([sample for sample in samples if sample.name in doubts], load)
    return Section(
        "doubtful",
        "Dirt or particles?",
        paragraphs=[*(f"{name}: {doubt}" for name, doubt in doubts.items()), _ADVICE],
        pictures={"Some of the doubtful objects": embedded(figure)} if figure.axes else {},
        record=doubts,
    )


def _examples(samples: Sequence[Sample], load: Load) -> Figure:
    tables = [image.table.query("status == 'doubtful'") for sample in samples for image in sample.images]
    tables = [table for table in sorted(tables, key=len, reverse=True)[:_IMAGES] if len(table)]
    figure = Figure((4, 2), layout="constrained")
    for table in tables:
        result = load(table["image"].iloc[0])
        if (micrograph := source_image(result)) is None:
            continue
        pixels = micrograph.grey(frame := int(table["frame"].iloc[0]))
        ids = table["id"][table["frame"] == frame][: _SHOWN // len(tables)]
        for outline in result.particles.with_ids(ids).outlines:
            box = shapely.bounds(outline.centroid.buffer(6 + 2 * outline.area**0.5)).astype(int).clip(0)
            crop = pixels[box[1] : box[3] + 1, box[0] : box[2] + 1]
            axes = figure.add_subplot(2, _SHOWN // 2, len(figure.axes) + 1)
            low, high = intensity_range(crop)
            axes.imshow(crop, cmap="gray", vmin=low, vmax=high, interpolation="none")
            axes.plot(
                *np.subtract(shapely.get_coordinates(outline), box[:2]).T, color=LEFT_OUT, linewidth=0.6
            )
            axes.set_axis_off()
    return figure
