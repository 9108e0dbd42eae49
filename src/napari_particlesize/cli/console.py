"""What every command shows: a progress bar and failures on standard error, and the device that it uses."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from napari_particlesize.core.progress import Progress, silent


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Yield a callback that drives a bar with the time left. Only a terminal shows it."""
    if not sys.stderr.isatty():
        yield silent
        return
    from rich import console, progress

    text = progress.TextColumn("{task.description}", markup=False)
    columns = (progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeRemainingColumn(), text)
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=1)

        def report(fraction: float, message: str = "", found: object = None) -> None:
            bar.update(task, completed=fraction, description=message or None)

        yield report


def complain(message: str) -> None:
    print(message, file=sys.stderr)


def announce(message: str) -> None:
    """Print a line in the middle of the work, which goes on even if nobody reads it."""
    with suppress(OSError):
        print(message)


@contextmanager
def ending_with_the_reader() -> Iterator[None]:
    """Exit quietly if the program that reads our output, such as `head`, has had enough."""
    try:
        yield
        sys.stdout.flush()
    except OSError as error:
        on_windows = sys.platform == "win32" and error.errno == errno.EINVAL and not error.filename
        if not (isinstance(error, BrokenPipeError) or on_windows):
            raise
        for stream in (sys.stdout, sys.stderr):  # Python flushes both again as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        sys.exit(141)  # What a shell reports for any program that a closed pipe has ended.
