"""MTurk's batch results: a row for each assignment, which may cover several units."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from metaphorum.errors import InputError
from metaphorum.tables.findings import NOT_USED, Findings, Summary, listing, quote
from metaphorum.tables.judgments.mturk_slots import Slotted, assign_slots, without_numbers
from metaphorum.tables.judgments.unfolding import (
    FIELD_ROLES,
    as_cell,
    chosen_criteria,
    field_roles,
    long_table,
)
from metaphorum.tables.names import normalise
from metaphorum.tables.numbers import parse_amount
from metaphorum.tables.options import ReadOptions
from metaphorum.tables.table import Row, Table
from metaphorum.wording import gettext

_PREFIXED = re.compile(r"\s*(input|answer)[._ ](.+)", re.IGNORECASE | re.DOTALL)
_NOT_JUDGMENTS = re.compile(r"example|practice|training|demo|comment|feedback|consent", re.I)
_ITEM_AND_RATING = re.compile(r"(\S+) (-?[0-9]+(?:\.[0-9]+)?)")
_TIME = re.compile(r"\w{3} (\w{3}) (\d\d?) (\d\d:\d\d:\d\d) (\w{3}) (\d{4})")
_OFFSETS = {"PST": "-08:00", "PDT": "-07:00", "UTC": "+00:00", "GMT": "+00:00"}
_MONTHS = "JanFebMarAprMayJunJulAugSepOctNovDec"


@dataclass
class _Assignment:
    row: int
    hit: str
    worker: str
    status: str
    submitted_at: str
    seconds: int | None
    inputs: dict[str, str]
    answers: dict[str, str]


def is_export(table: Table, options: ReadOptions) -> bool:
    names = set(map(normalise, table.header))
    has_answers = any(_prefixed(name, "answer") for name in table.header)
    return has_answers and {"hitid", "workerid"} <= names


def to_long_table(table: Table, options: ReadOptions) -> Table:
    # A batch is often padded with a unit that it already has, and those answers were paid for.
    options = replace(options, repeats=options.repeats or "separate")
    return long_table(table, options, _Batch(table, options).rows)


class _Batch:
    def __init__(self, table: Table, options: ReadOptions) -> None:
        self.table = table
        self.options = options

    def rows(self, summary: Summary, findings: Findings) -> Iterator[Row]:
        answer_names = list({name: None for a in self._assignments(findings) for name in a.answers})
        input_names = [name for column in self.table.header if (name := _prefixed(column, "input"))]
        self.inputs, self.answers = assign_slots(input_names, answer_names)
        self.keyed = self._answers_that_name_their_item(findings)
        for name in self.keyed:
            self.answers[name] = Slotted(without_numbers(name), self.answers[name].slot)
        criteria = self._criteria(summary)
        fields = list(dict.fromkeys(column.name for column in self.inputs.values()))
        self.roles = field_roles(fields, self.options, summary.file, "Input.")
        if "item" in self.roles and "item" not in self.options.mapping:
            self._check_item_field(summary, findings)
        self._describe(summary, criteria)
        statuses: Counter[str] = Counter()
        hits, workers, seconds, rejected = set(), set(), 0, 0
        positions: dict[str, int] = {}
        for assignment in self._assignments(findings):
            statuses[assignment.status] += 1
            hits.add(assignment.hit)
            workers.add(assignment.worker)
            seconds += assignment.seconds or 0
            answers = list(self._answers_of(assignment, criteria, positions))
            if assignment.status == "rejected":
                rejected += len(answers)
                continue
            # MTurk times the whole HIT, so each of its units gets an equal share.
            units = len({(slot, unit[0]) for slot, unit, _, _ in answers})
            share = "" if assignment.seconds is None else str(assignment.seconds / max(units, 1))
            for _, unit, criterion, value in answers:
                cells = [*unit, criterion, assignment.worker, value, assignment.submitted_at, share]
                yield assignment.row, cells
        summary.keyed_by_position = bool(positions)
        summary.counts = {
            "assignments": statuses.total(),
            "hits": len(hits),
            "workers": len(workers),
            "rejected_assignments": statuses["rejected"],
            "rejected_judgments": rejected,
            "unreviewed_assignments": statuses["submitted"],
            "work_seconds": seconds,
        }
        summary.notes.append(
            gettext(
                "Assignments: {assignments:,}. HITs: {hits:,}. Workers: {workers:,}. Seconds of "
                "work: {work_seconds:,}. Unreviewed and kept: {unreviewed_assignments:,}. Rejected "
                "and left out: {rejected_assignments:,}, with {rejected_judgments:,} judgments.",
                **summary.counts,
            )
        )

    def _assignments(self, findings: Findings) -> Iterator[_Assignment]:
        header = self.table.header
        inputs = [(n, i) for i, column in enumerate(header) if (n := _prefixed(column, "input"))]
        answers = [(n, i) for i, column in enumerate(header) if (n := _prefixed(column, "answer"))]
        wanted = ("HITId", "WorkerId", "AssignmentStatus", "SubmitTime", "WorkTimeInSeconds")
        places = [self.table.locate(name) for name in wanted]
        for number, cells in self.table.rows():
            hit, worker, status, time, seconds = (
                "" if i is None else cells[i].strip() for i in places
            )
            try:
                given = _flatten({name: cells[index] for name, index in answers})
            except (ValueError, TypeError, AttributeError, RecursionError):
                findings.fault(
                    number, gettext("“taskAnswers” is not the JSON that MTurk writes. Correct it.")
                )
                continue
            taken = parse_amount(seconds)
            yield _Assignment(
                number,
                hit,
                worker,
                status.casefold() or "submitted",
                _iso_time(time),
                None if taken is None else round(taken),
                {name: cells[index] for name, index in inputs},
                given,
            )

    def _answers_that_name_their_item(self, findings: Findings) -> set[str]:
        """Columns of cells like `pair_17 3`, whose first word is the same within a HIT."""
        keys: defaultdict[str, dict[tuple[str, str], str]] = defaultdict(dict)
        others = set()
        for assignment in self._assignments(findings):
            for name, cell in assignment.answers.items():
                found = _ITEM_AND_RATING.fullmatch(cell.strip())
                family = without_numbers(name)
                if (
                    not found
                    or keys[family].setdefault((assignment.hit, name), found[1]) != found[1]
                ):
                    others.add(family)
        varied = {
            family
            for family, seen in keys.items()
            if len(set(seen.values())) > len(seen) / 4 and len(set(seen.values())) > 1
        }
        return {name for name in self.answers if without_numbers(name) in varied - others}

    def _criteria(self, summary: Summary) -> dict[str, str]:
        found = list(dict.fromkeys(column.name for column in self.answers.values()))
        if not found:
            raise InputError(
                gettext("{file} holds no answers. Download the results again.", file=summary.file)
            )
        per_unit = {column.name for column in self.answers.values() if column.slot is not None}
        usual = [name for name in found if name in per_unit or not per_unit]
        usual = [name for name in usual if not _NOT_JUDGMENTS.search(name)] or usual
        renames_only = len(usual) == 1 and not any(
            normalise(column or name).removeprefix("answer") in map(normalise, found)
            for name, column in self.options.criteria.items()
        )
        criteria = chosen_criteria(usual if renames_only else found, self.options, summary.file)
        criteria = criteria or {name: name for name in usual}
        if left_out := [name for name in found if name not in criteria]:
            summary.notes.append(
                gettext(
                    "Answers not read: {left_out}. Choose the answers with --criterion.",
                    left_out=listing(left_out),
                )
            )
        return criteria

    def _fields(self, assignment: _Assignment, slot: int | None) -> dict[str, str]:
        return {
            column.name: assignment.inputs[name]
            for name, column in self.inputs.items()
            if column.slot in (None, slot)
        }

    def _check_item_field(self, summary: Summary, findings: Findings) -> None:
        """An ID that stands for several texts would merge the answers to them."""
        slots = {column.slot for column in self.answers.values()}
        texts = [self.roles[role] for role in ("input", "output") if role in self.roles]
        seen: dict[tuple[str, ...], int] = {}
        for assignment in self._assignments(findings):
            for slot in slots - {None} or slots:
                fields = self._fields(assignment, slot)
                key = tuple(fields.get(self.roles.get(role, ""), "") for role in FIELD_ROLES[:3])
                content = hash(tuple(fields.get(name) for name in texts or fields))
                if seen.setdefault(key, content) != content:
                    summary.notes.append(
                        gettext(
                            "“Input.{field}” is the same for different texts, so it is not the "
                            "item. If a field names the system, give it with --map system=FIELD.",
                            field=self.roles.pop("item"),
                        )
                    )
                    return

    def _answers_of(
        self, assignment: _Assignment, criteria: dict[str, str], positions: dict[str, int]
    ) -> Iterator[tuple[int | None, list[str], str, str]]:
        for name, value in assignment.answers.items():
            column = self.answers[name]
            if column.name not in criteria:
                continue
            fields = self._fields(assignment, column.slot)
            unit = [fields.get(self.roles.get(role, ""), "") for role in FIELD_ROLES]
            if name in self.keyed:
                unit[0], value = value.split()
            elif not unit[0].strip() and {"system", "input"} <= set(self.roles):
                unit[0] = str(positions.setdefault(unit[3], len(positions) + 1))
            elif not unit[0].strip():
                unit[0] = assignment.hit + (f"-{column.slot}" if column.slot else "")
            yield column.slot, unit, criteria[column.name], value

    def _describe(self, summary: Summary, criteria: dict[str, str]) -> None:
        per_hit = len({column.slot for column in self.answers.values()} - {None})
        summary.layout = gettext("MTurk batch results") + (
            gettext(", {per_hit} texts to a HIT", per_hit=per_hit) if per_hit else ""
        )
        has_key = "item" in self.roles or self.keyed or {"system", "input"} <= set(self.roles)
        roles = {name: role for role, name in self.roles.items()}
        summary.columns = {
            "HITId": NOT_USED
            if has_key
            else gettext("item, with the place in the HIT")
            if per_hit
            else "item",
            "WorkerId": "annotator",
            "SubmitTime": "submitted_at",
            "WorkTimeInSeconds": "seconds",
        }
        for column in self.inputs.values():
            summary.columns[f"Input.{column.name}"] = roles.get(column.name, NOT_USED)
        for name, column in self.answers.items():
            meaning = (
                gettext("criterion {criterion}", criterion=quote(criteria[column.name]))
                if column.name in criteria
                else ""
            )
            if meaning and name in self.keyed:
                meaning = gettext("item and {meaning}", meaning=meaning)
            summary.columns[f"Answer.{column.name}"] = meaning or NOT_USED


def _prefixed(column: str, prefix: str) -> str:
    found = _PREFIXED.fullmatch(column)
    return found[2].strip() if found and found[1].lower() == prefix else ""


def _flatten(cells: dict[str, str]) -> dict[str, str]:
    """Answers by name. Crowd elements give JSON, and a true or false for each radio button."""
    values: dict[str, Any] = {}
    for name, cell in cells.items():
        question, dot, option = name.partition(".")
        if normalise(name) == "taskanswers" and cell.strip():
            forms = json.loads(cell)
            for form in forms if isinstance(forms, list) else [forms]:
                values.update(form)
        elif dot and cell.strip().lower() in ("true", "false"):
            values.setdefault(question, {})[option] = cell.strip().lower() == "true"
        elif cell.strip() not in ("", "{}"):
            values[name.removesuffix(".label")] = cell
    answers = {}
    for name, value in values.items():
        if isinstance(value, dict) and list(value) == ["on"]:
            value = value["on"]
        elif isinstance(value, dict) and all(isinstance(flag, bool) for flag in value.values()):
            value = sorted(option for option, chosen in value.items() if chosen)
        elif isinstance(value, dict):
            value = value.get("label", value.get("labels", value))
        if cell := as_cell(value):
            answers[name] = cell
    return answers


def _iso_time(cell: str) -> str:
    found = _TIME.fullmatch(cell)
    if not found or found[1] not in _MONTHS or found[4] not in _OFFSETS:
        return cell
    month = _MONTHS.index(found[1]) // 3 + 1
    return f"{found[5]}-{month:02}-{int(found[2]):02}T{found[3]}{_OFFSETS[found[4]]}"
