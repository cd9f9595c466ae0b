"""Gold items from a table: `input`, `output`, and a column for each question that has a value.

A line-up has `output_1`, `output_2` and so on in place of `output`.
"""

from django.utils.translation import gettext as _

from annotation.protocol.settings import Protocol
from annotation.recruiting.models import GoldItem
from annotation.recruiting.screening.settings import MOST_GOLD_ITEMS
from annotation.rounds.launching.sampling import draw
from metaphorum.errors import InputError
from metaphorum.tables import Table
from metaphorum.tables.findings import Findings, listing


def read_gold(table: Table, protocol: Protocol, *, is_practice: bool = False) -> list[GoldItem]:
    if table.row_count > MOST_GOLD_ITEMS:
        raise InputError(
            _("%(file)s has more than %(most)d gold items.")
            % {"file": table.summary.file, "most": MOST_GOLD_ITEMS}
        )
    input_at, output_at = _text_columns(table, protocol)
    slots_at = _slot_columns(table, protocol)
    answers_at = _answer_columns(table, protocol)
    has_own_fields = protocol.lineup and protocol.is_labelling
    context_at = {name: table.require(name) for name in protocol.show_fields if not has_own_fields}
    own_fields_at = {
        (name, slot): table.require(f"{name}_{slot}")
        for name in (protocol.show_fields if has_own_fields else ())
        for slot in range(1, len(slots_at) + 1)
    }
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
        if slots_at:
            texts = [cells[at] for at in slots_at]
            while len(texts) > 2 and not texts[-1]:
                texts.pop()
            item.outputs = texts
            own_fields = own_fields_at.items()
            item.context += [
                [name, cells[at], slot] for (name, slot), at in own_fields if cells[at]
            ]
        given = {name: cells[at].strip() for name, at in answers_at.items() if cells[at].strip()}
        if not (item.input + item.stimulus.text).strip():
            findings.fault(number, _("it has no text."))
        elif not given:
            findings.fault(number, _("it has no gold value."))
        shown = item.stimulus.changed(protocol.as_shown)
        for name, cell in given.items():
            try:
                item.answers[name] = protocol.question(name).gold_for(cell, shown)
            except InputError as fault:
                findings.fault(number, str(fault))
        if slots_at:
            try:
                # An explanation may name the texts by their letters.
                _draw_slots(item, protocol, keep=is_practice and bool(item.feedback))
            except LookupError:
                findings.fault(number, _("its gold values do not fit its number of texts."))
        items.append(item)
    findings.conclude()
    return items


def _draw_slots(item: GoldItem, protocol: Protocol, *, keep: bool) -> None:
    """Authors tend to write the best text first, and its slot would give the answer away."""
    shown = item.stimulus
    drawn = sorted(shown.slots, key=lambda slot: draw(protocol.seed, shown.member(slot).text))
    to = {slot: place for place, slot in enumerate(shown.slots if keep else drawn, 1)}
    item.answers = {name: protocol.question(name).moved(v, to) for name, v in item.answers.items()}
    item.outputs = [shown.outputs[slot - 1] for slot in to]
    own_fields = [[name, value, to[slot]] for name, value, slot in shown.own_context]
    item.context = [*map(list, shown.context), *own_fields]


def _slot_columns(table: Table, protocol: Protocol) -> list[int]:
    if protocol.lineup is None:
        return []
    columns = [table.require("output_1"), table.require("output_2")]
    while (at := table.find(f"output_{len(columns) + 1}")) is not None:
        columns.append(at)
    if len(columns) > (most := min(question.most_texts for question in protocol.questions)):
        raise InputError(
            _("%(file)s has more texts in a row than the %(most)d that the questions compare.")
            % {"file": table.summary.file, "most": most}
        )
    return columns


def _text_columns(table: Table, protocol: Protocol) -> tuple[int | None, int | None]:
    if protocol.is_labelling and protocol.lineup:
        return None, None
    if protocol.is_labelling:
        judged = table.find("input", "text", "sentence", "output")
        return table.require("input") if judged is None else judged, None
    output_at = table.find("output", "text", "sentence")
    input_at = table.find("input", "source", "original")
    if input_at is None and any(question.show_input for question in protocol.questions):
        input_at = table.require("input")
    if protocol.lineup:
        return input_at, None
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
