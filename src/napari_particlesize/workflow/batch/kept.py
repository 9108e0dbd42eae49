"""Bringing a result that a batch keeps up to date with its file's place and the run's pixel size."""

from dataclasses import replace

from napari_particlesize.core.recipe import Recipe
from napari_particlesize.core.result import Result
from napari_particlesize.measure.statistics.samples import sample_name
from napari_particlesize.workflow.analysis import corrected_by, open_image
from napari_particlesize.workflow.batch.inputs import Job

CHANGED = "{} has changed since it was corrected; the corrected outlines were kept."
RENEWED = ("source", "provenance", "calibration", "correction_factor", "notes")
"""The fields of a result that `updated` may change."""


def updated(saved: Result, job: Job, recipe: Recipe, digest: str) -> Result:
    """Return `saved` itself if nothing about it changes. `digest` is the recipe's."""
    result = saved
    if saved.source != job.path.resolve() or sample_name(saved, "folder") != (saved.sample or job.sample):
        result = replace(saved, source=job.path.resolve(), provenance=saved.provenance | job.record)
    if saved.provenance.get("scaled_by", saved.provenance.get("settings")) != digest:
        result = _rescaled(result, job, recipe, digest)
    return result


def _rescaled(saved: Result, job: Job, recipe: Recipe, digest: str) -> Result:
    """Give corrected outlines the run's pixel size, unless the user gave the image one of its own."""
    if not saved.has_picture or (
        saved.calibration and saved.provenance.get("calibration") != str(saved.calibration)
    ):
        return saved
    micrograph = open_image(job.path, recipe.model_copy(update={"channel": saved.channel or None}))
    if (calibration := corrected_by(micrograph.calibration, recipe.correction_factor)) is None:
        return saved
    provenance = saved.provenance | {"calibration": str(calibration), "scaled_by": digest}
    factor, notes = recipe.correction_factor, micrograph.notes
    return replace(
        saved, calibration=calibration, correction_factor=factor, notes=notes, provenance=provenance
    )
