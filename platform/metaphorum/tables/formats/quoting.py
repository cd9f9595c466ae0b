"""Whether double quotes in a file are CSV quoting or part of the text.

Tab-separated files come both ways. Reading an unquoted one as quoted merges rows and drops quote
marks without any error, so the evidence in the whole file decides.
"""

import csv
import re
from collections import Counter
from dataclasses import dataclass, field

from metaphorum.errors import InputError
from metaphorum.tables.findings import Summary
from metaphorum.tables.formats.decoding import Text
from metaphorum.tables.numbers import parse_number
from metaphorum.wording import gettext

_WRAPPED = re.compile(r'"((?:[^"]++|"")*+)"')


@dataclass
class _Evidence:
    """What the cells look like when every line is split at every separator."""

    escaped: int = 0
    stray: int = 0
    first_opening_line: int = 0
    wrapped: Counter[int] = field(default_factory=Counter)
    wrapped_without_comma: int = 0
    bare: Counter[int] = field(default_factory=Counter)
    widths: Counter[int] = field(default_factory=Counter)
    first_line_is_wrapped: bool = False


def choose_quoting(text: Text, separator: str, summary: Summary) -> str:
    if not any(line.startswith('"') or f'{separator}"' in line for line in text.lines()):
        return "none"
    evidence = _gather(text, separator)
    width = evidence.widths.most_common(1)[0][0]
    spans_lines, widest = _try_quoted(text, separator)
    if evidence.first_line_is_wrapped and widest is not None:
        return "double"
    if widest is None:
        # Many well-formed cells mean a quoted file that is damaged, which its reader will report.
        return "double" if evidence.escaped > evidence.stray else "none"
    lines_are_rows = len(evidence.widths) == 1
    if evidence.escaped or (not lines_are_rows and (spans_lines or widest < max(evidence.widths))):
        return "double"
    if spans_lines and width == 1:
        raise InputError(
            gettext(
                "Line {line} of {file} opens a quote that a later line closes. Use --quoting "
                "double if that is one text, or --quoting none if each line is.",
                line=evidence.first_opening_line,
                file=summary.file,
            )
        )
    if evidence.stray:
        return "none"
    whole_columns = not any(evidence.bare[column] for column in evidence.wrapped)
    quoted = (whole_columns and evidence.wrapped.total() > 2) or not evidence.wrapped_without_comma
    summary.notes.append(
        gettext(
            "The quotes around a cell in line {line} were removed; --quoting none keeps them.",
            line=evidence.first_opening_line,
        )
        if quoted
        else gettext(
            "The quotes around a cell in line {line} were kept; --quoting double removes them.",
            line=evidence.first_opening_line,
        )
    )
    return "double" if quoted else "none"


def _gather(text: Text, separator: str) -> _Evidence:
    evidence = _Evidence()
    for number, line in enumerate(text.lines(), 1):
        if not line.strip():
            continue
        cells = line.rstrip("\r\n").split(separator)
        is_first = not evidence.widths
        evidence.widths[len(cells)] += 1
        if is_first and len(cells) > 1:
            evidence.first_line_is_wrapped = all(map(_WRAPPED.fullmatch, cells))
        for column, cell in enumerate(cells):
            if '"' not in cell:
                if cell and not is_first and not evidence.bare[column]:
                    evidence.bare[column] += parse_number(cell) is None
                continue
            if cell[0] == '"':
                evidence.first_opening_line = evidence.first_opening_line or number
            if not (wrapped := _WRAPPED.fullmatch(cell)):
                evidence.stray += 1
            elif '"' in wrapped[1]:
                evidence.escaped += 1
            else:
                evidence.wrapped[column] += 1
                evidence.wrapped_without_comma += "," not in cell
    return evidence


def _try_quoted(text: Text, separator: str) -> tuple[bool, int | None]:
    """Whether a cell spans lines, and the widest row; None if the quoting is not valid."""
    reader = csv.reader(text.lines(), delimiter=separator, strict=True)
    rows = widest = 0
    try:
        for cells in reader:
            rows += 1
            widest = max(widest, len(cells))
    except csv.Error:
        return False, None
    return reader.line_num > rows, widest
