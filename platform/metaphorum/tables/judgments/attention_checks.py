"""Rows that only tested the annotator, in a table with a column that marks them."""

from collections.abc import Iterator

from metaphorum.errors import AmbiguousError, Choice
from metaphorum.tables.findings import Findings, Summary, quote
from metaphorum.tables.judgments.kinds_of_columns import marks_checks
from metaphorum.tables.names import JUDGMENTS, names_of, normalise
from metaphorum.tables.numbers import FLAGS, MISSING
from metaphorum.tables.table import Row, Table
from metaphorum.wording import gettext


def without_checks(table: Table) -> Table:
    """A column that an option names is left to that option."""
    named = set(map(table.locate, table.options.named_columns))
    for index, name in enumerate(table.header):
        if index in named or not marks_checks(name):
            continue
        if normalise(name).startswith("is"):
            table = _without_marked(table, index)
        else:
            _require_one_mark_each(table, index)
    return table


def _without_marked(table: Table, index: int) -> Table:
    def rows(summary: Summary, findings: Findings) -> Iterator[Row]:
        for number, cells in table.rows():
            mark = cells[index].strip().casefold()
            if FLAGS.get(mark):
                findings.remark(number, gettext("Attention checks, left out"))
            elif not mark or mark in FLAGS or mark in MISSING:
                yield number, cells
            else:
                findings.fault(
                    number,
                    gettext(
                        "{cell} in {column} is neither true nor false. Correct it, or keep the "
                        "rows that count with --where.",
                        cell=quote(cells[index]),
                        column=quote(table.header[index]),
                    ),
                )

    kept = table.derive(table.header, rows)
    if table.with_other_sheets:
        kept.with_other_sheets = _without_marked(table.with_other_sheets, index)
    return kept


def _require_one_mark_each(table: Table, index: int) -> None:
    """`attention_check` may say who passed. If it varies for one person, it may mark checks."""
    if (person := table.find("annotator", *names_of(JUDGMENTS, "annotator"))) is None:
        return
    whole = table.with_other_sheets or table
    pairs = {(cells[person], cells[index].strip()) for _, cells in whole.rows()}
    marks = sorted({mark for _, mark in pairs})
    true = [mark for mark in marks if FLAGS.get(mark.casefold())]
    if not true or len(pairs) == len({who for who, _ in pairs}):
        return
    name = table.header[index]
    raise AmbiguousError(
        gettext(
            "In {file}, {column} may mark the rows that are attention checks. Choose what fits:",
            file=table.summary.file,
            column=quote(name),
        ),
        [
            Choice(gettext("Leave out the marked rows"), {"where": [f"{name}!={m}" for m in true]}),
            Choice(gettext("Keep only the marked rows"), {"where": [f"{name}={m}" for m in true]}),
            Choice(gettext("Keep all rows"), {"where": [f"{name}={m}" for m in marks]}),
        ],
    )
