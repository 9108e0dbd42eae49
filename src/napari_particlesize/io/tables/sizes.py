"""Finding the sizes in a table, with their unit."""

import math
import re
import unicodedata
from dataclasses import dataclass
from itertools import filterfalse, islice
from pathlib import Path
from typing import Literal, NamedTuple

import pandas as pd

from napari_particlesize.core.calibration import nm_per_unit
from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.settings.base import Settings
from napari_particlesize.io.tables.cells import NUMBER, Cell, Rows, decimal_mark, readings, to_number

# Headings are compared in lower case, without spaces and punctuation.
_HEADINGS = {
    "ecd": "ecd equivalentdiameter equivalentcirculardiameter diameter particlediameter diam d size "
    "particlesize length area",
    "feret_min": "feretmin minferet minimumferetdiameter",
    "feret_max": "feretmax maxferet maximumferetdiameter feret",
    "ellipse_major": "ellipsemajor major",
    "ellipse_minor": "ellipseminor minor",
    "perimeter": "perimeter perim",
}
_TEXT_COLUMNS = {
    "image": ("image", "imagename", "file", "filename", "label"),
    "sample": ("sample",),
    "analyst": ("analyst", "operator", "observer"),
    "status": ("status",),
}
_TOTALS = re.compile(r"(?i)(mean|average|avg|median|sd|st\.?d\.? ?(dev)?|stdev|min|max|sum|total|count)\W*")
_MISSING = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-", "–", "—"}


class TableOptions(Settings):
    """What a table may leave unsaid."""

    column: str | None = None
    """The heading of the column that holds the sizes; found by its name if empty."""
    unit: str | None = None
    """The unit of tables whose heading has none, as ImageJ's: nm, µm or px."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark, for tables in which 1,234 could mean either."""
    sheet: str | None = None
    """The sheet to read in a workbook with sizes on several."""


@dataclass(frozen=True, eq=False)
class SizeTable:
    """`rows` has `size`, `weight`, `image`, `sample` and `analyst`; text that the table lacks is empty.

    `unit` is `nm` or `px`, and `origin` says which column gave the sizes.
    """

    path: Path
    rows: pd.DataFrame
    unit: str
    origin: str


class _Heading(NamedTuple):
    name: str
    unit: str


class _Layout(NamedTuple):
    """Where the sizes are. `header` is empty for a bare list of numbers."""

    header: list[Cell]
    first_row: int
    column: int
    heading: _Heading


def read_sizes(path: Path, options: TableOptions = TableOptions(), *, size: str = "ecd") -> SizeTable:  # noqa: B008
    """Read the column for `size` from CSV, tabbed text or xlsx. An area gives an equivalent diameter."""
    separator, rows, layout = _find(path, options, size)
    records = list(_records(path, rows, layout))
    if not records:
        raise ParticleSizeError(f"{path.name} holds no sizes.")
    lines, cells, others = zip(*records, strict=True)
    numbers, units = _numbers(path, lines, cells, options, separator, rows[layout.first_row :])
    is_area = layout.heading.name == "area"
    stated = [unit or layout.heading.unit or options.unit or "" for unit in units]
    if "" in stated:
        raise ParticleSizeError(f"{path.name} does not say the unit of its sizes: give it, as in --unit nm.")
    scales = {unit: _scale(unit) for unit in stated}
    if unknown := [unit for unit, scale in scales.items() if scale is None]:
        raise ParticleSizeError(f"'{unknown[0]}' for {path.name} is not a unit: use pm, Å, nm, µm, mm or px.")
    if len(kinds := {scale[1] for scale in scales.values() if scale}) > 1:
        raise ParticleSizeError(f"{path.name} mixes pixels with physical sizes: keep to one.")
    sizes = pd.Series(numbers)
    table = pd.DataFrame(others).reindex(columns=list(_TEXT_COLUMNS), fill_value="")
    table["size"] = ((4 / math.pi * sizes) ** 0.5 if is_area else sizes) * [
        (scales[u] or (0,))[0] for u in stated
    ]
    # ImageJ labels a row with the image's title, and after a colon the region's name.
    table["image"] = table["image"].astype(str).str.replace(r"(?<=..):(?![\\/]).*", "", regex=True)
    table["weight"] = 1.0
    if "weight" in others[0]:
        table["weight"] = _numbers(
            path, lines, [other["weight"] for other in others], options, separator, []
        )[0]
    name = f"the column {layout.header[layout.column]}" if layout.header else "its one column"
    origin = f"equivalent diameters from {name}" if is_area else f"sizes from {name}"
    return SizeTable(path, table.drop(columns="status"), kinds.pop(), origin)


