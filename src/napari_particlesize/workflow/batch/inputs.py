"""Which files a batch has, what they are called, and which of them are already done."""

import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.progress import Progress
from napari_particlesize.io.read import find_images
from napari_particlesize.workflow.folder.entries import Entry, image_folder
from napari_particlesize.workflow.folder.images import (
    content_of,
    folded,
    free_name,
    is_in_place,
    is_same_content,
)
from napari_particlesize.workflow.folder.origins import folder_names, name_folder, source_folder


@dataclass(frozen=True, eq=False)
class Job:
    """A file, its name in the result folder, and the folder to which that name is relative.

    `named` is true if the user gave the file itself. `saved` is its earlier result, if it has one, and
    `changed` says that the file's content is no longer what gave that result. `sample` is what its folder is
    called.
    """

    path: Path
    name: str
    root: Path
    named: bool = False
    saved: Entry | None = None
    changed: bool = False
    sample: str = ""

    @property
    def renamed(self) -> bool:
        """Whether the file has another name than when its result was last brought up to date."""
        source = self.saved and self.saved.result and self.saved.result.source
        return bool(source and source.name != self.path.resolve().name)

    @property
    def record(self) -> dict[str, str]:
        """Where the file lay, for its result's provenance."""
        return {"root": self.root.as_posix(), "folder": self.sample}


def find_jobs(inputs: Sequence[Path], out: Path, entries: Sequence[Entry], progress: Progress) -> list[Job]:
    """Return a job for each input file. A file keeps the name that it has from an earlier run."""
    inputs, out = [_absolute(path) for path in inputs], _absolute(out)
    # Figures exported into a result folder that lies among the inputs are not micrographs.
    among = not any(path.is_relative_to(out) for path in inputs)
    files = [file for file in map(_absolute, find_images(inputs)) if not (among and file.is_relative_to(out))]
    if not files:
        raise ParticleSizeError(f"There are no images in {', '.join(map(str, inputs))}.")
    named, common = set(inputs), _common_folder(inputs)
    jobs = _with_results(files, entries, progress)
    roots = {job.root for job in jobs.values()} | {root for entry in entries if (root := _root(entry))}
    damaged = {folded(entry.name): entry for entry in entries if entry.result is None}
    taken = {folded(entry.name) for entry in entries} - set(damaged)
    for file in (file for file in files if file not in jobs):
        root = max(
            (root for root in roots if file.is_relative_to(root)), key=lambda r: len(r.parts), default=None
        )
        if root is None:
            root = common if common and file.is_relative_to(common) else Path(file.anchor)
            # Another folder, added to earlier results, becomes a subfolder and so a sample of its own.
            if roots and not any(known.is_relative_to(root) for known in roots):
                root = root.parent
        name = free_name(file.relative_to(root).as_posix(), taken)
        taken.add(folded(name))
        jobs[file] = Job(file, name, root, saved=damaged.get(folded(name)))
        if image_folder(out, name).is_file():
            raise ParticleSizeError(
                f"The results for {file.name} would lie on top of it: choose another --out folder."
            )
    return _with_samples([replace(jobs[file], named=file in named) for file in files], entries)


def _with_samples(jobs: Sequence[Job], entries: Sequence[Entry]) -> list[Job]:
    """Name each file's folder. A file that has moved belongs to the folder in which it lies now."""
    moved = [
        saved
        for job in jobs
        if job.saved and (saved := job.saved.result) and source_folder(saved) != job.path.parent
    ]
    left = set(map(source_folder, moved)) - {job.path.parent for job in jobs}
    names = folder_names(entry.result for entry in entries if entry.result)
    names = {folder: name for folder, name in names.items() if folder not in left}

    def sample(job: Job) -> str:
        folder = job.path.parent
        inner = folder.relative_to(job.root).parts if folder.is_relative_to(job.root) else ()
        return name_folder(folder, "/".join(inner) or folder.name or "sample", names)

    return [replace(job, sample=sample(job)) for job in jobs]


def _absolute(path: Path) -> Path:
    """Return the path with its folders' links followed; a linked file keeps its own name."""
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def _common_folder(inputs: Sequence[Path]) -> Path | None:
    existing = [path for path in inputs if path.exists()] or inputs
    with suppress(ValueError):  # Two Windows drives have no folder in common.
        return Path(os.path.commonpath([path if path.is_dir() else path.parent for path in existing]))
    return None


def _root(entry: Entry) -> Path | None:
    if entry.result is None:
        return None
    stored, source = entry.result.provenance.get("root"), entry.result.source
    return Path(stored) if stored else source and source.parent


def _with_results(files: Sequence[Path], entries: Sequence[Entry], progress: Progress) -> dict[Path, Job]:
    """Pair files with saved results: unchanged ones, then those that moved, then those that changed.

    Content comes before place, as renumbering puts each file where another one was.
    """
    free = {entry.name: entry.result for entry in entries if entry.result}
    by_name = {entry.name: entry for entry in entries}
    by_place = {result.source: name for name, result in reversed(free.items())}
    by_place |= {
        root / name: name for name in free if (root := _root(by_name[name])) and (root / name) not in by_place
    }
    by_content = defaultdict(list)
    for name, result in free.items():
        by_content[result.checksum].append(name)
    digests: dict[Path, str] = {}
    jobs: dict[Path, Job] = {}

    def pair(file: Path, name: str) -> None:
        in_place = file.as_posix().endswith(f"/{name}")
        root = file.parents[name.count("/")] if in_place else _root(by_name[name]) or file.parent
        jobs[file] = Job(
            file, name, root, saved=by_name[name], changed=digests[file] != free.pop(name).checksum
        )

    for done, file in enumerate(files):
        if not free:
            break
        progress(done / len(files), f"Checking {file.name}")
        digests[file] = content_of(file)
        if (name := by_place.get(file, "")) in free and free[name].checksum == digests[file]:
            pair(file, name)
    for file in (file for file in digests if file not in jobs):
        moved = [
            n
            for n in by_content[digests[file]]
            if n in free and is_same_content(free[n], digests[file], file.name)
        ]
        if moved:
            pair(file, min(moved, key=lambda name: not file.as_posix().endswith(f"/{name}")))
    for file in (file for file in digests if file not in jobs):
        if (name := by_place.get(file, "")) in free and not is_in_place(free[name]):
            pair(file, name)
    return jobs
