"""A workbook: a first sheet with the text and the contents, then a sheet for each table."""

import re
from typing import BinaryIO

from annotation.reports.document import Cell, Document, Paragraph, Table
from metaphorum.tables import write_workbook
from metaphorum.wording import gettext as _

Row = list[str | float | None]

_NOT_IN_SHEET_NAMES = re.compile(r"[\[\]:*?/\\'\x00-\x1f]")
_SHEET_NAME_LENGTH = 31
_PLAIN = re.compile(r"[<−\d\s.,%\[\]]*")


def write(stream: BinaryIO, document: Document) -> None:
    about: list[Row] = [[p.text, None] for p in document.preface()]
    about.append([document.signature, None])
    sheets = {_("About"): ([document.title, _("Sheet")], about)}
    for block in document.blocks():
        if isinstance(block, Paragraph):
            about.append([block.text, None])
        elif isinstance(block, Table):
            name = _NOT_IN_SHEET_NAMES.sub("-", f"{len(sheets)} {block.key}")[:_SHEET_NAME_LENGTH]
            about.append([document.caption(block), name])
            header, rows = sheet_of(block)
            for line in ("", document.caption(block), block.note, document.signature):
                rows.append([line or None, *[None] * (len(header) - 1)])
            sheets[name] = header, rows
    write_workbook(stream, sheets)


def sheet_of(table: Table) -> tuple[list[str], list[Row]]:
    """Unrounded numbers, with a column for each end of an interval."""
    header: list[str] = []
    columns: list[Row] = []
    for n, heading in enumerate(table.header):
        column = [row[n] for row in table.cells]
        header.append(heading)
        columns.append([_value(cell) for cell in column])
        if any(cell.bounds for cell in column):
            header += [
                _("%(figure)s, low") % {"figure": heading},
                _("%(figure)s, high") % {"figure": heading},
            ]
            columns += [[c.bounds[end] if c.bounds else None for c in column] for end in (0, 1)]
    return header, [list(row) for row in zip(*columns, strict=True)]


def _value(cell: Cell) -> str | float:
    """Text where it says more than the number does, as with † or a bracketed alpha."""
    return cell.value if cell.value is not None and _PLAIN.fullmatch(cell.text) else cell.text
