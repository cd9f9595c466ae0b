"""CSV, TSV and plain lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from metaphorum.errors import InputError
from metaphorum.tables import formulas, limits
from metaphorum.tables.findings import Findings, Summary
from metaphorum.tables.formats.decoding import Text
from metaphorum.tables.formats.quoting import choose_quoting
from metaphorum.tables.header import SAMPLE_ROWS, is_blank, locate_header, recognised
from metaphorum.tables.options import ReadOptions
from metaphorum.tables.table import Row
from metaphorum.wording import gettext

_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_MAY_BE_DISARMED = re.compile(r"'[=+\-@＝＋－＠\t\r\n ]")
_BLANKS = re.compile(r"[ \t]+")
_QUOTATION = re.compile(r"'[^']+'(?!\w)")


def read_lines(text: Text, findings: Findings) -> Iterator[Row]:
    """Blank lines too, as a line's number is its key. Lines end where `wc -l` ends them."""
    endings = Counter(line[-1] for line in text.lines())
    number, start = 1, ""
    for line in text.lines():
        if line.endswith("\r") and endings["\n"] >= endings["\r"]:
            findings.remark(number, gettext("Carriage returns inside a line, kept as text"))
            start += line
            continue
        yield number, [(start + line).rstrip("\r\n")]
        number, start = number + 1, ""
    if start:
        yield number, [start.rstrip("\r")]


def looks_delimited(text: Text, options: ReadOptions) -> bool:
    """Whether a file whose name says nothing is a table, not a text to a line."""
    if options.separator or options.quoting or options.header_row or len(options.columns) > 1:
        return True
    lines = [line for line in _first_lines(text) if line.strip()]
    if not lines or options.columns:
        return False
    separator = _choose_separator(lines, options, "\t")
    sample = _sample(lines, separator)
    if not sample:
        return False
    place = locate_header(sample, options)
    header = sample[place][1]
    known = recognised(header, options)
    if len(header) == 1:
        return place == 0 and header[0].strip().lower() in ("text", "sentence", "output", "input")
    is_even = all(len(cells) == len(header) for _, cells in sample[place:])
    has_tabs = separator == "\t" and sum(len(cells) > 1 for _, cells in sample) > len(sample) / 2
    return has_tabs or known > 1 or (known == 1 and is_even)


def read_delimited(text: Text, options: ReadOptions, summary: Summary) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS + 1))
    lines = _first_lines(text)
    hint = _EXCEL_HINT.fullmatch(lines[0]) if lines else None
    usual = "," if summary.format == "csv" else "\t"
    separator = options.separator or (hint[1] if hint else _choose_separator(lines, options, usual))
    sample = _sample(lines[bool(hint) :], separator)
    header = sample[locate_header(sample, options)][1] if sample else []
    one_column = len(options.columns or header) == 1
    summary.format = "tsv" if separator == "\t" else "csv"
    summary.separator = separator
    summary.quoting = options.quoting or (
        choose_quoting(text, separator, summary) if separator == "\t" or one_column else "double"
    )
    spaced = separator != "\t" and len(header) > 1 and all(c[:1] == " " for c in header[1:])

    def rows() -> Iterator[Row]:
        if summary.quoting == "none":
            split = (line.rstrip("\r\n").split(separator) for line in text.lines())
            return islice(enumerate(split, 1), bool(hint), None)
        return islice(_quoted_rows(text, separator, spaced, summary.file), bool(hint), None)

    if any("'" in line and _MAY_BE_DISARMED.search(line) for line in text.lines()) and (
        _every_formula_is_disarmed(rows(), as_exported=not lines[0].endswith("\r\n"))
    ):
        summary.notes.append(
            gettext("Removed the apostrophes that kept cells from running as formulas.")
        )
        return ((number, list(map(formulas.restore, cells))) for number, cells in rows())
    return rows()


def _reader(
    lines: Iterable[str], separator: str, *, spaced: bool = False, strict: bool = False
) -> Iterator[list[str]]:
    """A space stands for any run of spaces and tabs, as in WMT's files."""
    if separator == " ":
        lines = (line if '"' in line else " ".join(_BLANKS.split(line.strip())) for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=spaced, strict=strict)


def _quoted_rows(text: Text, separator: str, spaced: bool, name: str) -> Iterator[Row]:
    reader = _reader(text.lines(), separator, spaced=spaced, strict=True)
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            yield number, cells
    except csv.Error as error:
        if "field limit" in str(error):
            cause = gettext(
                "a cell is over the limit of {limit:,} characters, or a quote is never closed",
                limit=limits.CELL_CHARACTERS,
            )
        elif "end of data" in str(error):
            cause = gettext("a quote is never closed, so the file may be cut off")
        else:
            cause = gettext(
                "text follows a closing quote; a quote inside a quoted cell is written twice"
            )
        raise InputError(
            gettext(
                "Row {number} of {name}: {cause}. Correct it or, if quotes in this file are "
                "plain text, use --quoting none.",
                number=number + 1,
                name=name,
                cause=cause,
            )
        ) from error


def _every_formula_is_disarmed(rows: Iterable[Row], *, as_exported: bool) -> bool:
    """Otherwise the file is not an export, and its apostrophes are part of the text.

    In a file that another program wrote, a quotation such as `'-' is a sign` proves nothing.
    """
    found = False
    for _, cells in rows:
        for cell in filter(formulas.is_risky, cells):
            if not formulas.is_disarmed(cell):
                return False
            found = found or as_exported or not _QUOTATION.match(cell)
    return found


def _first_lines(text: Text) -> list[str]:
    return [line[: limits.CELL_CHARACTERS // 10] for line in islice(text.lines(), 3 * SAMPLE_ROWS)]


def _sample(lines: list[str], separator: str) -> list[Row]:
    rows: list[Row] = []
    try:
        for number, cells in enumerate(_reader(lines, separator), 1):
            if not is_blank(cells):
                rows.append((number, cells))
    except csv.Error:
        pass
    return rows[:SAMPLE_ROWS]


def _choose_separator(lines: list[str], options: ReadOptions, usual: str) -> str:
    """The separator that gives a header we know, and then rows of the header's width."""

    def fitness(separator: str) -> tuple[int, float, bool]:
        sample = _sample(lines, separator)
        if not sample:
            return 0, 0, separator == usual
        place = locate_header(sample, options)
        header = list(options.columns) or sample[place][1]
        even = sum(len(cells) == len(header) for _, cells in sample[place:]) / len(sample[place:])
        known = 0 if options.columns else recognised(header, options)
        return known, round(even, 1) if len(header) > 1 else 0, separator == usual

    best = max([",", "\t", ";", "|"], key=fitness)
    known, even, _is_usual = fitness(" ")
    is_one_cell = bool(lines) and best not in lines[0]
    has_numbers = any(character.isdigit() for line in lines[1:2] for character in line)
    return " " if is_one_cell and has_numbers and known > 1 and even == 1 else best
