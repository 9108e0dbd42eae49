"""A batch on dask.distributed. Workers read and analyse; only the caller writes the result folder."""

import threading
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from napari_particlesize.core.decisions import Decisions
from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.progress import Progress, silent
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.workflow.batch.outcome import SchedulerLost
from napari_particlesize.workflow.batch.steps import Finished, Task, analysed, open_task, probe
from napari_particlesize.workflow.folder.images import Prepared, prepare

# A worker's threads share its one copy of the model, so they take turns with it.
_model = threading.Lock()


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    try:
        from distributed import Client
    except ImportError as error:
        raise ParticleSizeError(
            "A scheduler needs Dask: pip install 'napari-particlesize[cluster]'."
        ) from error
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ParticleSizeError(f"No Dask scheduler answers at {address}: check the address.") from error
    with client:
        yield Cluster(client)


class Cluster:
    """Does what `Here` does, on the workers. Dask repeats the images of a worker that dies."""

    def __init__(self, client: Any) -> None:
        self._client, self._news = client, threading.Event()

    def decide(self, paths: Sequence[Path], recipe: Recipe, progress: Progress) -> Decisions:
        """If an image kills the workers, the smaller half of the files decides, and so on."""
        while True:
            future = self._submit(_decide, paths, recipe)
            self._wait([future], progress, 0, "Choosing the edge model")
            if not paths or not _was_killed(future):
                return _outcome(future)
            paths = sorted(filter(Path.is_file, paths), key=lambda path: path.stat().st_size)[
                : len(paths) // 2
            ]

    def call[T](self, work: Callable[[Progress], T], progress: Progress) -> T:
        future = self._submit(work, silent)
        self._wait([future], progress, 0, "Waiting for a Dask worker")
        return _outcome(future)

    def run(
        self, tasks: Sequence[Task], recipe: Recipe, progress: Progress
    ) -> Generator[tuple[str, Finished]]:
        waiting, done = iter(tasks), 0
        running: dict[Any, str] = {}
        while done < len(tasks):
            # Only a few images a thread are under way, so that results never pile up in memory.
            for task in islice(waiting, max(3 * self._threads() + 1 - len(running), 0)):
                running[self._submit(_analyse, task, recipe)] = task.name
            for future in self._wait(running, progress, done / len(tasks), f"{done} of {len(tasks)} images"):
                done += 1
                yield running.pop(future), partial(_outcome, future)

    def _submit(self, work: Callable[..., Any], *arguments: Any) -> Any:
        future = self._client.submit(partial(work, *arguments), pure=False)
        future.add_done_callback(lambda _: self._news.set())
        return future

    def _threads(self) -> int:
        with suppress(OSError, RuntimeError):
            if self._client.status == "running":
                return sum(self._client.nthreads().values())
        raise SchedulerLost

    def _wait(self, futures: Collection[Any], progress: Progress, fraction: float, message: str) -> list[Any]:
        while True:
            self._news.clear()
            if any(future.cancelled() for future in futures):
                raise SchedulerLost
            progress(fraction, message if self._threads() else "Waiting for a Dask worker")
            if finished := [future for future in futures if future.done()]:
                return finished
            self._news.wait(0.5)


def _was_killed(future: Any) -> bool:
    from distributed import KilledWorker

    return isinstance(future.exception(), KilledWorker)


def _outcome(future: Any) -> Any:
    if _was_killed(future):
        raise ParticleSizeError("Every worker that took the image died: give the workers more memory.")
    return future.result()


def _decide(paths: Sequence[Path], recipe: Recipe) -> Decisions:
    with _model:
        return probe(paths, recipe, silent)[0]


def _analyse(task: Task, recipe: Recipe) -> Prepared:
    micrograph = open_task(task, recipe)
    with _model:
        result = analysed(micrograph, task, recipe, silent)
    return prepare(result, micrograph, recipe.filters)
