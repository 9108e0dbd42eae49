"""The table that a fibre analyser exports: five features and a cropped flag for each object."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.io.tables.cells import SEPARATORS, Cell, Rows, readings
from napari_particlesize.io.tables.values import (
    TOTALS,
    TableOptions,
    as_text,
    cell_at,
    check_row,
    heading_of,
    is_missing,
    is_remark,
    numbers_of,
    scale_of,
    spelt_alike,
)

# Headings are compared in lower case, without spaces and punctuation. The first that is present counts.
_HEADINGS = {
    "length_um": "contourlength lc length fiberlength fibrelength l",
    "width_um": "width meanwidth fiberwidth fibrewidth w",
    "shape_factor": "shapefactor shape s",
    "area_fibrillation": "areafibrillation areabasedfibrillation fibrillationarea fibrilarea af",
    "perimeter_fibrillation": "perimeterfibrillation perimeterbasedfibrillation fibrillationperimeter "
    "fibrilperimeter pf",
    "cropped": "cropped iscropped croppedflag crop clipped",
    "label": "class label category",
}
_FLAGS = {
    word: flag
    for flag, words in {
        True: "1 true yes y x cropped wahr ja sant",
        False: "0 false no n falsch nein nej falskt",
    }.items()
    for word in words.split()
}


def read_analyser_table(path: Path, options: TableOptions = TableOptions()) -> pd.DataFrame:  # noqa: B008
    """Return `length_um`, `width_um`, `cropped`, `label`, and those of the other features that are there.

    The shape factor is a share of 1. A value that the table lacks is NaN.
    """
    separator, rows, first, columns = _find(path, options)
    header, lines = rows[first], []
    body = [(line, row) for line, row in enumerate(rows, 1) if line > first + 1 and any(c != "" for c in row)]
    units = {name: _heading(header[columns[name]])[1] for name in ("length_um", "width_um")}
    below = {name: str(cell_at(body[0][1], columns[name])).strip("()[]") for name in units} if body else {}
    if stated_below := {name: unit for name, unit in below.items() if scale_of(unit)}:
        units, body = units | stated_below, body[1:]
    for line, row in body:
        start = row[: columns["length_um"] + 1]
        remark = is_remark(row) or any(TOTALS.fullmatch(str(cell)) for cell in start)
        if not (remark or row == header or is_missing(cell_at(row, columns["length_um"]))):
            check_row(path, line, row, len(header))
            lines.append(line)
    if not lines:
        raise ParticleSizeError(f"{path.name} holds no fibres.")
    table = pd.DataFrame({"cropped": False, "label": ""}, index=lines)
    for name, index in columns.items():
        cells = pd.Series([cell_at(rows[line - 1], index) for line in lines], lines, object)
        if name == "label":
            table[name] = spelt_alike("" if is_missing(cell) else as_text(cell) for cell in cells)
        elif name == "cropped":
            table[name] = [_flag(path, line, cell) for line, cell in cells.items()]
        else:
            table[name], written = _numbers(path, cells, options, separator, rows[first + 1 :])
            if name in units:
                stated = written.mask(written == "", units[name] or options.unit or "")
                table[name] *= stated.map({unit: _micrometres(path, name, unit) for unit in set(stated)})
    if "shape_factor" in table and table["shape_factor"].median() > 1.5:
        table["shape_factor"] /= 100
    return table.reset_index(drop=True)


def _find(path: Path, options: TableOptions) -> tuple[str, Rows, int, dict[str, int]]:
    """Return the separator or sheet, its rows, the header's row, and the column of each known heading."""
    found = []
    for part, rows in readings(path):
        if part not in SEPARATORS and options.sheet and options.sheet.casefold() != part.casefold():
            continue
        for first, row in enumerate(rows[:100]):
            names = [_heading(cell)[0] for cell in row]
            columns = {
                name: names.index(known)
                for name, headings in _HEADINGS.items()
                for known in headings.split()[::-1]
                if known in names
            }
            if {"length_um", "width_um"} <= set(columns):
                found.append((part, rows, first, columns))
                break
    if not found:
        raise ParticleSizeError(f"{path.name} has no columns headed Length and Width: name them so.")
    if len(found) > 1:
        sheets = ", ".join(part for part, *_ in found)
        raise ParticleSizeError(
            f"{path.name} has fibres on several sheets ({sheets}): choose one with --sheet."
        )
    return found[0]


def _heading(cell: Cell) -> tuple[str, str]:
    """Return a heading's plain name and its unit of length, without a note such as (%) or (0/1)."""
    name, unit = heading_of(cell)
    return re.sub(r"[(\[].*|[#%?/,]", "", name) if not re.search("[,;|].", name) else name, unit


def _flag(path: Path, line: int, cell: Cell) -> bool:
    word = re.sub(r"[.,]0+$", "", as_text(cell).casefold())
    if word not in _FLAGS and not is_missing(cell):
        raise ParticleSizeError(f"'{cell}' on line {line} of {path.name} is no cropped flag: write 1 or 0.")
    return _FLAGS.get(word, False)


def _numbers(
    path: Path, cells: pd.Series, options: TableOptions, separator: str, rows: Rows
) -> tuple[pd.Series, pd.Series]:
    """Return numbers and the units written after them. Unlike a size, a fibrillation may be zero."""
    cells = cells.map(lambda cell: cell.removesuffix("%").strip() if isinstance(cell, str) else cell)
    zero = cells.map(lambda cell: re.fullmatch(r"0+([.,]0*)?([eE][-+]?\d+)?", str(cell)) is not None)
    given = cells[~zero & ~cells.map(is_missing)]
    numbers, units = numbers_of(path, tuple(given.index), list(given), options, separator, rows)
    values = pd.Series(numbers, given.index, np.float64).reindex(cells.index).mask(zero, 0.0)
    return values, pd.Series(units, given.index, object).reindex(cells.index, fill_value="")


def _micrometres(path: Path, name: str, unit: str) -> float:
    scale = scale_of(unit)
    if scale is None or scale[1] != "nm":
        heading = name.removesuffix("_um").capitalize()
        raise ParticleSizeError(
            f"{path.name} does not give its {heading} in mm or µm: put the unit in the heading, as in "
            f"{heading} (µm)."
        )
    return scale[0] / 1000