def _find(path: Path, options: TableOptions, size: str) -> tuple[str, Rows, _Layout]:
    """Return the first way of splitting the file, or the one sheet, that shows a column of sizes."""
    found = []
    for name, rows in readings(path):
        is_text = name in ("\t", ";", ",", "|")
        chosen = is_text or options.sheet is None or options.sheet.casefold() == name.casefold()
        if chosen and (layout := _layout(rows, options.column, size)):
            found.append((name, rows, layout))
            if is_text:
                break
    if len(found) > 1:
        sheets = ", ".join(name for name, _, _ in found)
        raise ParticleSizeError(
            f"{path.name} has sizes on several sheets ({sheets}): choose one with --sheet."
        )
    if not found:
        wanted = options.column or ("Diameter, Length or Area" if size == "ecd" else size)
        where = f" on a sheet named {options.sheet}" if options.sheet else ""
        raise ParticleSizeError(
            f"{path.name} has no column of numbers headed {wanted}{where}: name one with --column."
        )
    return found[0]


def _layout(rows: Rows, column: str | None, size: str) -> _Layout | None:
    """Find the header: the row with a fitting heading that lies nearest above the numbers."""
    filled = [number for number, row in enumerate(rows) if any(cell != "" for cell in row)]
    found = []
    for place, number in enumerate(filled[:50]):
        header = rows[number]
        for index in _size_columns(header, column, size):
            heading, below = _heading(header[index]), filled[place + 1 :]
            if below and _scale(unit := str(_at(rows[below[0]], index)).strip("()[]")):  # A row of units.
                heading, below = heading._replace(unit=unit), below[1:]
            cells = islice(filterfalse(_is_missing, (_at(rows[row], index) for row in below)), 5)
            if any(numeric := list(map(_is_number, cells))):
                found.append((numeric.index(True), _Layout(header, below[0], index, heading)))
                break
    if found:
        return min(found, key=lambda pair: pair[0])[1]
    if filled and column is None and all(len(rows[row]) == 1 and _is_number(rows[row][0]) for row in filled):
        return _Layout([], 0, 0, _Heading("", ""))
    return None


def _size_columns(header: list[Cell], column: str | None, size: str) -> list[int]:
    """Return the columns that may hold the size, the likeliest first."""
    headings = [_heading(cell) for cell in header]
    if column is not None:
        wanted = _heading(column)
        return [
            i
            for i, found in enumerate(headings)
            if found.name == wanted.name and wanted.unit in ("", found.unit)
        ]
    names, present = _HEADINGS.get(size, _plain(size)).split(), {heading.name for heading in headings}
    # ImageJ gives a line an Angle, and an Area that means nothing. A rod's Length is no diameter.
    if (
        size == "ecd"
        and "area" in present
        and ("angle" not in present or ("width" in present and "bx" not in present))
    ):
        names.remove("length")
    found = [index for index, heading in enumerate(headings) if heading.name in names]
    return sorted(found, key=lambda i: (names.index(headings[i].name), headings[i].unit.startswith("p")))


def _heading(cell: Cell) -> _Heading:
    """Split `Diameter (nm)`, `d / µm`, `size in nm` or `area_nm2` into a plain name and its unit."""
    text = unicodedata.normalize("NFKC", str(cell)).strip()
    match = re.fullmatch(r"(.+?)(?: in |[\s_,/(\[]+)([^\W\d_]+(?:\^?2)?)[)\]]?", text)
    if match and not re.search("[,;|]", match[1]) and _scale(match[2]):
        return _Heading(_plain(match[1]), match[2])
    return _Heading(_plain(text), "")


def _plain(name: str) -> str:
    return re.sub(r"[\s_.:\-]", "", name.casefold())


