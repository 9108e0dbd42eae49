"""How a method declares itself. `core/method_table.py` lists the declarations.

The recipe, the command line, the forms, batches, comparisons and the report derive from these classes.
A declaration is imported even for `--help`, so it imports its own implementation only when it is called.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

from napari_particlesize.core.calibration import Calibration
from napari_particlesize.core.progress import Progress
from napari_particlesize.core.settings.base import Settings

if TYPE_CHECKING:
    import pandas as pd

    from napari_particlesize.core.arrays import Floats, Image
    from napari_particlesize.core.decisions import Decisions
    from napari_particlesize.core.particles import Particles
    from napari_particlesize.core.recipe import Recipe
    from napari_particlesize.core.result import EdgeModel, Region, Result
    from napari_particlesize.core.settings.filters import Filters
    from napari_particlesize.io.tables import TableOptions
    from napari_particlesize.measure.measured import MeasuredImage
    from napari_particlesize.measure.statistics.samples import Sample
    from napari_particlesize.report.sections import Section

type Load = Callable[[str], Result]
"""Reads an image's whole result by its name; a `MeasuredImage` holds no outlines."""


class Method:
    """What every method declares. Subclass `Detector`, `StackDetector` or `Addition`."""

    name: ClassVar[str] = ""
    """As in `--method` and in stored results."""
    label: ClassVar[str] = ""
    """As in the window's lists."""
    settings: ClassVar[Mapping[str, type[Settings]]] = {}
    """Its sections of the recipe, by name. Methods may share one."""
    later_settings: ClassVar[tuple[str, ...]] = ()
    """The fields of those sections that move no outline, so that a batch need not search again."""
    columns: ClassVar[tuple[str, ...]] = ()
    """The columns that it adds to `particles.csv`, as they are called if there is a pixel size."""
    class_column: ClassVar[str] = ""
    """The one among them that names a particle's class, if any."""
    files: ClassVar[tuple[str, ...]] = ()
    """The tables that its section writes into the result folder."""
    along_centre_lines: ClassVar[bool] = False
    """Whether its lengths and widths follow a centre line, which may bend."""

    def sentence(self, recipe: Recipe) -> str:
        """Return its sentence in the methods paragraph, if it has one."""
        return ""

    def section(self, samples: Sequence[Sample], load: Load, recipe: Recipe) -> Section | None:
        """Return its section of the report and of `summary.json`, if it has one."""
        return None

    def was_used(self, recipe: Recipe, image: MeasuredImage) -> bool:
        """Tell whether it made an image's rows, or added to them."""
        return image.result.method == self.name

    def outline_settings(self, recipe: Recipe) -> dict[str, dict[str, Any]]:
        """Return the values that decide its outlines, by section and field."""
        later = set(self.later_settings)
        values = {name: recipe.section(name).model_dump(mode="json", exclude=later) for name in self.settings}
        return {name: fields for name, fields in values.items() if fields}

    def colours(self, column: str, values: Iterable[str]) -> tuple[dict[str, str], str] | None:
        """Return the legend of one of its columns and the colour of other values, if it has its own."""
        return None

    def after_edit(self, image: Image, particles: Particles, result: Result) -> Particles:
        """Renew its own columns for outlines that the user has made in a frame of `result`."""
        return particles

    def presented(self, recipe: Recipe, result: Result) -> Recipe:
        """Return the recipe with the statistics that suit its result, unless the user chose others."""
        return recipe


class View(NamedTuple):
    """One grey frame, without its data bar and lettering, and what is known about it."""

    image: Image
    calibration: Calibration | None
    acquisition: Mapping[str, str]
    decisions: Decisions


@dataclass(frozen=True)
class Detection:
    """A frame's particles, its `support` and `not_specimen` regions, and sentences for the user."""

    particles: Particles
    regions: tuple[Region, ...] = ()
    notes: tuple[str, ...] = ()
    vote: float = 0.0
    """The frame's say on the sample's polarity: about a count of particles, negative for dark ones."""


