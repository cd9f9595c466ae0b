"""Spans that a text starts with, which annotators then keep, change or remove."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction
from django.db.models import Count
from django.utils.translation import gettext as _

from annotation.protocol import marking
from annotation.protocol.drafts import Draft
from annotation.protocol.questions.base import Question, Sent
from annotation.protocol.questions.spans import NOTHING, Spans, span_questions
from annotation.protocol.settings import Protocol
from annotation.protocol.stimulus import Stimulus
from annotation.rounds.engine.locks import lock_everyone
from annotation.rounds.launching.sampling import plan_items
from annotation.rounds.launching.size import sampled_items
from annotation.rounds.models import Assignment, Prefill, Round, Unit
from annotation.rounds.observations import sources_by_unit
from annotation.rounds.spans import spans_question
from metaphorum.errors import InputError
from metaphorum.projects.audit import audit
from metaphorum.projects.models import User
from metaphorum.tables import Table, parse_number
from metaphorum.tables.findings import Findings, listing, quote
from metaphorum.tables.marks import Span, format_spans, read_spans


def prefilled(round: Round, questions: Sequence[Question], shown: Stimulus) -> dict[str, Sent]:
    """What a screen's questions start with. That nothing is to be marked is never pre-filled."""
    if not (names := span_questions(questions).keys()):
        return {}
    texts = {str(slot): Prefill.digest_of(shown.member(slot)) for slot in shown.slots}
    texts = texts or {"": Prefill.digest_of(shown)}
    rows = round.prefills.filter(digest__in=texts.values(), question__in=names)
    found: dict[str, dict[str, list[Span]]] = defaultdict(dict)
    for row in rows.exclude(value=NOTHING):
        found[row.question] |= {s: read_spans(row.value) for s in texts if texts[s] == row.digest}
    return {name: by_slot.get("", by_slot) for name, by_slot in found.items()}


def is_only_prefilled(
    round: Round, questions: Sequence[Question], shown: Stimulus, sent: Mapping[str, Sent | None]
) -> bool:
    """Whether a form holds nothing but what it started with, which is nobody's work."""
    start = prefilled(round, questions, shown)
    given = [question for question in questions if Draft({"": sent.get(question.name)}).has_answers]
    return all(
        (name := question.name) in start
        and _as_spans(question, sent[name], shown) == _as_spans(question, start[name], shown)
        for question in given
    )


def _as_spans(question: Question, sent: Any, shown: Stimulus) -> dict[str, list[Span]] | None:
    asked = span_questions([question])[question.name]
    by_slot = sent if question.each else {"": sent}
    try:
        return {
            slot: asked.read(own, (shown.member(int(slot)) if slot else shown).text)
            for slot, own in by_slot.items()
        }
    except (InputError, IndexError):
        return None


@dataclass(frozen=True)
class Target:
    """A text that can be pre-filled."""

    item: str
    systems: frozenset[str]
    shown: Stimulus


def targets_of(round: Round) -> Iterator[Target]:
    if not round.is_draft:
        sources = sources_by_unit(round)
        for id, item, shown in Unit.objects.of(round).texts().stimuli("id", "item_key"):
            yield Target(item, frozenset(system for system, _rank in sources.get(id, ())), shown)
        return
    yield from _planned_targets(round, round.protocol)


def _planned_targets(round: Round, protocol: Protocol) -> Iterator[Target]:
    for planned in plan_items(
        round.dataset, protocol, sampled_items(round), protocol.rated_systems
    ):
        for output, own in planned.units.items():
            systems = frozenset(source.system for source in own)
            yield Target(planned.key, systems, Stimulus.of(planned.input, output))


def hidden_gold_of(round: Round) -> dict[str, Stimulus]:
    """Its texts by digest. They are pre-filled too, since they must look like any other task."""
    items = round.gold_items.filter(use="hidden")
    shown = [item.stimulus.changed(round.protocol.as_shown) for item in items]
    texts = (text for each in shown for text in list(map(each.member, each.slots)) or [each])
    return {Prefill.digest_of(text): text for text in texts}


def prefill_sources(round: Round) -> list[dict[str, Any]]:
    """Each `question` and `source`, with the number of `texts` that it covered."""
    sources = round.prefills.values("question", "source").order_by("question", "source")
    return [dict(each) for each in sources.annotate(texts=Count("id"))]


@dataclass
class Prefilled:
    texts: int
    spans: int
    of_texts: int
    """All the texts of the round."""
    notes: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        said = _("Pre-filled %(texts)d of %(of_texts)d texts. Spans: %(spans)d.") % vars(self)
        return " ".join([said, *self.notes])


