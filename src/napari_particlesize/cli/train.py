"""`particlesize train`: teach the detector from corrected results."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from napari_particlesize.cli.console import progress_bar
from napari_particlesize.core.errors import ParticleSizeError


def train(
    results: Annotated[list[Path], Parameter(negative=())],
    /,
    *,
    out: Path,
    method: Literal["detector", "agglomerate-ann"] = "detector",
    device: Literal["auto", "cuda", "mps", "cpu"] = "auto",
) -> int:
    """Teach the detector from corrected images, or train the agglomerate networks, and write a model file.

    Parameters
    ----------
    results
        Result folders, of which the images corrected by hand are used. To use an image whether or not it
        was corrected, name its own folder under `images`. For agglomerate-ann: images, or folders of them.
    out
        The model file to write, such as gold.safetensors.
    method
        What to train. agglomerate-ann needs no corrections: it trains on synthetic likenesses of the images.
    device
        Where the detector is taught; auto takes a GPU that works.
    """
    if method == "agglomerate-ann":
        return _train_agglomerate_ann(results, out)
    # Imported here so that `--help` does not wait for them.
    from napari_particlesize.io.source import source_image
    from napari_particlesize.workflow.store import OUTLINES, read_outlines
    from napari_particlesize.workflow.teaching import teach_from

    chosen = {}
    for folder in results:
        paths = sorted(folder.rglob(OUTLINES))
        if not paths:
            raise ParticleSizeError(f"{folder} is not a result folder: choose one made by Save or analyze.")
        for path in paths:
            result = read_outlines(path)
            if result.corrected or path.parent == folder or len(paths) == 1:
                chosen[path.resolve()] = result
    if not chosen:
        raise ParticleSizeError(
            f"No image in {', '.join(map(str, results))} has been corrected: correct one and save it."
        )
    images = []
    for result in chosen.values():
        if (micrograph := source_image(result)) is None:
            raise ParticleSizeError(
                f"{result.source or result.name} has moved or changed: put the image back."
            )
        images.append(
            (replace(micrograph, imaged_rows=result.imaged_rows, annotations=result.annotations), result)
        )
    supported = all(result.method == "supported" for result in chosen.values())
    print("Teaching from", ", ".join(result.name for result in chosen.values()))
    with progress_bar() as progress:
        print(teach_from(images, out, supported=supported, device=device, progress=progress))
    return 0


def _train_agglomerate_ann(inputs: list[Path], out: Path) -> int:
    from napari_particlesize.core.progress import span
    from napari_particlesize.io.read import find_images
    from napari_particlesize.workflow import agglomerates

    with progress_bar() as progress:
        conditions = agglomerates.imaging_conditions(find_images(inputs), progress=span(progress, 0, 0.05))
        training = agglomerates.train_agglomerate_ann(conditions, out, progress=span(progress, 0.05, 1))
    agglomerates.write_training_report(conditions, training, report := out.with_suffix(".html"))
    print(*(f"Image {number}: {each}." for number, each in enumerate(conditions, 1)), training, sep="\n")
    print(f"Use it with --agglomerates-model {out}. The plots are in {report}")
    return 0
