"""What a case of `speed.py` is made of.

A case is a generator of rows. It runs in a process of its own, whose memory `speed.py` samples from outside.
"""

import multiprocessing
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class Bench:
    """What a case is given. With `quick` it uses tiny sizes, which only show that it runs."""

    scratch: Path
    data: Path
    quick: bool = False
    grid_limit: float | None = None


@dataclass(frozen=True)
class Timing:
    """Wall seconds, and the `span` of `time.time()` in which to look for the peak memory.

    Work that was done `apart` is charged the memory of the case's child processes, and not its own.
    `stall` is the longest time, in seconds, for which the window did not respond.
    """

    seconds: float
    span: tuple[float, float]
    apart: bool = False
    stall: float | None = None
    unfinished: bool = False

    def times(self, factor: float) -> Timing:
        return replace(self, seconds=factor * self.seconds)


@dataclass(frozen=True)
class Row:
    """One line of the table. `baseline` names what took `theirs`; `note` holds a check of the result."""

    job: str
    through: Literal["dock", "command", "Python"]
    ours: Timing
    baseline: str = ""
    theirs: Timing | None = None
    note: str = ""


Case = Callable[[Bench], Iterator[Row]]
CASES: dict[str, Case] = {}
SLOW: set[str] = set()


def case(function: Case) -> Case:
    """Add a case to the default run. Its name is the function's, with hyphens."""
    CASES[function.__name__.replace("_", "-")] = function
    return function


def slow_case(function: Case) -> Case:
    """Add a case that runs only when it is named."""
    SLOW.add(function.__name__.replace("_", "-"))
    return case(function)


def median(timings: Iterable[Timing]) -> Timing:
    """Join repeats: the median time, and the longest stall."""
    each = list(timings)
    return Timing(
        statistics.median(timing.seconds for timing in each),
        (each[0].span[0], each[-1].span[1]),
        each[0].apart,
        max((timing.stall for timing in each if timing.stall is not None), default=None),
    )


def timed(work: Callable[..., object], *arguments: object, repeats: int = 1, apart: bool = False) -> Timing:
    """Time a call. Imports and models count, so call it once before if they should not."""

    def once() -> Timing:
        began, start = time.time(), time.perf_counter()
        work(*arguments)
        return Timing(time.perf_counter() - start, (began, time.time()), apart)

    return median(once() for _ in range(repeats))


def python(*arguments: object, repeats: int = 1) -> Timing:
    """Time a new Python process from its start to its exit."""

    def run() -> None:
        done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, errors="replace")
        if done.returncode:
            raise RuntimeError(done.stderr)

    return timed(run, repeats=repeats, apart=True)


def command(*arguments: object, repeats: int = 1) -> Timing:
    """Time `particlesize` from its start to its exit."""
    return python("-c", "from napari_particlesize.cli.main import main; main()", *arguments, repeats=repeats)


def limited(prepare: Callable[[], Callable[[], object]], limit: float | None) -> Timing:
    """Time the work that `prepare` returns, in a process that is stopped after `limit` seconds of it."""
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_prepare_and_work, args=(prepare, sender))
    process.start()
    sender.close()
    try:
        receiver.recv()
        timing = timed(receiver.poll, limit, apart=True)
        with suppress(EOFError):  # The grid can run out of memory, and then took at least this long.
            if receiver.poll() and receiver.recv():
                return timing
        return replace(timing, unfinished=True)
    finally:
        process.kill()
        process.join()


def _prepare_and_work(prepare, sender) -> None:
    work = prepare()
    sender.send("ready")
    work()
    sender.send("done")
