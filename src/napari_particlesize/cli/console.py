"""What every command shows: a progress bar and failures, both on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.progress import Progress as Bar

from napari_particlesize.core.progress import Progress


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Yield a callback that drives a bar with the time left. Only a terminal shows it."""
    console = Console(stderr=True)
    text = TextColumn("{task.description}", markup=False)
    columns = (BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), text)
    with Bar(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=1)

        def report(fraction: float, message: str = "", found: object = None) -> None:
            bar.update(task, completed=fraction, description=message or None)

        yield report


def complain(message: str) -> None:
    print(message, file=sys.stderr)
