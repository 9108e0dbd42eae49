"""The files that cover a whole result folder."""

import json
import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

from napari_particlesize.core.files import replacing
from napari_particlesize.core.method_table import methods, used_for
from napari_particlesize.core.progress import Progress, silent, span
from napari_particlesize.core.recipe import Recipe, write_recipe
from napari_particlesize.io.exports.spreadsheets import write_csv
from napari_particlesize.measure.statistics.samples import Sample, alone, group, particle_table
from napari_particlesize.report.html import write_report
from napari_particlesize.report.methods_text import versions
from napari_particlesize.workflow.folder.entries import (
    RECIPE,
    Entry,
    image_folder,
    loader,
    pooled_images,
    read_entries,
)
from napari_particlesize.workflow.folder.figure import opening_figures
from napari_particlesize.workflow.folder.images import OVERLAY, refresh
from napari_particlesize.workflow.folder.locks import writing
from napari_particlesize.workflow.folder.marks import MARKS, Marks, read_marks
from napari_particlesize.workflow.folder.ownership import PARTICLES, REPORT, SUMMARY, is_our_table
from napari_particlesize.workflow.folder.review import review_order, still_to_review
from napari_particlesize.workflow.store import outline_files

FORMAT = 1
METHOD_TABLES = tuple(dict.fromkeys(name for method in methods().values() for name in method.files))


class Written(NamedTuple):
    """`problems` names the saved images that are missing from the summary; the user must see them."""

    samples: list[Sample]
    problems: list[str]
    notes: list[str]


def write_summary(
    folder: Path,
    recipe: Recipe,
    *,
    failures: Sequence[str] | None = None,
    notes: Sequence[str] = (),
    progress: Progress = silent,
) -> Written:
    """Write the table, summary, recipe and report from all the folder's outlines, each atomically.

    `failures` and `notes` are sentences about the run, for the record. With None, the last run's
    failures stand.
    """
    with writing(folder, progress):
        return _write(folder, recipe, failures, notes, progress)


def _write(
    folder: Path, recipe: Recipe, failures: Sequence[str] | None, notes: Sequence[str], progress: Progress
) -> Written:
    entries = read_entries(folder, recipe.filters, progress=span(progress, 0, 0.3))
    problems = [entry.problem for entry in entries if entry.problem]
    images = pooled_images(folder, entries, recipe, span(progress, 0.3, 0.35))
    samples = group(images, recipe.statistics, progress=span(progress, 0.35, 0.4))
    sections = (method.section(samples, loader(folder), recipe) for method in used_for(images, recipe))
    added = list({section.key: section for section in sections if section}.values())
    tables = {name: table for section in added for name, table in section.files.items()}
    for name in [name for name in tables if (folder / name).exists() and not is_our_table(folder / name)]:
        problems.append(f"{name} was not written, as the folder holds a file of yours by that name.")
        del tables[name]
    own, pooled, marks = {}, {image.result.name: image for image in images}, read_marks(folder)
    for done, entry in enumerate(entries):
        progress(0.4 + 0.2 * done / len(entries), f"Summarising {entry.name}")
        if entry.measured:
            refresh(folder, replace(entry, measured=pooled[entry.name]))
            own[entry.name] = alone(pooled[entry.name], recipe.statistics)
    notes = [*notes, *mixed_settings(samples)]
    failures = _earlier_failures(folder, entries) if failures is None else failures
    failures = list(dict.fromkeys([*failures, *problems]))

    # The table goes first: it is the file that Excel holds open, and then nothing else has changed.
    write_csv(particle_table(samples), folder / PARTICLES, progress=span(progress, 0.6, 0.8))
    for name, table in tables.items():
        write_csv(table, folder / name)
    for name in set(METHOD_TABLES) - set(tables):
        if is_our_table(folder / name):  # Left by a run with another method.
            (folder / name).unlink()
    write_recipe(recipe, folder / RECIPE)
    record = {
        "format": FORMAT,
        "versions": versions(),
        "samples": {sample.name: sample.summary.as_dict() for sample in samples},
        "images": {
            i.result.name: _image_record(own[i.result.name], s.name, marks) for s in samples for i in s.images
        },
        **{section.key: section.record for section in added},
        "failures": failures,
        "notes": notes,
    }
    write_json(record, folder / SUMMARY)
    items = review_order(samples, marks)
    write_report(
        folder / REPORT,
        samples,
        recipe,
        images=own,
        opening=opening_figures(folder, samples, recipe.statistics),
        added=added,
        overlays={item.name: image_folder(folder, item.name) / OVERLAY for item in items},
        notes=[*(f"Failed: {failure}" for failure in failures), *notes, *still_to_review(items)],
        progress=span(progress, 0.8, 1),
    )
    return Written(samples, problems, notes)


def is_summarised(folder: Path) -> bool:
    """Tell whether the report, which is written last, is as new as all that it is made from."""
    files = [folder / name for name in (PARTICLES, SUMMARY, RECIPE, REPORT)]
    if not all(file.exists() for file in files):
        return False
    sources = [*files, *outline_files(folder), *folder.glob(MARKS)]
    return all(file.stat().st_mtime_ns <= files[-1].stat().st_mtime_ns for file in sources)


def _earlier_failures(folder: Path, entries: Sequence[Entry]) -> list[str]:
    """Return what the last summary said of files that have no result: saving another image mends none."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        failures = json.loads((folder / SUMMARY).read_bytes())["failures"]
        return [text for text in map(str, failures) if not text.startswith(tuple(e.name for e in entries))]
    return []


def mixed_settings(samples: Iterable[Sample]) -> list[str]:
    """Say if the images were not all analysed in the same way."""
    results = [image.result for sample in samples for image in sample.images if image.result.method]
    kinds: dict[str, set[Any]] = {
        "methods": {result.method for result in results},
        "edge models": {result.edge_model for result in results if result.next_id > 1} - {None},
        "detection settings": {result.provenance.get("settings") for result in results} - {None},
        "versions of the plugin": {result.provenance.get("version") for result in results} - {None},
    }
    differing = next((kind for kind, found in kinds.items() if len(found) > 1), None)
    return (
        [f"The images were analysed with different {differing}, so the recipe does not describe them all."]
        if differing
        else []
    )


def write_json(record: Any, path: Path) -> None:
    """Write strict JSON, with null where there is no value."""
    with replacing(path) as scratch:
        text = json.dumps(_finite(record), indent=1, ensure_ascii=False, allow_nan=False)
        scratch.write_text(text + "\n", encoding="utf-8", errors="replace")


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    if isinstance(value, float):
        return float(f"{value:.8g}") if math.isfinite(value) else None
    return value


def _image_record(own: Sample, sample: str, marks: Marks) -> dict[str, Any]:
    result, summary = own.images[0].result, own.summary
    return {
        "sample": sample,
        "source": result.source and result.source.as_posix(),
        "sha256": result.checksum,
        "channel": result.channel,
        "calibration": result.calibration and asdict(result.calibration),
        "method": result.method,
        "edge_model": result.edge_model,
        "polarity": result.polarity,
        "corrected": result.corrected,
        "reviewed": marks.is_reviewed(result),
        "left_out": result.name in marks.left_out,
        f"detection_limit_{summary.length_unit}": summary.detection_limit,
        "size": summary.column,
        "count": summary.count,
        "excluded": summary.excluded,
        "statistics": {key: found.value for key, found in summary.estimates.items()},
        "notes": result.remarks,
    }
