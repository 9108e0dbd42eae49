"""The work on a batch's images, on this computer or on a worker."""

import math
import traceback
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from napari_particlesize.core.decisions import Decisions
from napari_particlesize.core.errors import Cancelled, NoModel, NotWritten
from napari_particlesize.core.method import StackDetector
from napari_particlesize.core.method_table import detectors
from napari_particlesize.core.micrograph import Micrograph
from napari_particlesize.core.progress import Progress, span
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.core.result import Result
from napari_particlesize.workflow.analysis import analyze, decide, frames_of, open_image
from napari_particlesize.workflow.batch.stacks import reopened
from napari_particlesize.workflow.folder.images import Prepared, prepare

Finished = Callable[[], Prepared]
"""Returns what is to be written for an image, or raises what went wrong with it."""

_PROBES = 4
_MONTAGE_PIXELS = 100_000_000
"""Beside so many pixels, no other image is worked on."""


class Task(NamedTuple):
    """An image to analyse, and the facts to store with its result.

    A file of a stack has its `start` as `find_stacks` described it, the stack's `survey`, and a `finish`.
    """

    path: Path
    name: str
    provenance: dict[str, str]
    start: Result | None = None
    survey: Any = None
    finish: Callable[[Result], Result] | None = None


class Engine(Protocol):
    """Where the work is done: `Here`, or on a `Cluster`."""

    def decide(self, paths: Sequence[Path], recipe: Recipe, progress: Progress) -> Decisions: ...

    def call[T](self, work: Callable[[Progress], T], progress: Progress) -> T: ...

    def run(
        self, tasks: Sequence[Task], recipe: Recipe, progress: Progress
    ) -> Generator[tuple[str, Finished]]: ...


def probe(
    paths: Sequence[Path],
    recipe: Recipe,
    progress: Progress,
    starting: Callable[[Path], None] = lambda _: None,
) -> tuple[Decisions, dict[Path, Micrograph]]:
    """Decide on a few images spread over the run, and return the decisions with those images.

    A file that fails here is passed over: it fails again in its turn, and is reported then.
    """
    stride, title = max(1, math.ceil(len(paths) / _PROBES)), "Looking at a few images first"
    opened: dict[Path, Micrograph] = {}
    for start in range(0, len(paths), stride):
        if sum(math.prod(micrograph.shape) for micrograph in opened.values()) > _MONTAGE_PIXELS:
            break
        for path in paths[start : start + stride]:
            progress(0, title)
            starting(path)
            with suppress(Exception):
                opened[path] = open_image(path, recipe)
                break
    started: list[Path] = []

    def in_turn() -> Iterator[Micrograph]:
        started.clear()
        for path, micrograph in list(opened.items()):
            started.append(path)
            starting(path)
            yield micrograph

    untried = deque(path for path in paths if path not in opened)

    def spares() -> Iterator[Micrograph]:
        while untried:
            started.append(path := untried.popleft())
            starting(path)
            yield open_image(path, recipe)

    def report(fraction: float, message: str = "", found: object = None) -> None:
        progress(min(1, (len(started) - 1 + fraction) / max(len(opened), 1)), title)

    while True:
        try:
            return decide(in_turn(), recipe, report, spares=spares()), opened
        except Exception as error:
            if isinstance(error, Cancelled | NoModel | NotWritten) or not started:
                raise
            if opened.pop(started[-1], None) is None:  # A spare failed, so the others are known to be empty.
                opened.clear()


def open_task(task: Task, recipe: Recipe) -> Micrograph:
    return reopened(task.start) if task.start else open_image(task.path, recipe)


def analysed(micrograph: Micrograph, task: Task, recipe: Recipe, progress: Progress) -> Result:
    if isinstance(method := detectors()[recipe.method], StackDetector):
        assert task.start is not None
        result = method.detect(frames_of(micrograph, task.start), task.start, recipe, task.survey, progress)
    else:
        result = analyze(micrograph, recipe, name=task.name, progress=progress)
    return recorded(result, task)


def recorded(result: Result, task: Task) -> Result:
    """Return a new result as the folder keeps it."""
    provenance = result.provenance | task.provenance | {"calibration": str(result.calibration)}
    result = replace(result, name=task.name, provenance=provenance)
    return task.finish(result) if task.finish else result


class Here:
    """Analyses in the calling thread, while another thread reads the next file.

    `starting` hears of each file before the work on it.
    """

    def __init__(self, starting: Callable[[Path], None]) -> None:
        self._starting = starting
        self._opened: dict[Path, Micrograph] = {}

    def decide(self, paths: Sequence[Path], recipe: Recipe, progress: Progress) -> Decisions:
        decisions, self._opened = probe(paths, recipe, progress, self._starting)
        return decisions

    def call[T](self, work: Callable[[Progress], T], progress: Progress) -> T:
        return work(progress)

    def run(
        self, tasks: Sequence[Task], recipe: Recipe, progress: Progress
    ) -> Generator[tuple[str, Finished]]:
        tasks = sorted(tasks, key=lambda task: task.path not in self._opened)
        with ThreadPoolExecutor(1, "particlesize-read") as reader:
            reads = (reader.submit(self._open, task, recipe) for task in tasks)
            coming = next(reads, None)
            for done, task in enumerate(tasks):
                current, coming = coming, next(reads, None)
                assert current is not None
                step = _titled(
                    span(progress, done / len(tasks), (done + 1) / len(tasks)),
                    f"{task.name} ({done + 1} of {len(tasks)})",
                )
                step(0)
                self._starting(task.path)
                yield task.name, _finished(current, task, recipe, step)

    def _open(self, task: Task, recipe: Recipe) -> Micrograph:
        return self._opened.pop(task.path, None) or open_task(task, recipe)


def _finished(read: Future[Micrograph], task: Task, recipe: Recipe, progress: Progress) -> Finished:
    done: Future[Prepared] = Future()
    try:
        micrograph = read.result()
        finish = partial(prepare, analysed(micrograph, task, recipe, progress), micrograph, recipe.filters)
        if math.prod(micrograph.shape) < _MONTAGE_PIXELS:
            return finish
        done.set_result(finish())
    except Cancelled:
        raise
    except Exception as error:
        traceback.clear_frames(error.__traceback__)  # They hold the arrays that may have filled the memory.
        done.set_exception(error)
    return done.result


def _titled(progress: Progress, title: str) -> Progress:
    def report(fraction: float, message: str = "", found: object = None) -> None:
        progress(fraction, title)

    return report
