"""Failures that a user can act on."""

import errno


class ParticleSizeError(Exception):
    """A failure whose message is one sentence that says what to do."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the work that called it."""


def explain(error: BaseException) -> str:
    """Return the sentence that a user sees for any failure."""
    if isinstance(error, ParticleSizeError):
        return str(error)
    # torch reports a failed allocation as a plain RuntimeError.
    if isinstance(error, MemoryError) or any(s in str(error) for s in ("out of memory", "allocate memory")):
        return "There is not enough memory: close other programs, or use a smaller model or image."
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return "The disk is full: free some space or save somewhere else."
    if isinstance(error, PermissionError):
        name = error.filename2 or error.filename
        return f"{name} is read-only or open in another program: close it or choose another folder."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}; check the name and the drive."
    return f"Something unexpected failed ({type(error).__name__}: {error}); please report it."
