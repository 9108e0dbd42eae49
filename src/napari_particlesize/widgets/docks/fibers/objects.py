"""What the Fibres dock's panels work on."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from napari_particlesize.core.errors import ParticleSizeError

if TYPE_CHECKING:
    from napari_particlesize.methods.fibers.labels import Labels
    from napari_particlesize.workflow.fibers.collection import Collection


@dataclass
class Objects:
    """The objects of the open image or of a folder, and the classes that the user has given them."""

    collection: Collection | None = None
    labels: Labels | None = None

    def required(self) -> tuple[Collection, Labels]:
        if self.collection is None or self.labels is None or not len(self.collection.table):
            raise ParticleSizeError("There are no objects yet: find fibres or particles first.")
        return self.collection, self.labels
