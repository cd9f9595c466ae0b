"""A round's judgments and labels as tables. Annotators appear by pseudonym."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Max, QuerySet
from django.http import FileResponse
from django.utils.translation import gettext as _

from annotation.protocol.questions.spans import span_questions
from annotation.protocol.stimulus import shown_order
from annotation.rounds.blinding import labelling_seat, units_ahead
from annotation.rounds.comparisons import (
    Vote,
    best_worst_questions,
    best_worst_rows,
    comparing_questions,
    votes,
)
from annotation.rounds.documents import documents_of
from annotation.rounds.labels import labelled_criteria, labels_of
from annotation.rounds.models import Judgment, Member, Round, Unit
from annotation.rounds.observations import judgments_of, members_by_lineup, sources_by_unit
from annotation.stats.inferring import DIRECTION_COLUMN
from annotation.stats.span_criteria import WEIGHTS_COLUMN
from annotation.stats.vocabulary import Method
from metaphorum.errors import InputError
from metaphorum.projects.models import User
from metaphorum.tables import check_format, write_table
from metaphorum.tables.records import JUDGMENT_COLUMNS, JUDGMENT_STATUSES
from metaphorum.ui.responses import download

Table = tuple[tuple[str, ...], Iterator[tuple[Any, ...]]]

LABEL_COLUMNS = (
    *("item", "label", "confidence", "votes", "decided_by", "overridden", "voted_label"),
    *("complete", "criterion", "system", "rank", "unit", "simulated", "text"),
)
_NO_SYSTEM = [("", None)]


def judgments_table(round: Round, *, everything: bool = False, viewer: User | None = None) -> Table:
    """Counted answers. `everything` adds all that are stored, each with its `status`."""
    columns = JUDGMENT_COLUMNS[: JUDGMENT_COLUMNS.index("document")]
    rows = _judgment_rows(round, everything, units_ahead(round, viewer))
    if round.protocol.lineup:
        columns = (*columns, "lineup", "position")
    else:
        rows = (row[:-2] for row in rows)
    if documents := documents_of(round):
        columns, rows = (*columns, "document"), ((*row, documents.get(row[0], "")) for row in rows)
    if round.protocol.adaptive:
        rule = round.protocol.adaptive.model_dump_json()
        columns, rows = (*columns, "adaptive_labelling"), ((*row, rule) for row in rows)
    return with_scoring(round, _with_progress(round, columns, rows))


def with_scoring(round: Round, table: Table) -> Table:
    """With what `analyze` and `import judgments` could not tell from the answers alone."""
    columns, rows = _with_span_weights(round, table)
    lower = {question.name for question in round.protocol.questions if question.lower_is_better}
    if not lower:
        return columns, rows
    place = columns.index("criterion")
    return (*columns, DIRECTION_COLUMN), ((*row, row[place] in lower) for row in rows)


def _with_span_weights(round: Round, table: Table) -> Table:
    """Without them, spans would weigh what they do in MQM."""
    questions = span_questions(round.protocol.questions)
    cells = {name: each.scoring.weights_cell for name, each in questions.items()}
    if not any(cells.values()):
        return table
    columns, rows = table
    place = columns.index("criterion")
    return (*columns, WEIGHTS_COLUMN), ((*row, cells.get(row[place], "")) for row in rows)


def _with_progress(round: Round, columns: tuple[str, ...], rows: Iterator[Any]) -> Table:
    """A column `interim`, where the round's comparisons must cross a sequential boundary."""
    from annotation.rounds.interim import interim_of
    from annotation.stats.sequential import ExportedProgress

    if len(round.protocol.rated_systems) < 2 or not (interim := interim_of(round)):
        return columns, rows
    cell = ExportedProgress(
        is_open=interim.is_open,
        done=interim.done,
        planned=interim.planned,
        share=min((share for own in interim.shares.values() for share in own.values()), default=0),
        additions=interim.additions,
    ).model_dump_json()
    return (*columns, "interim"), ((*row, cell) for row in rows)


def _stored(round: Round, everything: bool) -> QuerySet[Judgment]:
    if everything:
        return judgments_of(round, JUDGMENT_STATUSES, unanswered=True, superseded=True)
    return judgments_of(round)


