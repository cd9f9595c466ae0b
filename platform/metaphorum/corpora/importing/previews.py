"""What an import would read, without storing anything."""

from dataclasses import dataclass, replace
from typing import Any

from metaphorum.corpora.importing.base import Import, Imported
from metaphorum.corpora.importing.kinds import ImportKind
from metaphorum.corpora.importing.uploads import ROWS_AT_ONCE
from metaphorum.projects.names import check_name
from metaphorum.tables import Reading, Summary

_RECORDS_SHOWN = 8
_RECORDS_CHECKED = 100_000


@dataclass(frozen=True)
class Preview:
    reading: Summary
    header: list[str]
    rows: list[list[str]]
    count: int
    # Only the start of the file was read, so the import may yet find faults.
    is_partial: bool


def preview_of(kind: ImportKind, request: Import, reading: Reading[Any] | None = None) -> Preview:
    reading = reading or kind.read(request)
    first, count = [], 0
    for count, record in enumerate(reading, 1):
        if count <= _RECORDS_SHOWN:
            first.append(record)
        elif count == _RECORDS_CHECKED:
            break
    kind = kind.of(request.table)
    shown = dict.fromkeys([*kind.shown, *(role for role in kind.roles if role in reading.mapping)])
    header = [name for name in shown if any(getattr(r, name, "") not in ("", None) for r in first)]
    rows = [[_cell(getattr(record, name)) for name in header] for record in first]
    is_partial = request.table.row_count > ROWS_AT_ONCE or count == _RECORDS_CHECKED
    return Preview(reading.summary, header, rows, count, is_partial)


def rehearse(kind: ImportKind, request: Import, preview: Preview) -> Imported | None:
    """What the import would do, or its refusal. None where too little of the file is at hand.

    A correcting file is always opened whole, as its changes must be seen before they are made.
    """
    check_name(request.name)
    if preview.is_partial and not request.replaces:
        return None
    return kind.start(replace(request, is_rehearsal=True))


def _cell(value: Any) -> str:
    return "" if value is None else str(value)[:500]
