"""From a table in any layout to checked judgments."""

from collections.abc import Iterator

from metaphorum.errors import InputError
from metaphorum.tables import names
from metaphorum.tables.columns import Columns, Reading, as_table
from metaphorum.tables.findings import Findings, IgnoredFindings
from metaphorum.tables.judgments.attention_checks import without_checks
from metaphorum.tables.judgments.groups import ungrouped, with_keys_as_rows, with_systems_as_rows
from metaphorum.tables.judgments.layouts import find_layout
from metaphorum.tables.judgments.repeats import Repeats
from metaphorum.tables.judgments.rows import answers_in, values_in
from metaphorum.tables.judgments.tools import as_long_table
from metaphorum.tables.judgments.values import Values
from metaphorum.tables.opening import Source
from metaphorum.tables.options import ReadOptions
from metaphorum.tables.records import JudgmentRecord
from metaphorum.tables.table import Table
from metaphorum.wording import gettext


def read_judgments(
    source: Source | Table, options: ReadOptions | None = None, *, everything: bool = False
) -> Reading[JudgmentRecord]:
    """The answers that count or, with `everything`, also surplus, excluded and unasked ones."""
    table, options = as_table(source, options)
    table = without_checks(table)
    if long := as_long_table(table, options):
        table, options = long, long.options
    else:
        table, options = ungrouped(table, options)
        table = with_systems_as_rows(with_keys_as_rows(table, options), options)
    columns = Columns(table, options, names.JUDGMENTS)
    layout = find_layout(columns)
    answers = answers_in(columns, layout)
    summary = columns.summary
    if table.summary.columns:
        summary.columns = table.summary.columns

    # What a cell means depends on the criterion's other cells, so there are two passes.
    values = Values(options, summary, is_export="applicable" in columns.roles)
    values.decide(values_in(columns, layout))

    def cleaned(findings: Findings) -> Iterator[tuple[int, JudgmentRecord]]:
        for number, answer in answers(findings):
            if answer.status == "rejected":
                findings.remark(number, gettext("Answers left out because the work was rejected"))
            elif (clean := values.clean(number, answer, findings)) is not None:
                yield number, clean

    def records(findings: Findings) -> Iterator[JudgmentRecord]:
        repeats = Repeats(columns, cleaned(IgnoredFindings(summary)))
        annotators: set[str] = set()
        systems: set[str] = set()
        count = 0
        for number, answer in repeats.settle(cleaned(findings), findings):
            if not everything and answer.status != "counted":
                findings.remark(
                    number,
                    gettext("Answers left out because they are {status}", status=answer.status),
                )
            elif everything or answer.applicable:
                annotators.add(answer.annotator)
                systems.add(answer.system)
                count += 1
                yield answer
        findings.conclude()
        if not count:
            raise InputError(
                " ".join([gettext("{file} holds no judgments.", file=summary.file), *summary.notes])
            )
        summary.counts |= {"judgments": count, "annotators": len(annotators)}
        summary.note_lookalikes(sorted(annotators))
        summary.note_lookalikes(sorted(systems))

    return Reading(columns, records)
