"""Records with a list that has an entry for each annotator, as SummEval and SNLI publish them."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from metaphorum.conversations import is_conversation
from metaphorum.errors import AmbiguousError, Choice
from metaphorum.tables.findings import Findings, quote
from metaphorum.tables.judgments.kinds_of_columns import ASPECT, RATER_COLUMN, keeps_records
from metaphorum.tables.judgments.unfolding import (
    Answer,
    fields_of,
    numbered_rows,
    table_of_answers,
)
from metaphorum.tables.names import JUDGMENTS, names_of, stem
from metaphorum.tables.nested import cell_of, parse_nested
from metaphorum.tables.options import ReadOptions
from metaphorum.tables.table import Table
from metaphorum.wording import gettext

_ANSWERS = re.compile(r"annot|rating|judg|label|vote|score|answer|response|eval", re.IGNORECASE)
_RATINGS = re.compile(rf"rating|score|{ASPECT.pattern}", re.IGNORECASE)
_PEOPLE = names_of(JUDGMENTS, "annotator")
# Within an entry, these too say who made it.
_MAKERS = _PEOPLE | {"by", "who", "createdby", "completedby", "annotatedby", "ratedby", "person"}
_REJECTED = frozenset({"rejected", "isrejected", "wasrejected"})
_NO_ANSWERS = _MAKERS | _REJECTED | {"status"}
_ROWS_LOOKED_AT = 500


def _lists(table: Table, options: ReadOptions) -> tuple[list[str], list[str]]:
    """The columns of lists of objects, and those of lists of plain answers."""
    wanted = options.mapping.get("value")
    rows = list(islice(table.dicts(), _ROWS_LOOKED_AT))
    objects, plain = [], []
    for name in table.header:
        lists = [own for row in rows if isinstance(own := parse_nested(row[name]), list) and own]
        entries = [entry for own in lists for entry in own]
        if not lists or any(map(is_conversation, lists)) or wanted not in (None, "", name):
            continue
        is_named = bool(wanted or _ANSWERS.search(name) or ASPECT.search(name))
        if all(isinstance(entry, dict) for entry in entries):
            is_marks = any({"start", "start_offset"} & entry.keys() for entry in entries)
            if not is_marks and (is_named or any(map(_annotator_in, entries))):
                objects.append(name)
        elif not any(isinstance(entry, list | dict) for entry in entries):
            # One person's set of labels has none twice.
            is_repeating = any(len(set(own)) < len(own) for own in lists)
            are_ratings = all(type(entry) in (int, float) for entry in entries)
            is_scores = are_ratings and _RATINGS.search(name) and max(map(len, lists)) > 1
            if is_scores or (
                is_repeating and (is_named or (are_ratings and max(map(len, lists)) <= 10))
            ):
                plain.append(name)
    return objects, plain


def _annotator_in(entry: dict[str, Any]) -> str:
    return next((cell_of(value) for key, value in entry.items() if stem(key) in _MAKERS), "")


def _is_rejected(entry: dict[str, Any]) -> bool:
    return any(
        (stem(key) in _REJECTED and value is True)
        or (stem(key) == "status" and cell_of(value).casefold() == "rejected")
        for key, value in entry.items()
    )


def is_export(table: Table, options: ReadOptions) -> bool:
    is_anonymous = _PEOPLE.isdisjoint(map(stem, table.header)) and not any(
        RATER_COLUMN.fullmatch(name[:200]) and not _ANSWERS.search(name[6:])
        for name in table.header
    )
    is_told = options.mapping.get("annotator") or any(options.annotators.values())
    return is_anonymous and not is_told and any(_lists(table, options))


def to_long_table(table: Table, options: ReadOptions) -> Table:
    objects, plain = _lists(table, options)
    if len(objects) > 1:
        raise AmbiguousError(
            gettext(
                "{file} has several groups of annotators. Choose one:", file=table.summary.file
            ),
            (Choice(quote(name), {"map": [f"value={name}"]}) for name in objects),
        )
    if plain and not objects:
        # Beside lists that repeat, one that happens not to is still a criterion.
        first = next(table.dicts())
        size = len(parse_nested(first[plain[0]]) or ())
        plain += [
            name
            for name, cell in first.items()
            if name not in plain
            and ASPECT.search(name)
            and len(parse_nested(cell) or ()) == size > 0
            if not options.mapping.get("value")
        ]

    def answers(findings: Findings) -> Iterator[Answer]:
        for number, row in numbered_rows(table):
            for column in objects or plain:
                entries = parse_nested(row[column])
                for place, entry in enumerate(entries if isinstance(entries, list) else (), 1):
                    own = entry if isinstance(entry, dict) else {column: entry}
                    if _is_rejected(own):
                        findings.remark(
                            number, gettext("Answers left out because the work was rejected")
                        )
                        continue
                    if not (annotator := _annotator_in(own)):
                        annotator = f"annotator {place}"
                        findings.remark(
                            number,
                            gettext(
                                "Entries that name nobody, each taken as the annotator of its place"
                            ),
                        )
                    for name, value in own.items():
                        is_answer = stem(name) not in _NO_ANSWERS and not (
                            objects and keeps_records(name)
                        )
                        if is_answer and value is not None:
                            yield Answer(number, str(number), annotator, name, cell_of(value))

    fields = {number: fields_of(row) for number, row in numbered_rows(table)}
    mapping = {role: name for role, name in options.mapping.items() if role != "value"}
    layout = gettext("a list of annotations in each record")
    return table_of_answers(table, replace(options, mapping=mapping), layout, answers, fields)
