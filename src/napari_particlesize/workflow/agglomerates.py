"""Agglomerates for docks, the command line and scripts: a sample's structure, and training."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.micrograph import Micrograph
from napari_particlesize.core.progress import Progress, silent, span
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.core.result import Result
from napari_particlesize.measure.measured import measure_image
from napari_particlesize.measure.statistics.population import pool
from napari_particlesize.methods.agglomerates.ann_training import (
    PER_CLASS,
    Training,
    synthesise_examples,
    train_networks,
)
from napari_particlesize.methods.agglomerates.perceptrons import write_networks
from napari_particlesize.methods.agglomerates.rows import square_pixels
from napari_particlesize.methods.agglomerates.structure import Structure, structure_of
from napari_particlesize.workflow.analysis import open_image, picture

if TYPE_CHECKING:
    from napari_particlesize.methods.agglomerates.conditions import Conditions

MOST_IMAGES = 20
"""Of more images than this, so many are measured, evenly spread."""
_DEFAULTS = Recipe()


def agglomerate_structure(results: Result | Iterable[Result], recipe: Recipe = _DEFAULTS) -> Structure | None:
    """Pool images as one sample, and describe its agglomerates.

    Parameters
    ----------
    results : Result or iterable of Result
        The sample's images.
    recipe : Recipe, optional
        Its `filters`, and the constants in `agglomerates`.

    Returns
    -------
    Structure or None
        The `table` of agglomerates, the `measured` primaries and the `fractal` fit, with lengths in its
        `unit`. None if there is no agglomerate.

    Examples
    --------
    >>> api.agglomerate_structure(api.analyze("soot.tif", api.Recipe(method="agglomerate"))).fractal
    """
    results = [results] if isinstance(results, Result) else results
    images = [measure_image(result, recipe.filters) for result in results]
    return structure_of(pool(images, recipe.statistics), recipe.agglomerates)


def imaging_conditions(
    images: Sequence[str | Path | Micrograph], *, progress: Progress = silent
) -> list[Conditions]:
    """Measure blur, noise and illumination, for `train_agglomerate_ann`.

    Parameters
    ----------
    images : sequence of path or Micrograph
        The first frames of up to 20 are used. Those without agglomerates are passed over.
    progress : callable, optional
        As for `analyze`.

    Examples
    --------
    >>> conditions = api.imaging_conditions(["a.tif", "b.tif"])
    """
    # Imported here because it loads torch.
    from napari_particlesize.methods.agglomerates.conditions import measure_conditions

    chosen, found = np.linspace(0, len(images) - 1, min(len(images), MOST_IMAGES)).round().astype(int), []
    for done, index in enumerate(chosen):
        step, image = span(progress, done / len(chosen), (done + 1) / len(chosen)), images[index]
        step(0, "Measuring the images")
        micrograph = image if isinstance(image, Micrograph) else open_image(Path(image), _DEFAULTS)
        if conditions := measure_conditions(square_pixels(picture(micrograph), micrograph.calibration), step):
            found.append(conditions)
    if not found:
        raise ParticleSizeError("No agglomerate was found in these images: use images that show some.")
    return found


def train_agglomerate_ann(
    conditions: Sequence[Conditions],
    out: str | Path,
    *,
    per_class: int = PER_CLASS,
    progress: Progress = silent,
) -> Training:
    """Synthesise agglomerates like the measured ones, train `agglomerate-ann`, and write its networks.

    Parameters
    ----------
    conditions : sequence of Conditions
        From `imaging_conditions`.
    out : path
        The model file, ending in .safetensors.
    per_class : int, optional
        The agglomerates to synthesise for each number of primaries.
    progress : callable, optional
        As for `analyze`.

    Examples
    --------
    >>> print(api.train_agglomerate_ann(conditions, "mine.safetensors"))
    """
    from napari_particlesize.methods.agglomerates.conditions import source_like

    out = Path(out)
    if out.suffix.casefold() != ".safetensors" or out.is_dir():
        raise ParticleSizeError(f"{out} is no name for a model: name a file that ends in .safetensors.")
    out.parent.mkdir(parents=True, exist_ok=True)
    examples = synthesise_examples(source_like(conditions), per_class, progress=span(progress, 0, 0.9))
    training = train_networks(examples, progress=span(progress, 0.9, 1))
    write_networks(training.networks, out)
    return training


def write_training_report(conditions: Sequence[Conditions], training: Training, path: Path) -> None:
    """Write a page with what was measured, synthetic beside real agglomerates, and the training's plots."""
    from napari_particlesize.methods.agglomerates import report
    from napari_particlesize.report import html

    html.render(
        "agglomerate_training.html",
        path,
        sentence=str(training),
        plots={title: html.plot(draw, training) for title, draw in report.TRAINING_PLOTS.items()},
        images={
            f"Image {number}: {each}": html.plot(report.beside_synthetic, each)
            for number, each in enumerate(conditions, 1)
        },
    )
