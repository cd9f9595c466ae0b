"""A round's verdicts as the tables that people's answers have, with the judge as annotator."""

from collections.abc import Iterator
from typing import Any

from django.utils.translation import gettext as _

from annotation.judges.models import Entrant, Judge, Subject, Verdict, judges_of
from annotation.judges.verdicts import Case, UnitKeys, cases_of, slots_of, verdicts_of
from annotation.rounds.blinding import units_ahead
from annotation.rounds.comparisons import (
    BestWorstRow,
    Vote,
    best_worst_questions,
    comparing_questions,
)
from annotation.rounds.documents import documents_in_dataset
from annotation.rounds.exports import Table
from annotation.rounds.models import Round
from metaphorum.corpora.bulk import chunks
from metaphorum.errors import InputError
from metaphorum.projects.models import User

TABLES = ("preferences", "best-worst", "judgments", "faults")
_JUDGMENTS = (
    *("item", "system", "rank", "criterion", "annotator", "value", "unit"),
    *("sample", "position", "output"),
)
_FAULTS = ("item", "systems", "criterion", "annotator", "sample", "fault", "detail", "reply")


def tables_of(round: Round) -> list[str]:
    """Those that suit its questions. The first is the default."""
    comparing, protocol = comparing_questions(round), round.protocol
    suits = (
        comparing and not protocol.is_labelling,
        best_worst_questions(round),
        len(comparing) < len(protocol.questions),
        True,
    )
    return [name for name, does in zip(TABLES, suits, strict=True) if does]


def verdicts_table(round: Round, table: str | None = None, *, viewer: User | None = None) -> Table:
    """A `viewer` who labels gets no verdict on a unit that is still ahead of them."""
    tables, hidden = tables_of(round), units_ahead(round, viewer)
    if (table := table or tables[0]) not in tables:
        raise InputError(
            _("This round's verdicts have these tables: %(tables)s.")
            % {"tables": ", ".join(tables)}
        )
    if table == "judgments":
        # This column marks a file as our own, whose values are read as they stand.
        marked = ((*row, True) for row in _judgments(round, hidden))
        return _with_documents(round, (*_JUDGMENTS, "applicable"), marked)
    if table == "faults":
        keys = UnitKeys(round)
        return _FAULTS, (row for judge in judges_of(round) for row in faults(judge, keys, hidden))
    found = verdicts_of(round)
    if table == "preferences":
        votes = (v for v in found if isinstance(v, Vote) and v.lineup not in hidden)
        return _with_documents(round, Vote._fields, votes)
    rows = [row for row in found if isinstance(row, BestWorstRow) and row.lineup not in hidden]
    size = max((len(row.items) for row in rows), default=2)
    items = (f"item_{place}" for place in range(1, size + 1))
    return ("tuple", "annotator", *items, "best", "worst", "criterion"), (
        (
            *(row.lineup, row.annotator, *row.items, *[None] * (size - len(row.items))),
            *(row.best, row.worst, row.criterion),
        )
        for row in rows
    )


def _with_documents(
    round: Round, columns: tuple[str, ...], rows: Iterator[tuple[Any, ...]]
) -> Table:
    """Each row begins with its item. A correction needs the unrated items' documents too."""
    if not (documents := documents_in_dataset(round)):
        return columns, rows
    return (*columns, "document"), ((*row, documents.get(row[0], "")) for row in rows)


def _judgments(round: Round, hidden: set[str]) -> Iterator[tuple[Any, ...]]:
    keys = UnitKeys(round)
    for judge in judges_of(round):
        for chunk in chunks(cases_of(judge, keys), 500):
            subjects = Subject.objects.filter(pk__in=[case.id for case, _answers in chunk])
            texts = dict(subjects.values_list("id", "texts"))
            for case, answers in chunk:
                if not case.is_among(hidden):
                    for answer in answers:
                        yield from _rows(case, texts.get(case.id), *answer[:4])


def _rows(
    case: Case, texts: list[str] | None, name: str, value: str | None, sample: int, shown: str
) -> Iterator[tuple[Any, ...]]:
    question, order = case.keys.round.protocol.question(name), slots_of(shown)
    if value is None or question.compares:
        return
    if case.is_lineup and not question.each:
        lineup = case.keys.lineup(case.units)[0]
        yield case.item, "", None, name, case.judge.name, value, lineup, sample, None, None
        return
    for slot, answer in question.by_slot(value) if case.is_lineup else [(1, value)]:
        entrant, text = case.entrants[slot - 1], texts[slot - 1] if texts else None
        rest = (case.keys.text(entrant), sample, order.index(slot) + 1 if order else None, text)
        for system, rank in (entrant.sources or [("", None)]) if answer is not None else ():
            yield entrant.item, system, rank, name, case.judge.name, answer, *rest


def faults(judge: Judge, keys: UnitKeys, hidden: set[str]) -> Iterator[tuple[Any, ...]]:
    """Each answer that gave no verdict, with the reply that it was looked for in."""
    rows = Verdict.objects.filter(judge=judge).exclude(fault="").order_by("id")
    columns = ("question", "sample", "fault", "detail", "call__text")
    for stored, question, *rest in rows.values_list("subject__entrants", *columns).iterator():
        entrants = [Entrant(*each) for each in stored]
        if hidden.isdisjoint(map(keys.text, entrants)):
            items = ", ".join(dict.fromkeys(entrant.item for entrant in entrants))
            systems = ", ".join(source[0] for entrant in entrants for source in entrant.sources)
            yield items, systems, question, judge.name, *rest
