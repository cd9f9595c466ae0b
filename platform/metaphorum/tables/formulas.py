"""Keeping a spreadsheet from running a CSV cell as a formula, in a way that can be undone."""

import re

_STARTS = frozenset("=+-@＝＋－＠\t\r\n' ")
# Apostrophes that a text already has count too, so that taking one off is never ambiguous.
_RISKY = re.compile(r"'*(?:[\t\r]|[ \n]*[=+\-@＝＋－＠])")
_SIGNED_NUMBER = re.compile(r"[+-][0-9]+(?:\.[0-9]+)?(?:e[+-]?[0-9]+)?")


def is_risky(cell: str) -> bool:
    return cell[:1] in _STARTS and bool(_RISKY.match(cell)) and not _SIGNED_NUMBER.fullmatch(cell)


def is_disarmed(cell: str) -> bool:
    return cell[:1] == "'" and is_risky(cell[1:])


def disarm(cell: str) -> str:
    return f"'{cell}" if is_risky(cell) else cell


def restore(cell: str) -> str:
    return cell[1:] if is_disarmed(cell) else cell
