"""Reading a judge's reply. Whatever could mean two things is a fault, not an answer."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from annotation.judges.models import Verdict
from annotation.judges.prompts import Sheet, as_written
from annotation.protocol.questions.base import is_blank
from metaphorum.chat.messages import Ending
from metaphorum.errors import InputError

Fault = Verdict.Fault

_FAULTS = {Ending.CUT: Fault.CUT, Ending.REFUSED: Fault.REFUSED, Ending.REJECTED: Fault.REJECTED}
_OPENING = re.compile(r'\{\s*"')
_DECORATION = " \t\r\n*`\"'“”"


class Said(NamedTuple):
    question: str
    value: str | None
    fault: str = ""
    detail: str = ""


def read_reply(sheet: Sheet, text: str, ending: str) -> Iterator[Said]:
    """Nothing for a question that did not apply, or was optional and left out."""
    fault, detail = _FAULTS.get(Ending(ending)), ""
    if fault is None:
        try:
            given = _answers_in(text.rpartition("</think>")[2], sheet)
        except InputError as error:
            fault, detail = Fault.UNREADABLE, str(error)
    if fault:
        yield from (Said(q.name, None, fault, detail) for q in sheet.questions if not q.ask_if)
        return
    slots, asked = dict(enumerate(sheet.order, 1)), {q.name: q for q in sheet.questions}
    values: dict[str, str] = {}
    for name, question in asked.items():
        if condition := question.ask_if:
            earlier = condition.question
            if not (following := question.after(asked[earlier], values.get(earlier))):
                continue
            question = following
        try:
            if not is_blank(given.get(name)):
                values[name] = question.read_model(given[name], sheet.shown)
                yield Said(name, question.moved(values[name], slots) if slots else values[name])
            elif question.required:
                raise InputError(_("This question needs an answer."))
        except InputError as error:
            yield Said(name, None, Fault.UNREADABLE, str(error)[:1000])


def _answers_in(reply: str, sheet: Sheet) -> dict[str, Any]:
    names = {question.name for question in sheet.questions}
    objects = ((_respelt(given, names), start, end) for given, start, end in _objects(reply))
    found = [each for each in objects if names & each[0].keys()]
    if not found:
        return _plain_answers(reply, sheet)
    given, start, end = found[-1]
    if any(other != given for other, _start, _end in found):
        raise InputError(_("The reply gives several different answers."))
    if reply[start:end] in sheet.material and reply[end:].strip(f"{_DECORATION}."):
        raise InputError(_("The reply's only answer may be a quotation from the judged text."))
    return given


def _respelt(given: dict[str, Any], names: set[str]) -> dict[str, Any]:
    """Models capitalise keys. One that could mean two questions stays as it is."""

    def name_of(key: str) -> str:
        alike = [name for name in names if name.casefold() == key.casefold()]
        return alike[0] if len(alike) == 1 else key

    return _object([(name_of(key), value) for key, value in given.items()])


def _objects(reply: str) -> Iterator[tuple[dict[str, Any], int, int]]:
    """The outermost ones, with where they start and end. Numbers stay as they were written."""
    decoder = json.JSONDecoder(
        object_pairs_hook=_object, parse_int=str, parse_float=str, parse_constant=str, strict=False
    )
    at = 0
    while opening := _OPENING.search(reply, at):
        try:
            found, at = decoder.raw_decode(reply, opening.start())
            yield _as_sent(found), opening.start(), at
        except (json.JSONDecodeError, RecursionError):
            at = opening.end()


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if any(found[key] != value for key, value in pairs):
        raise InputError(_("The reply gives several different answers."))
    return found


def _as_sent(value: Any) -> Any:
    """Texts, lists and objects, as a form gives them, and as a database can store them."""
    if isinstance(value, dict):
        return {_as_sent(key): _as_sent(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_as_sent, value))
    if isinstance(value, str):
        return as_written(value).replace("\0", "").encode(errors="replace").decode()
    return json.dumps(value) if isinstance(value, bool) else value


def _plain_answers(reply: str, sheet: Sheet) -> dict[str, Any]:
    """Small models ignore the format. Their reply counts if it holds nothing but the answers."""
    # An apology would pass for free text.
    closed = {q.name.casefold(): q.name for q in sheet.questions if q.can_be_gold}
    lines = [line.partition(":") for line in reply.splitlines() if line.strip()]
    named = {closed.get(_bare(name).casefold(), ""): _bare(value) for name, _colon, value in lines}
    if lines and "" not in named and len(named) == len(lines):
        return named
    if len(lines) == len(closed) == len(sheet.questions) == 1:
        return {sheet.questions[0].name: _bare(reply)}
    raise InputError(_("The reply holds no JSON object with the answers."))


def _bare(text: str) -> str:
    return text.strip(_DECORATION).removesuffix(".").strip(_DECORATION)
