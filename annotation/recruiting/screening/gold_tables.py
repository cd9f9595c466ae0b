"""Gold items from a table: `input`, `output`, and a column for each question that has a value."""

from django.utils.translation import gettext as _

from annotation.protocol.settings import Protocol
from annotation.recruiting.models import GoldItem
from annotation.recruiting.screening.settings import MOST_GOLD_ITEMS
from metaphorum.errors import InputError
from metaphorum.tables import Table
from metaphorum.tables.findings import Findings, listing


def read_gold(table: Table, protocol: Protocol) -> list[GoldItem]:
    if table.row_count > MOST_GOLD_ITEMS:
        raise InputError(
            _("%(file)s has more than %(most)d gold items.")
            % {"file": table.summary.file, "most": MOST_GOLD_ITEMS}
        )
    input_at, output_at = _text_columns(table, protocol)
    answers_at = _answer_columns(table, protocol)
    context_at = {name: table.require(name) for name in protocol.show_fields}
    feedback_at = table.find("feedback", "explanation")
    findings, items = Findings(table.summary), []
    for number, cells in table.rows():
        item = GoldItem(
            input="" if input_at is None else cells[input_at],
            output=None if output_at is None else cells[output_at],
            context=[[name, cells[at]] for name, at in context_at.items() if cells[at]],
            feedback="" if feedback_at is None else cells[feedback_at].strip(),
            answers={},
        )
        given = {name: cells[at].strip() for name, at in answers_at.items() if cells[at].strip()}
        if not (item.input + (item.output or "")).strip():
            findings.fault(number, _("it has no text."))
        elif not given:
            findings.fault(number, _("it has no gold value."))
        for name, cell in given.items():
            try:
                item.answers[name] = protocol.question(name).gold(cell)
            except InputError as fault:
                findings.fault(number, str(fault))
        items.append(item)
    findings.conclude()
    return items


def _text_columns(table: Table, protocol: Protocol) -> tuple[int | None, int | None]:
    if protocol.is_labelling:
        judged = table.find("input", "text", "sentence", "output")
        return table.require("input") if judged is None else judged, None
    output_at = table.find("output", "text", "sentence")
    input_at = table.find("input", "source", "original")
    if input_at is None and any(question.show_input for question in protocol.questions):
        input_at = table.require("input")
    return input_at, table.require("output") if output_at is None else output_at


def _answer_columns(table: Table, protocol: Protocol) -> dict[str, int]:
    """A column must be there even if it is empty, so that a misspelt one is never passed over."""
    names = [question.name for question in protocol.questions if question.can_be_gold]
    if not names:
        raise InputError(_("Gold items need a choice, a scale or a slider among the questions."))
    found = {name: table.locate(name) for name in names}
    if missing := [name for name, at in found.items() if at is None]:
        raise InputError(
            _(
                "%(file)s has no column for %(questions)s. Its columns are %(columns)s. "
                "Add one, and leave it empty where the question has no gold value."
            )
            % {
                "file": table.summary.file,
                "questions": listing(missing),
                "columns": listing(table.header, 30),
            }
        )
    return {name: at for name, at in found.items() if at is not None}