def _judgment_rows(round: Round, everything: bool, hidden: set[str]) -> Iterator[tuple[Any, ...]]:
    """Each ends with a line-up and a position in it."""
    judgments = _stored(round, everything).exclude(question__in=list(comparing_questions(round)))
    of_unit = [
        f"assignment__task__unit__{name}" for name in ("id", "key", "item_key", "input", "output")
    ]
    of_annotator = ["assignment__annotator__pseudonym", "assignment__annotator__simulated"]
    rows = judgments.order_by("assignment__task__unit__item_id", of_unit[0], "id").values_list(
        *of_unit,
        *of_annotator,
        *("assignment__state", "assignment__seconds", "assignment__turn"),
        *("question", "value", "current", "guidelines_version", "created_at"),
    )
    sources = sources_by_unit(round, history=everything)
    for_each = {question.name: question for question in round.protocol.questions if question.each}
    members = members_by_lineup(round, history=everything) if for_each else {}
    units = Unit.objects.of(round, history=everything).texts()
    texts = units.values_list("id", "key", "output") if for_each else ()
    own = {id: (key, text) for id, key, text in texts}
    for row in rows.iterator():
        unit_id, unit, item, input, output, annotator, simulated, state, seconds, turn = row[:10]
        question, value, current, version, submitted_at = row[10:]
        if unit in hidden:
            continue
        status, lineup = state if current else "superseded", unit
        judged: list[tuple[Any, ...]] = [(unit_id, unit, output, value, None)]
        if question in for_each:
            by_slot = dict(for_each[question].by_slot(value) if value else ())
            order = shown_order(len(members[unit_id]), turn)
            judged = [
                (id, *own[id], by_slot.get(slot), order.index(slot) + 1)
                for slot, id in enumerate(members[unit_id], 1)
                if everything or by_slot[slot] is not None
            ]
        for unit_id, unit, output, value, position in judged:
            for system, rank in sources.get(unit_id, _NO_SYSTEM):
                yield (
                    *(item, system, rank, question, annotator, value, unit, status, version),
                    *(submitted_at, seconds, simulated, input, output, value is not None),
                    *(lineup, position),
                )


def preferences_table(
    round: Round, *, everything: bool = False, viewer: User | None = None
) -> Table:
    """A row for each vote between two systems, with the ties that nobody was asked about."""
    if not comparing_questions(round) or round.protocol.is_labelling:
        raise InputError(_("No question of this round compares systems side by side."))
    hidden, documents = units_ahead(round, viewer), documents_of(round)
    found = votes(round, _stored(round, everything).order_by("assignment__task__unit", "id"))
    shown = (vote for vote in found if vote.lineup not in hidden)
    columns = (*Vote._fields, "simulated")
    if documents:
        rows = ((*vote, round.simulated, documents.get(vote.item, "")) for vote in shown)
        return with_scoring(round, _with_progress(round, (*columns, "document"), rows))
    plain = ((*vote, round.simulated) for vote in shown)
    return with_scoring(round, _with_progress(round, columns, plain))


def best_worst_table(
    round: Round, *, everything: bool = False, viewer: User | None = None
) -> Table:
    """A row for each answer, with the texts in the order that its annotator saw."""
    if not best_worst_questions(round):
        raise InputError(_("This round has no best-worst question."))
    members = Member.objects.of(round, history=everything)
    slots = members.aggregate(most=Max("slot", default=2))["most"]
    items = (f"item_{place}" for place in range(1, slots + 1))
    columns = ("tuple", "annotator", *items, "best", "worst", "criterion", "status", "simulated")
    hidden = units_ahead(round, viewer)
    stored = _stored(round, everything).order_by("assignment__task__unit", "id")
    return columns, (
        (
            *(row.lineup, row.annotator, *row.items, *[None] * (slots - len(row.items))),
            *(row.best, row.worst, row.criterion, row.status, round.simulated),
        )
        for row in best_worst_rows(round, stored)
        if row.lineup not in hidden
    )


def labels_table(
    round: Round, *, method: Method | None = None, question: str = "", viewer: User | None = None
) -> Table:
    """A row for each unit, system and criterion that has a vote. A tie has no label."""
    criteria = round.protocol.criteria_called(question) if question else labelled_criteria(round)
    method = method or round.protocol.label_method
    labels = labels_of(round, criteria, method=method, viewer=viewer)
    units = Unit.objects.of(round).stimuli("id", "item_key")
    texts = {id: (item, stimulus.text) for id, item, stimulus in units}
    sources, comparing = sources_by_unit(round), comparing_questions(round)
    slots = {
        (lineup_id, str(slot)): unit_id
        for lineup_id, unit_ids in members_by_lineup(round).items()
        for slot, unit_id in enumerate(unit_ids, 1)
    }

    def rows() -> Iterator[tuple[Any, ...]]:
        for label in labels:
            # A preference's label is a slot, so its row has the winner's system and text.
            winner = label.criterion in comparing and slots.get((label.unit_id, label.value or ""))
            unit_id = winner or label.unit_id
            item, text = texts[unit_id]
            overridden = label.override is not None
            decided_by = "override" if overridden else "tie" if label.voted is None else method
            confidence = (
                None if overridden or label.confidence is None else float(f"{label.confidence:.6f}")
            )
            for system, rank in sources.get(unit_id, _NO_SYSTEM):
                yield (
                    *(item, label.value, confidence, len(label.votes), decided_by, overridden),
                    *(label.voted, label.complete, label.criterion, system, rank, label.unit_key),
                    *(round.simulated, text),
                )

    return LABEL_COLUMNS, rows()


def download_table(
    round: Round, subject: str, table: Table, format: str, viewer: User, *, bom: bool = True
) -> FileResponse:
    """The file's name says if it is simulated, or lacks units that the viewer must not see."""
    name = f"{round.name}-{subject}"
    if round.simulated:
        name += "-simulated"
    if labelling_seat(round, viewer):
        name += "-partial"
    name += f".{check_format(format)}"
    return download(name, lambda stream: write_table(stream, *table, format, bom=bom))
