"""Label Studio's CSV and JSON-MIN: a row for each annotation, with the task's data among it.

A rating or a span has a shape of its own, but a single choice looks like any field of the task.
"""

from collections.abc import Iterator
from typing import Any

from metaphorum.errors import AmbiguousError, Choice, InputError
from metaphorum.tables.findings import Findings, listing, quote
from metaphorum.tables.judgments.kinds_of_columns import ASPECT, holds_answers, keeps_records
from metaphorum.tables.judgments.label_studio import ANSWER_KEYS, answer_cell, was_rejected
from metaphorum.tables.judgments.label_studio_spans import (
    Region,
    as_answer,
    field_of,
    regions_of,
    with_marked_field,
)
from metaphorum.tables.judgments.unfolding import (
    MALFORMED,
    Answer,
    fields_of,
    numbered_rows,
    table_of_answers,
    task_roles,
)
from metaphorum.tables.names import JUDGMENTS, names_of, stem
from metaphorum.tables.nested import parse_nested
from metaphorum.tables.options import ReadOptions
from metaphorum.tables.table import Table
from metaphorum.wording import gettext

_OF_THE_TOOL = {
    *("id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time"),
    *("agreement", "reviews", "history", "last_action", "was_cancelled"),
}
_NAMES_OF_ANSWERS = names_of(JUDGMENTS, "value") | {"sentiment", "choices", "selection"}


def is_export(table: Table, options: ReadOptions) -> bool:
    is_flat = {"id", "annotator", "annotation_id"} <= set(table.header)
    return is_flat and not options.mapping.get("value")


def _values(cell: str) -> list[dict[str, Any]]:
    value = parse_nested(cell)
    return [each for each in (value if isinstance(value, list) else [value]) if type(each) is dict]


def _regions_in(cell: str) -> list[Region]:
    return [region for value in _values(cell) for region in regions_of(value)]


def _result_in(cell: str) -> str | None:
    """The answer of a cell that has the shape of a result."""
    for value in _values(cell)[:1]:
        if len(value) == 1 and (key := next(iter(value))) in ANSWER_KEYS.values():
            return answer_cell(key, value[key])
    return None


def _answer_columns(table: Table, options: ReadOptions) -> tuple[list[str], list[str]]:
    """Those that hold answers, and those that may."""
    rows = [row for row in table.dicts() if row["annotation_id"]]
    names = [name for name in table.header if name not in _OF_THE_TOOL]
    if told := [n for name, c in options.criteria.items() if (n := c or name) in names]:
        return told, []
    firsts = {row["id"]: row for row in reversed(rows)}
    sure = [
        name
        for name in names
        if any(
            row[name].split() != firsts[row["id"]][name].split() or _has_shape(row[name])
            for row in rows
        )
    ]
    roles = task_roles([name for name in names if name not in sure], options, table.summary.file)
    # JSON-MIN has the task's data, its ID, and then the answers. CSV sorts its columns.
    is_in_order = table.summary.format == "json" and table.header != sorted(table.header)
    before = table.header[: table.header.index("id")] if is_in_order else []
    open_ = [
        name
        for name in names
        if name not in (*sure, *roles.values(), *before) and not keeps_records(name)
        if holds_answers(
            [row[name] for row in rows if row[name] and parse_nested(row[name]) is None]
        )
    ]
    named = [n for n in open_ if before or stem(n) in _NAMES_OF_ANSWERS or ASPECT.search(n)]
    # What every annotator of several tasks has alike may as well be a gold label.
    if sure and len(rows) - len(firsts) > 3 and not before:
        named = []
    return sorted(sure + named, key=names.index), [name for name in open_ if name not in named]


def _has_shape(cell: str) -> bool:
    try:
        return _result_in(cell) is not None or bool(_regions_in(cell))
    except MALFORMED:
        return False


def to_long_table(table: Table, options: ReadOptions) -> Table:
    columns, doubtful = _answer_columns(table, options)
    file = table.summary.file
    if not columns and doubtful:
        raise AmbiguousError(
            gettext(
                "{file} does not show whether these are answers or the tasks' data. Name the "
                "answers, or use Label Studio's full JSON export, which keeps them apart.",
                file=file,
            ),
            (Choice(quote(name), {"criterion": [name]}) for name in doubtful),
        )
    if not columns:
        raise InputError(
            gettext(
                "{file} holds no answers, only the tasks' data. Check that the annotations in "
                "Label Studio are not empty, or use its full JSON export.",
                file=file,
            )
        )
    fields = {
        n: fields_of(row, without={*columns, *_OF_THE_TOOL}) for n, row in numbered_rows(table)
    }
    names = [
        name
        for name in table.header
        if name not in columns and (name not in _OF_THE_TOOL or name in options.mapping.values())
    ]
    roles = task_roles(names, options, file)
    regions = [
        (name, field_of(region, fields[number]))
        for number, row in numbered_rows(table)
        for name in columns
        if _has_shape(row[name])
        for region in _regions_in(row[name])
    ]
    marked = with_marked_field(roles, [field for _name, field in regions], options)
    of_spans = {name for name, _field in regions}

    def answers(findings: Findings) -> Iterator[Answer]:
        for number, row in numbered_rows(table):
            try:
                review = {
                    "reviews": _values(row.get("reviews", "")),
                    "last_action": row.get("last_action"),
                }
                if not row["annotation_id"] or row.get("was_cancelled", "").lower() == "true":
                    findings.remark(number, gettext("Rows left out because they hold no answer"))
                    continue
                if was_rejected(review):
                    findings.remark(
                        number, gettext("Annotations that a reviewer rejected, left out")
                    )
                    continue
                for name in columns:
                    if name in of_spans:
                        value = as_answer(
                            _regions_in(row[name]), row.get(marked, ""), number, findings
                        )
                    else:
                        value = _result_in(row[name]) or row[name]
                    times = row.get("created_at", ""), row.get("lead_time", "")
                    annotator = row["annotator"].removesuffix(".0")
                    yield Answer(number, row["id"], annotator, name, value, *times)
            except MALFORMED:
                findings.fault(
                    number,
                    gettext("this is not a task as Label Studio writes it. Export the JSON again."),
                )

    long = table_of_answers(
        table, options, gettext("Label Studio export"), answers, fields, roles=roles
    )
    if doubtful:
        long.summary.notes.append(
            gettext(
                "Answers not read: {left_out}. Choose the answers with --criterion.",
                left_out=listing(doubtful),
            )
        )
    return long
