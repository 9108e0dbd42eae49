"""`particlesize compare`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from napari_particlesize.cli.console import progress_bar
from napari_particlesize.cli.options import expanded, overridden, with_settings
from napari_particlesize.core.errors import WrongCall, checking_call
from napari_particlesize.core.recipe import Recipe


@with_settings(only=("size", "weighting", "solid", "border_correction", "bin_width", "log_axis"))
def compare(
    *sources: Path,
    manual: Annotated[list[Path] | None, Parameter(consume_multiple=True, negative="")] = None,
    out: Path | None = None,
    unit: str | None = None,
    column: str | None = None,
    decimal: Literal["point", "comma"] | None = None,
    sheet: str | None = None,
    **settings: Any,
) -> int:
    """Compare samples, two runs on the same images, or a result with manual measurements.

    Parameters
    ----------
    sources
        Result folders, or tables of sizes (CSV, text or xlsx). The first is the reference.
    manual
        Tables of manual measurements of the first source's images, one for each analyst.
    out
        A folder for the report, the numbers and the figures.
    unit
        The unit of tables whose heading has none, as ImageJ's: nm, µm or px.
    column
        The heading of the tables' column of sizes, if it is not Diameter, Length or Area.
    decimal
        The tables' decimal mark, where 1,234 could mean either.
    sheet
        The sheet to read in a workbook with sizes on several.
    """
    paths = expanded(sources)
    if not paths or (manual and len(paths) > 1):
        raise WrongCall("Use particlesize compare FIRST SECOND ..., or compare RESULT --manual TABLE ...")
    from napari_particlesize.workflow import compare as comparing

    stored = comparing.default_settings(paths)
    with checking_call():
        chosen = overridden(Recipe(statistics=stored), settings).statistics
    options = comparing.TableOptions(column=column, unit=unit, decimal=decimal, sheet=sheet)
    with progress_bar() as progress:
        found = comparing.compare(
            paths, manual=expanded(manual or ()), settings=chosen, options=options, progress=progress
        )
    print(found.title)
    for table in found.tables:
        widths = [max(map(len, cells)) for cells in zip(table.header, *table.rows, strict=True)]
        lines = (
            "  ".join(map(str.ljust, row, widths, strict=True)).rstrip()
            for row in (table.header, *table.rows)
        )
        print("", table.title, *lines, sep="\n")
    print("", *found.notes, sep="\n")
    if out:
        print(f"The report is {comparing.write_comparison(found, out)}")
    return 0
