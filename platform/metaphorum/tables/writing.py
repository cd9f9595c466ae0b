"""Writing tables so that they read back unchanged, and so that no cell runs as a formula."""

import json
import math
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from metaphorum.errors import InputError
from metaphorum.tables import formulas, limits
from metaphorum.wording import gettext

Rows = Iterable[Sequence[Any]]

CONTENT_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "tsv": "text/tab-separated-values; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "json": "application/json",
    "jsonl": "application/jsonl",
    "parquet": "application/vnd.apache.parquet",
}
WRITE_FORMATS = tuple(CONTENT_TYPES)

_EXCEL_ROWS = 1_048_576
_EXCEL_CELL_CHARACTERS = 32_767
_NOT_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=[xX][0-9A-Fa-f]{4})")
_NEEDS_QUOTES = {
    # Excel splits a CSV file at semicolons in many countries, which would bare a formula.
    ",": re.compile('[",;\t\r\n]'),
    "\t": re.compile('["\t\r\n]'),
}


def check_format(format: str) -> str:
    if format not in WRITE_FORMATS:
        raise InputError(
            gettext(
                "The format is one of {choices}; not “{format}”.",
                choices=", ".join(WRITE_FORMATS),
                format=format,
            )
        )
    return format


def write_table(
    stream: IO[bytes], header: Sequence[str], rows: Rows, format: str = "csv", *, bom: bool = False
) -> None:
    """`bom` starts CSV and TSV with a byte-order mark, without which Excel garbles Chinese."""
    if check_format(format) == "xlsx":
        write_workbook(stream, {"Table": (header, rows)})
    elif format == "parquet":
        from metaphorum.tables.formats.parquet import write_parquet

        write_parquet(stream, header, rows)
    elif format in ("json", "jsonl"):
        _write_json(stream, header, rows, as_lines=format == "jsonl")
    else:
        stream.write("\ufeff".encode() if bom else b"")
        (_write_tsv if format == "tsv" else _write_csv)(stream, header, rows)


def _plain(value: Any) -> Any:
    """The value as JSON can hold it."""
    if value is None or isinstance(value, str | dict | list | tuple):
        return value
    if isinstance(value, date):
        return value.isoformat()
    if hasattr(value, "item"):  # A NumPy scalar.
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, int) else str(value)


def _text(value: Any) -> str:
    if type(value) is int:
        return str(value)
    value = _plain(value)
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _line(cells: Sequence[Any], separator: str, *, quote_all: bool = False) -> bytes:
    needs_quotes = _NEEDS_QUOTES[separator].search
    texts = (formulas.disarm(cell if type(cell) is str else _text(cell)) for cell in cells)
    quoted = (
        '"' + t.replace('"', '""') + '"' if quote_all or needs_quotes(t) else t for t in texts
    )
    return (separator.join(quoted) + "\n").encode()


def _write_csv(stream: IO[bytes], header: Sequence[str], rows: Rows) -> None:
    stream.write(_line(header, ","))
    for row in rows:
        stream.write(_line(row, ","))


def _write_tsv(stream: IO[bytes], header: Sequence[str], rows: Rows) -> None:
    # TSV may or may not be quoted. A quoted header says that this file is, when that matters.
    has_quotes = b'"' in _line(header, "\t")
    with SpooledTemporaryFile(20 * limits.MEGABYTE) as body:
        for row in rows:
            line = _line(row, "\t")
            has_quotes = has_quotes or b'"' in line
            body.write(line)
        stream.write(_line(header, "\t", quote_all=has_quotes))
        body.seek(0)
        shutil.copyfileobj(body, stream)


def _write_json(stream: IO[bytes], header: Sequence[str], rows: Rows, *, as_lines: bool) -> None:
    encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
    stream.write(b"" if as_lines else b"[")
    for index, row in enumerate(rows):
        record = encode(dict(zip(header, map(_plain, row), strict=True)))
        stream.write((f"{record}\n" if as_lines else f"{',' if index else ''}\n{record}").encode())
    stream.write(b"" if as_lines else b"\n]\n")


def write_workbook(stream: IO[bytes], sheets: Mapping[str, tuple[Sequence[str], Rows]]) -> None:
    """An xlsx file with a sheet for each title, header and rows."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font

    workbook = Workbook(write_only=True)

    def cell(sheet: Any, value: Any, number: int) -> Any:
        value = _plain(value)
        if value is None or value == "":
            return None
        if isinstance(value, bool) or (isinstance(value, int) and abs(value) < 10**15):
            return value
        if isinstance(value, float):
            # Given as text, because openpyxl would round it to 16 digits.
            made = WriteOnlyCell(sheet, repr(value))
            made.data_type = "n"
            return made
        text = _NOT_IN_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", _text(value))
        if len(text) > _EXCEL_CELL_CHARACTERS:
            raise InputError(
                gettext(
                    "Row {number} has a cell over Excel's limit of {limit:,} characters. Export "
                    "as CSV or JSON Lines.",
                    number=number,
                    limit=_EXCEL_CELL_CHARACTERS,
                )
            )
        if text[0] not in "=#":
            return text
        made = WriteOnlyCell(sheet, text)
        made.data_type = "s"
        return made

    try:
        for title, (header, rows) in sheets.items():
            sheet = workbook.create_sheet(
                re.sub(r"[\[\]:*?/\\\x00-\x1f']", " ", title)[:29] or "Table"
            )
            sheet.freeze_panes = "A2"
            names = [WriteOnlyCell(sheet, cell(sheet, f" {name}", 1)[1:]) for name in header]
            for name in names:
                name.data_type, name.font = "s", Font(bold=True)
            sheet.append(names)
            for number, row in enumerate(rows, 2):
                if number > _EXCEL_ROWS:
                    raise InputError(
                        gettext(
                            "Excel holds at most {limit:,} rows. Export as CSV or JSON Lines.",
                            limit=_EXCEL_ROWS,
                        )
                    )
                sheet.append([cell(sheet, value, number) for value in row])
    except InputError:
        for sheet in workbook.worksheets:
            sheet.close()
        raise
    workbook.save(stream)
