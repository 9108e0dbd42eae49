"""The Results dock's page of statistics, as rich text."""

from html import escape
from itertools import batched, starmap

from napari_particlesize.measure.statistics.summary import Summary

_CLASSES_ABREAST = 3


def statistics_page(summary: Summary) -> str:
    """Return the few statistics that matter first, then the classes, the notes and the rest."""

    def lines(main: bool) -> str:
        return "".join(
            f'<tr><td width="41%">{escape(row.label)}</td><td><b>{escape(row.value)}</b>'
            f"{f' <small>({row.interval})</small>' if row.interval else ''}</td></tr>"
            for row in summary.rows
            if row.main == main and row.value
        )

    notes = ["Brackets hold 95% intervals, of sampling error only.", *summary.notes]
    remarks = "".join(f'<tr><td colspan="2"><i>{escape(note)}</i></td></tr>' for note in notes)
    first, rest = (f'<table width="100%">{rows}</table>' for rows in (lines(True), remarks + lines(False)))
    return first + _classes(summary) + rest


def _classes(summary: Summary) -> str:
    """Return tables with a column for each class, as the dock is narrow."""
    if len(summary.classes) < (2 if summary.rods else 1):
        return ""
    from napari_particlesize.report.classes import SHARES, class_rows

    header, classes = class_rows(summary.classes, summary.length_unit)
    tables = []
    for some in batched(classes, _CLASSES_ABREAST, strict=False):
        lines = (
            f"<tr><td>{title}</td>" + "".join(starmap(_cell, cells)) + "</tr>"
            for title, *cells in zip(header, *some, strict=True)
        )
        tables.append(f'<hr><table width="100%">{"".join(lines)}</table>')
    return f"{''.join(tables)}<i>± is the SD. {SHARES}</i><hr>"


def _cell(text: str, interval: str) -> str:
    return f"<td><b>{escape(text)}</b>{f'<br><small>({interval})</small>' if interval else ''}</td>"
