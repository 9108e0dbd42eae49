"""`particlesize analyze`."""

from pathlib import Path
from typing import Any

from napari_particlesize.cli.console import complain, progress_bar
from napari_particlesize.cli.options import expanded, recipe_for, with_settings
from napari_particlesize.core.errors import UnknownColumn, WrongCall, checking_call


@with_settings()
def analyze(
    *inputs: Path, out: Path, recipe: Path | None = None, scheduler: str | None = None, **settings: Any
) -> int:
    """Size the particles in files or folders, and write a result folder.

    Run it again to resume: finished and corrected images are kept, and so are the folder's settings.

    Parameters
    ----------
    inputs
        Images, or folders of them. Each subfolder is a sample.
    out
        The result folder.
    recipe
        A recipe.toml with the settings. Options given here take precedence.
    scheduler
        The address of a Dask scheduler whose workers can read the inputs.
    """
    if not inputs:
        raise WrongCall("Name at least one image or folder: particlesize analyze INPUT --out DIR.")
    with checking_call():
        chosen = recipe_for(out, recipe, settings)
    from napari_particlesize.workflow.batch import run_batch

    try:
        with progress_bar() as progress:
            outcome = run_batch(expanded(inputs), out, chosen, scheduler=scheduler, progress=progress)
    except UnknownColumn as error:
        raise WrongCall(str(error)) from error
    for sample in outcome.samples:
        size = (
            "Rods, by number"
            if sample.summary.rods
            else f"{sample.summary.label}, weighted by {sample.summary.weighting}"
        )
        print(f"{sample.name}: {size}")
        for row in (row for row in sample.summary.rows if row.main and row.value):
            print(f"  {row.label:<26}{row.value}{f'  (95%: {row.interval})' if row.interval else ''}")
        for each in (each for each in sample.summary.classes if each is not sample.summary.rods):
            print(f"  {f'Class {each.name}':<26}{each.count:,} counted; share {each.share.value:.1%}")
        for note in sample.summary.notes:
            print(f"  {note}")
    if outcome.samples:
        print(
            f"{len(outcome.analysed)} analysed, {len(outcome.kept)} kept from before, "
            f"{len(outcome.failures)} failed; edge model {outcome.recipe.edge_model}. "
            f"The report is {out / 'report.html'}"
        )
    remarks = [
        f"{i.result.name}: {note}" for s in outcome.samples for i in s.images for note in i.result.remarks
    ]
    for sentence in [*remarks, *outcome.notes, *outcome.failures]:
        complain(sentence)
    return 1 if outcome.failures else 0
