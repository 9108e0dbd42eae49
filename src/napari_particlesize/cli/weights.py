"""`particlesize weights`."""

import shutil
from pathlib import Path

from napari_particlesize.cli.console import progress_bar
from napari_particlesize.core.files import replacing
from napari_particlesize.core.settings.sam import SamName, SamSettings


def weights(folder: Path, *, model: SamName = "sam2.1-tiny") -> int:
    """Gather SAM's weights in a folder, to carry to a computer with no network.

    Parameters
    ----------
    folder
        Where to put them. It may hold several models.
    model
        The model to gather.
    """
    from napari_particlesize.models.sam_weights import FILES, RELEASES, locate

    with progress_bar() as progress:
        source = locate(SamSettings(model=model), progress).parent
    for name in FILES:
        with replacing(folder / RELEASES[model].name / name) as scratch:
            shutil.copyfile(source / name, scratch)
    locate(SamSettings(model=model, weights=folder))  # Checks the copy.
    print(f"{model} is in {folder}. On the other computer, name that folder as SAM's weights.")
    return 0
