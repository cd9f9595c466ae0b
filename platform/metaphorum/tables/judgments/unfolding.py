"""Turning another tool's export into a long table, with a row for each answer."""

import json
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import replace
from typing import Any

from metaphorum.errors import InputError
from metaphorum.tables.findings import Findings, Summary, listing, quote
from metaphorum.tables.names import JUDGMENTS, normalise, stem
from metaphorum.tables.numbers import format_number
from metaphorum.tables.options import ReadOptions
from metaphorum.tables.table import Row, RowStore, Table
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
    if isinstance(value, list):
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
    summary = deepcopy(source.summary)
    findings = Findings(summary)
    store = RowStore(rows(summary, findings), findings)
    findings.conclude()
    if not store.count:
        raise InputError(
            " ".join([gettext("{file} holds no judgments.", file=summary.file), *summary.notes])
        )
    plain = replace(options, mapping={}, criteria={}, annotators={})
    return Table(header, store, plain, summary)
