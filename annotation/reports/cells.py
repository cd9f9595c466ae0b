"""How numbers are written in tables and sentences."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from annotation.reports.document import Cell
from annotation.reports.wording import sentences
from metaphorum.wording import gettext as _


def decimal(value: float, digits: int = 2) -> str:
    """With a true minus sign, which a value that rounds to zero does not get."""
    return f"{value:z.{digits}f}".replace("-", "−")


def number(value: float | None, digits: int = 2) -> Cell:
    return Cell(_("undefined")) if value is None else Cell(decimal(value, digits), value)


def count(value: int) -> Cell:
    return Cell(f"{value:,}", value)


def percent(share: float | None) -> Cell:
    return number(None) if share is None else Cell(f"{share:.1%}", share)


def p_value(p: float | None) -> Cell:
    if p is None:
        return number(None)
    # A third decimal could round a significant p up to the threshold itself.
    return Cell("< 0.001" if p < 0.001 else f"{p:.{4 if 0.0495 <= p < 0.0505 else 3}f}", p)


def threshold(p: float) -> str:
    """A level that a p must get below, to two figures however small."""
    return f"{p:.2g}"


def ranks(places: Sequence[int] | None) -> Cell:
    return Cell("–".join(map(str, dict.fromkeys(places)))) if places else number(None)


def interval(ci: Sequence[float] | None, digits: int = 2) -> Cell:
    if ci is None:
        return number(None)
    return Cell(f"[{decimal(ci[0], digits)}, {decimal(ci[1], digits)}]", bounds=ci)


def estimate(value: float | None, ci: Sequence[float] | None, digits: int = 2) -> Cell:
    """A value followed by its interval, where it has one."""
    if value is None or ci is None:
        return number(value, digits)
    return Cell(f"{decimal(value, digits)} {interval(ci, digits).text}", value, ci)


def linked(cell: Cell | str, **filters: str) -> Cell:
    return replace(Cell(cell) if isinstance(cell, str) else cell, source=filters)


def reasons(entries: Iterable[Mapping[str, Any]]) -> str:
    """A table's note on why some of its cells are undefined."""
    found = sentences(_(entry["reason"]) for entry in entries if entry.get("reason"))
    return _("Where undefined: %(reasons)s") % {"reasons": found} if found else ""
