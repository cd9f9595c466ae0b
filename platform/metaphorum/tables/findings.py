"""What reading a file finds: a summary of how it was read, and the faults that stop it."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, field
from itertools import islice
from typing import Any

from metaphorum.errors import InputError
from metaphorum.tables import limits
from metaphorum.wording import gettext, gettext_noop

NOT_USED = gettext_noop("not used")

_SEPARATOR_NAMES = {
    ",": gettext_noop("commas"),
    "\t": gettext_noop("tabs"),
    ";": gettext_noop("semicolons"),
    " ": gettext_noop("spaces"),
}
_FORMAT_NAMES = {"xlsx": "xlsx", "json": "JSON", "jsonl": "JSON Lines", "log": ""}
_FORMAT_NAMES |= {"parquet": "Parquet", "dataset": "Hugging Face Datasets"}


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
    # The columns in which the file has lists or objects, and not texts that look like them.
    nested: list[str] = field(default_factory=list)
    header_rows: int = 1

    @property
    def form(self) -> str:
        name = _FORMAT_NAMES.get(self.format, self.format.upper())
        parts = [gettext("plain lines") if self.format == "lines" else name, self.encoding]
        if self.gzipped:
            parts.append(gettext("gzipped"))
        if self.separator:
            known = _SEPARATOR_NAMES.get(self.separator)
            separator = gettext(known) if known else self.separator
            parts.append(gettext("separated by {separator}", separator=separator))
        if self.quoting == "none":
            parts.append(gettext("unquoted"))
        if self.sheet:
            parts.append(gettext("sheet {sheet}", sheet=quote(self.sheet)))
        return ", ".join(part for part in [*parts, self.layout] if part)

    def lines(self) -> list[str]:
        by_meaning: dict[str, list[str]] = {}
        for column, meaning in self.columns.items():
            by_meaning.setdefault(gettext(NOT_USED) if meaning == NOT_USED else meaning, []).append(
                column
            )
        columns = "; ".join(
            f"{listing(names, 12)} → {meaning}" for meaning, names in by_meaning.items()
        )
        return [
            gettext(
                "Read {rows} from {file} ({form}).",
                rows=count_rows(self.rows),
                file=self.file,
                form=self.form,
            ),
            *([gettext("Columns: {columns}.", columns=columns)] if columns else []),
            *self.notes,
        ]

    def note_lookalikes(self, names: Collection[str]) -> None:
        """“Yes”, “yes.” and “ｙｅｓ” may be slips, but only their owner can tell."""
        plain = {
            name: unicodedata.normalize("NFKC", name).casefold().rstrip(".。") for name in names
        }
        spellings = Counter(plain.values())
        if alike := sorted(
            (name for name in names if spellings[plain[name]] > 1), key=plain.__getitem__
        ):
            self.notes.append(
                gettext("These look alike, but were kept apart: {alike}.", alike=listing(alike))
            )

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


class Findings:
    """Collects faults so that the first few are listed together, and counts lesser remarks."""

    def __init__(self, summary: Summary) -> None:
        self._summary = summary
        self._faults: list[str] = []
        self.has_faults = False
        self._remarks: Counter[str] = Counter()
        self._first_rows: dict[str, int] = {}

    def fault(self, row: int | None, cause: str) -> None:
        line = (
            gettext("{place}: {cause}", place=self._place(row).capitalize(), cause=cause)
            if row
            else cause
        )
        if line in self._faults:
            return
        if len(self._faults) == limits.FAULTS_LISTED:
            self._faults.append(gettext("There are more; these are the first."))
            self.conclude()
        self._faults.append(line)
        self.has_faults = True

    def remark(self, row: int, what: str) -> None:
        self._remarks[what] += 1
        self._first_rows.setdefault(what, row)

    def note_nested(self, column: str) -> None:
        if column not in self._summary.nested:
            self._summary.nested.append(column)

    def conclude(self) -> None:
        if self._faults:
            raise InputError(
                "\n  ".join(
                    [gettext("{file} cannot be used:", file=self._summary.file), *self._faults]
                )
            )
        for what, count in self._remarks.items():
            place = self._place(self._first_rows[what])
            where = gettext("first in {place}", place=place) if count > 1 else place
            self._summary.notes.append(
                gettext("{what}: {count:,} ({where}).", what=what, count=count, where=where)
            )
        self._remarks.clear()

    def _place(self, number: int) -> str:
        if self._summary.format == "json":
            return gettext("record {number}", number=number)
        if self._summary.format in ("jsonl", "lines", "log"):
            return gettext("line {number}", number=number)
        return gettext("row {number}", number=number)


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
    return gettext("{shown} and {more:,} more", shown=shown, more=more) if more else shown


def count_rows(count: int) -> str:
    return gettext("1 row") if count == 1 else gettext("{count:,} rows", count=count)
