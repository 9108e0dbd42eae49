"""Failures that a user can act on."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# torch, onnxruntime and GEOS report a failed allocation in words, and differently on each system.
_NO_MEMORY = ("out of memory", "not enough memory", "allocate memory", "bad_alloc", "bad allocation")
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class ParticleSizeError(Exception):
    """A failure whose message is one sentence that says what to do."""


class UnknownColumn(ParticleSizeError):
    """The settings name a column that the table does not have."""


class WrongCall(ParticleSizeError):
    """A mistake in the arguments or settings, found before anything was written."""


class NoModel(ParticleSizeError):
    """A network that cannot be had or run on this computer, whatever the image."""


class NotWritten(ParticleSizeError):
    """A file that could not be written. Its earlier version, if it had one, is untouched."""

    def __init__(self, path: Path, error: OSError) -> None:
        super().__init__(path, error)
        self.path, self.error = path, error

    def __str__(self) -> str:
        if is_disk_full(self.error):
            cause = "the disk is full: free some space or choose another folder"
        elif isinstance(self.error, PermissionError) and self.path.is_file():
            cause = "it is open in another program or read-only: close it or choose another folder"
        elif isinstance(self.error, PermissionError) or self.error.errno == errno.EROFS:
            cause = "its folder is read-only: choose another folder"
        else:
            cause = f"the system refused ({self.error.strerror or self.error}): check the name and the drive"
        return f"{self.path} was not written, as {cause}."


class Cancelled(Exception):
    """Raised by a progress callback to stop the work that called it."""


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError) or any(words in str(error) for words in _NO_MEMORY)


def is_disk_full(error: BaseException) -> bool:
    cause = error.error if isinstance(error, NotWritten) else error
    return isinstance(cause, OSError) and cause.errno in _NO_ROOM


def explain(error: BaseException) -> str:
    """Return the sentence that a user sees for any failure."""
    return (
        _known(error) or f"Something unexpected failed ({type(error).__name__}: {error}); please report it."
    )


@contextmanager
def explained() -> Iterator[None]:
    """Raise a lack of memory, or a fault of the disk, as a `ParticleSizeError`. Also a decorator."""
    try:
        yield
    except ParticleSizeError:
        raise
    except Exception as error:
        if sentence := _known(error):
            raise ParticleSizeError(sentence) from error
        raise


@contextmanager
def checking_call() -> Iterator[None]:
    """Raise whatever is wrong with the arguments or settings as a `WrongCall`."""
    try:
        yield
    except (ParticleSizeError, OSError) as error:
        raise WrongCall(explain(error)) from error


def _known(error: BaseException) -> str | None:
    if isinstance(error, ParticleSizeError):
        return str(error)
    if is_out_of_memory(error):
        return "There is not enough memory: close other programs, or use a smaller model or image."
    if is_disk_full(error):
        return "The disk is full: free some space or save somewhere else."
    if isinstance(error, PermissionError) and error.filename:
        return f"{error.filename} is protected or open in another program: close it or check its permissions."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}; check the name and the drive."
    return None
