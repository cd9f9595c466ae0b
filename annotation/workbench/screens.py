"""One screen: a unit's texts and its questions. Screening and the preview draw it too."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.http import QueryDict
from django.template.loader import render_to_string
from django.utils.html import format_html_join
from django.utils.safestring import SafeString
from django.utils.translation import get_language

from annotation.protocol.questions.base import Question
from metaphorum.ui.tags import user_text

_PREFIX = "q_"
_FIELD = '<p class="role">{}</p><p class="original">{}</p>'
_BLANKS_KEPT = 512

# Keyed by the questions' identities; the entry keeps them alive, so that no identity is reused.
_blank_screens: dict[tuple[Any, ...], tuple[Sequence[Question], SafeString]] = {}


def sent_answers(form: QueryDict) -> dict[str, str]:
    """What a screen's form holds, by question."""
    return {
        field.removeprefix(_PREFIX): form.getlist(field)[-1]
        for field in form
        if field.startswith(_PREFIX)
    }


def shown_input(questions: Sequence[Question], input: str, output: str | None) -> str:
    """The input to show beside an output, if any of the questions needs it."""
    return input if output is not None and any(q.show_input for q in questions) else ""


def screen_context(
    questions: Sequence[Question],
    *,
    input: str,
    output: str | None,
    context: Sequence[Sequence[str]] = (),
    values: Mapping[str, str | None] | None = None,
    faults: Mapping[str, str] | None = None,
) -> dict[str, str]:
    """What `workbench/screen.html` needs, as text that can fill a stencil's holes."""
    blank = not values and not faults
    original, text = shown_input(questions, input, output), input if output is None else output
    fields = ((name, user_text(value)) for name, value in context)
    return {
        "original": original and user_text(original),
        "text": text and user_text(text),
        "context": format_html_join("", _FIELD, fields),
        "questions": _blank(questions) if blank else _draw(questions, values or {}, faults or {}),
        "has_faults": "yes" if faults else "",
    }


def _blank(questions: Sequence[Question]) -> SafeString:
    key = (get_language(), *map(id, questions))
    if (drawn := _blank_screens.get(key)) is None:
        if len(_blank_screens) >= _BLANKS_KEPT:
            _blank_screens.clear()
        drawn = _blank_screens[key] = (tuple(questions), _draw(questions, {}, {}))
    return drawn[1]


def _draw(
    questions: Sequence[Question], values: Mapping[str, str | None], faults: Mapping[str, str]
) -> SafeString:
    by_name = {question.name: question for question in questions}
    entries = []
    for question in questions:
        entry: dict[str, Any] = {
            "question": question,
            "field": _PREFIX + question.name,
            "value": values.get(question.name) or "",
            "fault": faults.get(question.name),
            "required": question.required and question.ask_if is None,
            "points": _with_keys(question),
        }
        if condition := question.ask_if:
            asked = by_name[condition.question]
            places = [value for value, _ in asked.points()]
            entry["condition"] = {
                "field": _PREFIX + asked.name,
                "places": " ".join(str(places.index(answer)) for answer in condition.answers),
                "prompt": asked.prompt,
                "answers": " / ".join(map(asked.describe, condition.answers)),
            }
        entries.append(entry)
    return render_to_string("workbench/questions.html", {"entries": entries})


def _with_keys(question: Question) -> list[tuple[str, str, str]]:
    """Each point's key, value and description. An answer that is a digit has that digit as key."""
    points = question.points()
    if all(len(value) == 1 and value in "0123456789" for value, _ in points):
        return [(value, value, label) for value, label in points]
    keys = "1234567890" if question.type == "choice" or points[0][0] == "1" else ""
    return [(keys[place : place + 1], *point) for place, point in enumerate(points)]
