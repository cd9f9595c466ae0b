"""Telling by its header which kind of answers a table holds."""

from collections.abc import Callable
from typing import Any

from metaphorum.tables import votes
from metaphorum.tables.columns import Reading, as_table
from metaphorum.tables.judgments.attention_checks import without_checks
from metaphorum.tables.judgments.reading import read_judgments
from metaphorum.tables.opening import Source
from metaphorum.tables.options import ReadOptions
from metaphorum.tables.table import Table

JUDGMENTS = "judgments"

# By the name of the study's table: whether a header is of this kind, and how to read the rows.
# Every record has `row`, `item`, `criterion`, `annotator`, `status`, `simulated` and `document`.
KINDS: dict[
    str, tuple[Callable[[Table, ReadOptions], bool], Callable[[Table, ReadOptions], Reading[Any]]]
] = {
    "preferences": (votes.holds_preferences, votes.read_preferences),
    "best_worst": (votes.holds_best_worst, votes.read_best_worst),
}


def kind_of(table: Table, options: ReadOptions | None = None) -> str:
    """A table of no other kind is one of judgments, which come in many layouts."""
    fitting = (name for name, (fits, _) in KINDS.items() if fits(table, options or table.options))
    return next(fitting, JUDGMENTS)


def read_answers(
    source: Source | Table, options: ReadOptions | None = None
) -> tuple[str, Reading[Any]]:
    """The table's kind and all its records, whatever their status."""
    table, options = as_table(source, options)
    if (kind := kind_of(table, options)) == JUDGMENTS:
        return kind, read_judgments(table, options, everything=True)
    return kind, KINDS[kind][1](without_checks(table), options)
