"""A round's spans: everybody's, what became of pre-filled ones, and those that are settled."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from annotation.protocol import marking
from annotation.protocol.questions.base import Sent
from annotation.protocol.questions.spans import Spans, span_questions
from annotation.rounds.blinding import units_ahead
from annotation.rounds.documents import documents_of
from annotation.rounds.engine.locks import lock_round
from annotation.rounds.exports import Table, with_scoring
from annotation.rounds.labels import store_override, unit_with_key
from annotation.rounds.models import Judgment, Prefill, Round, Unit
from annotation.rounds.observations import answers, judgments_of, of_members, sources_by_unit
from metaphorum.errors import InputError
from metaphorum.projects.models import User
from metaphorum.tables.findings import listing
from metaphorum.tables.marks import Span, format_spans, read_spans

_NO_SYSTEM = [("", 1)]
_NOTHING_MARKED = (None, None, "", "")


class SpanRow(NamedTuple):
    """It begins with `SPAN_COLUMNS`. An answer of "nothing to mark" is one row without a span."""

    item: str
    system: str
    annotator: str
    output: str
    start: int | None
    end: int | None
    category: str
    severity: str
    criterion: str
    """The question's name."""
    unit: str
    rank: int
    note: str
    prefilled: str
    """`kept` or `changed`, or empty where the annotator added the span."""


class _Text(NamedTuple):
    key: str
    item: str
    text: str
    digest: str


def spans_question(round: Round, name: str = "") -> Spans:
    """The round's only spans question, or the one of that name."""
    questions = span_questions(round.protocol.questions)
    if not questions:
        raise InputError(_("The round has no spans question."))
    if name in questions or (not name and len(questions) == 1):
        return questions[name or next(iter(questions))]
    raise InputError(
        _("Name one of the spans questions: %(names)s.") % {"names": listing(questions)}
    )


def _texts(round: Round) -> dict[int, _Text]:
    in_order = Unit.objects.of(round).texts().order_by("item_id", "id")
    units = in_order.stimuli("id", "key", "item_key")
    return {
        id: _Text(key, item, shown.text, Prefill.digest_of(shown)) for id, key, item, shown in units
    }


def _answers(
    round: Round, names: Collection[str], judgments: QuerySet[Judgment] | None = None
) -> Iterator[tuple[str, str, int, str]]:
    """Each one's question, stored value, unit's ID and annotator, in the dataset's order."""
    judgments = judgments_of(round) if judgments is None else judgments
    ordered = judgments.filter(question__in=names, value__isnull=False).order_by(
        "assignment__task__unit__item_id", "assignment__task__unit", "id"
    )
    for_each = [name for name in names if round.protocol.question(name).each]
    yield from answers(ordered.exclude(question__in=for_each), "unit", "pseudonym")
    if for_each:
        yield from of_members(round, ordered.filter(question__in=for_each), ("unit", "pseudonym"))


def _prefills(round: Round) -> dict[tuple[str, str], str]:
    rows = round.prefills.values_list("question", "digest", "value").iterator()
    return {(question, digest): value for question, digest, value in rows}


def span_rows(
    round: Round, *, judgments: QuerySet[Judgment] | None = None, viewer: User | None = None
) -> Iterator[SpanRow]:
    """Streams a row for each span and each system that wrote its text.

    `judgments` are the counted ones, unless they are given.
    """
    if not (names := span_questions(round.protocol.questions).keys()):
        return
    texts, sources, prefills = _texts(round), sources_by_unit(round), _prefills(round)
    hidden = units_ahead(round, viewer)
    for name, value, unit_id, annotator in _answers(round, names, judgments):
        if (text := texts[unit_id]).key not in hidden:
            spans, before = read_spans(value), read_spans(prefills.get((name, text.digest), "[]"))
            fates = marking.revision(before, spans).fates
            yield from _rows(name, text, sources.get(unit_id), annotator, spans, fates)


def _rows(
    question: str,
    text: _Text,
    sources: list[tuple[str, int]] | None,
    annotator: str,
    spans: list[Span],
    fates: Collection[marking.Fate],
) -> Iterator[SpanRow]:
    marked = [
        (span.cells(), span.note, "" if fate == "added" else fate)
        for span, fate in zip(spans, fates, strict=True)
    ]
    for system, rank in sources or _NO_SYSTEM:
        for cells, note, fate in marked or [(_NOTHING_MARKED, "", "")]:
            yield SpanRow(
                text.item,
                system,
                annotator,
                text.text,
                *cells,
                question,
                text.key,
                rank,
                note,
                fate,
            )


