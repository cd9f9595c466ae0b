"""Excel's xlsx."""

import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, time
from itertools import islice
from typing import IO, Any

from metaphorum.errors import InputError
from metaphorum.tables.findings import Summary, listing, quote
from metaphorum.tables.formats.packing import check_unpacked
from metaphorum.tables.header import is_blank, recognised
from metaphorum.tables.names import normalise
from metaphorum.tables.numbers import format_number
from metaphorum.tables.options import ALL_SHEETS, ReadOptions
from metaphorum.tables.table import Row, check_size
from metaphorum.wording import gettext

ZIP_MAGIC = b"PK\x03\x04"

_ESCAPE = re.compile(r"_x(00[01][0-9A-F]|005F|FFF[EF])_", re.IGNORECASE)
_MERGED = re.compile(rb"mergeCell ref=.([A-Z]{1,3}[0-9]{1,7}:[A-Z]{1,3}[0-9]{1,7})[^0-9]")
# The XML parsers' errors descend from SyntaxError.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, SyntaxError),
    *(LookupError, ValueError, TypeError, AttributeError, RuntimeError, OverflowError),
)


def read_workbook(
    stream: IO[bytes], options: ReadOptions, summary: Summary
) -> dict[str, Iterator[Row]]:
    """The rows of the sheet to read, and then of those that may be more of the same."""
    from openpyxl import load_workbook

    def rows(sheet: Any) -> Iterator[Row]:
        with _refusing_damage(summary):
            yield from _with_merged_cells(_rows(sheet), _merged(sheet))

    with _refusing_damage(summary):
        _check_archive(stream, summary.file)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About styles and extensions, which are not read.
            workbook = load_workbook(stream, read_only=True, data_only=True, keep_links=False)
        sheets = _choose_sheets(workbook.worksheets, options, summary)
    return {sheet.title: rows(sheet) for sheet in sheets}


@contextmanager
def _refusing_damage(summary: Summary) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise InputError(
            gettext(
                "{file} is not a sound xlsx file ({cause}). Open it in a spreadsheet and save it "
                "again as xlsx or CSV.",
                file=summary.file,
                cause=str(error)[:100],
            )
        ) from error


def _check_archive(stream: IO[bytes], name: str) -> None:
    # Stated sizes can be trusted here: zipfile stops reading a member at its stated size.
    with zipfile.ZipFile(stream) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        check_unpacked(name, packed=stream.seek(0, 2), unpacked=unpacked)
        if any(member.startswith("samples/") for member in archive.namelist()):
            raise InputError(
                gettext(
                    "{name} is a packed Inspect log. Turn it into JSON with `inspect log convert "
                    "--to json`, and give that file.",
                    name=name,
                )
            )
        if not any(member.startswith("xl/") for member in archive.namelist()):
            raise InputError(
                gettext(
                    "{name} is a zip archive or a document, but not an xlsx workbook. Unpack it, "
                    "or save the table as xlsx or CSV.",
                    name=name,
                )
            )


def _choose_sheets(sheets: list[Any], options: ReadOptions, summary: Summary) -> list[Any]:
    if options.sheet not in (None, ALL_SHEETS):
        wanted = options.sheet or ""
        named = [sheet for sheet in sheets if normalise(sheet.title) == normalise(wanted)]
        if not named:
            raise InputError(
                gettext(
                    "{file} has no sheet {sheet}. Its sheets are {sheets}.",
                    file=summary.file,
                    sheet=quote(wanted),
                    sheets=listing(sheet.title for sheet in sheets),
                )
            )
        return [next((sheet for sheet in named if sheet.title == wanted), named[0])]
    if len(sheets) == 1:
        return sheets
    known = {}
    for sheet in sheets:
        rows = [cells for _, cells in islice(_rows(sheet), 30) if not is_blank(cells)]
        if rows and sheet.sheet_state == "visible":
            known[sheet] = min(max(recognised(cells, options) for cells in rows), 2)
    chosen = max(known, key=known.__getitem__, default=sheets[0])
    return [chosen, *(sheet for sheet in known if sheet is not chosen)]


def _merged(sheet: Any) -> dict[int, dict[int, int]]:
    """For each row, the columns in which a merged cell begins, each with its last row.

    openpyxl lists them only for a workbook that it holds in memory whole.
    """
    from openpyxl.utils import range_boundaries

    merged: dict[int, dict[int, int]] = {}
    with sheet._get_source() as source:
        end = b""
        while block := source.read(1_000_000):
            for cells in _MERGED.findall(end + block):
                column, first, _last_column, last = range_boundaries(cells.decode())
                if column and first and last:
                    merged.setdefault(first, {})[column - 1] = last
            end = block[-50:]
    return merged


def _with_merged_cells(rows: Iterator[Row], merged: dict[int, dict[int, int]]) -> Iterator[Row]:
    """A cell holds for every row that it spans. One that spans columns is a title or a group's."""
    spanning: dict[int, tuple[int, str]] = {}
    for number, cells in rows:
        spanning = {column: own for column, own in spanning.items() if own[0] >= number}
        for column, (_last, text) in spanning.items() if cells else ():
            cells += [""] * (column + 1 - len(cells))
            cells[column] = text
        for column, last in merged.get(number, {}).items():
            if column < len(cells):
                spanning[column] = last, cells[column]
        yield number, cells


def _rows(sheet: Any) -> Iterator[Row]:
    # Many programs state a wrong size, which would cut the table short.
    sheet.reset_dimensions()
    cell_count = 0
    for number, row in enumerate(sheet.iter_rows(), 1):
        cell_count += len(row)
        check_size(number, cell_count)
        if row:
            cells = ["" if cell.value is None else _text(cell) for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            yield number, cells


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, str):
        return _ESCAPE.sub(lambda code: chr(int(code[1], 16)), value) if "_x" in value else value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        text = str(value) if isinstance(value, int) else format_number(value)
        # A format of zeros is how a spreadsheet shows the number 7 as 007.
        shown = cell.number_format or ""
        return text.zfill(len(shown)) if text.isdigit() and not shown.strip("0") else text
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return str(value)
