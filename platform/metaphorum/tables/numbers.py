"""Numbers as spreadsheets write them."""

import math
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable

from metaphorum.errors import InputError
from metaphorum.tables.findings import quote
from metaphorum.wording import gettext

MISSING = frozenset(
    {"na", "n/a", "n.a.", "#n/a", "nan", "null", "none", "nil", "-", "--", "–", "—", ".", "?"}
)
FLAGS = dict.fromkeys(("true", "yes", "1", "1.0", "wahr", "vrai", "是"), True) | dict.fromkeys(
    ("false", "no", "0", "0.0", "falsch", "faux", "否"), False
)

# A leading zero, as in 007, makes a code and not a number.
_PLAIN = re.compile(r"[+-]?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_GROUPED = {
    mark: re.compile(rf"[+-]?[1-9][0-9]{{0,2}}(?:[{marks} '’][0-9]{{3}})+(?:[{mark}][0-9]+)?")
    for mark, marks in [(".", ","), (",", ".")]
}
_EITHER_WAY = re.compile(r"[+-]?[1-9][0-9]{0,2}([,.])[0-9]{3}")
_LABELLED = re.compile(
    r"([+-]?[0-9]{1,3}(?:\.[0-9]+)?)(?:\s*[-–—:：=)(（]\s*|\.\s+|\s+(?![a-z\s]))([^\W\d].*)"
    r"|([^\W\d]\D*)\(([+-]?[0-9]{1,3})\)"
)
# Like "comma", except that 1.250 is then 1250. A workbook's own numbers always have points.
_COMMA_ALONE = "comma alone"


def parse_number(cell: str, decimal: str | None = None) -> float | None:
    """The cell's finite number, if it is one. Unless `decimal` says, a lone comma is decimal."""
    if len(cell) > 64:
        return None
    text = cell.strip()
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-")
    if "," in text or decimal == _COMMA_ALONE or not _PLAIN.fullmatch(text):
        comma_is_last = text.rfind(",") > text.rfind(".") and text.count(",") == 1
        mark = "." if decimal == "point" or (decimal is None and not comma_is_last) else ","
        if _GROUPED[mark].fullmatch(text):
            text = re.sub(rf"[^0-9+\-{mark}]", "", text)
        text = text.replace(mark, ".")
        if not _PLAIN.fullmatch(text):
            return None
    number = float(text)
    return number if math.isfinite(number) else None


def parse_amount(cell: str) -> float | None:
    """A time or a length, which is neither negative nor absurdly large."""
    number = parse_number(cell)
    return number if number is not None and 0 <= number < 1e9 else None


def parse_labelled(cell: str) -> tuple[str, str]:
    """The number and the words of “3 - Good” or “Good (3)”. Any other cell has no words."""
    if found := _LABELLED.fullmatch(cell.strip()[:300].replace("−", "-")):
        return found[1] or found[4], (found[2] or found[3]).strip(" ()").casefold()
    return cell, ""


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
    """The `decimal` to parse these numbered cells with, or None if no number has a comma."""
    if given:
        return _COMMA_ALONE if given == "comma" and separator else given
    doubtful: dict[str, tuple[int, str]] = {}
    has_points = has_commas = False
    for row, cell in cells:
        if found := _EITHER_WAY.fullmatch(cell.strip()):
            doubtful.setdefault(found[1], (row, cell))
        elif "," not in cell:
            has_points = has_points or ("." in cell and parse_number(cell) is not None)
        elif not has_commas and parse_number(cell) is not None:
            if parse_number(cell, "point") is not None:
                return "point"
            has_commas = True
    if has_commas or ("," in doubtful and separator == ";" and not has_points):
        if "." not in doubtful or not separator:
            return "comma"
        raise _doubt(*doubtful["."])
    if "," in doubtful and not has_points:
        raise _doubt(*doubtful[","])
    return "point" if "," in doubtful else None


def _doubt(row: int, cell: str) -> InputError:
    return InputError(
        gettext(
            "Row {number}: the mark in {cell} may set off decimals or thousands. Say which mark "
            "this file uses for decimals, with --decimal comma or --decimal point.",
            number=row,
            cell=quote(cell),
        )
    )
