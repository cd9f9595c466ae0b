"""What reading a file finds: a summary of how it was read, and the faults that stop it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from itertools import islice
from typing import Any

from metaphorum.errors import InputError
from metaphorum.tables import limits

NOT_USED = "not used"

_SEPARATOR_NAMES = {",": "commas", "\t": "tabs", ";": "semicolons", " ": "spaces"}
_FORMAT_NAMES = {"xlsx": "xlsx", "json": "JSON", "jsonl": "JSON Lines", "lines": "plain lines"}


@dataclass
class Summary:
    file: str
    format: str = ""
    gzipped: bool = False
    encoding: str | None = None
    separator: str | None = None
    quoting: str | None = None
    sheet: str | None = None
    rows: int = 0
    layout: str = ""
    # The file's name for a column -> what it was read as.
    columns: dict[str, str] = field(default_factory=dict)
    keyed_by_position: bool = False
    notes: list[str] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)

    @property
    def form(self) -> str:
        parts = [_FORMAT_NAMES.get(self.format, self.format.upper()), self.encoding]
        if self.gzipped:
            parts.append("gzipped")
        if self.separator:
            parts.append(f"separated by {_SEPARATOR_NAMES.get(self.separator, self.separator)}")
        if self.quoting == "none":
            parts.append("unquoted")
        if self.sheet:
            parts.append(f"sheet {quote(self.sheet)}")
        return ", ".join(part for part in [*parts, self.layout] if part)

    def lines(self) -> list[str]:
        by_meaning: dict[str, list[str]] = {}
        for column, meaning in self.columns.items():
            by_meaning.setdefault(meaning, []).append(column)
        columns = "; ".join(
            f"{listing(names, 12)} → {meaning}" for meaning, names in by_meaning.items()
        )
        return [
            f"Read {counted(self.rows, 'row')} from {self.file} ({self.form}).",
            *([f"Columns: {columns}."] if columns else []),
            *self.notes,
        ]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


class Findings:
    """Collects faults so that the first few are listed together, and counts lesser remarks."""

    def __init__(self, summary: Summary) -> None:
        self._summary = summary
        self._faults: list[str] = []
        self._remarks: Counter[str] = Counter()
        self._first_rows: dict[str, int] = {}

    def fault(self, row: int | None, cause: str) -> None:
        line = f"{self._place} {row}: {cause}" if row else cause
        if line in self._faults:
            return
        if len(self._faults) == limits.FAULTS_LISTED:
            self._faults.append("There are more; these are the first.")
            self.conclude()
        self._faults.append(line)

    def remark(self, row: int, what: str) -> None:
        self._remarks[what] += 1
        self._first_rows.setdefault(what, row)

    def conclude(self) -> None:
        if self._faults:
            raise InputError("\n  ".join([f"{self._summary.file} cannot be used:", *self._faults]))
        for what, count in self._remarks.items():
            where = f"{'first in ' if count > 1 else ''}{self._place.lower()}"
            self._summary.notes.append(f"{what}: {count:,} ({where} {self._first_rows[what]}).")
        self._remarks.clear()

    @property
    def _place(self) -> str:
        return {"json": "Record", "jsonl": "Line", "lines": "Line"}.get(self._summary.format, "Row")


class IgnoredFindings(Findings):
    """For a first look at rows whose faults the second pass will report."""

    def fault(self, row: int | None, cause: str) -> None:
        pass


def quote(text: str, limit: int = 40) -> str:
    shown = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text[:limit])
    return f"“{shown}{'…' if len(text) > limit else ''}”"


def listing(names: Iterable[str], limit: int = 8) -> str:
    remaining = iter(names)
    shown = ", ".join(quote(name) for name in islice(remaining, limit))
    more = sum(1 for _ in remaining)
    return f"{shown} and {more:,} more" if more else shown


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
