"""A batch on dask.distributed. Workers read and analyse; only the caller writes the result folder."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.progress import Progress, silent
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.core.result import EdgeModel
from napari_particlesize.workflow.analysis import open_image
from napari_particlesize.workflow.batch.steps import Finished, Task, analysed, probe_edge_model
from napari_particlesize.workflow.folder.images import Prepared, prepare

# A worker's threads share its one copy of the model, so they take turns with it.
_model = threading.Lock()


@contextmanager
def connect(address: str) -> Iterator["Cluster"]:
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
        self._client = client

    def edge_model(self, paths: Sequence[Path], recipe: Recipe, progress: Progress) -> EdgeModel:
        future = self._client.submit(_edge_model, paths, recipe, pure=False)
        self._wait([future], progress, 0, "Choosing the edge model")
        return _outcome(future)

    def run(
        self, tasks: Sequence[Task], recipe: Recipe, progress: Progress
    ) -> Iterator[tuple[str, Finished]]:
        waiting, done = iter(tasks), 0
        running: dict[Any, str] = {}
        while done < len(tasks):
            # Only a few images a thread are under way, so that results never pile up in memory.
            room = 3 * sum(self._client.nthreads().values()) + 1 - len(running)
            for task in islice(waiting, max(room, 0)):
                running[self._client.submit(partial(_analyse, task, recipe), pure=False)] = task.name
            for future in self._wait(
                list(running), progress, done / len(tasks), f"{done} of {len(tasks)} images"
            ):
                done += 1
                yield running.pop(future), partial(_outcome, future)

    def _wait(self, futures: list[Any], progress: Progress, fraction: float, message: str) -> list[Any]:
        from distributed import wait

        while True:
            if self._client.status != "running" or any(future.cancelled() for future in futures):
                raise ParticleSizeError("The Dask scheduler was lost: run the same command again to resume.")
            progress(fraction, message if self._client.nthreads() else "Waiting for a Dask worker")
            if finished := [future for future in futures if future.done()]:
                return finished
            with suppress(TimeoutError):
                wait(futures, timeout=0.5, return_when="FIRST_COMPLETED")


def _outcome(future: Any) -> Any:
    from distributed import KilledWorker

    try:
        return future.result()
    except KilledWorker as error:
        raise ParticleSizeError(
            "Every worker that took the image died: give the workers more memory."
        ) from error


def _edge_model(paths: Sequence[Path], recipe: Recipe) -> EdgeModel:
    with _model:
        return probe_edge_model(paths, recipe, silent)[0]


def _analyse(task: Task, recipe: Recipe) -> Prepared:
    micrograph = open_image(task.path, recipe)
    with _model:
        result = analysed(micrograph, task, recipe, silent)
    return prepare(result, micrograph, recipe.filters)
