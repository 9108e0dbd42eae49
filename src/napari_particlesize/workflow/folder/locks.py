"""One batch at a time in a result folder, and one writer at a time. The system frees a lock in a crash."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from napari_particlesize.core.errors import NotWritten, ParticleSizeError
from napari_particlesize.core.progress import Progress, silent

_PATIENCE_S = 0.2


@contextmanager
def running(folder: Path) -> Iterator[None]:
    """Refuse a second batch. A folder that cannot be written fails here, at once."""

    def refuse(*_: object, **__: object) -> None:
        raise ParticleSizeError(f"Another run is writing to {folder}: wait for it, or choose another folder.")

    is_new = not folder.exists()
    try:
        with _held(folder / ".run.lock", refuse):
            yield
    finally:
        if is_new:
            with suppress(OSError):
                folder.rmdir()  # Only if the run has written nothing.


def writing(folder: Path, progress: Progress = silent) -> AbstractContextManager[None]:
    """Wait for another writer to finish. A batch holds this only briefly, so Save works meanwhile."""
    return _held(folder / ".write.lock", progress)


@contextmanager
def _held(path: Path, waiting: Progress) -> Iterator[None]:
    lock = FileLock(path.resolve(), is_singleton=True)  # A thread that holds it may take it again.
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        while True:
            with suppress(Timeout):
                lock.acquire(_PATIENCE_S)
                break
            waiting(0, "Waiting for another program to finish writing")
    except OSError as error:
        raise NotWritten(path.parent, error) from error
    try:
        yield
    finally:
        if lock.lock_counter == 1:
            with suppress(OSError):  # A waiter notices that its file has gone, and makes another.
                path.unlink()
        lock.release()
