"""Turning another tool's export into a long table, with a row for each answer."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import PurePath
from typing import Any, NamedTuple

from metaphorum.conversations import is_conversation
from metaphorum.errors import InputError
from metaphorum.tables.columns import is_origin
from metaphorum.tables.findings import NOT_USED, Findings, Summary, listing, quote
from metaphorum.tables.names import JUDGMENTS, normalise, stem
from metaphorum.tables.nested import parse_nested
from metaphorum.tables.numbers import format_number
from metaphorum.tables.options import ReadOptions
from metaphorum.tables.table import Row, Table
from metaphorum.wording import gettext

# What a task's own fields may be. The tool itself says who answered what, and when.
FIELD_ROLES = ("item", "system", "rank", "input", "output")
LONG_HEADER = [*FIELD_ROLES, "criterion", "annotator", "value", "submitted_at", "seconds"]
SPANS = "spans"
"""The criterion of spans in a file that names none."""
MALFORMED = (ValueError, TypeError, AttributeError, LookupError, OverflowError, RecursionError)
"""What reading JSON of an unexpected shape raises."""

_MORE_NAMES = {"input": {"question", "context"}, "output": {"response", "paraphrase", "summary"}}


def field_roles(fields: list[str], options: ReadOptions, file: str, prefix: str) -> dict[str, str]:
    """Which of a task's fields has each role. Users may write them with or without `prefix`."""
    roles: dict[str, str] = {}
    for role, wanted in options.mapping.items():
        if role not in FIELD_ROLES:
            raise InputError(
                gettext(
                    "In {file}, --map can name {known}; not {role}. Choose among the answers "
                    "with --criterion.",
                    file=file,
                    known=", ".join(FIELD_ROLES),
                    role=quote(role),
                )
            )
        bare = normalise(wanted).removeprefix(normalise(prefix))
        spellings = [normalise(wanted), bare, bare.strip("0123456789"), bare.removesuffix("n")]
        found = [field for name in spellings for field in fields if normalise(field) == name]
        if wanted and not found:
            raise InputError(
                gettext(
                    "{file} has no field {wanted}. It has {known}.",
                    file=file,
                    wanted=quote(wanted),
                    known=listing(fields, 30),
                )
            )
        if wanted:
            roles[role] = found[0]
    for role in FIELD_ROLES:
        for tier in [{role}, *JUDGMENTS[role], _MORE_NAMES.get(role, set())]:
            found = [f for f in fields if stem(f) in tier and f not in roles.values()]
            if found and role not in options.mapping:
                roles.setdefault(role, found[0])
    return roles


def refuse_mapping(options: ReadOptions, file: str) -> None:
    if options.mapping:
        raise InputError(
            gettext(
                "The columns of {file} are known, so --map has no use. Choose among the answers "
                "with --criterion.",
                file=file,
            )
        )


def counts_of_votes(file: str, names: Iterable[str]) -> InputError:
    return InputError(
        gettext(
            "In {file}, {columns} hold counts of votes, and not anybody's answers. Export a row "
            "for each vote, with the columns item, annotator and value.",
            file=file,
            columns=listing(names),
        )
    )


def chosen_criteria(found: list[str], options: ReadOptions, file: str) -> dict[str, str]:
    """The file's name for each criterion that --criterion asks for, and the name to give it."""
    chosen = {}
    for name, column in options.criteria.items():
        wanted = normalise(column or name)
        matches = [c for c in found if normalise(c) in (wanted, wanted.removeprefix("answer"))]
        if not matches and (column or len(options.criteria) > 1 or len(found) > 1):
            raise InputError(
                gettext(
                    "{file} has no answers {name}. It has {known}.",
                    file=file,
                    name=quote(column or name),
                    known=listing(found, 30),
                )
            )
        chosen[(matches or found)[0]] = name
    return chosen


def as_cell(value: Any) -> str:
    if isinstance(value, list) and not is_conversation(value):
        return "|".join(map(as_cell, value))
    if isinstance(value, float):
        return format_number(value)
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def long_table(
    source: Table,
    options: ReadOptions,
    rows: Callable[[Summary, Findings], Iterator[Row]],
    header: list[str] = LONG_HEADER,
) -> Table:
    """`rows` gives cells in the order of `header`, and fills in the summary."""
    table = source.derive(header, rows, replace(options, mapping={}, criteria={}, annotators={}))
    table.summary.nested, table.summary.header_rows = [], 1
    if not table.row_count:
        nothing = gettext("{file} holds no judgments.", file=table.summary.file)
        raise InputError(" ".join([nothing, *table.summary.notes]))
    return table


