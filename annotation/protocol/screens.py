"""One screen: a stimulus and its questions, as tasks, screening and the preview draw it."""

import json
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from django.http import QueryDict
from django.template.loader import render_to_string
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import get_language

from annotation.protocol.panes import Panes, panes_of
from annotation.protocol.questions.base import Question, Sent, part_field
from annotation.protocol.settings import Protocol
from annotation.protocol.stimulus import Stimulus
from metaphorum.ui.stencils import fill
from metaphorum.ui.writing_systems import tag_of

_PREFIX = "q_"
_BLANKS_KEPT = 512
_STIMULUS = "protocol/stimulus.html"
_PANES_SHAPE = ("heading", "is_rendered", "is_judged", "slot")

# Keyed by the questions' identities; the entry keeps them alive, so that no identity is reused.
_blank_screens: dict[tuple[Any, ...], tuple[Sequence[Question], SafeString]] = {}


def sent_answers(questions: Sequence[Question], form: QueryDict) -> dict[str, Sent | None]:
    """What a screen's form holds, by question."""
    return {each.name: each.read_form(form, _PREFIX + each.name) for each in questions}


def as_asked(questions: Sequence[Question], stimulus: Stimulus) -> Stimulus:
    """The input stands beside an output only if one of the questions needs it."""
    return stimulus if any(q.show_input for q in questions) else stimulus.without_original()


def screen_context(
    protocol: Protocol,
    questions: Sequence[Question],
    stimulus: Stimulus,
    *,
    values: Mapping[str, Sent | None] | None = None,
    faults: Mapping[str, str] | None = None,
) -> dict[str, str]:
    """What `protocol/screen.html` needs, as text that can fill a stencil's holes."""
    blank = not values and not faults
    questions = [question for question in questions if question.applies_to(stimulus)]
    stimulus, languages = as_asked(questions, stimulus), protocol.wording_languages
    plain = any(question.single.needs_source for question in questions)
    panes = panes_of(protocol, stimulus, headings=True, plain=plain)
    return {
        "stimulus": _draw_stimulus(panes, stimulus),
        "questions": _blank(questions, stimulus, languages)
        if blank and not plain
        else _draw(questions, stimulus, languages, values or {}, faults or {}),
        "has_faults": "yes" if faults else "",
    }


def _draw_stimulus(panes: Panes, stimulus: Stimulus) -> SafeString:
    """From a stencil where tasks have one shape, as the template takes a tenth of a request."""
    if panes.lineup or stimulus.surroundings:
        return render_to_string(_STIMULUS, {"panes": panes, "surroundings": stimulus.surroundings})
    fixed: dict[str, Hashable] = {
        "panes.is_sentence": panes.is_sentence,
        "panes.is_long": panes.is_long,
    }
    holes: dict[str, str] = {}
    for group, own in (("given", panes.given), ("judged", panes.judged)):
        for place, pane in enumerate(own):
            at = f"panes.{group}.{place}."
            fixed |= {at + name: getattr(pane, name) for name in _PANES_SHAPE}
            holes |= {at + "body": pane.body or "", at + "source": pane.source or ""}
    return mark_safe(fill(_STIMULUS, fixed=fixed, holes=holes))


def _blank(
    questions: Sequence[Question], shown: Stimulus, languages: tuple[str, ...]
) -> SafeString:
    key = (get_language(), languages, shown.order, *map(id, questions))
    if (drawn := _blank_screens.get(key)) is None:
        if len(_blank_screens) >= _BLANKS_KEPT:
            _blank_screens.clear()
        drawn = _blank_screens[key] = (tuple(questions), _draw(questions, shown, languages, {}, {}))
    return drawn[1]


def _draw(
    questions: Sequence[Question],
    shown: Stimulus,
    languages: Sequence[str],
    values: Mapping[str, Sent | None],
    faults: Mapping[str, str],
) -> SafeString:
    by_name = {question.name: question for question in questions}
    entries = []
    for question in questions:
        tag = tag_of(question.prompt, likely=languages)
        field, value = _PREFIX + question.name, values.get(question.name)
        asked = by_name[question.ask_if.question] if question.ask_if else None
        # The fields that a condition reads, by the slot that each is about.
        fields = {
            str(slot): part_field(_PREFIX + asked.name, slot)
            for slot in shown.slots
            if asked and asked.each
        }
        entry: dict[str, Any] = {
            "language": tag.lang,
            "dir": tag.dir,
            "question": question,
            "field": field,
            "widget": question.widget_for(value, shown),
            "parts": [
                (part_field(field, part.key), part, question.each and fields.get(part.key))
                for part in question.parts(value, shown)
            ],
            "fault": faults.get(question.name),
            "required": question.required and question.ask_if is None,
        }
        if asked and (condition := question.ask_if):
            points = dict(asked.single.points())
            entry["condition"] = {
                "fields": json.dumps([*fields.values()] or [_PREFIX + asked.name]),
                "places": " ".join(map(str, asked.single.places(condition.answers))),
                "prompt": asked.prompt,
                "answers": " / ".join(points[each] or each for each in condition.answers),
            }
        entries.append(entry)
    return render_to_string("protocol/questions.html", {"entries": entries})
