"""Potato's output: a column `question:::option` for each option, or the same as JSON Lines."""

import re
from collections import defaultdict
from collections.abc import Iterator

from metaphorum.tables.findings import Findings
from metaphorum.tables.judgments.unfolding import Answer, numbered_rows, table_of_answers
from metaphorum.tables.lists import format_list
from metaphorum.tables.nested import cell_of, parse_nested
from metaphorum.tables.options import ReadOptions
from metaphorum.tables.table import Table
from metaphorum.wording import gettext

_JOINT = ":::"
_POINT = re.compile(r"scale_([0-9]+)")
# Under these stands the answer itself. Under an option stands its key, or a word such as “true”.
_INPUTS = {"slider", "text_box", "textbox", "number", "select-one"}


def is_export(table: Table, options: ReadOptions) -> bool:
    header = set(table.header)
    is_wide = "instance_id" in header and any(_JOINT in name for name in header)
    is_nested = "label_annotations" in header and bool(
        header & {"displayed_text", "span_annotations"}
    )
    return (is_wide or is_nested) and not options.mapping.get("value")


def _marks(row: dict[str, str]) -> dict[str, dict[str, str]]:
    """For each question, what stands under each of its options."""
    marks: dict[str, dict[str, str]] = defaultdict(dict)
    for name, cell in row.items():
        question, joint, option = name.partition(_JOINT)
        if joint and cell.strip():
            marks[question][option] = cell.strip()
    nested = parse_nested(row.get("label_annotations", ""))
    for question, own in nested.items() if isinstance(nested, dict) else ():
        if isinstance(own, dict):
            marks[question] = {option: cell_of(mark) for option, mark in own.items()}
    return marks


def _are_options(marks: dict[str, set[str]]) -> bool:
    """Otherwise they are the rows of a grid, each with a rating of its own."""
    if marks.keys() & _INPUTS or any(len(own) > 1 for own in marks.values()):
        return False
    distinct = {min(own).casefold() for own in marks.values()}
    return len(distinct) == len(marks) or distinct <= {"true", "on", "1", "1.0"}


def to_long_table(table: Table, options: ReadOptions) -> Table:
    def answers(findings: Findings) -> Iterator[Answer]:
        rows, seen = [], defaultdict[str, dict[str, set[str]]](lambda: defaultdict(set))
        for number, row in numbered_rows(table):
            task, marks = row.get("instance_id") or row.get("id", ""), _marks(row)
            if task.endswith(".html"):
                findings.remark(number, gettext("Pages of consent and questionnaires, left out"))
                continue
            if marks.pop("span_annotation", None) or parse_nested(row.get("span_annotations", "")):
                findings.remark(number, gettext("Spans, which are not read from this tool"))
            rows.append((number, task, row.get("user") or row.get("user_id", ""), marks))
            for question, own in marks.items():
                if own.pop("bad_text", None):
                    findings.remark(number, gettext("Skipped annotations, left out"))
                for option, mark in own.items():
                    seen[question][option].add(mark.removesuffix(".0"))
        choices = {question for question, marks in seen.items() if _are_options(marks)}
        for number, task, user, marks in rows:
            for question, own in marks.items():
                if question in choices and own:
                    chosen = (point[1] if (point := _POINT.fullmatch(o)) else o for o in own)
                    yield Answer(number, task, user, question, format_list(chosen))
                    continue
                for option, mark in own.items():
                    name = question if option in _INPUTS else f"{question} {option}"
                    yield Answer(number, task, user, name, mark)

    fields = {n: {"text": row.get("displayed_text", "")} for n, row in numbered_rows(table)}
    return table_of_answers(table, options, gettext("Potato export"), answers, fields)
