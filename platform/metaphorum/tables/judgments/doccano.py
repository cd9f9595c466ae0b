"""doccano's export of a sequence labelling project: one annotator's texts, each with its spans."""

import json
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from metaphorum.tables.findings import NOT_USED, Findings, Summary
from metaphorum.tables.judgments import offsets
from metaphorum.tables.judgments.unfolding import (
    FIELD_ROLES,
    MALFORMED,
    SPANS,
    as_cell,
    chosen_criteria,
    field_roles,
    long_table,
)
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
    cells = (row[spans] for row in table.dicts())
    first = next((cell for cell in cells if cell not in ("", "[]")), "")
    return first.startswith(("[[", "[{")) and _spans(first) is not None


def to_long_table(table: Table, options: ReadOptions) -> Table:
    text, column = _columns(table)
    fields = [name for name in table.header if name not in (text, column)]
    roles = field_roles(fields, options, table.summary.file, "")
    roles["output" if roles.keys() & {"system", "input"} else "input"] = text
    # doccano writes a file for each user, named after them.
    annotator = next(
        iter(options.annotators), PurePath(table.summary.file.removesuffix(".gz")).stem
    )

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
