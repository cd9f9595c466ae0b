"""Argilla's records: nested, flattened as on the Hugging Face Hub, or as version 1 wrote them."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from metaphorum.tables.findings import Findings
from metaphorum.tables.judgments.unfolding import (
    MALFORMED,
    Answer,
    fields_of,
    numbered_rows,
    table_of_answers,
)
from metaphorum.tables.lists import format_list
from metaphorum.tables.marks import Span, format_spans
from metaphorum.tables.nested import cell_of, follow, parse_nested
from metaphorum.tables.options import ReadOptions
from metaphorum.tables.table import Table
from metaphorum.wording import gettext

_USERS = ".responses.users"
_KEYS = ("value", "user_id", "status")


def is_export(table: Table, options: ReadOptions) -> bool:
    header = set(table.header)
    is_old = {"external_id", "metadata"} <= header and any(
        n.endswith("-suggestion") for n in header
    )
    is_new = {"fields", "responses"} <= header or any(name.endswith(_USERS) for name in header)
    return (is_old or is_new) and not options.mapping.get("value")


def _responses(row: dict[str, str]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each question's name, with a response's value, user and status. Suggestions are a model's."""
    nested = parse_nested(row.get("responses", "")) or {}
    if isinstance(nested, list):
        for response in nested:
            for question, own in response["values"].items():
                yield question, response | own
    else:
        yield from ((question, each) for question, own in nested.items() for each in own)
    for name, cell in row.items():
        if name.endswith(_USERS):
            question = name.removesuffix(_USERS)
            parts = (row.get(f"{question}.responses{end}", "") for end in ("", ".users", ".status"))
            for each in zip_longest(*(parse_nested(part) or () for part in parts)):
                yield question, dict(zip(_KEYS, each, strict=True))
        elif f"{name}-suggestion" in row:
            yield from ((name, each) for each in parse_nested(cell) or ())


def to_long_table(table: Table, options: ReadOptions) -> Table:
    def answers(findings: Findings) -> Iterator[Answer]:
        given = []
        for number, row in numbered_rows(table):
            try:
                given += [(number, row, *each) for each in _submitted(number, row, findings)]
            except MALFORMED:
                findings.fault(number, gettext("this is not a record as Argilla writes it."))
        # A ranking is a list as well, but always of all the options.
        sets: dict[str, set[frozenset[str]]] = {}
        for *_task, question, _user, value in given:
            sets.setdefault(question, set()).add(frozenset(value if type(value) is list else ()))
        for number, row, question, user, value in given:
            task = row.get("id") or row.get("external_id") or str(number)
            if type(value) is list and len(value) > 1 and len(sets[question]) == 1:
                value = {option: str(rank) for rank, option in enumerate(value, 1)}
            if isinstance(value, dict):
                for option, rank in value.items():
                    yield Answer(number, task, user, f"{question} rank of {option}", rank)
            else:
                cell = format_list(value) if isinstance(value, list) else value
                yield Answer(number, task, user, question, cell)

    own = [n for n in table.header if n in ("id", "status") or "suggestion" in n or n[0] == "_"]
    fields = {
        n: fields_of(row, "fields", "metadata", without=own) for n, row in numbered_rows(table)
    }
    return table_of_answers(table, options, gettext("Argilla export"), answers, fields)


def _submitted(
    number: int, row: dict[str, str], findings: Findings
) -> Iterator[tuple[str, str, Any]]:
    """The question, the user and the answer: a cell, a list of labels, or each option's rank."""
    for question, response in _responses(row):
        value, user = response["value"], cell_of(response.get("user_id"))
        if response.get("status") not in (None, "submitted") or value is None:
            findings.remark(number, gettext("Drafts and discarded responses, left out"))
        elif follow(value, 0, "start") is not None:
            spans = (Span(int(s["start"]), int(s["end"]), cell_of(s["label"])) for s in value)
            yield question, user, format_spans(spans)
        elif follow(value, 0, "rank") is not None:
            yield question, user, {cell_of(each["value"]): cell_of(each["rank"]) for each in value}
        else:
            yield (
                question,
                user,
                list(map(cell_of, value)) if type(value) is list else cell_of(value),
            )