def question_to_prefill(round: Round, name: str) -> Spans:
    question = spans_question(round, name)
    if not round.is_draft and not round.prefills.filter(question=question.name).exists():
        raise InputError(
            _("The round was launched without pre-filled spans. Pre-fill a draft instead.")
        )
    return question


@transaction.atomic
def store_prefills(
    *,
    round: Round,
    question: str,
    spans: Mapping[str, list[Span]],
    texts: Collection[str],
    source: str,
    user: User | None = None,
) -> Prefilled:
    """`spans` are by `Prefill.digest_of`, and `texts` are the digests of all the round's texts.

    In a draft they replace all that were there. After launch only texts that have none, and
    that nobody has seen, get them: those of more items or of a late system, which would otherwise
    stand out.
    """
    lock_everyone(round)
    asked = question_to_prefill(round, question)
    stored = round.prefills.filter(question=asked.name)
    if round.is_draft:
        stored.delete()
    closed = {*stored.values_list("digest", flat=True), *_seen(round)}
    rows = [
        Prefill(
            round=round,
            question=asked.name,
            digest=digest,
            value=format_spans(own),
            source=source.replace("\0", ""),
        )
        for digest, own in spans.items()
        if digest not in closed
    ]
    Prefill.objects.bulk_create(rows, batch_size=500)
    audit("round.prefilled", project=round.project, user=user, round=round.name, texts=len(rows))
    filled = [spans[row.digest] for row in rows if row.digest in texts]
    made = Prefilled(len(filled), sum(map(len, filled)), len(texts))
    if left := sum(digest in texts for digest in spans) - len(filled):
        note = _("Texts left as they were, since they were pre-filled or seen before: %(count)d.")
        made.notes.append(note % {"count": left})
    return made


def _seen(round: Round) -> Iterator[str]:
    leased = Assignment.objects.filter(participant__round=round).values("task__unit")
    for unit in Unit.objects.filter(pk__in=leased).iterator():
        shown = unit.stimulus
        yield from map(Prefill.digest_of, list(map(shown.member, shown.slots)) or [shown])


@transaction.atomic
def clear_prefills(*, round: Round, question: str = "", user: User | None = None) -> None:
    lock_everyone(round)
    if not round.is_draft:
        raise InputError(_("Pre-filled spans can be taken away only before launch."))
    round.prefills.filter(question=spans_question(round, question).name).delete()
    audit("round.prefilled", project=round.project, user=user, round=round.name, texts=0)


def check_prefills(round: Round) -> None:
    """A draft's categories or texts may have been edited since it was pre-filled."""
    for name, question in span_questions(round.protocol.questions).items():
        stored = dict(round.prefills.filter(question=name).values_list("digest", "value"))
        if not stored:
            continue
        texts, gold = {Prefill.digest_of(t.shown) for t in targets_of(round)}, hidden_gold_of(round)
        stray = stored.keys() - texts - gold.keys()
        try:
            for value in stored.values():
                question.read(value, None)
            if texts.isdisjoint(stored) or (stray and _are_respelt(round, stray)):
                raise InputError(_("They are about other texts."))
        except InputError as fault:
            raise InputError(
                _("The pre-filled spans no longer fit: %(fault)s Pre-fill the round again.")
                % {"fault": fault}
            ) from None
        bare = [shown.text for digest, shown in gold.items() if digest not in stored]
        if bare and 2 * len(texts & stored.keys()) > len(texts):
            raise InputError(
                _(
                    "Hidden gold would stand out, since most texts are pre-filled and these are "
                    "not: %(texts)s. Pre-fill the round again. A file needs rows with these "
                    "texts as their “output”."
                )
                % {"texts": listing(bare)}
            )


def _are_respelt(round: Round, digests: Collection[str]) -> bool:
    """Whether `detokenise` was changed, which often takes them from one system's texts alone."""
    other = round.protocol.model_copy(update={"detokenise": not round.protocol.detokenise})
    return any(Prefill.digest_of(t.shown) in digests for t in _planned_targets(round, other))


