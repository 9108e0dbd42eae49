"""One recipe on many images."""

from napari_particlesize.workflow.batch.run import Outcome, run_batch

__all__ = ["Outcome", "run_batch"]
