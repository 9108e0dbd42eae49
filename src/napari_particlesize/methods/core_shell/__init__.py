"""The cores of core-shell particles, and the cavities of hollow ones."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from napari_particlesize.core.method import (
    Addition,
    Load,
)
from napari_particlesize.core.progress import Progress
from napari_particlesize.methods.core_shell.settings import CoreShellSettings

if TYPE_CHECKING:
    from napari_particlesize.core.arrays import Image
    from napari_particlesize.core.particles import Particles
    from napari_particlesize.core.recipe import Recipe
    from napari_particlesize.measure.statistics.samples import Sample
    from napari_particlesize.report.sections import Section


class CoreShell(Addition):
    name = "core-shell"
    label = "Cores and shells"
    settings = {"core_shell": CoreShellSettings}
    columns = ("interior", "cores", "core_ecd_nm", "shell_thickness_nm", "core_offset_nm")

    def sentence(self, recipe: Recipe) -> str:
        return "Cores and cavities were found as closed edges inside each particle."

    def add_to_frame(
        self, image: Image, particles: Particles, recipe: Recipe, progress: Progress
    ) -> Particles:
        from napari_particlesize.methods.core_shell.cores import with_cores

        return with_cores(image, particles, recipe.core_shell, progress=progress)

    def section(self, samples: Sequence[Sample], load: Load, recipe: Recipe) -> Section | None:
        from napari_particlesize.methods.core_shell.report import section

        return section(samples)