def prefill_from_table(
    *, round: Round, table: Table, question: str = "", user: User | None = None
) -> Prefilled:
    """From a table of spans. Where several annotators marked a text, the majority's are taken."""
    asked = question_to_prefill(round, question)
    targets: dict[str, list[Target]] = defaultdict(list)
    for target in targets_of(round):
        targets[target.item].append(target)
    gold: dict[str, list[Target]] = defaultdict(list)
    for shown in hidden_gold_of(round).values():
        gold[shown.text].append(Target(shown.text, frozenset(), shown))
    votes, others = _read_votes(table, asked, targets, gold)
    if not votes:
        raise InputError(
            _("No row of %(file)s is about a text of this round. Check its items and systems.")
            % {"file": table.summary.file}
        )
    spans = {d: own[0] if len(own) == 1 else marking.majority(own) for d, own in votes.items()}
    made = store_prefills(
        round=round,
        question=asked.name,
        spans=spans,
        texts={Prefill.digest_of(target.shown) for own in targets.values() for target in own},
        source=table.summary.file,
        user=user,
    )
    if others:
        made.notes.append(_("Rows about other items or systems: %(count)d.") % {"count": others})
    if any(len(own) > 1 for own in votes.values()):
        made.notes.append(_("Where several annotators marked a text, it has the majority's spans."))
    return made


def _read_votes(
    table: Table,
    question: Spans,
    targets: Mapping[str, list[Target]],
    gold: Mapping[str, list[Target]],
) -> tuple[dict[str, list[list[Span]]], int]:
    """Each annotator's spans by the text's digest, and how many rows are about other texts.

    `targets` are by item. Hidden `gold` has no key, so it is by its text.
    """
    names = ("system", "annotator", "output", "category", "severity", "criterion")
    places = {name: at for name in names if (at := table.find(name)) is not None}
    places |= {name: table.require(name) for name in ("item", "start", "end")}
    rows = [(n, {name: cells[at] for name, at in places.items()}) for n, cells in table.rows()]
    criteria = {row.get("criterion", "") for _number, row in rows}
    if len(criteria) > 1 and question.name not in criteria:
        raise InputError(
            _("The file has no criterion %(name)s. It has %(known)s.")
            % {"name": quote(question.name), "known": listing(sorted(criteria), 30)}
        )
    findings, others = Findings(table.summary), 0
    # A text that several systems wrote is in the table once for each, so the first one counts.
    votes: dict[tuple[str, str], tuple[tuple[str, str], Target, list[Span]]] = {}
    for number, row in rows:
        if len(criteria) > 1 and row["criterion"] != question.name:
            continue
        try:
            found = _target_of(row, targets.get(row["item"].strip(), []))
            if not (meant := [found] if found else gold.get(row.get("output", ""))):
                others += 1
                continue
            spans = question.read(_entries_of(row, question), meant[0].shown.text)
        except InputError as fault:
            findings.fault(number, str(fault))
            continue
        voter, source = row.get("annotator", ""), (row["item"], row.get("system", ""))
        for target in meant:
            first, _target, own = votes.setdefault(
                (Prefill.digest_of(target.shown), voter), (source, target, [])
            )
            if source == first:
                own += spans
    by_text = defaultdict(list)
    for (digest, _voter), (_source, target, own) in votes.items():
        try:
            by_text[digest].append(question.read(own, target.shown.text))
        except InputError as fault:
            findings.fault(None, f"{_('Item')} {quote(target.item)}: {fault}")
    findings.conclude()
    return by_text, others


def _target_of(row: Mapping[str, str], of_item: list[Target]) -> Target | None:
    system = row.get("system", "").strip()
    theirs = [each for each in of_item if not system or system in each.systems or not each.systems]
    if "output" in row:
        same = [each for each in theirs or of_item if each.shown.text == row["output"]]
        if theirs and not same:
            raise InputError(
                _("its output is not the text that the round shows, so its offsets would be wrong.")
            )
        theirs = same
    if len(theirs) > 1:
        raise InputError(_("the item has several texts. Add a column “system” or “output”."))
    return theirs[0] if theirs else None


def _label_meant(written: str, known: Collection[str]) -> str:
    """Published MQM files write "Major"."""
    alike = [label for label in known if label.casefold() == written.casefold()]
    return alike[0] if len(alike) == 1 else written


def _entries_of(row: Mapping[str, str], question: Spans) -> list[object]:
    labels = [
        _label_meant(row.get("category", "").strip(), question.categories),
        _label_meant(row.get("severity", "").strip(), question.severities),
    ]
    if not (row["start"] + row["end"]).strip():
        return [[None, None, *labels]] if any(labels) else []
    # pandas writes 3.0 in a column that has empty cells.
    start, end = (parse_number(row[name].strip()) for name in ("start", "end"))
    if start is None or end is None or start % 1 or end % 1 or not 0 <= start <= end:
        raise InputError(_("start and end must be whole numbers, and start the smaller one."))
    return [[int(start), int(end), *labels]]