class Detector(Method):
    """Finds the particles of one frame. `workflow/analysis.py` then refines and flags them."""

    detection_limit_px: ClassVar[float]
    """The smallest equivalent diameter that it finds reliably."""
    follows_edge_model: ClassVar[bool] = True
    """If not, its outlines are final and the edge model is `none`."""
    follows_polarity: ClassVar[bool] = False
    """Whether it votes on the polarity, and follows the sample's. While that is open, it follows its vote."""
    decides_occlusion: ClassVar[bool] = False
    """Whether it sets `occluded` itself, as it recovers the hidden parts of outlines."""

    def detect(self, view: View, recipe: Recipe, progress: Progress) -> Detection:
        raise NotImplementedError

    def refine(self, image: Image, particles: Particles, model: EdgeModel, progress: Progress) -> Particles:
        """Move its outlines to the edge."""
        from napari_particlesize.measure import edges

        return edges.refine(image, particles, model, progress=progress)


class Frames(NamedTuple):
    """Grey frames of one size and scale, which are read by their index."""

    read: Callable[[int], Image]
    total: int
    calibration: Calibration | None


class StackDetector(Method):
    """Finds final outlines in frames that share a background. A folder's files together form the stack."""

    fewest_frames: ClassVar[int] = 1
    """Folders with fewer frames are surveyed together."""
    table_suffixes: ClassVar[tuple[str, ...]] = ()
    """Files that are no images, and that `read_table` takes in their place."""

    def survey(self, frames: Frames, recipe: Recipe, progress: Progress) -> Any:
        """Return what the files of a stack share, as a value that can be sent to a worker."""
        raise NotImplementedError

    def detect(
        self, frames: Frames, start: Result, recipe: Recipe, survey: Any, progress: Progress
    ) -> Result:
        """Return `start` with the particles of its frames. Without a `survey`, they are the whole stack."""
        raise NotImplementedError

    def read_table(self, path: Path, options: TableOptions | None) -> Result:
        raise NotImplementedError

    def finishing(self, recipe: Recipe, folder: Path | None) -> Callable[[Result], Result]:
        """Return the step that applies `later_settings` to a new or kept result; it is sent to workers."""
        raise NotImplementedError


class Addition(Method):
    """Adds to the particles of any detector, once its own section of the recipe is `enabled`."""

    def is_enabled(self, recipe: Recipe) -> bool:
        return any(dict(recipe.section(name))["enabled"] for name in self.settings)

    def was_used(self, recipe: Recipe, image: MeasuredImage) -> bool:
        return any(column in image.table for column in self.columns)

    def add_to_frame(
        self, image: Image, particles: Particles, recipe: Recipe, progress: Progress
    ) -> Particles:
        """Return a frame's refined particles with further rows or columns, which are stored."""
        return particles

    def add_to_table(
        self, images: list[MeasuredImage], load: Load, recipe: Recipe, progress: Progress
    ) -> list[MeasuredImage]:
        """Return the images of a whole run with columns that depend on them all, and are not stored."""
        return images


class Classes(Protocol):
    """The classes of the particles of several images, which are known by their positions."""

    @property
    def names(self) -> tuple[str, ...]:
        """The images' names."""

    def added_to(self, image: MeasuredImage, position: int | None, filters: Filters) -> MeasuredImage:
        """Return an image with the columns of the one at `position`; with None, they are empty."""

    def colours(self, table: pd.DataFrame) -> tuple[Floats, dict[str, str]]:
        """Return red, green, blue and alpha for each row of a table with those columns, and a legend."""


class Classifier(Addition):
    """Sorts the particles of all images together. Its columns are not stored, so it moves no outline."""

    def classify(
        self,
        images: Sequence[MeasuredImage],
        load: Callable[[int], Result],
        recipe: Recipe,
        progress: Progress,
    ) -> Classes | None:
        """Return the classes, if any particle can have one. `load` gives the result of the nth image."""
        raise NotImplementedError
