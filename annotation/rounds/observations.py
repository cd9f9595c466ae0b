"""Reading a round's answers: as they were given, or as observations on its criteria."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from typing import Any, Literal

from django.db.models import QuerySet

from annotation.rounds.models import Assignment, Judgment, Member, Round, SampledOutput, Unit

State = Assignment.State

Column = Literal[
    "unit",
    "unit_key",
    "task",
    "annotator",
    "pseudonym",
    "submitted_at",
    "guidelines",
    "turn",
    "state",
    "current",
]
_COLUMNS: dict[Column, str] = {
    "unit": "assignment__task__unit",
    "unit_key": "assignment__task__unit__key",
    "task": "assignment__task",
    "annotator": "assignment__annotator",
    "pseudonym": "assignment__annotator__pseudonym",
    "submitted_at": "created_at",
    "guidelines": "guidelines_version",
    "turn": "assignment__turn",
    "state": "assignment__state",
    "current": "current",
}


def judgments_of(
    round: Round,
    states: Collection[str] = (State.COUNTED,),
    *,
    unanswered: bool = False,
    superseded: bool = False,
) -> QuerySet[Judgment]:
    """Current answers to questions that applied, once per unit however many systems share it."""
    judgments = Judgment.objects.filter(
        assignment__participant__round=round,
        assignment__state__in=states,
        assignment__task__wave__range=(1, round.wave),
    )
    if not superseded:
        judgments = judgments.filter(current=True)
    return judgments if unanswered else judgments.filter(value__isnull=False)


def answers(judgments: QuerySet[Judgment], *columns: Column) -> Iterator[tuple[Any, ...]]:
    """Streams each one's question, stored value and `columns`. Rounds have millions."""
    rows = judgments.values_list("question", "value", *(_COLUMNS[name] for name in columns))
    return rows.iterator(chunk_size=10_000)


def observations(
    round: Round,
    *columns: Column,
    criteria: Collection[str] | None = None,
    judgments: QuerySet[Judgment] | None = None,
) -> Iterator[tuple[Any, ...]]:
    """Like `answers`, but with a criterion and a plain value in each row.

    `judgments` are the counted ones, unless they are given. An answer about each text of a
    line-up gives rows with those texts' own units.
    """
    protocol = round.protocol
    judgments = judgments_of(round) if judgments is None else judgments
    if criteria is not None:
        judgments = judgments.filter(question__in={protocol.askers[name].name for name in criteria})

    @lru_cache(maxsize=4096)
    def observed(question: str, value: str | None) -> list[tuple[str, str | None]]:
        found = protocol.observations(question, value)
        return [each for each in found if criteria is None or each[0] in criteria]

    if for_each := {question.name for question in protocol.questions if question.each}:
        for row in of_members(round, judgments.filter(question__in=for_each), columns):
            for observation in observed(row[0], row[1]):
                yield observation + row[2:]
        judgments = judgments.exclude(question__in=for_each)
    for row in answers(judgments, *columns):
        for observation in observed(row[0], row[1]):
            yield observation + row[2:]


def of_members(
    round: Round, judgments: QuerySet[Judgment], columns: Sequence[Column]
) -> Iterator[tuple[Any, ...]]:
    members = members_by_lineup(round, history=True)
    keys = dict(Unit.objects.of(round, history=True).texts().values_list("id", "key").iterator())
    for name, value, lineup_id, *cells in answers(judgments, "unit", *columns):
        for slot, answer in round.protocol.question(name).by_slot(value) if value else ():
            if answer is not None:
                unit_id = members[lineup_id][slot - 1]
                own = {"unit": unit_id, "unit_key": keys[unit_id]}
                yield (name, answer, *map(own.get, columns, cells))


def members_by_lineup(round: Round, *, history: bool = False) -> dict[int, list[int]]:
    """For each line-up's ID, the IDs of its texts' units by slot."""
    members = defaultdict(list)
    rows = Member.objects.of(round, history=history).order_by("lineup", "slot")
    for lineup_id, unit_id in rows.values_list("lineup", "unit").iterator():
        members[lineup_id].append(unit_id)
    return dict(members)


def observations_by_criterion(
    round: Round,
    *columns: Column,
    criteria: Collection[str],
    judgments: QuerySet[Judgment] | None = None,
) -> Iterator[tuple[str, list[tuple[Any, ...]]]]:
    """Each criterion with its rows of a value and `columns`. One question's are held at a time."""
    for question in round.protocol.questions:
        rows: dict[str, list[tuple[Any, ...]]] = {
            each.name: [] for each in question.criteria() if each.name in criteria
        }
        if rows:
            for row in observations(round, *columns, criteria=rows.keys(), judgments=judgments):
                rows[row[0]].append(row[1:])
            yield from rows.items()


def sources_by_unit(round: Round, *, history: bool = False) -> dict[int, list[tuple[str, int]]]:
    """For each unit's ID, the system and rank of every output that it stands for."""
    sources = defaultdict(list)
    outputs = SampledOutput.objects.of(round, history=history).exclude(unit=None)
    outputs = outputs.order_by("system", "rank")
    for unit_id, system, rank in outputs.values_list("unit_id", "system", "rank").iterator():
        sources[unit_id].append((system, rank))
    return dict(sources)
