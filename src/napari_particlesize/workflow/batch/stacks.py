"""Which files together form a stack, for a method that needs one. One file at a time is in memory."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from napari_particlesize.core.arrays import Image
from napari_particlesize.core.method import Frames, StackDetector
from napari_particlesize.core.micrograph import Micrograph
from napari_particlesize.core.progress import Progress
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.core.result import Result
from napari_particlesize.io.printed import read_printed
from napari_particlesize.io.read import choose_channel, read
from napari_particlesize.workflow.analysis import calibrate, empty_result, picture
from napari_particlesize.workflow.batch.inputs import Job
from napari_particlesize.workflow.batch.outcome import Outcome

type Stack = dict[Job, Result]
"""Each file of a stack, with its result before anything is found."""

_PLAIN_FILES = 8
"""A camera that printed nothing on so many files in a row prints nothing on its thousands of others."""


def find_stacks(
    jobs: Sequence[Job], method: StackDetector, outcome: Outcome, progress: Progress
) -> list[Stack]:
    """Describe each file, and group those of a folder whose frames have the same size and scale.

    Another folder is another recording, with its own dirt and lamp. Those too short for a background of
    their own share one, as some cameras make a folder for each frame.
    """
    recipe = outcome.recipe
    folders: dict[tuple[object, object], Stack] = defaultdict(dict)
    plain: Counter[object] = Counter()
    for done, job in enumerate(jobs):
        progress(done / len(jobs), f"Opening {job.name}")
        with outcome.recording(job):
            micrograph = choose_channel(read(job.path), recipe.channel)
            micrograph.grey(micrograph.frames - 1)  # A file that was cut short fails now, and alone.
            camera = micrograph.shape, job.path.parent, job.path.suffix, micrograph.calibration
            if plain[camera] < _PLAIN_FILES:
                micrograph = read_printed(micrograph)
            micrograph = calibrate(micrograph, recipe)
            bare = micrograph.calibration and not micrograph.annotations and micrograph.imaged_rows is None
            plain[camera] = plain[camera] + 1 if bare else 0
            start = empty_result(micrograph, recipe, name=job.name)
            scale = start.calibration and f"{start.calibration.x_nm:.3g} {start.calibration.y_nm:.3g}"
            folders[(start.imaged_shape, scale), job.path.parent][job] = start
    stacks: dict[object, Stack] = defaultdict(dict)
    for (kind, folder), files in folders.items():
        stacks[kind, sum(start.frames for start in files.values()) >= method.fewest_frames and folder] |= (
            files
        )
    return list(stacks.values())


def stack_digest(stack: Stack) -> str:
    """Return a digest of all the files' content, as each one's result depends on the others."""
    return hashlib.sha256("".join(start.checksum for start in stack.values()).encode()).hexdigest()[:16]


def reopened(start: Result) -> Micrograph:
    """Read a file that has been described, without looking for what is printed on it again."""
    assert start.source is not None
    micrograph = choose_channel(read(start.source), start.channel or None)
    return replace(micrograph, imaged_rows=start.imaged_rows, annotations=start.annotations)


def survey(method: StackDetector, starts: Sequence[Result], recipe: Recipe, progress: Progress) -> Any:
    places = [(start, frame) for start in starts for frame in range(start.frames)]
    opened = lru_cache(1)(reopened)

    def frame_at(place: int) -> Image:
        return picture(opened(places[place][0]), places[place][1])

    return method.survey(Frames(frame_at, len(places), starts[0].calibration), recipe, progress)
