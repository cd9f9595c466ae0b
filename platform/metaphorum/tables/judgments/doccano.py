"""doccano's export: one annotator's texts, each with its labels or its spans."""

import json
from collections.abc import Iterator
from typing import Any

from metaphorum.tables.findings import NOT_USED, Findings, Summary
from metaphorum.tables.judgments import offsets
from metaphorum.tables.judgments.kinds_of_columns import RATER_COLUMN
from metaphorum.tables.judgments.unfolding import (
    FIELD_ROLES,
    MALFORMED,
    SPANS,
    Answer,
    as_cell,
    chosen_criteria,
    field_roles,
    fields_of,
    long_table,
    name_of_file,
    numbered_rows,
    table_of_answers,
)
from metaphorum.tables.lists import format_list, parse_list
from metaphorum.tables.marks import Span, format_spans, span_from
from metaphorum.tables.names import JUDGMENTS, names_of, stem
from metaphorum.tables.options import ReadOptions
from metaphorum.tables.table import Row, Table
from metaphorum.wording import gettext

_TEXTS, _SPANS = ("text", "data"), ("label", "labels", "entities")


def _columns(table: Table) -> tuple[str, str]:
    """Those of the text and the spans. The names changed between versions."""
    text, spans = (next((n for n in own if n in table.header), "") for own in (_TEXTS, _SPANS))
    return text, spans


def is_export(table: Table, options: ReadOptions) -> bool:
    text, spans = _columns(table)
    is_anonymous = names_of(JUDGMENTS, "annotator").isdisjoint(map(stem, table.header))
    if not (text and spans and is_anonymous) or options.mapping.keys() & {"value", "annotator"}:
        return False
    has_raters = any(RATER_COLUMN.fullmatch(name[:200]) for name in table.header)
    is_its_own = "Comments" in table.header or {"id", "data", "label"} <= set(table.header)
    return _has_spans(table, spans) or (is_its_own and not has_raters)


def _has_spans(table: Table, column: str) -> bool:
    first = next((row[column] for row in table.dicts() if row[column] not in ("", "[]")), "")
    return first.startswith(("[[", "[{")) and _spans(first) is not None


def _of_labels(table: Table, options: ReadOptions, text: str, column: str) -> Table:
    """It exports the texts that nobody has labelled too. In CSV, # stands between labels."""

    def answers(findings: Findings) -> Iterator[Answer]:
        for number, row in numbered_rows(table):
            labels = parse_list(row[column])
            if labels := list(filter(None, row[column].split("#") if labels is None else labels)):
                yield Answer(number, row.get("id") or str(number), "", "label", format_list(labels))
            else:
                findings.remark(number, gettext("Rows left out because they hold no answer"))

    fields = {
        number: fields_of(row, without=(text, column)) | {"text": row[text]}
        for number, row in numbered_rows(table)
    }
    return table_of_answers(table, options, gettext("doccano export"), answers, fields)


def to_long_table(table: Table, options: ReadOptions) -> Table:
    text, column = _columns(table)
    if not _has_spans(table, column):
        return _of_labels(table, options, text, column)
    fields = [name for name in table.header if name not in (text, column)]
    roles = field_roles(fields, options, table.summary.file, "")
    roles["output" if roles.keys() & {"system", "input"} else "input"] = text
    # doccano writes a file for each user, named after them.
    annotator = next(iter(options.annotators), name_of_file(table))

    def rows(summary: Summary, findings: Findings) -> Iterator[Row]:
        summary.layout = gettext("doccano export")
        summary.columns = dict.fromkeys(table.header, NOT_USED) | {column: SPANS}
        summary.columns |= {name: role for role, name in roles.items()}
        summary.keyed_by_position = "item" not in roles
        name = chosen_criteria([SPANS], options, summary.file).get(SPANS, SPANS)
        is_utf16 = offsets.counts_utf16((r[text], _spans(r[column]) or []) for r in table.dicts())
        for (number, _cells), row in zip(table.rows(), table.dicts(), strict=True):
            if (spans := _spans(row[column] or "[]")) is None:
                findings.fault(number, gettext("these are not spans as doccano writes them."))
                continue
            if is_utf16:
                spans = offsets.converted(spans, row[text], number, findings)
            if not spans and "[]" not in options.missing:
                findings.remark(
                    number,
                    gettext(
                        "Texts without spans, taken as read and found clean; if nobody has read "
                        "them, leave them out with --missing []"
                    ),
                )
            unit = [row.get(roles.get(role, ""), "") for role in FIELD_ROLES]
            unit[0] = unit[0] if "item" in roles else str(number)
            yield number, [*unit, name, annotator, format_spans(spans), "", ""]

    return long_table(table, options, rows)


def _spans(cell: str) -> list[Span] | None:
    try:
        entries = json.loads(cell)
        spans = [span for entry in entries if (span := span_from(_as_row(entry)))]
    except MALFORMED:
        return None
    return spans if len(spans) == len(entries) else None


def _as_row(entry: Any) -> list[Any]:
    """A project with relations writes objects."""
    if isinstance(entry, dict):
        entry = [entry["start_offset"], entry["end_offset"], entry["label"]]
    start, end, label = entry
    return [start, end, as_cell(label)]
