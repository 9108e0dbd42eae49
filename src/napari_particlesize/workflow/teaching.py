"""Teaching the detector from corrected results."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from napari_particlesize.core.micrograph import Micrograph
from napari_particlesize.core.progress import Progress, silent
from napari_particlesize.core.result import Result
from napari_particlesize.methods.teach import Report, teach
from napari_particlesize.workflow.analysis import picture


def teach_from(
    images: Iterable[tuple[Micrograph, Result]],
    out: Path,
    *,
    supported: bool = False,
    device: str = "auto",
    progress: Progress = silent,
) -> Report:
    """Teach from every frame that the user has corrected; in a single image, from that."""
    examples = []
    for micrograph, result in images:
        particles = result.particles
        by_hand = (particles["origin"] != "found") | particles["rejected"] | (result.frames == 1)
        for frame in np.unique(particles["frame"][by_hand]):
            examples.append((picture(micrograph, frame), particles.where(particles["frame"] == frame)))
    return teach(examples, out, supported=supported, device=device, progress=progress)
