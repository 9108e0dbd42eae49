"""`particlesize figure`."""

from pathlib import Path
from typing import Any

from napari_particlesize.cli.options import with_fields
from napari_particlesize.core.errors import WrongCall, checking_call
from napari_particlesize.core.recipe import validated
from napari_particlesize.core.settings.figure import FigureSettings


@with_fields(FigureSettings)
def figure(
    results: Path, *, out: Path, sample: str | None = None, image: str | None = None, **settings: Any
) -> int:
    """Draw a sample's micrograph with its histogram, for a paper.

    Parameters
    ----------
    results
        A result folder.
    out
        The figure's file, ending in .svg, .pdf or .png.
    sample
        The sample's name, if the folder holds several.
    image
        The image to show, by its name in the folder. By default, the one with the most counted particles.
    """
    with checking_call():
        chosen = validated(
            FigureSettings, {key: value for key, value in settings.items() if value is not None}
        )
    if out.suffix.lower() not in (".svg", ".pdf", ".png"):
        raise WrongCall(f"{out.name} is not a kind of figure: end the name in .svg, .pdf or .png.")
    from napari_particlesize.workflow.folder.figure import write_figure

    write_figure(results, out, chosen, sample=sample, image=image)
    print(f"The figure is {out}")
    return 0
