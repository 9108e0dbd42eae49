"""From a table's file to rows of cells, and from cells to numbers."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

import charset_normalizer

from napari_particlesize.core.errors import ParticleSizeError

Cell = str | float
Rows = list[list[Cell]]

NUMBER = re.compile(
    r"(?P<number>[-+]?[.,]?\d[\d.,'’ \u00a0\u202f]*?(?:[eE][-+]?\d+)?)\s*(?P<unit>[^\W\d]\S*)?"
)
LARGEST_BYTES = 500_000_000


def readings(path: Path) -> Iterator[tuple[str, Rows]]:
    """Yield each sheet of a workbook by its name, or a text file split at each likely separator."""
    if path.stat().st_size > LARGEST_BYTES:
        raise ParticleSizeError(
            f"{path.name} is over 500 MB, too large for a table of sizes: check the name."
        )
    content = path.read_bytes()
    if content.startswith(b"PK\x03\x04"):
        yield from _sheets(path, content)
        return
    text = charset_normalizer.from_bytes(
        content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1
    ).best()
    if text is None or "\0" in str(text):
        raise ParticleSizeError(f"{path.name} is neither text nor .xlsx: save it as CSV or .xlsx.")
    for separator in "\t;,|":
        try:
            lines = csv.reader(
                io.StringIO(str(text), newline=None), delimiter=separator, skipinitialspace=True
            )
            yield separator, [[cell.strip() for cell in line] for line in lines]
        except csv.Error as error:
            raise ParticleSizeError(
                f"{path.name} is not a table ({error}): save it as CSV or .xlsx."
            ) from error


def _sheets(path: Path, content: bytes) -> list[tuple[str, Rows]]:
    from openpyxl import load_workbook

    def cell(value: object) -> Cell:
        return float(value) if type(value) in (int, float) else "" if value is None else str(value).strip()  # type: ignore[arg-type]

    try:
        book = load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        return [(sheet.title, [list(map(cell, row)) for row in sheet.values]) for sheet in book.worksheets]
    except (zipfile.BadZipFile, KeyError, OSError, SyntaxError, ValueError) as error:
        raise ParticleSizeError(f"{path.name} is not an Excel workbook: save it as CSV or .xlsx.") from error


def decimal_mark(texts: Sequence[str]) -> Literal[".", ","] | None:
    """Return the decimal mark that the numbers show, or None if each could also hold thousands."""
    for text in texts:
        marks = re.findall("[.,]", text)
        if len(set(marks)) == 2:
            return marks[-1]
        if len(marks) == 1 and not re.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", text):
            return marks[0]
    return None


def to_number(text: str, decimal: str) -> float:
    """Read a number whose digits may be grouped in threes; ValueError if they are grouped otherwise."""
    whole, *rest = text.split(decimal)
    groups = re.split(r"[.,'’\s]", whole)
    if any(len(group) != 3 for group in groups[1:]) or (len(groups) > 1 and not groups[0].strip("+-0")):
        raise ValueError(text)
    return float(".".join(["".join(groups), *rest]))