def name_of_file(table: Table) -> str:
    """Stands for the annotator of a file that names none."""
    return PurePath(table.summary.file.removesuffix(".gz")).stem[:100].replace("=", " ")


class Answer(NamedTuple):
    row: int
    task: str
    """The tool's key for what was judged."""
    annotator: str
    criterion: str
    value: str
    submitted_at: str = ""
    seconds: str = ""


def table_of_answers(
    table: Table,
    options: ReadOptions,
    layout: str,
    answers: Callable[[Findings], Iterable[Answer]],
    fields: dict[int, dict[str, str]],
    *,
    roles: dict[str, str] | None = None,
    are_hashes: bool = False,
) -> Table:
    """A tool's answers, with the `fields` of each row's task saying what was judged.

    Keys that `are_hashes` give way to numbers, and such items are known by their text.
    """
    mapped = {
        role: table.header[index]
        for role, name in options.mapping.items()
        if name and (index := table.locate(name)) is not None
    }
    for number, row in numbered_rows(table) if mapped else ():
        fields.setdefault(number, {}).update({name: row[name] for name in mapped.values()})
    names = list({name: None for own in fields.values() for name in own})
    known = task_roles(names, options, table.summary.file) if roles is None else roles
    beside = ([own.get(name, "") for own in fields.values()] for name in ("source", "text"))
    if "input" not in options.mapping and known.get("input") == "source" and is_origin(*beside):
        known = known | {"input": "text"}

    def rows(summary: Summary, findings: Findings) -> Iterator[Row]:
        given = list(answers(findings))
        found = list({answer.criterion: None for answer in given})
        criteria = chosen_criteria(found, options, summary.file) if found else {}
        criteria = criteria or {name: name for name in found}
        units = {
            (answer.row, answer.task): [
                fields.get(answer.row, {}).get(known.get(role, ""), "") for role in FIELD_ROLES
            ]
            for answer in given
        }
        tasks = {task: unit for (_row, task), unit in units.items()}
        has_key = "item" in known and (
            "item" in options.mapping or len({tuple(u[:3]) for u in tasks.values()}) == len(tasks)
        )
        # Systems are compared on an input, which their tasks share.
        by_input = "input" in known and (
            "system" in known or (are_hashes and len({u[3] for u in tasks.values()}) == len(tasks))
        )
        by_input = by_input and len({(u[3], *u[1:3]) for u in tasks.values()}) == len(tasks)
        summary.layout, summary.keyed_by_position = layout, by_input and not has_key
        summary.columns = dict.fromkeys(names, NOT_USED)
        summary.columns |= {name: role for role, name in known.items() if has_key or role != "item"}
        summary.columns |= {
            name: gettext("criterion {given}", given=quote(criteria[name]))
            if name in criteria
            else NOT_USED
            for name in found
        }
        inputs: dict[str, int] = {}
        for number, task, annotator, criterion, *rest in given:
            item, *unit = units[number, task]
            if not has_key:
                item = str(inputs.setdefault(unit[2], len(inputs) + 1)) if by_input else task
            if "annotator" in mapped:
                annotator = fields[number][mapped["annotator"]]
            annotator = annotator or next(iter(options.annotators), name_of_file(table))
            if criterion in criteria:
                yield number, [item, *unit, criteria[criterion], annotator, *rest]

    return long_table(table, options, rows)


def task_roles(fields: list[str], options: ReadOptions, file: str) -> dict[str, str]:
    """Like `field_roles`, for a tool whose annotators --map may name as well."""
    own = {
        r: name
        for r, name in options.mapping.items()
        if r in FIELD_ROLES or (name and r != "annotator")
    }
    return field_roles(fields, replace(options, mapping=own), file, "")


def fields_of(row: dict[str, str], *objects: str, without: Collection[str] = ()) -> dict[str, str]:
    """A row's plain cells, and those of the `objects` in it, each under its own name."""
    fields: dict[str, str] = {}
    for name, cell in row.items():
        if name in without:
            continue
        value = parse_nested(cell)
        if name in objects and isinstance(value, dict):
            fields |= {key: as_cell(inner) for key, inner in value.items() if key not in row}
        elif value is None or is_conversation(value):
            fields[name] = cell
    return fields


def numbered_rows(table: Table) -> Iterator[tuple[int, dict[str, str]]]:
    return ((number, dict(zip(table.header, cells, strict=True))) for number, cells in table.rows())
