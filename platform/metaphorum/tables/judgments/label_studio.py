"""Label Studio's JSON export: a list of tasks, each with its `data` and `annotations`."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from metaphorum.tables.findings import NOT_USED, Findings, Summary, quote
from metaphorum.tables.judgments.label_studio_spans import (
    Region,
    as_answer,
    field_of,
    regions_of,
    with_marked_field,
)
from metaphorum.tables.judgments.unfolding import (
    FIELD_ROLES,
    MALFORMED,
    as_cell,
    chosen_criteria,
    field_roles,
    long_table,
)
from metaphorum.tables.lists import format_list
from metaphorum.tables.marks import LEVELS
from metaphorum.tables.nested import leaves
from metaphorum.tables.options import ReadOptions
from metaphorum.tables.table import Row, Table
from metaphorum.wording import gettext

# A result's type, and the key of its value that holds the answer.
ANSWER_KEYS = {
    "choices": "choices",
    "rating": "rating",
    "number": "number",
    "textarea": "text",
    "pairwise": "selected",
    "taxonomy": "taxonomy",
}


class _Annotation(NamedTuple):
    annotator: str
    times: tuple[str, str]
    answers: list[tuple[str, str]]
    """Each one's name and value."""
    regions: list[tuple[str, str, Region]]
    """Each one's name, and the field that it marks."""


_Task = tuple[int, str, dict[str, str], list[_Annotation]]


def is_export(table: Table, options: ReadOptions) -> bool:
    has_results = {"annotations", "completions"} & set(table.header)
    is_nested = table.summary.format in ("json", "jsonl", "parquet", "dataset")
    return is_nested and "data" in table.header and bool(has_results)


def to_long_table(table: Table, options: ReadOptions) -> Table:
    def rows(summary: Summary, findings: Findings) -> Iterator[Row]:
        tasks = list(_tasks(table, findings))
        fields = list({name: None for _, _, data, _ in tasks for name in data})
        every = [annotation for *_, annotations in tasks for annotation in annotations]
        names = [name for one in every for name, _value in one.answers]
        found = list(dict.fromkeys(names + [region[0] for one in every for region in one.regions]))
        criteria = chosen_criteria(found, options, summary.file) if found else {}
        criteria = criteria or {name: name for name in found}
        roles = field_roles(fields, options, summary.file, "data.")
        marks = [region[:2] for one in every for region in one.regions if region[0] in criteria]
        marked = with_marked_field(roles, [field for _name, field in marks], options)
        of_spans = list({name: None for name, field in marks if field in (marked, "")})
        keys = {
            tuple(data.get(roles.get(r, "")) for r in FIELD_ROLES[:3]) for _, _, data, _ in tasks
        }
        if len(keys) < len(tasks) and "item" not in options.mapping:
            roles.pop("item", None)
        by_input = {"system", "input"} <= set(roles)
        summary.layout = gettext("Label Studio export")
        summary.keyed_by_position = by_input and "item" not in roles
        summary.columns = {
            "id": NOT_USED if "item" in roles or by_input else "item",
            **{f"data.{name}": NOT_USED for name in fields},
            **{f"data.{name}": role for role, name in roles.items()},
            "completed_by": "annotator",
            "lead_time": "seconds",
            **dict.fromkeys(found, NOT_USED),
            **{
                name: gettext("criterion {given}", given=quote(given))
                for name, given in criteria.items()
            },
        }
        inputs: dict[str, int] = {}
        for number, task_id, data, annotations in tasks:
            unit = [data.get(roles.get(role, ""), "") for role in FIELD_ROLES]
            if "item" not in roles:
                unit[0] = str(inputs.setdefault(unit[3], len(inputs) + 1)) if by_input else task_id
            for annotator, times, answers, regions in annotations:
                for name in of_spans:
                    # An annotation without any says that there is nothing to mark.
                    own = [region for of, _field, region in regions if of == name]
                    answers.append((name, as_answer(own, data.get(marked, ""), number, findings)))
                if any(name in criteria and name not in of_spans for name, *_ in regions):
                    findings.remark(
                        number,
                        gettext(
                            "Spans in another field, left out; choose it with --map output=FIELD"
                        ),
                    )
                for name, value in answers:
                    if name in criteria:
                        yield number, [*unit, criteria[name], annotator, value, *times]

    return long_table(table, options, rows)


def _tasks(table: Table, findings: Findings) -> Iterator[_Task]:
    for (number, _), task in zip(table.rows(), table.dicts(), strict=True):
        try:
            data: dict[str, str] = {}
            for name, value in json.loads(task["data"]).items():
                data |= leaves(value, name) if isinstance(value, dict) else {name: as_cell(value)}
            annotations = json.loads(task.get("annotations") or task.get("completions") or "[]")
            read = list(_annotations(number, annotations, data, findings))
        except MALFORMED:
            findings.fault(
                number,
                gettext("this is not a task as Label Studio writes it. Export the JSON again."),
            )
        else:
            yield number, task.get("id") or str(number), data, read


def _annotations(
    number: int, annotations: list[dict[str, Any]], data: dict[str, str], findings: Findings
) -> Iterator[_Annotation]:
    for annotation in annotations:
        if annotation.get("was_cancelled"):
            findings.remark(number, gettext("Skipped annotations, left out"))
            continue
        if was_rejected(annotation):
            findings.remark(number, gettext("Annotations that a reviewer rejected, left out"))
            continue
        person = annotation.get("completed_by")
        person = person.get("email") or person["id"] if isinstance(person, dict) else person
        times = as_cell(annotation.get("created_at")), as_cell(annotation.get("lead_time"))
        read, results = _Annotation(as_cell(person), times, [], []), annotation["result"]
        details = {(result.get("id"), _detail(result)): result for result in results}
        for result in results:
            name, value = as_cell(result.get("from_name")), result.get("value", {})
            key = ANSWER_KEYS.get(result.get("type"))
            if key and not {"start", "x"} & set(value):
                read.answers.append((name, answer_cell(key, value[key])))
                continue
            severity, note = (
                as_cell(own["value"][kind])
                if (own := details.get((result.get("id"), kind)))
                else ""
                for kind in ("choices", "text")
            )
            regions = regions_of(value, severity, note)
            named = as_cell(result.get("to_name"))
            read.regions.extend((name, field_of(each, data, named), each) for each in regions)
            if not regions and not _detail(result):
                findings.remark(number, gettext("Results left out because they mark no plain text"))
        yield read


def answer_cell(key: str, answer: Any) -> str:
    if key == "taxonomy":
        return format_list(LEVELS.join(path) for path in answer)
    return format_list(map(as_cell, answer)) if key == "choices" else as_cell(answer)


def was_rejected(annotation: dict[str, Any]) -> bool:
    """A rejection stands until the annotator or a reviewer has changed the annotation."""
    action, reviews = annotation.get("last_action"), annotation.get("reviews") or [{}]
    latest = max(reversed(reviews), key=lambda review: review.get("created_at") or "")
    is_settled = action in ("updated", "accepted", "fixed_and_accepted", "deleted_review")
    return action == "rejected" or (latest.get("accepted") is False and not is_settled)


def _detail(result: dict[str, Any]) -> str:
    """The key of a span's severity or note, which is a result of its own with the span's ID."""
    if "start" not in result.get("value", {}):
        return ""
    if result.get("type") == "choices" and "sever" in result["from_name"].casefold():
        return "choices"
    return "text" if result.get("type") == "textarea" else ""
