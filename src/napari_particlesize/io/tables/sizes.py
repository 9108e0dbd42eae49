"""Finding the sizes in a table, with their unit."""

import math
import re
from dataclasses import dataclass
from itertools import filterfalse, islice, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.io.tables.cells import SEPARATORS, Cell, Rows, readings
from napari_particlesize.io.tables.values import (
    TOTALS,
    Heading,
    TableOptions,
    as_text,
    cell_at,
    check_row,
    heading_of,
    is_missing,
    is_number,
    is_remark,
    numbers_of,
    plain,
    scale_of,
    spelt_alike,
)

# Headings are compared in lower case, without spaces and punctuation.
_HEADINGS = {
    "ecd": "ecd equivalentdiameter equivalentcirculardiameter diameter particlediameter diam d size "
    "particlesize length area",
    "feret_min": "feretmin minferet minimumferetdiameter",
    "feret_max": "feretmax maxferet maximumferetdiameter feret",
    "ellipse_major": "ellipsemajor major",
    "ellipse_minor": "ellipseminor minor",
    "perimeter": "perimeter perim",
    "aspect_ratio": "aspectratio ar",
    "circularity": "circularity circ",
}
_FREQUENCY = re.compile(r"counts?|(rel(ative)?)?freq(uency)?\W*|(number|volume|intensity)\W?(%|percent)\W?")
_RATIOS = ("aspect_ratio", "circularity", "solidity", "convexity")
_TEXT_COLUMNS = {
    "image": ("image", "imagename", "file", "filename", "label"),
    "sample": ("sample",),
    "analyst": ("analyst", "operator", "observer"),
    "status": ("status",),
}


@dataclass(frozen=True, eq=False)
class SizeTable:
    """`rows` has `size`, `weight`, `track`, `image`, `sample` and `analyst`; missing text is empty.

    Its index is the line number. `unit` is `nm` or `px`, with a 2 for areas, and empty for ratios. `origin`
    says which column gave the sizes.
    """

    path: Path
    rows: pd.DataFrame
    unit: str
    origin: str


class _Layout(NamedTuple):
    """Where the sizes are. `header` is empty for a bare list of numbers."""

    header: list[Cell]
    first_row: int
    column: int
    heading: Heading


def read_sizes(path: Path, options: TableOptions = TableOptions(), *, size: str = "ecd") -> SizeTable:  # noqa: B008
    """Read the column for `size` from CSV, tabbed text or xlsx. An area can give an equivalent diameter."""
    separator, rows, layout = _find(path, options, size)
    records = _records(path, rows, layout)
    if not records:
        raise ParticleSizeError(f"{path.name} holds no sizes.")
    _check_one_list(path, {line: rows[line - 1] for line, _, _ in records}, layout)
    lines, cells, others = zip(*records, strict=True)
    numbers, units = numbers_of(path, lines, cells, options, separator, rows[layout.first_row :])
    from_area = layout.heading.name == "area" and size != "area"
    table = pd.DataFrame(others, pd.Index(lines)).reindex(columns=list(_TEXT_COLUMNS), fill_value="")
    table["size"], kind = numbers, ""
    if size not in _RATIOS:
        factors, kind = _factors(path, [unit or layout.heading.unit or options.unit or "" for unit in units])
        if from_area:
            table["size"] = (4 / math.pi * table["size"]) ** 0.5
        table["size"] *= np.square(factors) if size == "area" else factors
    # ImageJ labels a row with the image's title, and after a colon the region's name.
    table["image"] = table["image"].astype(str).str.replace(r"(?<=..):(?![\\/]).*", "", regex=True)
    for column in ("sample", "analyst"):
        table[column] = spelt_alike(table[column])
    table["weight"] = 1.0
    table["track"] = [other.get("track") or f"line {line}" for line, other in zip(lines, others, strict=True)]
    if "weight" in others[0]:
        table["weight"] = numbers_of(
            path, lines, [other["weight"] for other in others], options, separator, []
        )[0]
    name = f"the column {layout.header[layout.column]}" if layout.header else "its one column"
    origin = f"equivalent diameters from {name}" if from_area else f"sizes from {name}"
    return SizeTable(path, table.drop(columns="status"), f"{kind}2" if size == "area" else kind, origin)


def _check_one_list(path: Path, rows: dict[int, list[Cell]], layout: _Layout) -> None:
    """Refuse a table in which the column is not simply one size for each particle. `rows` are by line."""
    headings = [heading_of(cell) for cell in layout.header]
    if headings and headings.count(headings[layout.column]) > 1:
        raise ParticleSizeError(
            f"{path.name} has several columns headed {layout.header[layout.column]}: "
            "put all sizes in one, with a column headed Sample beside it."
        )
    for index, heading in enumerate(headings):
        if index == layout.column or any(heading.name in known for known in _TEXT_COLUMNS.values()):
            continue
        is_frequency = _FREQUENCY.fullmatch(heading.name)
        if index and not is_frequency:
            continue
        cells = {line: as_text(cell_at(row, index)) for line, row in rows.items()}
        numbers = [int(cell) for cell in cells.values() if cell.isdecimal()]
        counts_rows = len(numbers) > max(1, len(cells) / 2) and all(a < b for a, b in pairwise(numbers))
        if is_frequency and not (counts_rows and index < layout.column):
            raise ParticleSizeError(
                f"{path.name} is a histogram ({layout.header[index]}): list the size of each particle."
            )
        # A summary row in another language, under rows that are numbered.
        line, last = next(reversed(cells.items()))
        if counts_rows and last and not any(map(str.isdigit, last)):
            raise ParticleSizeError(
                f"Line {line} of {path.name}, '{last}', is no particle: delete or number it."
            )


