"""Outputs and their scores, as a table by output or by system."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, Literal

from generation.metrics.base import Undefined, Value
from metaphorum.tables.records import OutputRecord

Grouping = Literal["output", "system"]
STALE = Undefined("the system has gained outputs since it was scored; score it again")


@dataclass(frozen=True, slots=True)
class Row:
    item: str
    system: str
    rank: int
    output: str
    input: str = ""
    reference: str = ""


def rows_of(records: Sequence[OutputRecord]) -> list[Row]:
    """A file may give an item's input and reference on only one of the item's rows."""
    inputs = {r.item: r.input for r in records if r.input}
    references = {r.item: r.reference for r in records if r.reference}
    return [
        Row(
            r.item,
            r.system,
            r.rank,
            r.text,
            r.input or inputs.get(r.item, ""),
            r.reference or references.get(r.item, ""),
        )
        for r in records
    ]


def number_or_none(value: Value) -> float | None:
    return None if isinstance(value, Undefined) else value


def undefined_notes(metric: str, values: Iterable[Value]) -> list[str]:
    reasons = Counter(value.reason for value in values if isinstance(value, Undefined))
    return [f"{metric}: {count:,} left blank, as {reason}." for reason, count in reasons.items()]


@dataclass
class ScoreTable:
    rows: Sequence[Row]
    columns: dict[str, list[Value]] = field(default_factory=dict)
    """For each metric of single outputs, a value for each row."""
    corpus: dict[str, Mapping[str, Value]] = field(default_factory=dict)
    """For each corpus-level metric, a value for each system."""
    signatures: dict[str, str] = field(default_factory=dict)
    stale: Mapping[str, Collection[str]] = field(default_factory=dict)
    """For each metric, the systems whose figure as a whole is out of date, and so left blank."""

    def by_system(self) -> dict[str, dict[str, Value]]:
        """By system and then metric. A mean leaves out the outputs that have no score."""
        places: dict[str, list[int]] = defaultdict(list)
        for position, row in enumerate(self.rows):
            places[row.system].append(position)
        return {
            system: {name: self._of_system(name, system, positions) for name in self.signatures}
            for system, positions in places.items()
        }

    def _of_system(self, name: str, system: str, positions: Sequence[int]) -> Value:
        if system in self.stale.get(name, ()):
            return STALE
        if name in self.corpus:
            return self.corpus[name][system]
        return _mean([self.columns[name][position] for position in positions])

    def tabulate(self, by: Grouping) -> tuple[list[str], list[list[Any]]]:
        """A header and rows, in which an undefined score is blank."""
        if by == "system":
            counts = Counter(row.system for row in self.rows)
            header = ["system", "outputs", *self.signatures]
            rows: list[list[Any]] = [
                [system, counts[system], *map(number_or_none, values.values())]
                for system, values in self.by_system().items()
            ]
            if any(self.stale.values()):
                header.append("stale")
                for row in rows:
                    row.append(" ".join(name for name in self.stale if row[0] in self.stale[name]))
            return header, rows
        return ["item", "system", "rank", *self.columns], [
            [row.item, row.system, row.rank, *(number_or_none(c[n]) for c in self.columns.values())]
            for n, row in enumerate(self.rows)
        ]

    def notes(self) -> list[str]:
        values = {**self.columns, **{name: [*v.values()] for name, v in self.corpus.items()}}
        notes = [note for name in values for note in undefined_notes(name, values[name])]
        return notes + [
            f"{name}: no figure for {system}, as {STALE.reason}."
            for name, systems in self.stale.items()
            if name not in self.corpus
            for system in sorted(systems)
        ]


def _mean(values: Sequence[Value]) -> Value:
    numbers = [value for value in values if not isinstance(value, Undefined)]
    return fmean(numbers) if numbers else Undefined("no output has a score")
