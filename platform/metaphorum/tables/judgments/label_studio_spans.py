"""Spans from Label Studio. Its flat exports, CSV and JSON-MIN, have a row for each annotation.

Older versions count UTF-16 and newer ones code points. The words that it quotes tell which.
"""

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from metaphorum.tables.findings import NOT_USED, Findings, Summary, quote
from metaphorum.tables.judgments.offsets import from_utf16
from metaphorum.tables.judgments.unfolding import (
    FIELD_ROLES,
    MALFORMED,
    as_cell,
    chosen_criteria,
    field_roles,
    long_table,
)
from metaphorum.tables.marks import Span, format_spans, span_from
from metaphorum.tables.options import ReadOptions
from metaphorum.tables.table import Row, Table
from metaphorum.wording import gettext

_OF_THE_TOOL = ("annotator", "annotation_id", "created_at", "updated_at", "lead_time")


class Region(NamedTuple):
    span: Span
    quoted: str | None
    """None where the project does not save the words."""


def regions_of(value: Any, severity: str = "", note: str = "") -> list[Region]:
    """One for each label of a result's value. None if that is no stretch of plain text."""
    if not isinstance(value, dict) or "labels" not in value:
        return []
    place, quoted = [value.get("start"), value.get("end")], value.get("text")
    labels = value["labels"] or [""]
    spans = (span_from([*place, as_cell(label), severity, note]) for label in labels)
    return [Region(span, quoted) for span in spans if span and not span.is_omission]


def _placed(region: Region, text: str) -> Span | None:
    if region.quoted is None:
        return region.span if region.span.extent.stop <= len(text) else None
    # It writes a line break in the words as a backslash and an n.
    meant = {region.quoted.strip(), region.quoted.replace("\\n", "\n").strip()}
    fitting = (
        s for s in (region.span, from_utf16(region.span, text)) if s.extent.stop <= len(text)
    )
    return next((span for span in fitting if span.words_in(text).strip() in meant), None)


def field_of(region: Region, data: Mapping[str, str], named: str = "") -> str:
    """The task's field that was marked. A result names its tag, which may be called otherwise."""
    fitting = [name for name, text in data.items() if _placed(region, text)]
    if named in data and (named in fitting or not fitting):
        return named
    return max(fitting, key=lambda name: len(data[name]), default="")


def with_marked_field(roles: dict[str, str], marked: list[str], options: ReadOptions) -> str:
    """Gives the commonest marked field its role, unless the user has, and returns that field."""
    if "output" in options.mapping:
        return roles.get("output") or roles.get("input", "")
    field = max(dict.fromkeys(filter(None, marked)), key=marked.count, default="")
    if field and (roles.get("input") != field or roles.keys() & {"system", "output"}):
        for role in [role for role, name in roles.items() if name == field]:
            del roles[role]
        roles["output"] = field
    return field


def as_answer(regions: list[Region], text: str, number: int, findings: Findings) -> str:
    spans = []
    for region in regions:
        if span := _placed(region, text):
            spans.append(span)
        else:
            findings.fault(
                number,
                gettext(
                    "the text does not have {words} from {start} to {end}. Name the field that "
                    "was marked with --map output=FIELD, or correct the span.",
                    words=quote(region.quoted or ""),
                    start=region.span.start,
                    end=region.span.end,
                ),
            )
    return format_spans(spans)


def _regions_in(cell: str) -> list[Region]:
    if not cell.startswith("[{"):
        return []
    try:
        return [region for value in json.loads(cell) for region in regions_of(value)]
    except MALFORMED:
        return []


def _span_columns(table: Table) -> list[str]:
    found = {name for row in table.dicts() for name, cell in row.items() if _regions_in(cell)}
    return [name for name in table.header if name in found]


def is_export(table: Table, options: ReadOptions) -> bool:
    is_flat = {"annotator", "annotation_id"} <= set(table.header)
    return is_flat and not options.mapping.get("value") and bool(_span_columns(table))


def to_long_table(table: Table, options: ReadOptions) -> Table:
    found = _span_columns(table)
    fields = [name for name in table.header if name not in (*found, *_OF_THE_TOOL)]
    roles = field_roles(fields, options, table.summary.file, "")
    criteria = chosen_criteria(found, options, table.summary.file) or {n: n for n in found}
    marked = [
        field_of(region, {name: row[name] for name in fields})
        for row in table.dicts()
        for name in criteria
        for region in _regions_in(row[name])
    ]
    field = with_marked_field(roles, marked, options)

    def rows(summary: Summary, findings: Findings) -> Iterator[Row]:
        summary.layout = gettext("Label Studio export")
        summary.columns = dict.fromkeys(table.header, NOT_USED) | {"annotator": "annotator"}
        summary.columns |= {name: role for role, name in roles.items()}
        for name, given in criteria.items():
            summary.columns[name] = gettext("criterion {given}", given=quote(given))
        for (number, _cells), row in zip(table.rows(), table.dicts(), strict=True):
            if not row["annotation_id"]:
                findings.remark(number, gettext("Rows left out because they hold no answer"))
                continue
            unit = [row.get(roles.get(role, ""), "") for role in FIELD_ROLES]
            times = [row.get("created_at", ""), row.get("lead_time", "")]
            for name, given in criteria.items():
                answer = as_answer(_regions_in(row[name]), row.get(field, ""), number, findings)
                yield number, [*unit, given, row["annotator"], answer, *times]

    return long_table(table, options, rows)