def _factors(path: Path, stated: list[str]) -> tuple[list[float], str]:
    """Return what turns each unit into nanometres or pixels, and which of those."""
    if "" in stated:
        raise ParticleSizeError(f"{path.name} does not say the unit of its sizes: give it, as in --unit nm.")
    scales = {}
    for unit in dict.fromkeys(stated):
        if (scale := scale_of(unit)) is None:
            raise ParticleSizeError(f"'{unit}' for {path.name} is not a unit: use pm, Å, nm, µm, mm or px.")
        scales[unit] = scale
    if len(kinds := {kind for _, kind in scales.values()}) > 1:
        raise ParticleSizeError(f"{path.name} mixes pixels with physical sizes: keep to one.")
    return [scales[unit][0] for unit in stated], kinds.pop()


def _find(path: Path, options: TableOptions, size: str) -> tuple[str, Rows, _Layout]:
    """Return the first way of splitting the file, or the one sheet, that shows a column of sizes."""
    found = []
    for name, rows in readings(path):
        is_text = name in SEPARATORS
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
            heading, below = heading_of(header[index]), filled[place + 1 :]
            if below and scale_of(
                unit := str(cell_at(rows[below[0]], index)).strip("()[]")
            ):  # A row of units.
                heading, below = heading._replace(unit=unit), below[1:]
            cells = islice(filterfalse(is_missing, (cell_at(rows[row], index) for row in below)), 5)
            if any(numeric := list(map(is_number, cells))):
                found.append((numeric.index(True), _Layout(header, below[0], index, heading)))
                break
    if found:
        return min(found, key=lambda pair: pair[0])[1]
    if filled and column is None and all(len(rows[row]) == 1 and is_number(rows[row][0]) for row in filled):
        return _Layout([], 0, 0, Heading("", ""))
    return None


def _size_columns(header: list[Cell], column: str | None, size: str) -> list[int]:
    """Return the columns that may hold the size, the likeliest first."""
    headings = [heading_of(cell) for cell in header]
    if column is not None:
        wanted = heading_of(column)
        return [
            i
            for i, found in enumerate(headings)
            if found.name == wanted.name and wanted.unit in ("", found.unit)
        ]
    names, present = _HEADINGS.get(size, plain(size)).split(), {heading.name for heading in headings}
    # ImageJ gives a line an Angle, and an Area that means nothing. A rod's Length is no diameter.
    if (
        size == "ecd"
        and "area" in present
        and ("angle" not in present or ("width" in present and "bx" not in present))
    ):
        names.remove("length")
    elif size == "ecd" and "angle" in present and "major" not in present:
        names.remove("area")
    found = [index for index, heading in enumerate(headings) if heading.name in names]
    return sorted(
        found,
        key=lambda i: (names.index(headings[i].name), headings[i].unit.casefold().startswith(("px", "pix"))),
    )


def _records(path: Path, rows: Rows, layout: _Layout) -> list[tuple[int, Cell, dict[str, Cell]]]:
    """Return the line, size and other cells of each row that is a counted particle."""
    names = [heading_of(cell).name for cell in layout.header]
    columns = {
        key: names.index(name)
        for key, known in _TEXT_COLUMNS.items()
        for name in known[::-1]
        if name in names
    }
    ours = {"status", "ecd"} <= set(names)
    columns |= {name: names.index(name) for name in ("weight", "track") if ours and name in names}
    # An analyst may be called Max or Min; summary rows in that column would have a mean too.
    analysts = {str(cell_at(row, columns["analyst"])) for row in rows} if "analyst" in columns else set()
    totals = set(filter(TOTALS.fullmatch, analysts))
    people = totals if all(word.casefold() in ("max", "min") for word in totals) else set()
    records = []
    for line, row in enumerate(rows[layout.first_row :], layout.first_row + 1):
        cell = cell_at(row, layout.column)
        other = {key: cell_at(row, index) for key, index in columns.items()}
        total = not ours and any(
            isinstance(c, str) and TOTALS.fullmatch(c) and c not in people
            for c in [*row[: layout.column + 1], other.get("image")]
        )
        if (
            is_missing(cell)
            or total
            or is_remark(row)
            or row == layout.header
            or (ours and str(other["status"]).casefold() != "ok")
        ):
            continue
        check_row(path, line, row, max(len(names), 1))
        other |= {key: as_text(value) for key, value in other.items() if key != "weight"}
        records.append((line, cell, other))
    return records
