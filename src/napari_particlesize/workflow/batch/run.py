"""A batch from its inputs to its result folder."""

import errno
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.progress import Progress, silent, span
from napari_particlesize.core.recipe import Recipe, write_recipe
from napari_particlesize.core.result import EdgeModel, Result
from napari_particlesize.io.read import Refused
from napari_particlesize.measure.statistics.population import pool
from napari_particlesize.measure.statistics.samples import Sample
from napari_particlesize.report.methods_text import versions
from napari_particlesize.workflow.analysis import corrected_by, decide_edge_model, open_image
from napari_particlesize.workflow.batch.jobs import Job, find_jobs, settings_digest
from napari_particlesize.workflow.batch.steps import Finished, Here, Task
from napari_particlesize.workflow.folder import RECIPE, Entry, image_folder, read_entries, write_summary
from napari_particlesize.workflow.folder.entries import naming
from napari_particlesize.workflow.folder.images import write
from napari_particlesize.workflow.store import OUTLINES, read_result, write_outlines


@dataclass
class Outcome:
    """What became of each image, by name. `failures` and `notes` are sentences that name their file.

    `recipe` is the one that was saved, with its edge model decided.
    """

    recipe: Recipe
    analysed: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)


def run_batch(
    inputs: Iterable[Path | str],
    out: Path | str,
    recipe: Recipe,
    *,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Outcome:
    """Analyse files and folders into the result folder `out`, going on past any file that fails.

    An image is analysed again only if its file or the settings for its outlines have changed, and never
    once the user has corrected it. After `Cancelled`, or a kill, the same call resumes.
    """
    out, digest = Path(out), settings_digest(recipe)
    if out.exists() and not out.is_dir():
        raise ParticleSizeError(f"{out} is a file: name a folder for the results.")
    entries = read_entries(out, recipe.filters, progress=span(progress, 0, 0.005))
    jobs = find_jobs([Path(path) for path in inputs], out, entries, span(progress, 0.005, 0.01))
    for leftover in [*out.glob(".partial-*"), *out.glob("images/**/.partial-*")]:
        leftover.unlink(missing_ok=True)
    provenance = {
        "settings": digest,
        "edge_model": recipe.edge_model,
        "version": versions()["napari-particlesize"],
    }
    with _engine(scheduler) as engine:
        model = _decided(entries, digest) if recipe.edge_model == "auto" else decide_edge_model([], recipe)
        # The probe's detections are used again, so it is that share of the work.
        probed = 0.01 if model else 0.01 + 0.7 * min(1, 4 / len(jobs))
        model = model or engine.edge_model([job.path for job in jobs], recipe, span(progress, 0.01, probed))
        outcome = Outcome(recipe := recipe.model_copy(update={"edge_model": model}))
        due = {job.name: job for job in jobs if _is_due(job, out, digest, outcome)}
        tasks = [Task(job.path, job.name, provenance | {"root": str(job.root)}) for job in due.values()]
        with (
            ThreadPoolExecutor(1, "particlesize-write") as writer,
            closing(engine.run(tasks, recipe, span(progress, probed, 0.93))) as finished,
        ):
            writing: Future[None] | None = None
            for name, finish in finished:
                if writing:
                    writing.result()
                writing = writer.submit(_save, due[name], finish, out, outcome)
        if writing:
            writing.result()
    for found in (outcome.analysed, outcome.kept, outcome.failures, outcome.notes):
        found.sort()
    if not (entries or outcome.analysed):
        outcome.failures = outcome.failures or [
            f"None of the {len(jobs)} files holds an image that can be sized."
        ]
        return outcome
    written = write_summary(
        out, recipe, failures=outcome.failures, notes=outcome.notes, progress=span(progress, 0.93, 1)
    )
    failures = list(dict.fromkeys(outcome.failures + written.problems))
    return replace(outcome, samples=written.samples, failures=failures, notes=written.notes)


def _engine(scheduler: str | None) -> AbstractContextManager[Any]:
    if scheduler is None:
        return nullcontext(Here())
    from napari_particlesize.workflow.cluster import connect

    return connect(scheduler)


def _decided(entries: Sequence[Entry], digest: str) -> EdgeModel | None:
    """Return the edge model that `auto` chose earlier in this folder, or that corrected images have."""
    results = [entry.result for entry in entries if entry.result and entry.result.next_id > 1]
    same = [
        r
        for r in results
        if r.provenance.get("settings") == digest and r.provenance.get("edge_model") == "auto"
    ]
    corrected = [r for r in results if r.corrected and r.edge_model != "none"]
    models = Counter(result.edge_model for result in same or corrected if result.edge_model)
    return models.most_common(1)[0][0] if models else None


def _is_due(job: Job, out: Path, digest: str, outcome: Outcome) -> bool:
    """Tell whether an image needs analysing. If it does not, bring its record up to date."""
    if job.saved is None:
        return True
    saved, recipe = job.saved.result, outcome.recipe
    if saved is None:  # It may hold corrections. The summary reports it.
        return False
    other_settings = saved.provenance.get("settings") != digest or saved.method != recipe.method
    if not saved.corrected and (job.changed or other_settings or saved.edge_model != recipe.edge_model):
        return True
    outcome.kept.append(job.name)
    if job.changed:
        outcome.notes.append(
            f"{job.name} has changed since it was corrected; the corrected outlines were kept."
        )
        return False
    updated = saved
    if saved.source != job.path.resolve():
        updated = replace(
            saved, source=job.path.resolve(), provenance=saved.provenance | {"root": str(job.root)}
        )
    try:
        if saved.provenance.get("scaled_by", saved.provenance.get("settings")) != digest:
            updated = _rescaled(updated, job, recipe, digest)
        if (updated.source, updated.provenance) != (saved.source, saved.provenance):
            place = image_folder(out, job.name)
            kept = read_result(place)
            write_outlines(replace(updated, particles=kept.particles, regions=kept.regions), place / OUTLINES)
    except (ParticleSizeError, OSError) as error:
        outcome.failures.append(naming(job.name, error))
    return False


def _rescaled(saved: Result, job: Job, recipe: Recipe, digest: str) -> Result:
    """Give corrected outlines the run's pixel size, unless the user gave the image one of its own."""
    if saved.calibration and saved.provenance.get("calibration") != str(saved.calibration):
        return saved
    micrograph = open_image(job.path, recipe.model_copy(update={"channel": saved.channel or None}))
    if (calibration := corrected_by(micrograph.calibration, recipe.correction_factor)) is None:
        return saved
    provenance = saved.provenance | {"calibration": str(calibration), "scaled_by": digest}
    factor, notes = recipe.correction_factor, micrograph.notes
    return replace(
        saved, calibration=calibration, correction_factor=factor, notes=notes, provenance=provenance
    )


def _save(job: Job, finish: Finished, out: Path, outcome: Outcome) -> None:
    """Write an image's files, or note why not. What would fail for every image stops the run."""
    place, recipe = image_folder(out, job.name), outcome.recipe
    try:
        prepared = finish()
    except Exception as error:
        stray = isinstance(error, Refused) and error.kind != "unreadable" and not job.named
        if stray:
            outcome.notes.append(f"Passed over: {naming(job.name, error)}")
        else:
            outcome.failures.append(naming(job.name, error))
        return
    if not outcome.analysed:
        assert prepared.entry.measured is not None
        pool([prepared.entry.measured], recipe.statistics).column(recipe.statistics.size)
        if not (out / RECIPE).exists():
            write_recipe(recipe, out / RECIPE)
    try:
        # The user may have saved a correction while the batch ran.
        if (place / OUTLINES).exists() and read_result(place).corrected:
            outcome.kept.append(job.name)
        else:
            write(out, prepared, recipe.filters)
            outcome.analysed.append(job.name)
    except Exception as error:
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            raise
        outcome.failures.append(naming(job.name, error))
