"""What a result folder holds: its images, read once and measured."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import shapely

from napari_particlesize.core.errors import ParticleSizeError, explain
from napari_particlesize.core.method import Load
from napari_particlesize.core.method_table import additions
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.progress import Progress, silent, span
from napari_particlesize.core.recipe import Recipe, read_recipe
from napari_particlesize.core.result import Result
from napari_particlesize.core.settings.filters import Filters
from napari_particlesize.measure.measured import MeasuredImage, measure_image
from napari_particlesize.measure.statistics.samples import Sample, group
from napari_particlesize.workflow.folder.marks import read_marks
from napari_particlesize.workflow.store import OUTLINES, outline_files, read_result

RECIPE = "recipe.toml"


@dataclass(frozen=True, eq=False)
class Entry:
    """One image of a result folder. `result` has no particles, and is None if the file is damaged.

    `measured` is None if `problem` says why. `drawing` is a digest of its outlines and scale.
    """

    name: str
    result: Result | None = None
    measured: MeasuredImage | None = None
    drawing: str = ""
    problem: str = ""

    @property
    def key(self) -> str:
        """Changes whenever the image's overlay or labels would."""
        rows = self.measured.table[["id", "frame", "status"]].to_numpy().tolist() if self.measured else []
        return hashlib.sha256(f"{self.drawing}{rows!r}".encode()).hexdigest()


# Reading and measuring outlines is most of a summary's time, and a Save changes only one image of many.
# This holds the tables of the folder that was read last.
_known: dict[Path, tuple[object, Entry]] = {}


def image_folder(folder: Path, name: str) -> Path:
    return folder / "images" / name


def loader(folder: Path) -> Load:
    return lambda name: read_result(image_folder(folder, name))


def is_result_folder(folder: Path) -> bool:
    return next(iter(_names(folder)), None) is not None


def saved_recipe(folder: Path) -> Recipe:
    """Return the folder's recipe, or the default one if it has none."""
    return read_recipe(folder / RECIPE) if (folder / RECIPE).exists() else Recipe()


def read_entries(folder: Path, filters: Filters, *, progress: Progress = silent) -> list[Entry]:
    """Return the folder's images in the order of their names."""
    names, entries = sorted(_names(folder)), []
    places = [image_folder(folder.resolve(), name) for name in names]
    aside = read_marks(folder).left_out
    for place in set(_known) - set(places):
        _known.pop(place, None)
    for done, (name, place) in enumerate(zip(names, places, strict=True)):
        progress(done / len(names), f"Reading {name}")
        stamp, known = _stamp(place, filters), _known.get(place)
        if known is None or known[0] != stamp:
            known = _known[place] = (stamp, _read(place, name, filters))
        entry = known[1]
        entries.append(
            replace(entry, measured=entry.measured.aside()) if entry.measured and name in aside else entry
        )
    return entries


def read_samples(
    folder: Path | str, recipe: Recipe, *, intervals: bool = True, progress: Progress = silent
) -> list[Sample]:
    """Return a result folder's samples with their statistics.

    Parameters
    ----------
    folder : path
        The result folder. Every image in it must be readable.
    recipe : Recipe
        Its filters, statistics and shape classes apply.
    intervals : bool, optional
        Whether to add 95% intervals and fits, which takes longer.
    progress : callable, optional
        As for `analyze`.

    Examples
    --------
    >>> (sample,) = api.read_samples("results", api.folder_recipe("results"))
    >>> sample.summary.estimates["d50"]
    """
    folder = Path(folder)
    outline_files(folder)
    entries = read_entries(folder, recipe.filters, progress=span(progress, 0, 0.8))
    for entry in entries:
        if entry.problem:
            raise ParticleSizeError(entry.problem)
    images = pooled_images(folder, entries, recipe, span(progress, 0.8, 0.8))
    return group(images, recipe.statistics, intervals=intervals, progress=span(progress, 0.8, 1))


def pooled_images(
    folder: Path, entries: Iterable[Entry], recipe: Recipe, progress: Progress
) -> list[MeasuredImage]:
    """Return the readable images, with the columns that depend on them all."""
    images = [entry.measured for entry in entries if entry.measured]
    for addition in additions(recipe) if images else ():
        images = addition.add_to_table(images, loader(folder), recipe, progress)
    return images


def entry_of(result: Result, filters: Filters) -> Entry:
    measured = measure_image(result, filters)
    particles = result.particles
    shapes = [*particles.outlines, *particles["caliper"], *(region.outline for region in result.regions)]
    key = hashlib.sha256(shapely.get_coordinates(shapes).tobytes())
    key.update(
        repr((result.calibration and str(result.calibration), result.checksum, result.channel)).encode()
    )
    return Entry(result.name, measured.result, measured, key.hexdigest())


def remember(folder: Path, entry: Entry, filters: Filters) -> None:
    """Note the entry of an image that has just been written, to save reading it back."""
    place = image_folder(folder.resolve(), entry.name)
    _known[place] = (_stamp(place, filters), entry)


def naming(name: str, error: BaseException) -> str:
    """Return the sentence for a failure, starting with the image's name."""
    sentence = explain(error)
    return sentence if sentence.startswith(name) else f"{name}: {sentence}"


def _names(folder: Path) -> Iterable[str]:
    for place, _, files in os.walk(folder / "images"):
        if OUTLINES in files:
            yield Path(place).relative_to(folder / "images").as_posix()


def _stamp(place: Path, filters: Filters) -> object:
    status = (place / OUTLINES).stat()
    return status.st_ino, status.st_mtime_ns, status.st_size, filters


def _read(place: Path, name: str, filters: Filters) -> Entry:
    header = None
    try:
        result = replace(read_result(place), name=name)
        header = replace(result, particles=Particles.from_outlines())
        return entry_of(result, filters)
    except (ParticleSizeError, OSError) as error:
        return Entry(name, header, problem=naming(name, error))
