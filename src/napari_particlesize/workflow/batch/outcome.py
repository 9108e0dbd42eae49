"""What a batch starts and ends with."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from napari_particlesize.core.errors import (
    Cancelled,
    NoModel,
    ParticleSizeError,
    UnknownColumn,
    is_disk_full,
)
from napari_particlesize.core.files import PARTIAL
from napari_particlesize.core.progress import Progress, span
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.io.read import Refused
from napari_particlesize.measure.conditions import check_columns
from napari_particlesize.measure.statistics.samples import Sample
from napari_particlesize.workflow.batch.digest import renew_digests
from napari_particlesize.workflow.batch.inputs import Job, find_jobs
from napari_particlesize.workflow.folder import Entry, is_result_folder, read_entries, write_summary
from napari_particlesize.workflow.folder.entries import naming
from napari_particlesize.workflow.folder.locks import writing


class SchedulerLost(ParticleSizeError):
    def __str__(self) -> str:
        return "The Dask scheduler was lost: run the same command again to resume."


@dataclass
class Outcome:
    """What became of each image, by name. `failures` and `notes` are sentences that name their file.

    `recipe` is the one that was saved, with its `Decisions` made.
    """

    recipe: Recipe
    analysed: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)

    @contextmanager
    def recording(self, job: Job) -> Iterator[None]:
        """Note why an image has no result, and go on. What would fail the others too stops the run."""
        try:
            yield
        except Exception as error:
            if is_disk_full(error) or isinstance(error, Cancelled | NoModel | SchedulerLost | UnknownColumn):
                raise
            if isinstance(error, Refused) and error.kind != "unreadable" and not job.named:
                self.notes.append(f"Passed over: {naming(job.name, error)}")
            else:
                self.failures.append(naming(job.name, error))


def begin(
    inputs: Iterable[Path | str], out: Path, recipe: Recipe, progress: Progress
) -> tuple[list[Entry], list[Job]]:
    """Return what the result folder holds, and a job for each input file."""
    check_columns(recipe.filters)
    paths = [Path(inputs)] if isinstance(inputs, str | Path) else [Path(path) for path in inputs]
    entries = read_entries(out, recipe.filters, progress=span(progress, 0, 0.5))
    with writing(out, progress):
        if renew_digests(out, entries):
            entries = read_entries(out, recipe.filters)
        for leftover in [*out.glob(f"{PARTIAL}*"), *out.glob(f"images/**/{PARTIAL}*")]:
            leftover.unlink(missing_ok=True)
    jobs = find_jobs(paths, out, entries, span(progress, 0.5, 1))
    return entries, jobs


def conclude(outcome: Outcome, out: Path, progress: Progress) -> Outcome:
    """Write the files that cover the whole folder, unless it holds no image."""
    failures, notes = sorted(outcome.failures), sorted(outcome.notes)
    outcome = replace(outcome, analysed=sorted(outcome.analysed), kept=sorted(outcome.kept), notes=notes)
    if not is_result_folder(out):
        return replace(outcome, failures=failures or ["None of the files holds an image that can be sized."])
    written = write_summary(out, outcome.recipe, failures=failures, notes=notes, progress=progress)
    failures = list(dict.fromkeys(failures + written.problems))
    return replace(outcome, samples=written.samples, failures=failures, notes=written.notes)
