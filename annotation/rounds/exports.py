"""A round's judgments and labels as tables. Annotators appear by pseudonym."""

from collections.abc import Iterator
from typing import Any

from django.http import FileResponse

from annotation.rounds.blinding import labelling_seat, units_ahead
from annotation.rounds.documents import documents_of
from annotation.rounds.labels import labelled_criteria, labels_of
from annotation.rounds.models import Round, Unit
from annotation.rounds.observations import judgments_of, sources_by_unit
from annotation.stats.vocabulary import Method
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
    rows = _judgment_rows(round, everything, units_ahead(round, viewer))
    columns = JUDGMENT_COLUMNS[: JUDGMENT_COLUMNS.index("document")]
    if documents := documents_of(round):
        columns, rows = (*columns, "document"), ((*row, documents.get(row[0], "")) for row in rows)
    if round.protocol.adaptive:
        rule = round.protocol.adaptive.model_dump_json()
        columns, rows = (*columns, "adaptive_labelling"), ((*row, rule) for row in rows)
    return columns, rows


def _judgment_rows(round: Round, everything: bool, hidden: set[str]) -> Iterator[tuple[Any, ...]]:
    judgments = judgments_of(round)
    if everything:
        judgments = judgments_of(round, JUDGMENT_STATUSES, unanswered=True, superseded=True)
    of_unit = [
        f"assignment__task__unit__{name}" for name in ("id", "key", "item_key", "input", "output")
    ]
    of_annotator = ["assignment__annotator__pseudonym", "assignment__annotator__simulated"]
    rows = judgments.order_by("assignment__task__unit__item_id", of_unit[0], "id").values_list(
        *of_unit,
        *of_annotator,
        *("assignment__state", "assignment__seconds"),
        *("question", "value", "current", "guidelines_version", "created_at"),
    )
    sources = sources_by_unit(round)
    for row in rows.iterator():
        unit_id, unit, item, input, output, annotator, simulated, state, seconds = row[:9]
        question, value, current, version, submitted_at = row[9:]
        if unit in hidden:
            continue
        status = state if current else "superseded"
        for system, rank in sources.get(unit_id, _NO_SYSTEM):
            yield (
                *(item, system, rank, question, annotator, value, unit, status, version),
                *(submitted_at, seconds, simulated, input, output, value is not None),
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
    sources = sources_by_unit(round)

    def rows() -> Iterator[tuple[Any, ...]]:
        for label in labels:
            item, text = texts[label.unit_id]
            overridden = label.override is not None
            decided_by = "override" if overridden else "tie" if label.voted is None else method
            confidence = (
                None if overridden or label.confidence is None else float(f"{label.confidence:.6f}")
            )
            for system, rank in sources.get(label.unit_id, _NO_SYSTEM):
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
