"""Label Studio's JSON export: a list of tasks, each with its `data` and `annotations`."""

import json
from collections.abc import Iterator
from typing import Any

from metaphorum.tables.findings import NOT_USED, Findings, Summary, quote
from metaphorum.tables.judgments.unfolding import (
    FIELD_ROLES,
    as_cell,
    chosen_criteria,
    field_roles,
    long_table,
)
from metaphorum.tables.lists import format_list
from metaphorum.tables.options import ReadOptions
from metaphorum.tables.table import Row, Table
from metaphorum.wording import gettext

# A result's type, and the key of its value that holds the answer.
_ANSWER_KEYS = {
    "choices": "choices",
    "rating": "rating",
    "number": "number",
    "textarea": "text",
    "pairwise": "selected",
    "taxonomy": "taxonomy",
}
_MALFORMED = (ValueError, TypeError, AttributeError, KeyError)

_Task = tuple[int, str, dict[str, str], list[tuple[str, str, str, str, str]]]


def is_export(table: Table) -> bool:
    has_results = {"annotations", "completions"} & set(table.header)
    return (
        table.summary.format in ("json", "jsonl") and "data" in table.header and bool(has_results)
    )


def to_long_table(table: Table, options: ReadOptions) -> Table:
    def rows(summary: Summary, findings: Findings) -> Iterator[Row]:
        tasks = list(_tasks(table, findings))
        fields = list({name: None for _, _, data, _ in tasks for name in data})
        found = list({answer[0]: None for *_, answers in tasks for answer in answers})
        criteria = chosen_criteria(found, options, summary.file) if found else {}
        criteria = criteria or {name: name for name in found}
        roles = field_roles(fields, options, summary.file, "data.")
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
        for number, task_id, data, answers in tasks:
            unit = [data.get(roles.get(role, ""), "") for role in FIELD_ROLES]
            if "item" not in roles:
                unit[0] = str(inputs.setdefault(unit[3], len(inputs) + 1)) if by_input else task_id
            for name, *rest in answers:
                if name in criteria:
                    yield number, [*unit, criteria[name], *rest]

    return long_table(table, options, rows)


def _tasks(table: Table, findings: Findings) -> Iterator[_Task]:
    for (number, _), task in zip(table.rows(), table.dicts(), strict=True):
        try:
            data = {name: as_cell(value) for name, value in json.loads(task["data"]).items()}
            annotations = json.loads(task.get("annotations") or task.get("completions") or "[]")
            answers = [a for one in annotations for a in _answers(number, one, findings)]
        except _MALFORMED:
            findings.fault(
                number,
                gettext("this is not a task as Label Studio writes it. Export the JSON again."),
            )
        else:
            yield number, task.get("id") or str(number), data, answers


def _answers(
    number: int, annotation: dict[str, Any], findings: Findings
) -> Iterator[tuple[str, str, str, str, str]]:
    if annotation.get("was_cancelled"):
        findings.remark(number, gettext("Skipped annotations, left out"))
        return
    person = annotation.get("completed_by")
    annotator = as_cell(person.get("email") or person["id"] if isinstance(person, dict) else person)
    for result in annotation["result"]:
        key = _ANSWER_KEYS.get(result.get("type"))
        if key is None or {"start", "x"} & set(result["value"]):
            findings.remark(number, gettext("Results left out because they mark spans or regions"))
            continue
        answer = result["value"][key]
        yield (
            as_cell(result["from_name"]),
            annotator,
            format_list(map(as_cell, answer)) if key == "choices" else as_cell(answer),
            as_cell(annotation.get("created_at")),
            as_cell(annotation.get("lead_time")),
        )