def _scale(unit: str) -> tuple[float, str] | None:
    """Return the factor to nanometres or pixels, and which, for a unit of length or its square."""
    unit = re.sub(r"\^?2$", "", unicodedata.normalize("NFKC", unit).strip())
    if unit.casefold() in ("px", "pixel", "pixels"):
        return 1.0, "px"
    # A lone A more often names a sample than means ångström.
    return (nm, "nm") if unit.casefold() != "a" and (nm := nm_per_unit(unit)) else None


def _at(row: list[Cell], index: int) -> Cell:
    return row[index] if index < len(row) else ""


def _is_missing(cell: Cell) -> bool:
    return isinstance(cell, str) and cell.casefold() in _MISSING


def _is_number(cell: Cell) -> bool:
    return isinstance(cell, float) or bool(
        (match := NUMBER.fullmatch(cell)) and (not match["unit"] or _scale(match["unit"]))
    )


def _records(path: Path, rows: Rows, layout: _Layout) -> list[tuple[int, Cell, dict[str, Cell]]]:
    """Return the line, size and other cells of each row that is a counted particle."""
    names = [_heading(cell).name for cell in layout.header]
    columns = {
        key: names.index(name)
        for key, known in _TEXT_COLUMNS.items()
        for name in known[::-1]
        if name in names
    }
    ours = {"status", "ecd"} <= set(names)
    if ours and "weight" in names:
        columns["weight"] = names.index("weight")
    records = []
    for line, row in enumerate(rows[layout.first_row :], layout.first_row + 1):
        cell = _at(row, layout.column)
        other = {key: _at(row, index) for key, index in columns.items()}
        total = not ours and any(
            isinstance(c, str) and _TOTALS.fullmatch(c)
            for c in [*row[: layout.column + 1], other.get("image")]
        )
        comment = bool(row) and str(row[0]).startswith("#") and not any(row[1:])
        if (
            _is_missing(cell)
            or total
            or comment
            or row == layout.header
            or (ours and other["status"] != "ok")
        ):
            continue
        if len(row) > max(len(names), 1) and any(map(_is_number, row[max(len(names), 1) :])):
            raise ParticleSizeError(
                f"Line {line} of {path.name} has more values than there are headings: "
                "if it has decimal commas, save it with semicolons or as .xlsx."
            )
        for key in set(other) - {"weight"}:
            other[key] = (
                f"{other[key]:g}"
                if isinstance(other[key], float)
                else re.sub("^'(?=[-=+@])", "", str(other[key]))
            )
        records.append((line, cell, other))
    return records


def _numbers(
    path: Path,
    lines: tuple[int, ...],
    cells: "tuple[Cell, ...] | list[Cell]",
    options: TableOptions,
    separator: str,
    rows: Rows,
) -> tuple[list[float], list[str]]:
    """Return the cells as numbers above zero, each with the unit that follows it, if any."""
    matches = [NUMBER.fullmatch(cell) if isinstance(cell, str) else None for cell in cells]
    texts = [match["number"] for match in matches if match]
    beside = [
        cell for row in rows[:200] for cell in row if isinstance(cell, str) and re.fullmatch(r"[\d.,]+", cell)
    ]
    decimal = (
        {"point": ".", "comma": ",", None: None}[options.decimal]
        or decimal_mark(texts)
        or decimal_mark(beside)
    )
    if decimal is None:
        # ImageJ's three decimals look like thousands, but thousands leave smaller values with no mark.
        marked = [text for text in texts if re.search("[.,]", text)]
        commas, everywhere = any("," in text for text in marked), len(marked) == len(texts)
        if marked and (
            (commas and not (separator == ";" and everywhere))
            or (not commas and separator == ";" and not everywhere)
        ):
            raise ParticleSizeError(
                f"'{marked[0]}' in {path.name} could hold decimals or thousands: "
                "say --decimal comma or --decimal point."
            )
        decimal = "," if commas else "."
    numbers = []
    for line, cell, match in zip(lines, cells, matches, strict=True):
        try:
            number = (
                cell
                if isinstance(cell, float)
                else to_number(match["number"], decimal)
                if match
                else math.nan
            )
        except ValueError:
            number = math.nan
        if not 0 < number < math.inf:
            raise ParticleSizeError(
                f"'{cell}' on line {line} of {path.name} is not a size above zero: correct or delete it."
            )
        numbers.append(number)
    return numbers, [(match and match["unit"]) or "" for match in matches]
