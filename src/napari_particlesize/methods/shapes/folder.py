"""The shape classes of a result folder: their columns, and their section of the report."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from napari_particlesize.core.method import Load
from napari_particlesize.core.progress import Progress, silent
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.io.source import source_image
from napari_particlesize.measure.measured import MeasuredImage
from napari_particlesize.measure.statistics.samples import Sample
from napari_particlesize.methods.shapes import report
from napari_particlesize.methods.shapes.pooled import PooledShapes, pooled_shapes
from napari_particlesize.report.sections import Section

_MOST_PICTURES = 3

# The last folder's classes: its table, report and exports all want them, and they need every outline.
_known: dict[Any, PooledShapes | None] = {}


def add_columns(
    images: list[MeasuredImage], load: Load, recipe: Recipe, progress: Progress
) -> list[MeasuredImage]:
    """Add `shape_class`, the responsibilities and the moments, for the well-measured particles."""
    images = sorted(images, key=lambda image: image.result.name)
    shapes = _of_folder(images, load, recipe, progress)
    if shapes is None:
        return [replace(image, table=image.table.assign(shape_class=None)) for image in images]
    return [shapes.added_to(image, position, recipe.filters) for position, image in enumerate(images)]


def section(samples: Sequence[Sample], load: Load, recipe: Recipe) -> Section | None:
    images = sorted(
        (image for sample in samples for image in sample.images), key=lambda image: image.result.name
    )
    if (shapes := _of_folder(images, load, recipe, silent)) is None:
        return None
    owners, classes = shapes.rows["image"].to_numpy(), shapes.classes
    names = np.array([image.table["sample"].iloc[0] if len(image.table) else "" for image in images], object)
    totals = pd.DataFrame(classes.responsibilities, columns=classes.names).groupby(names[owners]).sum()
    fractions = totals.div(totals.sum(axis=1), axis=0)
    tables = {"The mixture, over all samples and with no weights": report.class_table(shapes)}
    pictures = {}
    for number in np.unique(owners)[:_MOST_PICTURES]:
        result = load(name := images[number].result.name)
        shown = (owners == number) & (
            shapes.rows["frame"] == shapes.rows["frame"][owners == number].min()
        ).to_numpy()
        ids = shapes.rows["id"][shown].to_numpy()
        pictures[name] = report.overlay(result, source_image(result), ids, classes.responsibilities[shown])
    record = {
        "unit": shapes.unit,
        "classes": shapes.table().to_dict("records"),
        "fractions": dict(zip(fractions.index, fractions.to_numpy().tolist(), strict=True)),
    }
    return Section(
        "shapes",
        "Shape classes",
        report.sentences(shapes, recipe.shapes),
        tables,
        report.plots(shapes),
        pictures,
        record,
    )


def _of_folder(
    images: Sequence[MeasuredImage], load: Load, recipe: Recipe, progress: Progress
) -> PooledShapes | None:
    # An image's `result` is the same object until its outlines or the filters change.
    key = (recipe.shapes, *((image.result, image.set_aside) for image in images))
    if (shapes := _known.get(key)) is None:
        shapes = pooled_shapes(
            images, lambda n: load(images[n].result.name), recipe.shapes, progress=progress
        )
        _known.clear()
        _known[key] = shapes
    return shapes
