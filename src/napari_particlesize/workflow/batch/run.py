"""A batch from its inputs to its result folder."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any

from napari_particlesize.core.decisions import Decisions
from napari_particlesize.core.errors import explained
from napari_particlesize.core.method import StackDetector
from napari_particlesize.core.method_table import detectors
from napari_particlesize.core.progress import Progress, silent, span
from napari_particlesize.core.recipe import Recipe, write_recipe
from napari_particlesize.core.result import Result
from napari_particlesize.io.tables import TableOptions
from napari_particlesize.measure.statistics.population import pool
from napari_particlesize.report.methods_text import versions
from napari_particlesize.workflow.analysis import is_open, settled
from napari_particlesize.workflow.batch.digest import settings_digest
from napari_particlesize.workflow.batch.inputs import Job
from napari_particlesize.workflow.batch.kept import CHANGED, RENEWED, updated
from napari_particlesize.workflow.batch.outcome import Outcome, begin, conclude
from napari_particlesize.workflow.batch.stacks import find_stacks, stack_digest, survey
from napari_particlesize.workflow.batch.steps import Engine, Finished, Here, Task, recorded
from napari_particlesize.workflow.batch.trail import Trail, leaving_trail
from napari_particlesize.workflow.folder import RECIPE, Entry, folder_recipe, image_folder
from napari_particlesize.workflow.folder.images import prepare, write
from napari_particlesize.workflow.folder.locks import running, writing
from napari_particlesize.workflow.folder.ownership import claim
from napari_particlesize.workflow.store import OUTLINES, read_result, write_outlines

_KILLED = "{}: the last run was killed while on this image, which may need more memory than there is."
_log = logging.getLogger(__name__)


@explained()
def run_batch(
    inputs: Iterable[Path | str],
    out: Path | str,
    recipe: Recipe | None = None,
    *,
    scheduler: str | None = None,
    options: TableOptions | None = None,
    progress: Progress = silent,
) -> Outcome:
    """Analyse files and folders into a result folder, going on past any file that fails.

    An image is analysed again only if its file or the settings for its outlines have changed, and never
    once the user has corrected it. After a cancel or a crash, the same call resumes.

    Parameters
    ----------
    inputs : iterable of path
        Images, or folders of them. Each subfolder is a sample.
    out : path
        The result folder. One that another run is writing to is refused.
    recipe : Recipe, optional
        All the settings; by default, those that the folder was last saved with.
    scheduler : str, optional
        The address of a Dask scheduler whose workers can read the inputs.
    options : TableOptions, optional
        How to read tables, for a method that takes them in place of images.
    progress : callable, optional
        Called with the fraction done, from 0 to 1, a message, and any particles just found.

    Returns
    -------
    Outcome
        The `samples` with their statistics, and the `failures`, which do not raise.

    Examples
    --------
    >>> outcome = api.run_batch(["images"], "results", api.Recipe(pixel_size="0.5 nm"))
    >>> outcome.samples[0].summary.estimates["d50"]
    """
    out = Path(out)
    recipe = recipe or folder_recipe(out)
    method = detectors()[recipe.method]
    claim(out, method.files)
    with running(out):
        entries, jobs = begin(inputs, out, recipe, span(progress, 0, 0.01))
        with leaving_trail(out) as trail, _engine(scheduler, trail) as engine:
            run, step = _Run(out, recipe, engine), span(progress, 0.01, 0.93)
            if isinstance(method, StackDetector):
                run.stacks(method, jobs, options, step)
            else:
                run.images(entries, jobs, trail.suspects, step)
        return conclude(run.outcome, out, span(progress, 0.93, 1))


class _Run:
    """Analyses the images that are due, and brings the records of the others up to date."""

    def __init__(self, out: Path, recipe: Recipe, engine: Engine) -> None:
        self.outcome = Outcome(recipe)
        self._out, self._engine, self._digest = out, engine, settings_digest(recipe)
        self._finish: Callable[[Result], Result] | None = None
        self._provenance = {
            "settings": self._digest,
            **{field.name: getattr(recipe, field.name) for field in fields(Decisions)},
            "version": versions()["napari-particlesize"],
        }

    def images(
        self, entries: Sequence[Entry], jobs: Sequence[Job], suspects: set[Path], progress: Progress
    ) -> None:
        """Analyse each image alone. The `suspects` of a killed run come last."""
        outcome, recipe, probed = self.outcome, self.outcome.recipe, 0.0
        if is_open(decisions := settled(recipe) | _decided_before(entries, self._digest), recipe):
            probed = 0.75 * min(1, 4 / len(jobs))  # The probe's detections are used again.
            paths = [job.path for job in jobs if job.path not in suspects] or [job.path for job in jobs]
            decisions = self._engine.decide(paths, decisions.into(recipe), span(progress, 0, probed))
        outcome.recipe = decisions.into(recipe)
        due = {job: self._task(job) for job in jobs if self._is_due(job)}
        first = {job: task for job, task in due.items() if job.path not in suspects}
        until = probed + (1 - probed) * len(first) / max(len(due), 1)
        self._analyse(first, span(progress, probed, until))
        # The others get their report before such an image is tried again.
        if last := {job: task for job, task in due.items() if job.path in suspects}:
            killed = [_KILLED.format(job.name) for job in last]
            conclude(
                replace(outcome, failures=outcome.failures + killed), self._out, span(progress, until, until)
            )
            _log.warning("%s The other images are done; trying again.", " ".join(killed))
            self._analyse(last, span(progress, until, 1))

    def stacks(
        self, method: StackDetector, jobs: Sequence[Job], options: TableOptions | None, progress: Progress
    ) -> None:
        """Survey each stack that has files due, and then analyse those like any other images."""
        outcome, self._finish = self.outcome, method.finishing(self.outcome.recipe, self._out)
        tables = [job for job in jobs if job.path.suffix.lower() in method.table_suffixes]
        for job in tables:
            if self._is_due(job, stale=True):  # No digest covers `options`, and reading is quick.
                with outcome.recording(job):
                    table = recorded(method.read_table(job.path, options), self._task(job))
                    self._save(job, partial(prepare, table, None, outcome.recipe.filters))
        stacks = find_stacks(
            [job for job in jobs if job not in tables], method, outcome, span(progress, 0, 0.07)
        )
        for done, stack in enumerate(stacks):
            step = span(span(progress, 0.07, 1), done / len(stacks), (done + 1) / len(stacks))
            digest, shared, surveying = stack_digest(stack), None, 0.2 * (len(stack) > 1)
            made_in = {
                job: job.saved and job.saved.result and job.saved.result.provenance.get("stack")
                for job in stack
            }
            due = [job for job in stack if self._is_due(job, stale=made_in[job] != digest)]
            with outcome.recording(next(iter(stack))):
                if due and len(stack) > 1:
                    work = partial(survey, method, list(stack.values()), outcome.recipe)
                    shared = self._engine.call(work, span(step, 0, surveying))
                tasks = {
                    job: self._task(job, stack=digest)._replace(start=stack[job], survey=shared)
                    for job in due
                }
                self._analyse(tasks, span(step, surveying, 1))

    def _task(self, job: Job, **facts: str) -> Task:
        return Task(job.path, job.name, self._provenance | job.record | facts, finish=self._finish)

    def _analyse(self, tasks: Mapping[Job, Task], progress: Progress) -> None:
        """Write each image in another thread, while the engine analyses the next."""
        named = {job.name: job for job in tasks}
        writing: Future[None] | None = None
        with (
            ThreadPoolExecutor(1, "particlesize-write") as writer,
            closing(self._engine.run(list(tasks.values()), self.outcome.recipe, progress)) as finished,
        ):
            for name, finish in finished:
                if writing:
                    writing.result()
                writing = writer.submit(self._save, named[name], finish)
        if writing:
            writing.result()

    def _is_due(self, job: Job, *, stale: bool = False) -> bool:
        """Tell whether an image needs analysing. If it does not, bring its record up to date."""
        if job.saved is None:
            return True
        saved, outcome, recipe = job.saved.result, self.outcome, self.outcome.recipe
        if saved is None:  # It may hold corrections. The summary reports it.
            return False
        stale |= saved.provenance.get("settings") != self._digest or saved.method != recipe.method
        if not saved.corrected and (
            stale or job.changed or Decisions.of(saved).contradict(Decisions.of(recipe))
        ):
            return True
        outcome.kept.append(job.name)
        self._present(saved)
        if job.changed:
            outcome.notes.append(CHANGED.format(job.name))
        elif job.renamed:
            outcome.notes.append(f"{job.name} is now the file {job.path.name}; its results keep their name.")
        with outcome.recording(job):
            header = saved if job.changed else updated(saved, job, recipe, self._digest)
            if header is not saved or self._finish:
                self._renew(job, {} if header is saved else {name: getattr(header, name) for name in RENEWED})
        return False

    def _renew(self, job: Job, changes: dict[str, Any]) -> None:
        """Change a kept result as it is now: the user may have saved it since the run began."""
        with writing(self._out):
            kept = read_result(place := image_folder(self._out, job.name))
            result = replace(kept, **changes)
            result = self._finish(result) if self._finish else result
            if changes or not result.particles.table.equals(kept.particles.table):
                write_outlines(result, place / OUTLINES)

    def _present(self, result: Result) -> None:
        recipe = self.outcome.recipe
        self.outcome.recipe = detectors()[recipe.method].presented(recipe, result)

    def _save(self, job: Job, finish: Finished) -> None:
        """Write an image's files, or note why not."""
        out, outcome, place = self._out, self.outcome, image_folder(self._out, job.name)
        with outcome.recording(job):
            prepared = finish()
            self._present(prepared.result)
            recipe = outcome.recipe
            if not outcome.analysed:
                assert prepared.entry.measured is not None
                pool([prepared.entry.measured], recipe.statistics).column(recipe.statistics.size)
                if not (out / RECIPE).exists():
                    write_recipe(recipe, out / RECIPE)
            with writing(out):
                # The user may have saved a correction while the batch ran.
                if (place / OUTLINES).exists() and read_result(place).corrected:
                    outcome.kept.append(job.name)
                else:
                    write(out, prepared, recipe.filters)
                    outcome.analysed.append(job.name)


def _engine(scheduler: str | None, trail: Trail) -> AbstractContextManager[Engine]:
    if scheduler is None:
        return nullcontext(Here(trail.note))
    from napari_particlesize.workflow.batch.cluster import connect

    return connect(scheduler)


def _decided_before(entries: Sequence[Entry], digest: str) -> Decisions:
    """Return what `auto` chose earlier in this folder, or else what its corrected images have."""
    results = [entry.result for entry in entries if entry.result and entry.result.next_id > 1]
    decided = {}
    for name in (field.name for field in fields(Decisions)):
        same = [
            r for r in results if (r.provenance.get("settings"), r.provenance.get(name)) == (digest, "auto")
        ]
        corrected = [r for r in results if r.corrected and getattr(r, name) != "none"]
        if values := Counter(filter(None, (getattr(result, name) for result in same or corrected))):
            decided[name] = values.most_common(1)[0][0]
    return Decisions(**decided)
