"""The tools whose exports are known. Each has a signature, and a reader of its own."""

from dataclasses import replace

from metaphorum.errors import InputError
from metaphorum.tables.judgments import (
    annotation_lists,
    appraise,
    argilla,
    doccano,
    esa,
    label_studio,
    label_studio_flat,
    mqm,
    mturk,
    potato,
    prodigy,
    span_table,
    surveys,
)
from metaphorum.tables.names import normalise
from metaphorum.tables.options import ReadOptions
from metaphorum.tables.table import Table
from metaphorum.wording import gettext

# Each has `is_export` and `to_long_table`. The first that fits is taken, so the vaguest are last.
_TOOLS = (
    *(mturk, label_studio, label_studio_flat, potato, prodigy, argilla, esa, mqm, appraise),
    *(surveys, span_table, doccano, annotation_lists),
)
_OF_PROLIFIC = {"status", "timetaken", "completioncode", "enteredcode", "submissionid", "sessionid"}


def as_long_table(table: Table, options: ReadOptions) -> Table | None:
    """A row for each answer, if the table is a known tool's."""
    names = set(map(normalise, table.header))
    is_told = options.mapping.get("value") or options.criteria
    if "participantid" in names and len(names & _OF_PROLIFIC) > 2 and not is_told:
        raise InputError(
            gettext(
                "{file} is Prolific's demographic export. It says who took part, and holds no "
                "judgments: export those from the tool in which they were given.",
                file=table.summary.file,
            )
        )
    tool = next((tool for tool in _TOOLS if tool.is_export(table, options)), None)
    return tool.to_long_table(table, replace(options, rows=None)) if tool else None
