"""Numbers as spreadsheets write them."""

import math
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable

from metaphorum.errors import InputError
from metaphorum.tables.findings import quote
from metaphorum.tables.wording import gettext

MISSING = frozenset(
    {"na", "n/a", "n.a.", "#n/a", "nan", "null", "none", "nil", "-", "--", "–", "—", ".", "?"}
)

# A leading zero, as in 007, makes a code and not a number.
_PLAIN = re.compile(r"[+-]?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_GROUPED = {
    mark: re.compile(rf"[+-]?[1-9][0-9]{{0,2}}(?:[{marks} '’][0-9]{{3}})+(?:[{mark}][0-9]+)?")
    for mark, marks in [(".", ","), (",", ".")]
}
_EITHER_WAY = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")


def parse_number(cell: str, decimal: str | None = None) -> float | None:
    """The cell's finite number, if it is one. Unless `decimal` says, a lone comma is decimal."""
    if len(cell) > 64:
        return None
    text = cell.strip()
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-")
    if "," in text or not _PLAIN.fullmatch(text):
        comma_is_last = text.rfind(",") > text.rfind(".") and text.count(",") == 1
        mark = "," if decimal == "comma" or (decimal is None and comma_is_last) else "."
        if _GROUPED[mark].fullmatch(text):
            text = re.sub(rf"[^0-9+\-{mark}]", "", text)
        text = text.replace(mark, ".")
        if not _PLAIN.fullmatch(text):
            return None
    number = float(text)
    return number if math.isfinite(number) else None


def format_number(number: float) -> str:
    return str(int(number)) if number.is_integer() and abs(number) < 1e15 else repr(number)


def missing_test(given: Collection[str]) -> Callable[[str], bool]:
    """Whether a cell is one of the values named by --missing. 99 also names 99.0 and 99,0."""
    words = {value.strip().casefold() for value in given}
    numbers = set(map(parse_number, words)) - {None}
    return lambda cell: (
        cell.strip().casefold() in words or (bool(numbers) and parse_number(cell) in numbers)
    )


def choose_decimal(
    cells: Iterable[tuple[int, str]], given: str | None, separator: str | None
) -> str | None:
    """Whether commas in these numbered cells are decimal, or None if no number has one."""
    if given:
        return given
    doubtful = None
    has_points = False
    for row, cell in cells:
        if "," not in cell:
            has_points = has_points or ("." in cell and parse_number(cell) is not None)
        elif _EITHER_WAY.fullmatch(cell.strip()):
            doubtful = doubtful or (row, cell)
        elif parse_number(cell) is not None:
            return "point" if parse_number(cell, "point") is not None else "comma"
    if doubtful is None:
        return None
    if has_points:
        return "point"
    if separator == ";":
        return "comma"
    raise InputError(
        gettext(
            "Row {number}: the comma in {cell} may mark decimals or thousands. Say which with "
            "--decimal comma or --decimal point.",
            number=doubtful[0],
            cell=quote(doubtful[1]),
        )
    )
