"""What `prodigy db-out` writes: each task, with what its annotator did to it."""

from collections.abc import Iterator

from metaphorum.tables.findings import Findings
from metaphorum.tables.judgments.unfolding import (
    MALFORMED,
    SPANS,
    Answer,
    fields_of,
    numbered_rows,
    table_of_answers,
)
from metaphorum.tables.lists import format_list
from metaphorum.tables.marks import Span, format_spans
from metaphorum.tables.nested import cell_of, parse_nested
from metaphorum.tables.options import ReadOptions
from metaphorum.tables.table import Table
from metaphorum.wording import gettext

_MARKING = ("ner_manual", "spans_manual", "pos_manual")


def is_export(table: Table, options: ReadOptions) -> bool:
    return {"answer", "_task_hash"} <= set(table.header) and not options.mapping.get("value")


def to_long_table(table: Table, options: ReadOptions) -> Table:
    # With one choice to make, an empty list is a task that was passed over.
    is_single = all(len(parse_nested(row.get("accept", "")) or ()) < 2 for row in table.dicts())

    def answers(findings: Findings) -> Iterator[Answer]:
        for number, row in numbered_rows(table):
            try:
                task, given = _given(row, is_single)
            except MALFORMED:
                findings.fault(number, gettext("this is not a task as Prodigy writes it."))
                continue
            if not given:
                findings.remark(number, gettext("Skipped annotations, left out"))
            annotator = row.get("_annotator_id") or row.get("_session_id", "")
            yield from (Answer(number, task, annotator, *each) for each in given.items())

    own = [name for name in table.header if name.startswith("_") or name in ("answer", "label")]
    fields = {n: fields_of(row, "meta", without=own) for n, row in numbered_rows(table)}
    layout = gettext("Prodigy export")
    return table_of_answers(table, options, layout, answers, fields, are_hashes=True)


def _given(row: dict[str, str], is_single: bool) -> tuple[str, dict[str, str]]:
    """The task's key, and each criterion's answer."""
    task, answer = row["_task_hash"], row["answer"]
    chosen, spans = parse_nested(row.get("accept", "")), parse_nested(row.get("spans", ""))
    view = row.get("_view_id", "")
    is_marked = view in _MARKING or (view in ("", "blocks") and bool(row.get("tokens")))
    if chosen is None and not is_marked and not row.get("user_input"):
        # The answer is to a suggestion. A text has a task for each label that was suggested.
        if not spans and row.get("label"):
            task = row.get("_input_hash") or task
        criterion = row.get("label") or "label"
        return task, {criterion: answer} if answer in ("accept", "reject") else {}
    given = {}
    if chosen or (chosen is not None and not is_single):
        given["label"] = format_list(map(cell_of, chosen))
    if is_marked:
        marks = (Span(int(s["start"]), int(s["end"]), cell_of(s.get("label"))) for s in spans or ())
        task, given[SPANS] = row.get("_input_hash") or task, format_spans(marks)
    if row.get("user_input"):
        given["user_input"] = row["user_input"]
    return task, given if answer == "accept" else {}