def spans_table(round: Round, *, settled: bool = False, viewer: User | None = None) -> Table:
    """With `settled`, each text has one set of spans, by the annotator `settled` or `majority`."""
    if not span_questions(round.protocol.questions):
        raise InputError(_("The round has no spans question."))
    rows = _settled_rows(round, viewer) if settled else span_rows(round, viewer=viewer)
    columns = (*SpanRow._fields, "simulated")
    if documents := documents_of(round):
        cells = ((*row, round.simulated, documents.get(row.item, "")) for row in rows)
        return with_scoring(round, ((*columns, "document"), cells))
    return with_scoring(round, (columns, ((*row, round.simulated) for row in rows)))


# Pre-filled spans


@dataclass(frozen=True)
class PrefillRecord:
    """Spans are counted once for each answer, however many systems share its text."""

    sources: tuple[str, ...]
    texts: int
    """Those of the round's texts that the sources covered, if only to find nothing."""
    answers: int
    """Those on these texts."""
    untouched: int
    """Answers that are exactly what was pre-filled."""
    kept: int
    changed: int
    removed: int
    added: int


def prefill_records(round: Round) -> dict[str, PrefillRecord]:
    """By question, for those that were pre-filled."""
    if not (prefills := _prefills(round)):
        return {}
    digests = {id: text.digest for id, text in _texts(round).items()}
    counts: dict[str, Counter[str]] = {name: Counter() for name, _digest in prefills}
    for name, value, unit_id, _annotator in _answers(round, counts.keys()):
        if before := prefills.get((name, digests[unit_id])):
            made = marking.revision(read_spans(before), read_spans(value))
            is_untouched = not made.removed and set(made.fates) <= {"kept"}
            counts[name].update(made.fates, removed=made.removed, answers=1, untouched=is_untouched)
    sources = set(round.prefills.values_list("question", "source").distinct())
    return {
        name: PrefillRecord(
            tuple(sorted(source for question, source in sources if question == name)),
            covered,
            *(own[key] for key in ("answers", "untouched", "kept", "changed", "removed", "added")),
        )
        for name, own in counts.items()
        if (covered := sum((name, digest) in prefills for digest in digests.values()))
    }


# Settling


@dataclass(frozen=True)
class MarkedText:
    unit_id: int
    unit_key: str
    item: str
    text: str
    votes: dict[str, str]
    """Stored answers by annotator."""
    override: str | None

    @property
    def spans(self) -> list[Span]:
        """The manager's, or else the majority's."""
        if self.override is not None:
            return read_spans(self.override)
        return marking.majority(list(map(read_spans, self.votes.values())))

    @property
    def is_disputed(self) -> bool:
        """Notes aside, the annotators did not all mark the same."""
        return len({tuple(span[:4] for span in read_spans(v)) for v in self.votes.values()}) > 1

    @property
    def is_marked(self) -> bool:
        return any(map(read_spans, self.votes.values()))


def marked_texts(round: Round, question: Spans, viewer: User | None = None) -> list[MarkedText]:
    """Those with an answer or an override, in the dataset's order, as far as `viewer` may see."""
    votes: dict[int, dict[str, str]] = defaultdict(dict)
    for _name, value, unit_id, annotator in _answers(round, [question.name]):
        votes[unit_id][annotator] = value
    overrides = round.overrides.filter(question=question.name, current=True)
    settled, hidden = dict(overrides.values_list("unit_id", "value")), units_ahead(round, viewer)
    return [
        MarkedText(id, text.key, text.item, text.text, votes[id], settled.get(id))
        for id, text in _texts(round).items()
        if (id in votes or id in settled) and text.key not in hidden
    ]


def _settled_rows(round: Round, viewer: User | None) -> Iterator[SpanRow]:
    sources = sources_by_unit(round)
    for name, question in span_questions(round.protocol.questions).items():
        for marked in marked_texts(round, question, viewer):
            text, spans = _Text(marked.unit_key, marked.item, marked.text, ""), marked.spans
            by = "majority" if marked.override is None else "settled"
            fates: list[Any] = ["added"] * len(spans)
            yield from _rows(name, text, sources.get(marked.unit_id), by, spans, fates)


@transaction.atomic
def settle_spans(
    *,
    round: Round,
    unit_key: str,
    question: str = "",
    spans: Sent | None,
    reason: str = "",
    user: User | None = None,
) -> None:
    """None gives the text back to the majority. Answers and figures are never changed."""
    lock_round(round)
    asked = spans_question(round, question)
    unit = unit_with_key(Unit.objects.of(round).texts(), unit_key)
    value = None if spans is None else asked.parse(spans, unit.stimulus)
    if value is not None:
        # A note that was taken over from an annotator would outlive their erasure.
        value = format_spans(span._replace(note="") for span in read_spans(value))
    store_override(round, unit, asked.name, value, reason=reason, user=user)
