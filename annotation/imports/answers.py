"""A file's answers, gathered by unit and packed small enough to hold a million."""

import math
import struct
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from annotation.imports.item_matches import differ
from metaphorum.corpora.importing.base import Conflicts
from metaphorum.tables import JudgmentRecord
from metaphorum.tables.findings import quote
from metaphorum.text import trimmed

# The place of the output among the unit's, then an `Answer` with its words as numbers.
_PACKED = struct.Struct("<IIIIIiqd")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_NO_TIME = -(2**63)

# The system and rank of each output that a unit stands for.
Sources = tuple[tuple[str, int], ...]


class Answer(NamedTuple):
    annotator: str
    criterion: str
    # None where the question did not apply.
    value: str | None
    status: str
    guidelines_version: int | None
    submitted_at: datetime | None
    seconds: float | None
    # On a line-up, it gives the order in which the texts were shown.
    turn: int | None = None


class FileUnit:
    __slots__ = ("input", "item", "key", "output", "packed", "sources")

    def __init__(self, record: JudgmentRecord) -> None:
        self.key, self.item = record.unit, record.item
        self.input, self.output = record.input, record.output
        self.sources: Sources = ()
        self.packed = bytearray()

    @property
    def row_count(self) -> int:
        return len(self.packed) // _PACKED.size


class Gathered:
    def __init__(self, records: Iterable[JudgmentRecord], conflicts: Conflicts) -> None:
        self.units: dict[str, FileUnit] = {}
        # By annotator's name, whether they are simulated.
        self.annotators: dict[str, bool] = {}
        self.values: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.systems: dict[str, None] = {}
        self.documents: dict[str, str] = {}
        self.adaptive_rules: set[str] = set()
        self.newest_guidelines = 1
        self._is_timed = False
        numbers: defaultdict[str | None, int] = defaultdict(lambda: len(numbers))
        known_sources: dict[Sources, Sources] = {}
        for record in records:
            unit = self._unit_of(record, conflicts)
            if record.document:
                self.documents[unit.item] = record.document
            self.adaptive_rules.add(record.adaptive_labelling)
            source = (record.system, record.rank)
            if source not in unit.sources:
                sources = (*unit.sources, source)
                unit.sources = known_sources.setdefault(sources, sources)
                self.systems[record.system] = None
            if record.simulated or record.annotator not in self.annotators:
                self.annotators[record.annotator] = record.simulated
            given = self.values[record.criterion]
            if record.applicable:
                given[record.value] += 1
            version, time = record.guidelines_version, record.submitted_at
            if version and version > self.newest_guidelines:
                self.newest_guidelines = version
            self._is_timed = self._is_timed or record.seconds is not None
            unit.packed += _PACKED.pack(
                unit.sources.index(source),
                numbers[record.annotator],
                numbers[record.criterion],
                numbers[record.value if record.applicable else None],
                numbers[record.status],
                -1 if version is None else version,
                _NO_TIME if time is None else (time - _EPOCH) // _MICROSECOND,
                math.nan if record.seconds is None else record.seconds,
            )
        self.systems.pop("", None)
        self._words = list(numbers)

    def _unit_of(self, record: JudgmentRecord, conflicts: Conflicts) -> FileUnit:
        unit = self.units.get(record.unit)
        if unit is None:
            unit, last = FileUnit(record), next(reversed(self.units.values()), None)
            if last and (last.item, last.input) == (unit.item, unit.input):
                unit.item, unit.input = last.item, last.input  # Shared, to save memory.
            self.units[record.unit] = unit
        unit.input, unit.output = unit.input or record.input, unit.output or record.output
        if unit.item != record.item:
            conflicts.add(
                _("The unit %(unit)s is given for two items, %(first)s and %(second)s.")
                % {"unit": quote(unit.key), "first": quote(unit.item), "second": quote(record.item)}
            )
        elif record.output and trimmed(record.output) != trimmed(unit.output):
            conflicts.add(
                _(
                    "Item %(key)s has two outputs, %(first)s and %(second)s. Tell them apart with "
                    "a column “system” or “rank”."
                )
                % {
                    "key": quote(unit.item),
                    "first": quote(unit.output),
                    "second": quote(record.output),
                }
            )
        elif record.input != unit.input and differ(record.input, unit.input):
            conflicts.add(
                _(
                    "Item %(key)s has two texts, %(first)s and %(second)s. Give each its own key, "
                    "or ignore the texts with --map input="
                )
                % {
                    "key": quote(unit.item),
                    "first": quote(unit.input),
                    "second": quote(record.input),
                }
            )
        return unit

    def answers_to(self, unit: FileUnit) -> list[Answer]:
        """Each answer once, though a shared unit has a row for it under each system."""
        rows = list(_PACKED.iter_unpack(unit.packed))
        if len(unit.sources) > 1:
            listed: Counter[tuple[int, ...]] = Counter()
            once: dict[object, tuple[Any, ...]] = {}
            for row in rows:
                listed[row[:5]] += 1
                once.setdefault((row[1:5], listed[row[:5]]), row)
            rows = list(once.values())
        words: list[Any] = self._words
        return [
            Answer(
                words[annotator],
                words[criterion],
                words[value],
                words[status],
                None if version < 0 else version,
                None if time == _NO_TIME else _EPOCH + time * _MICROSECOND,
                None if math.isnan(seconds) else seconds,
            )
            for _source, annotator, criterion, value, status, version, time, seconds in rows
        ]

    def has_separate_screens(self) -> bool:
        """Whether anyone took different times over the questions about one unit."""
        if len(self.values) == 1 or not self._is_timed:
            return False
        for unit in self.units.values():
            taken: dict[str, float | None] = {}
            for answer in self.answers_to(unit):
                seconds = answer.seconds
                if (
                    answer.status == "counted"
                    and taken.setdefault(answer.annotator, seconds) != seconds
                ):
                    return True
        return False
