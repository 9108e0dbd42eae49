"""`particlesize fibers`."""

from pathlib import Path
from typing import Any, Literal

from napari_particlesize.cli.console import complain, progress_bar
from napari_particlesize.cli.options import expanded, overridden, recipe_for, with_settings
from napari_particlesize.core.errors import WrongCall, checking_call
from napari_particlesize.core.recipe import Recipe, laid_over, read_recipe
from napari_particlesize.methods.fibers import Fibers
from napari_particlesize.methods.fibers.settings import FiberSettings

_READING = ("pixel_size", "override_metadata", "correction_factor", "channel")
_SHARED = (*_READING, "group_by", "border_correction")
_SEGMENTING = [name for name in FiberSettings.model_fields if name not in Fibers.later_settings]
_MEASURING = (*_READING, *(f"fibers_{name}" for name in _SEGMENTING))


@with_settings(only=[*_SHARED, *(f"fibers_{name}" for name in FiberSettings.model_fields)])
def fibers(
    *inputs: Path,
    out: Path,
    recipe: Path | None = None,
    scheduler: str | None = None,
    unit: str | None = None,
    decimal: Literal["point", "comma"] | None = None,
    sheet: str | None = None,
    **settings: Any,
) -> int:
    """Measure and classify fibres, and write a result folder. The files together form the stack.

    With no input, classify the particles that the result folder already holds, whatever found them.

    Parameters
    ----------
    inputs
        Frames, stacks or folders of them, or tables exported from a fibre analyser.
    out
        The result folder.
    recipe
        A recipe.toml with the settings. Options given here take precedence.
    scheduler
        The address of a Dask scheduler whose workers can read the inputs.
    unit
        The unit of a table's lengths and widths, where its headings have none.
    decimal
        The decimal mark, for tables in which 1,234 could mean either.
    sheet
        The sheet to read in a workbook with fibres on several.
    """
    from napari_particlesize.io.tables import TableOptions
    from napari_particlesize.methods.fibers.classing import classifier_of
    from napari_particlesize.methods.fibers.report import summary_lines
    from napari_particlesize.workflow.fibers import classify_folder, run_fibers
    from napari_particlesize.workflow.folder import is_result_folder, saved_recipe

    if not inputs and not is_result_folder(out):
        raise WrongCall("Name at least one image or folder: particlesize fibers INPUT --out DIR.")
    if not inputs and (unused := [name for name in _MEASURING if settings.get(name) is not None]):
        raise WrongCall(f"--{unused[0].replace('_', '-')} applies while measuring: name the images again.")
    with checking_call():
        if inputs:
            chosen = recipe_for(out, recipe, settings | {"method": Fibers.name})
        else:
            chosen = overridden(
                laid_over(read_recipe(recipe) if recipe else Recipe(), saved_recipe(out)), settings
            )
        classifier_of(chosen.fibers)
    with progress_bar() as progress:
        if inputs:
            options = TableOptions(unit=unit, decimal=decimal, sheet=sheet)
            outcome = run_fibers(
                expanded(inputs), out, chosen, options=options, scheduler=scheduler, progress=progress
            )
            samples, failures, notes = outcome.samples, outcome.failures, outcome.notes
        else:
            samples, failures, notes = classify_folder(out, chosen, progress=progress)
    for sample in samples:
        print(f"{sample.name}: {sample.summary.headline}")
        for label, value in summary_lines(sample.population.table, chosen.fibers):
            print(f"  {label:<46}{value}")
    if samples:
        print(f"The report is {out / 'report.html'}")
    remarks = {note: i.result.name for s in samples for i in s.images[::-1] for note in i.result.remarks}
    for sentence in [*(f"{name}: {note}" for note, name in remarks.items()), *notes, *failures]:
        complain(sentence)
    return 1 if failures else 0
